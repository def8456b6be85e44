/* The valid files that recipes start from. Each is a case too. */
#include "conformance/formats/gguf/parts.h"

const cf_base gguf_bases[] = {
    {"plain", GGUF_HEADER_MAGIC, "a small llama, as llama.cpp writes one", "model 2"},
    {"tight", GGUF_TENSOR_IN_FILE, "a llama of one layer, whose last tensor ends with the file", "model 1"},
    {"bare", GGUF_METADATA_BOUNDS, "a model's settings and vocabulary, and no tensors", "tight; drop ."},
    {"typed", GGUF_VALUE_TYPE, "a value of every type, and arrays of several",
     "tight; key x.a u8 1; key x.b i8 2; key x.c u16 3; key x.d i16 4; key x.e u32 5; key x.f i32 6; "
     "key x.g f32 7; key x.h bool 1; key x.i string nine; key x.j u64 10; key x.k i64 11; key x.l f64 12; "
     "array x.m u8 1,2,3; array x.n bool 1,0; array x.o f64 1,2; array x.p string a,bc; array x.q i16"},
    {"quantised", GGUF_QUANTIZATION_VERSION, "a tensor of Q8_0 comes before one of F32",
     "tight; add extra.a q8_0 64,3; add extra.b f32 8"},
    {"crowded", GGUF_METADATA_BOUNDS, "over a thousand tensors, and as many pairs",
     "tight; keys 1100; many 1100"},
    {0},
};
