/* Legal files that writers seldom make, each listed and decoded. A reader that misplaces a name or a payload
 * may well open one. The picked tensor is f32, which every reader that decodes has. */
#include "conformance/formats/format.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/profiles.h"

#define PROBE "add probe f32 3,37"
/* The one that is asked for lies between two look-alikes, whether a reader takes its first or last match. */
#define BETWEEN(before, name, after)                                                                         \
    "tight; add " before " f32 3,37; add " name " f32 3,37; add " after " f32 3,37; pick previous"

static const cf_use rows[] = {
    {EVERY_FORMAT, "name-is-a-prefix", BETWEEN("probe.w.a", "probe.w", "probe.wb")},
    {EVERY_FORMAT, "name-has-prefixes", BETWEEN("probe", "probe.weight", "probe.w")},
    {EVERY_FORMAT, "name-is-a-suffix", BETWEEN("a.probe", "probe", "model.probe")},
    {EVERY_FORMAT, "name-has-suffixes", BETWEEN("probe", "model.a.probe", "a.probe")},
    {EVERY_FORMAT, "name-case", BETWEEN("PROBE", "Probe", "probe")},
    {EVERY_FORMAT, "name-spaces", BETWEEN("probe", "probe%20", "%20probe")},
    {EVERY_FORMAT, "name-numbers", BETWEEN("probe.1.w", "probe.01.w", "probe.257.w")},
    {EVERY_FORMAT, "name-anagrams", BETWEEN("probe.12.3", "probe.21.3", "probe.1.23")},
    {EVERY_FORMAT, "name-accents", BETWEEN("caf%c3%a9", "cafe%cc%81", "cafe%cc%80")},
    {EVERY_FORMAT, "name-escapes", BETWEEN("'\\/%f0%9f%98%81", "'\\/%f0%9f%98%80", "'/%f0%9f%98%80")},
    {P64 | CMF, "name-first-byte", BETWEEN("a(n*300)", "b(n*300)", "c(n*300)")},
    {P64 | CMF, "name-last-byte", BETWEEN("(n*<64|128|256|1024|4096>)a", "(n*$1)b", "(n*$1)c")},

    {CMF, "name-shared-bytes",
     "plain; add norm.weight f32 32; fill name name.size 0; find directory model.norm; name = found-4"},
    {CMF, "name-moved",
     "plain; " PROBE "; place <first|middle>; move name to directory.end; directory.size += name.size"},
    {CMF, "pool-after-a-gap", "plain; " PROBE "; move pool to pool+<1|56>; directory.size += $1"},
    {CMF, "records-shuffled", "plain; " PROBE "; place <first|middle|last>; shuffle"},
    {CMF, "after-a-gap", "plain; " PROBE "; place <first|middle>; gap payload 192"},
    {CMF, "section-gap", "full; " PROBE "; gap <header|directory|data> <3|70000>"},
    {CMF, "section-order",
     "full; " PROBE "; order <data|directory,header|index,vocab,masks,data,directory,header>"},
    {CMF, "appended",
     "masked; " PROBE "; order directory,header; gap payload 4096; move masks to payload-2048; "
     "move vocab to payload-4000; put 128 {'format':'cmf'}"},
    {CMF, "rank", "plain; add probe f32 <111|1,1,37|2,3,5,7|2,3,1,5,7|2,3,2,3,5,7>"},
    {CMF, "beside-a-skill",
     "skilled; remake f32 36,32; place first; pick 17; remake f32 36,32; pick <base=17|skill=first>"},
    {CMF, "in-a-shard", "plain; shard <1|2> 2; " PROBE},

    {P64, "name-shared-bytes",
     "small; add norm.weight f32 16; fill name name.size 0; find strings attn_n; name = found-1"},
    {P64, "name-moved", "small; " PROBE "; place <first|middle>; gap manifold 64; move name to manifold-8"},
    {P64, "name-at-zero", "small; with no-leading-nul; " PROBE "; place first"},
    {P64, "section-gap", "small; " PROBE "; gap <hparams|tensors|strings|blobs> <4|70000>"},
    {P64, "after-a-gap",
     "small; " PROBE "; place <first|middle>; page 2048; page_size = 1024; move blob to blob+1024"},
    {P64, "after-no-elements", "hollow; place last; " PROBE},
    {P64, "page", "lone; " PROBE "; page <256|2^14|2^17>"},
    {P64, "packed", "packed; <inside=|paged=with paged-blobs>; pick blk.1.ffn_norm.weight"},
    {P64, "layers-unordered", "small; flags <0x01|0x21>; pick blk.1.ffn_norm.weight; place first"},
    {P64, "rank", "<small|raw>; add probe f32 <37,3|37,1,1|2,3,5,7>"},
    {P64, "idle-flags", "small; flags 0x0d; " PROBE},
    {P64, "name-not-canonical",
     "small; pick blk.1.ffn_norm.weight; rename model.layers.1.post_attention_layernorm.weight"},

    {GGUF, "name-last-byte", BETWEEN("(n*62)a", "(n*62)b", "(n*62)c")},
    {GGUF, "name-of-a-key", BETWEEN("general.name", "general.alignment", "version")},
    {GGUF, "alignment", "tight; " PROBE "; align <8|64|4096>; padding <none=0|most=alignment-1>"},
    {GGUF, "alignment-first", "tight; " PROBE "; align 256; hoist; padding 100"},
    {GGUF, "alignment-look-alike",
     "tight; " PROBE "; key x.general.alignment u32 4096; key general.alignment_x u32 8; padding 20"},
    {GGUF, "padding", "tight; " PROBE "; padding <0|1|31>"},
    {GGUF, "after-every-type", "typed; " PROBE},
    {GGUF, "after-quantised", "quantised; " PROBE},
    {GGUF, "placed-first", "tight; " PROBE "; place first"},
    {GGUF, "rank", "tight; add probe f32 <37,1,1|1,37,1,1|2,3,5,7>"},
};

void cf_family_unusual(cf_suite *suite)
{
    CF_EACH_TESTED_FORMAT (format) {
        const cf_profile *const lists = cf_list_profile(suite, format);
        const cf_profile *const decodes = cf_dtype_profile(suite, format, cf_format_dtype(format, "f32"));

        cf_recipes_add_uses(suite, (cf_recipe_kind){format, &cf_operation_list, lists, NULL}, rows,
                            CF_COUNT(rows));
        cf_recipes_add_uses(suite, (cf_recipe_kind){format, &cf_operation_dequantize, decodes, NULL}, rows,
                            CF_COUNT(rows));
    }
}
