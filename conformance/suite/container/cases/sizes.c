/* Counts, offsets and lengths past what narrow integers, fixed buffers and chunks hold. One is large at a
 * time, and what lies past the bound is then listed, decoded or damaged. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/container/recipe.h"
#include "conformance/suite/profiles.h"

#define PROBE "add probe f32 3,37"
#define AFTER_COPIES(name, count) "add " name " f16 4; copies " count "; " PROBE

static const cf_use listed_and_decoded[] = {
    {EVERY_FORMAT, "tensors", "tight; " AFTER_COPIES("extra", "<300|1100>")},
    {EVERY_FORMAT, "dimension", "tight; add probe f32 <first=65573,2|second=2,65573|fourth=1,1,1,65573>"},
    /* GGUF's names are short. */
    {P64 | CMF, "names-past-64k", "tight; " AFTER_COPIES("(n*250)", "270")},
    {P64, "layers", "page 1024; flags 0x71; model 258; tokenizer 1; pick blk.257.ffn_norm.weight"},
    {CMF, "header-past-1m", "plain; replace header { {'later':'(x*1100000)',; " PROBE},
    {CMF, "sections-past-4-gib", "plain; " PROBE "; gap header 2^32; sparse"},
    {GGUF, "names-past-64k", "tight; " AFTER_COPIES("(n*57)", "1200")},
    {GGUF, "string-past-2m", "tight; key tokenizer.huggingface.json string (x*2200000); " PROBE},
    {GGUF, "array-past-16-bits", "tight; array x.list <string|u16> 1; repeat 65600; " PROBE},
};

static const cf_use listed[] = {
    /* GGUF's readers are not scored on tensors without elements. */
    {P64 | CMF, "dimension-past-31-bits", "tight; add extra.empty f16 0,2^32-5"},
    {P64, "name-length", "small; add (n*65600) f16 4; " PROBE},
    {CMF, "name-length", "plain; add (n*<32769|65535>) f16 4; " PROBE},
    {GGUF, "dimension-past",
     "tight; add extra.hole i8 32; hollow <31-bits=2^31+32|32-bits=2^32+32>; " PROBE "; sparse"},
};

static const cf_use decoded[] = {
    {P64, "tensors/65600", "small; add x f16 0; copies 65600; " PROBE},
    {P64, "payload-past",
     "small; " PROBE "; gap blobs <16-mib=2^24|2-gib=2^31|almost-4-gib=2^32-2^15>; sparse"},
    {CMF, "tensors/65600", "plain; " AFTER_COPIES("x", "65600")},
    {CMF, "payload-past", "plain; " PROBE "; gap payload <16-mib=2^24|2-gib=2^31|4-gib=2^32>; sparse"},
    {GGUF, "payload-past",
     "tight; add extra.hole i8 32; hollow <16-mib=2^24|2-gib=2^31|4-gib=2^32>; " PROBE "; sparse"},
};

/* The damage is in the tail that chunks of any power of two leave. */
#define LONG_HEADER "plain; append header ( *1100001)"
#define LONG_VOCAB "plain; append vocab ( *1100001)"
#define LONG_DIRECTORY "plain; " AFTER_COPIES("(n*60000)", "18")
#define LONG_TENSOR "add extra.bulk f32 2^20+1027"
#define LAYER_256 "page 1024; flags 0x21; model 257; tokenizer 1; pick blk.256.attn_norm.weight; place 9"
#define LONG_METADATA "small; gap tokenizer 2^20+64"

static const cf_recipe damaged[] = {
    {CMF_HASH_HEADER, "past-1m", REJECT, LONG_HEADER "; seal; u8@(header.end-1) = 10", LONG_HEADER},
    {CMF_HASH_SECTION, "past-1m", REJECT, LONG_VOCAB "; seal; u8@(vocab.end-1) = 10", LONG_VOCAB},
    {CMF_HASH_DIRECTORY, "past-1m", REJECT, LONG_DIRECTORY "; seal; u8@(name.end-1) xor= 1", LONG_DIRECTORY},
    {CMF_HASH_TENSOR, "past-4m", REJECT, "plain; " LONG_TENSOR "; seal; u8@(payload.end-4) xor= 1",
     "plain; " LONG_TENSOR},
    {P64_CHECKSUM_METADATA, "past-1m", REJECT, LONG_METADATA "; seal; u8@(tokenizer+16) xor= 1",
     LONG_METADATA},
    {P64_CHECKSUM_TENSOR, "past-4m", REJECT, "small; " LONG_TENSOR "; seal; u8@(blob.end-4) xor= 1",
     "small; " LONG_TENSOR},
    /* Layers 0 and 256 are the same to a byte. */
    {P64_BLOB_ALIGNED, "starts-layer-256", REJECT, LAYER_256 "; with paged-blobs; move blob to blob+256",
     LAYER_256},
};

static const cf_recipe shard_set = {CMF_SHARD_MISSING, "none-of-259", ACCEPT,
                                    "plain; add extra f16 4; copies 400; shards 259"};

static cf_recipe_kind kind_of(cf_suite *suite, cf_format format, const cf_operation *op)
{
    return (cf_recipe_kind){format, op, cf_sizes_profile(suite, format, CF_SIZES_OF_FILES),
                            cf_sprintf(suite->scope, "%s/plain", cf_format_names[format])};
}

void cf_family_sizes(cf_suite *suite)
{
    cf_recipe_kind sets = kind_of(suite, CF_CMF, &cf_operation_open_set);

    sets.usual_twin = "cmf/shard-set/whole";
    cf_recipes_add(suite, sets, &shard_set, 1);
    for (const cf_recipe *row = damaged; row < damaged + CF_COUNT(damaged); row++)
        cf_recipes_add(suite, kind_of(suite, cf_format_of_id(cf_clauses[row->clause].id), NULL), row, 1);
    CF_EACH_TESTED_FORMAT (format) {
        const cf_recipe_kind listing = kind_of(suite, format, &cf_operation_list);
        const cf_recipe_kind decoding = kind_of(suite, format, &cf_operation_dequantize);

        cf_recipes_add_uses(suite, listing, listed_and_decoded, CF_COUNT(listed_and_decoded));
        cf_recipes_add_uses(suite, decoding, listed_and_decoded, CF_COUNT(listed_and_decoded));
        cf_recipes_add_uses(suite, listing, listed, CF_COUNT(listed));
        cf_recipes_add_uses(suite, decoding, decoded, CF_COUNT(decoded));
    }
}
