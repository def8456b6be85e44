/* Counts, offsets and lengths past what narrow integers, fixed buffers and chunks hold. One is large at a
 * time, and what lies past the bound is then listed, decoded or damaged. */
#include "conformance/cases/shared/profiles.h"
#include "conformance/recipe/recipe.h"

#define PROBE "add probe f32 3,37"
#define AFTER_COPIES(name, count) "add " name " f16 4; copies " count "; " PROBE

/* These are both listed and decoded. */
#define COUNTS_AND_NAMES(base)                                                                               \
    {.name = "tensors", .recipe = base AFTER_COPIES("extra", "<300|4100>")},                                 \
        {.name = "names-past-64k", .recipe = base AFTER_COPIES("(n*250)", "270")},                           \
    {                                                                                                        \
        .name = "dimension",                                                                                 \
        .recipe = base "add probe f32 <first=65573,2|second=2,65573|fourth=1,1,1,65573>"                     \
    }

static const cf_recipe cmf_used[] = {
    COUNTS_AND_NAMES("plain; "),
    {.name = "header-past-1m", .recipe = "plain; replace header { {'later':'(x*1100000)',; " PROBE},
    {.name = "sections-past-4-gib", .recipe = "plain; " PROBE "; gap header 2^32; sparse"},
};

static const cf_recipe cmf_listed[] = {
    {.name = "name-length", .recipe = "plain; add (n*<32769|65535>) f16 4; " PROBE},
    {.name = "names-past-1m", .recipe = "plain; " AFTER_COPIES("(n*4000)", "270")},
};

static const cf_recipe cmf_decoded[] = {
    {.name = "tensors/65600", .recipe = "plain; " AFTER_COPIES("x", "65600")},
    {.name = "payload-past",
     .recipe = "plain; " PROBE "; gap payload <16-mib=2^24|2-gib=2^31|4-gib=2^32>; sparse"},
};

static const cf_recipe p64_used[] = {
    COUNTS_AND_NAMES("small; page 256; "),
    {.name = "layers",
     .recipe = "page 1024; flags 0x71; model 258; tokenizer 1; pick blk.257.ffn_norm.weight"},
};

static const cf_recipe p64_listed[] = {
    {.name = "name-length", .recipe = "small; add (n*65600) f16 4; " PROBE},
    {.name = "names-past-1m", .recipe = "small; page 256; " AFTER_COPIES("(n*4000)", "270")},
};

static const cf_recipe p64_decoded[] = {
    {.name = "tensors/65600", .recipe = "small; add x f16 0; copies 65600; " PROBE},
    {.name = "payload-past",
     .recipe = "small; " PROBE "; gap blobs <16-mib=2^24|2-gib=2^31|almost-4-gib=2^32-2^15>; sparse"},
};

/* The damage is in the tail that chunks of any power of two leave. */
#define LONG_HEADER "plain; append header ( *1100001)"
#define LONG_VOCAB "plain; append vocab ( *1100001)"
#define LONG_DIRECTORY "plain; " AFTER_COPIES("(n*4000)", "270")
#define LONG_TENSOR "add extra.bulk f32 2^20+1027"
#define LONG_METADATA "small; gap tokenizer 2^20+64"

static const cf_recipe cmf_checked[] = {
    {CMF_HASH_HEADER, "past-1m", REJECT, LONG_HEADER "; seal; u8@(header.end-1) = 10", LONG_HEADER},
    {CMF_HASH_SECTION, "past-1m", REJECT, LONG_VOCAB "; seal; u8@(vocab.end-1) = 10", LONG_VOCAB},
    {CMF_HASH_DIRECTORY, "past-1m", REJECT, LONG_DIRECTORY "; seal; u8@(name.end-1) ^= 1", LONG_DIRECTORY},
    {CMF_HASH_TENSOR, "past-4m", REJECT, "plain; " LONG_TENSOR "; seal; u8@(payload.end-4) ^= 1",
     "plain; " LONG_TENSOR},
    {CMF_HASH_TENSOR, "past-4096-tensors", REJECT,
     "plain; " AFTER_COPIES("extra", "4100") "; seal; u8@payload ^= 1",
     "plain; " AFTER_COPIES("extra", "4100")},
};

static const cf_recipe p64_checked[] = {
    {P64_CHECKSUM_METADATA, "past-1m", REJECT, LONG_METADATA "; seal; u8@(tokenizer+16) ^= 1", LONG_METADATA},
    {P64_CHECKSUM_TENSOR, "past-4m", REJECT, "small; " LONG_TENSOR "; seal; u8@(blob.end-4) ^= 1",
     "small; " LONG_TENSOR},
    {P64_CHECKSUM_TENSOR, "past-4096-tensors", REJECT,
     "small; page 256; " AFTER_COPIES("extra", "4100") "; seal; u8@blob ^= 1",
     "small; page 256; " AFTER_COPIES("extra", "4100")},
    /* Layers 0 and 256 are the same to a byte. */
    {P64_BLOB_ALIGNED, "starts-layer-256", REJECT,
     "page 1024; flags 0x21; with paged-blobs; model 257; tokenizer 1; pick blk.256.attn_norm.weight; place "
     "9; "
     "move blob to blob+256",
     "page 1024; flags 0x21; model 257; tokenizer 1; pick blk.256.attn_norm.weight; place 9"},
};

#define SHARDS "plain; add extra f16 4; copies 400; shards 259"

static const cf_recipe shard_sets[] = {{CMF_SHARD_MISSING, "one-of-259", REJECT, SHARDS " 258", SHARDS}};

void cf_family_sizes(cf_suite *suite)
{
    const cf_profile *const cmf = cf_sizes_profile(suite, CF_CMF, CF_SIZES_OF_FILES);
    const cf_profile *const p64 = cf_sizes_profile(suite, CF_P64, CF_SIZES_OF_FILES);
    const cf_recipe_kind cmf_list = {CF_CMF, &cf_operation_list, cmf};
    const cf_recipe_kind cmf_decode = {CF_CMF, &cf_operation_dequantize, cmf};
    const cf_recipe_kind p64_list = {CF_P64, &cf_operation_list, p64};
    const cf_recipe_kind p64_decode = {CF_P64, &cf_operation_dequantize, p64};

    cf_recipes_add_uses(suite, cmf_list, cmf_used, CF_COUNT(cmf_used));
    cf_recipes_add_uses(suite, cmf_list, cmf_listed, CF_COUNT(cmf_listed));
    cf_recipes_add_uses(suite, cmf_decode, cmf_used, CF_COUNT(cmf_used));
    cf_recipes_add_uses(suite, cmf_decode, cmf_decoded, CF_COUNT(cmf_decoded));
    cf_recipes_add(suite, (cf_recipe_kind){CF_CMF, NULL, cmf}, cmf_checked, CF_COUNT(cmf_checked));
    cf_recipes_add(suite, (cf_recipe_kind){CF_CMF, &cf_operation_open_set, cmf}, shard_sets,
                   CF_COUNT(shard_sets));
    cf_recipes_add_uses(suite, p64_list, p64_used, CF_COUNT(p64_used));
    cf_recipes_add_uses(suite, p64_list, p64_listed, CF_COUNT(p64_listed));
    cf_recipes_add_uses(suite, p64_decode, p64_used, CF_COUNT(p64_used));
    cf_recipes_add_uses(suite, p64_decode, p64_decoded, CF_COUNT(p64_decoded));
    cf_recipes_add(suite, (cf_recipe_kind){CF_P64, NULL, p64}, p64_checked, CF_COUNT(p64_checked));
}
