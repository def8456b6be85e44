/* The valid files that recipes start from. Each is a case too. */
#include "conformance/formats/p64/parts.h"

const cf_base p64_bases[] = {
    {"plain", P64_SECTIONS_OFFSETS, "a small llama with default pages, and nothing optional",
     "flags 0x01; page 16384; model 2; tokenizer 1"},
    {"small", P64_HEADER_PAGE_SIZE_CLAUSE, "the plain model with pages of 1024 bytes", "plain; page 1024"},
    {"tight", P64_HEADER_PAGE_MINIMUM, "the plain model with the smallest pages", "plain; page 256"},
    {"packed", P64_BLOB_PACKED, "layer-major and layer-packed, with a schedule", "small; flags 0x71"},
    {"spare", P64_CHECKSUM_TENSOR, "tensors of unknown role come first, in the middle and last",
     "small; add extra.a f16 12; place first; add extra.b f16 13; place middle; add extra.c f16 15"},
    {"hollow", P64_BLOB_EMPTY, "a tensor in the middle has no elements",
     "small; add extra.empty f16 0; place middle"},
    {"raw", P64_TOKENIZER_PRESENT, "a raw transcode: no tokenizer, and zero hyperparameters",
     "small; transcode"},
    {"lone", P64_HPARAMS_PRESENT, "a raw transcode of one tensor, with no layers",
     "page 1024; add extra.a f16 32; transcode"},
    {"bare", P64_TENSOR_NONE, "a raw transcode of no tensors", "page 256; transcode"},
    {"bulky", P64_CHECKSUM_TENSOR, "a tensor of over 1 MiB", "small; add extra.bulk f32 2^18+1027"},
    {"crowded", P64_SECTIONS_OFFSETS, "over a thousand tensors, and over 64 KiB of metadata",
     "small; page 256; many 1100"},
    {0},
};
