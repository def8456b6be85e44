/* Legal files that writers seldom make, each listed and decoded. A reader that misplaces a name or a payload
 * may well open one. The picked tensor is f32, which every reader that decodes has. */
#include "conformance/formats/format.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/profiles.h"

#define PROBE "add probe f32 3,37"
/* The one that is asked for lies between two look-alikes, whether a reader takes its first or last match. */
#define BETWEEN(before, name, after)                                                                         \
    "tight; add " before " f32 3,37; add " name " f32 3,37; add " after " f32 3,37; pick previous"

/* For every format. */
static const cf_recipe look_alikes[] = {
    {.name = "name-is-a-prefix", .recipe = BETWEEN("probe.w.a", "probe.w", "probe.wb")},
    {.name = "name-has-prefixes", .recipe = BETWEEN("probe", "probe.weight", "probe.w")},
    {.name = "name-is-a-suffix", .recipe = BETWEEN("a.probe", "probe", "model.probe")},
    {.name = "name-has-suffixes", .recipe = BETWEEN("probe", "model.a.probe", "a.probe")},
    {.name = "name-case", .recipe = BETWEEN("PROBE", "Probe", "probe")},
    {.name = "name-spaces", .recipe = BETWEEN("probe", "probe%20", "%20probe")},
    {.name = "name-numbers", .recipe = BETWEEN("probe.1.w", "probe.01.w", "probe.257.w")},
    {.name = "name-anagrams", .recipe = BETWEEN("probe.12.3", "probe.21.3", "probe.1.23")},
    {.name = "name-accents", .recipe = BETWEEN("caf%c3%a9", "cafe%cc%81", "cafe%cc%80")},
    {.name = "name-escapes", .recipe = BETWEEN("'\\/%f0%9f%98%81", "'\\/%f0%9f%98%80", "'/%f0%9f%98%80")},
};

static const cf_recipe long_look_alikes[] = {
    {.name = "name-first-byte", .recipe = BETWEEN("a(n*300)", "b(n*300)", "c(n*300)")},
    {.name = "name-last-byte", .recipe = BETWEEN("(n*<64|128|256|1024|4096>)a", "(n*$1)b", "(n*$1)c")},
};

static const cf_recipe cmf_files[] = {
    {.name = "name-shared-bytes",
     .recipe =
         "plain; add norm.weight f32 32; fill name name.size 0; find directory model.norm; name = found-4"},
    {.name = "name-moved",
     .recipe =
         "plain; " PROBE "; place <first|middle>; move name to directory.end; directory.size += name.size"},
    {.name = "pool-after-a-gap",
     .recipe = "plain; " PROBE "; move pool to pool+<1|56>; directory.size += $1"},
    {.name = "records-shuffled", .recipe = "plain; " PROBE "; place <first|middle|last>; shuffle"},
    {.name = "after-a-gap", .recipe = "plain; " PROBE "; place <first|middle>; gap payload 192"},
    {.name = "section-gap", .recipe = "full; " PROBE "; gap <header|directory|data> <3|70000>"},
    {.name = "section-order",
     .recipe = "full; " PROBE "; order <data|directory,header|index,vocab,masks,data,directory,header>"},
    {.name = "appended",
     .recipe = "masked; " PROBE "; order directory,header; gap payload 4096; move masks to payload-2048; "
               "move vocab to payload-4000; put 128 {'format':'cmf'}"},
    {.name = "rank", .recipe = "plain; add probe f32 <111|1,1,37|2,3,5,7|2,3,1,5,7|2,3,2,3,5,7>"},
    {.name = "beside-a-skill",
     .recipe =
         "skilled; remake f32 36,32; place first; pick 17; remake f32 36,32; pick <base=17|skill=first>"},
    {.name = "in-a-shard", .recipe = "plain; shard <1|2> 2; " PROBE},
};

static const cf_recipe p64_files[] = {
    {.name = "name-shared-bytes",
     .recipe = "small; add norm.weight f32 16; fill name name.size 0; find strings attn_n; name = found-1"},
    {.name = "name-moved",
     .recipe = "small; " PROBE "; place <first|middle>; gap manifold 64; move name to manifold-8"},
    {.name = "name-at-zero", .recipe = "small; with no-leading-nul; " PROBE "; place first"},
    {.name = "section-gap", .recipe = "small; " PROBE "; gap <hparams|tensors|strings|blobs> <4|70000>"},
    {.name = "after-a-gap",
     .recipe = "small; " PROBE "; place <first|middle>; page 2048; page_size = 1024; move blob to blob+1024"},
    {.name = "after-no-elements", .recipe = "hollow; place last; " PROBE},
    {.name = "page", .recipe = "lone; " PROBE "; page <256|2^14|2^17>"},
    {.name = "packed", .recipe = "packed; <inside=|paged=with paged-blobs>; pick blk.1.ffn_norm.weight"},
    {.name = "layers-unordered",
     .recipe = "small; flags <0x01|0x21>; pick blk.1.ffn_norm.weight; place first"},
    {.name = "rank", .recipe = "<small|raw>; add probe f32 <37,3|37,1,1|2,3,5,7>"},
    {.name = "idle-flags", .recipe = "small; flags 0x0d; " PROBE},
    {.name = "name-not-canonical",
     .recipe = "small; pick blk.1.ffn_norm.weight; rename model.layers.1.post_attention_layernorm.weight"},
};

static const cf_recipe gguf_files[] = {
    {.name = "name-last-byte", .recipe = BETWEEN("(n*62)a", "(n*62)b", "(n*62)c")},
    {.name = "name-of-a-key", .recipe = BETWEEN("general.name", "general.alignment", "version")},
    {.name = "alignment", .recipe = "tight; " PROBE "; align <8|64|4096>; padding <none=0|most=alignment-1>"},
    {.name = "alignment-first", .recipe = "tight; " PROBE "; align 256; hoist; padding 100"},
    {.name = "alignment-look-alike",
     .recipe =
         "tight; " PROBE "; key x.general.alignment u32 4096; key general.alignment_x u32 8; padding 20"},
    {.name = "padding", .recipe = "tight; " PROBE "; padding <0|1|31>"},
    {.name = "after-every-type", .recipe = "typed; " PROBE},
    {.name = "after-quantised", .recipe = "quantised; " PROBE},
    {.name = "placed-first", .recipe = "tight; " PROBE "; place first"},
    {.name = "rank", .recipe = "tight; add probe f32 <37,1,1|1,37,1,1|2,3,5,7>"},
};

static void add(cf_suite *suite, cf_format format, const cf_recipe *rows, size_t count)
{
    const cf_dtype *const f32 = cf_format_dtype(format, "f32");

    cf_recipes_add_uses(suite,
                        (cf_recipe_kind){format, &cf_operation_list, cf_list_profile(suite, format), NULL},
                        rows, count);
    cf_recipes_add_uses(
        suite, (cf_recipe_kind){format, &cf_operation_dequantize, cf_dtype_profile(suite, format, f32), NULL},
        rows, count);
}

void cf_family_unusual(cf_suite *suite)
{
    CF_EACH_TESTED_FORMAT (format)
        add(suite, format, look_alikes, CF_COUNT(look_alikes));
    add(suite, CF_P64, long_look_alikes, CF_COUNT(long_look_alikes));
    add(suite, CF_CMF, long_look_alikes, CF_COUNT(long_look_alikes));
    add(suite, CF_GGUF, gguf_files, CF_COUNT(gguf_files));
    add(suite, CF_CMF, cmf_files, CF_COUNT(cmf_files));
    add(suite, CF_P64, p64_files, CF_COUNT(p64_files));
}
