/* Dtypes that are never decoded: GGML types that are preserved and held to their size, and CMF's reserved
 * ids. */
#include "reference/codecs/codec.h"

#define SIZED(name_, id_, elements, bytes)                                                                   \
    {                                                                                                        \
        .name = (name_), .family = CF_DTYPES_P64, .id = (id_), .is_quantised = (elements) > 1,               \
        .shape = CF_SHAPE_ROWS, .block_elements = (elements), .block_bytes = (bytes)                         \
    }

/* The sizes are those of GGML. */
const cf_dtype p64_opaque_dtypes[] = {
    SIZED("Q8_1", 9, 32, 36),      SIZED("Q2_K", 10, 256, 84),    SIZED("Q3_K", 11, 256, 110),
    SIZED("Q8_K", 15, 256, 292),   SIZED("IQ2_XXS", 16, 256, 66), SIZED("IQ2_XS", 17, 256, 74),
    SIZED("IQ3_XXS", 18, 256, 98), SIZED("IQ1_S", 19, 256, 50),   SIZED("IQ4_NL", 20, 32, 18),
    SIZED("IQ3_S", 21, 256, 110),  SIZED("IQ2_S", 22, 256, 82),   SIZED("IQ4_XS", 23, 256, 136),
    SIZED("I8", 24, 1, 1),         SIZED("I16", 25, 1, 2),        SIZED("I32", 26, 1, 4),
    SIZED("I64", 27, 1, 8),        SIZED("F64", 28, 1, 8),        SIZED("IQ1_M", 29, 256, 56),
    SIZED("TQ1_0", 34, 256, 54),   SIZED("TQ2_0", 35, 256, 66),   SIZED("MXFP4", 39, 32, 17),
    SIZED("NVFP4", 40, 64, 36),    SIZED("Q1_0", 41, 128, 18),
};
const size_t p64_opaque_dtype_count = CF_COUNT(p64_opaque_dtypes);

/* Ids with a second meaning: P64's upstream has its own 40, and the gguf package keeps Q8_1's old f32 scales.
 */
const cf_dtype p64_fp8 = SIZED("FP8_E4M3", 40, 1, 1), p64_wide_q8_1 = SIZED("Q8_1", 9, 32, 40);

const cf_dtype cmf_mix8_4 = {
    .name = "mix8_4", .family = CF_DTYPES_CMF, .id = 5, .is_quantised = true, .block_elements = 1};
const cf_dtype cmf_q4_col = {
    .name = "q4_col", .family = CF_DTYPES_CMF, .id = 7, .is_quantised = true, .block_elements = 1};
