/* Counts, offsets and lengths past what narrow integers, fixed buffers and chunks hold. One is large at a
 * time, and what lies past the bound is then listed, decoded or damaged. */
#include "base/text.h"
#include "conformance/suite/container/recipe.h"
#include "conformance/suite/profiles.h"

#define PROBE "add probe f32 3,37"
#define AFTER_COPIES(name, count) "add " name " f16 4; copies " count "; " PROBE

/* Rows named `used` are both listed and decoded. This first table serves every format. */
static const cf_recipe any_used[] = {
    {.name = "tensors", .recipe = "tight; " AFTER_COPIES("extra", "<300|1100>")},
    {.name = "dimension", .recipe = "tight; add probe f32 <first=65573,2|second=2,65573|fourth=1,1,1,65573>"},
};

/* GGUF's names are short, and its readers are not scored on tensors without elements. */
static const cf_recipe p64_and_cmf_used[] = {
    {.name = "names-past-64k", .recipe = "tight; " AFTER_COPIES("(n*250)", "270")},
};

static const cf_recipe p64_and_cmf_listed[] = {
    {.name = "dimension-past-31-bits", .recipe = "tight; add extra.empty f16 0,2^32-5"},
};

static const cf_recipe cmf_used[] = {
    {.name = "header-past-1m", .recipe = "plain; replace header { {'later':'(x*1100000)',; " PROBE},
    {.name = "sections-past-4-gib", .recipe = "plain; " PROBE "; gap header 2^32; sparse"},
};

static const cf_recipe cmf_listed[] = {
    {.name = "name-length", .recipe = "plain; add (n*<32769|65535>) f16 4; " PROBE},
};

static const cf_recipe cmf_decoded[] = {
    {.name = "tensors/65600", .recipe = "plain; " AFTER_COPIES("x", "65600")},
    {.name = "payload-past",
     .recipe = "plain; " PROBE "; gap payload <16-mib=2^24|2-gib=2^31|4-gib=2^32>; sparse"},
};

static const cf_recipe p64_used[] = {
    {.name = "layers",
     .recipe = "page 1024; flags 0x71; model 258; tokenizer 1; pick blk.257.ffn_norm.weight"},
};

static const cf_recipe p64_listed[] = {
    {.name = "name-length", .recipe = "small; add (n*65600) f16 4; " PROBE},
};

static const cf_recipe p64_decoded[] = {
    {.name = "tensors/65600", .recipe = "small; add x f16 0; copies 65600; " PROBE},
    {.name = "payload-past",
     .recipe = "small; " PROBE "; gap blobs <16-mib=2^24|2-gib=2^31|almost-4-gib=2^32-2^15>; sparse"},
};

static const cf_recipe gguf_used[] = {
    {.name = "names-past-64k", .recipe = "tight; " AFTER_COPIES("(n*57)", "1200")},
    {.name = "string-past-2m", .recipe = "tight; key tokenizer.huggingface.json string (x*2200000); " PROBE},
    {.name = "array-past-16-bits", .recipe = "tight; array x.list <string|u16> 1; repeat 65600; " PROBE},
};

static const cf_recipe gguf_decoded[] = {
    {.name = "payload-past",
     .recipe = "tight; add extra.hole i8 32; hollow <16-mib=2^24|2-gib=2^31|4-gib=2^32>; " PROBE "; sparse"},
};

static const cf_recipe gguf_listed[] = {
    {.name = "dimension-past",
     .recipe = "tight; add extra.hole i8 32; hollow <31-bits=2^31+32|32-bits=2^32+32>; " PROBE "; sparse"},
};

/* The damage is in the tail that chunks of any power of two leave. */
#define LONG_HEADER "plain; append header ( *1100001)"
#define LONG_VOCAB "plain; append vocab ( *1100001)"
#define LONG_DIRECTORY "plain; " AFTER_COPIES("(n*60000)", "18")
#define LONG_TENSOR "add extra.bulk f32 2^20+1027"
#define LAYER_256 "page 1024; flags 0x21; model 257; tokenizer 1; pick blk.256.attn_norm.weight; place 9"
#define LONG_METADATA "small; gap tokenizer 2^20+64"

