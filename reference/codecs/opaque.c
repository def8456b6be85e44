/* Dtypes that are never decoded: GGML types that are preserved, held to their size and scanned for scales
 * that are not finite; and CMF's reserved ids. */
#include "reference/codecs/codec.h"

#include <math.h>

/* IQ1_M's f16 scale is the top nibbles of four u16, lowest first. Its exponent is in the last two. */
CF_WILD_SCALE_FINDER(find_wild_iq1_m, (scale[7] & 0x70) == 0x70 && (scale[5] & 0xc0) == 0xc0)
/* Four E4M3 scales, in which seven set bits are NaN: adding 1 to just those carries into the eighth. */
CF_WILD_SCALE_FINDER(find_wild_e4m3, ((cf_load_u32(scale) & 0x7f7f7f7f) + 0x01010101) & 0x80808080)
CF_WILD_SCALE_FINDER(find_wild_f32, !isfinite(cf_load_f32(scale)))

/* Each block starts with an f16 scale. */
#define SCALED(name, id, elements, bytes)                                                                    \
    {                                                                                                        \
        CF_GGML_BLOCKS(name, id, elements, bytes), .scale_count = 1                                          \
    }

/* The sizes are those of GGML. */
const cf_dtype p64_opaque_dtypes[] = {
    SCALED("Q8_1", 9, 32, 36),
    SCALED("IQ2_XXS", 16, 256, 66),
    SCALED("IQ2_XS", 17, 256, 74),
    SCALED("IQ3_XXS", 18, 256, 98),
    SCALED("IQ1_S", 19, 256, 50),
    SCALED("IQ3_S", 21, 256, 110),
    SCALED("IQ2_S", 22, 256, 82),
    {CF_GGML_BLOCKS("IQ1_M", 29, 256, 56), .scale_at = 48, .odd_scale_bytes = 8,
     .find_wild_scales = find_wild_iq1_m},
    {CF_GGML_BLOCKS("NVFP4", 40, 64, 36), .odd_scale_bytes = 4, .find_wild_scales = find_wild_e4m3},
    SCALED("Q1_0", 41, 128, 18),
    SCALED("Q2_0", 42, 64, 18),
};
const size_t p64_opaque_dtype_count = CF_COUNT(p64_opaque_dtypes);

/* Ids with a second meaning: P64's upstream has its own 40, and the gguf package keeps Q8_1's old f32 scales.
 */
const cf_dtype p64_fp8 = {.name = "FP8_E4M3",
                          .family = CF_DTYPES_P64,
                          .id = 40,
                          .shape = CF_SHAPE_ROWS,
                          .block_elements = 1,
                          .block_bytes = 1};
const cf_dtype p64_wide_q8_1 = {CF_GGML_BLOCKS("Q8_1", 9, 32, 40), .odd_scale_bytes = 4,
                                .find_wild_scales = find_wild_f32};

const cf_dtype cmf_mix8_4 = {
    .name = "mix8_4", .family = CF_DTYPES_CMF, .id = 5, .is_quantised = true, .block_elements = 1};
const cf_dtype cmf_q4_col = {
    .name = "q4_col", .family = CF_DTYPES_CMF, .id = 7, .is_quantised = true, .block_elements = 1};