static const cf_recipe cmf_checked[] = {
    {CMF_HASH_HEADER, "past-1m", REJECT, LONG_HEADER "; seal; u8@(header.end-1) = 10", LONG_HEADER},
    {CMF_HASH_SECTION, "past-1m", REJECT, LONG_VOCAB "; seal; u8@(vocab.end-1) = 10", LONG_VOCAB},
    {CMF_HASH_DIRECTORY, "past-1m", REJECT, LONG_DIRECTORY "; seal; u8@(name.end-1) xor= 1", LONG_DIRECTORY},
    {CMF_HASH_TENSOR, "past-4m", REJECT, "plain; " LONG_TENSOR "; seal; u8@(payload.end-4) xor= 1",
     "plain; " LONG_TENSOR},
};

static const cf_recipe p64_checked[] = {
    {P64_CHECKSUM_METADATA, "past-1m", REJECT, LONG_METADATA "; seal; u8@(tokenizer+16) xor= 1",
     LONG_METADATA},
    {P64_CHECKSUM_TENSOR, "past-4m", REJECT, "small; " LONG_TENSOR "; seal; u8@(blob.end-4) xor= 1",
     "small; " LONG_TENSOR},
    /* Layers 0 and 256 are the same to a byte. */
    {P64_BLOB_ALIGNED, "starts-layer-256", REJECT, LAYER_256 "; with paged-blobs; move blob to blob+256",
     LAYER_256},
};

static const cf_recipe shard_sets[] = {
    {CMF_SHARD_MISSING, "none-of-259", ACCEPT, "plain; add extra f16 4; copies 400; shards 259"},
};

static void add(cf_suite *suite, cf_format format, const cf_operation *op, const cf_recipe *rows,
                size_t count)
{
    const cf_recipe_kind kind = {format, op, cf_sizes_profile(suite, format, CF_SIZES_OF_FILES),
                                 cf_sprintf(suite->scope, "%s/plain", cf_format_names[format])};

    (op ? cf_recipes_add_uses : cf_recipes_add)(suite, kind, rows, count);
}

#define ADD(format, op, rows) add(suite, format, op, rows, CF_COUNT(rows))

void cf_family_sizes(cf_suite *suite)
{
    CF_EACH_TESTED_FORMAT (format) {
        ADD(format, &cf_operation_list, any_used);
        ADD(format, &cf_operation_dequantize, any_used);
    }
    for (cf_format format = CF_P64; format <= CF_CMF; format++) {
        ADD(format, &cf_operation_list, p64_and_cmf_used);
        ADD(format, &cf_operation_list, p64_and_cmf_listed);
        ADD(format, &cf_operation_dequantize, p64_and_cmf_used);
    }
    ADD(CF_GGUF, &cf_operation_list, gguf_used);
    ADD(CF_GGUF, &cf_operation_list, gguf_listed);
    ADD(CF_GGUF, &cf_operation_dequantize, gguf_used);
    ADD(CF_GGUF, &cf_operation_dequantize, gguf_decoded);
    ADD(CF_P64, &cf_operation_list, p64_used);
    ADD(CF_P64, &cf_operation_list, p64_listed);
    ADD(CF_P64, &cf_operation_dequantize, p64_used);
    ADD(CF_P64, &cf_operation_dequantize, p64_decoded);
    ADD(CF_P64, NULL, p64_checked);
    ADD(CF_CMF, &cf_operation_list, cmf_used);
    ADD(CF_CMF, &cf_operation_list, cmf_listed);
    ADD(CF_CMF, &cf_operation_dequantize, cmf_used);
    ADD(CF_CMF, &cf_operation_dequantize, cmf_decoded);
    ADD(CF_CMF, NULL, cmf_checked);
    cf_recipes_add(suite,
                   (cf_recipe_kind){CF_CMF, &cf_operation_open_set,
                                    cf_sizes_profile(suite, CF_CMF, CF_SIZES_OF_FILES),
                                    "cmf/shard-set/whole"},
                   shard_sets, CF_COUNT(shard_sets));
}
