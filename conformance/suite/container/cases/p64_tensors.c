/* P64's tensor entries, with their names, blobs and checksums. */
#include "conformance/suite/container/recipe.h"

/* A rule for every entry is broken in each kind of entry that a reader might pass over. */
#define PAGED_ENTRIES                                                                                        \
    "first=small; pick first|middle=small; pick middle|last=small; pick last|raw=raw; pick middle|"          \
    "unknown-role=spare; pick extra.b|unknown-dtype=small; add extra.x 999 24|"                              \
    "empty=hollow; place last"
#define EACH_PAGED "<" PAGED_ENTRIES ">"
#define EACH "<" PAGED_ENTRIES "|packed=packed; pick middle>"
#define SOME "pick <first|middle|last>"

/* Leaves a free page after every blob. */
#define ROOMY "page 2048; page_size = 1024"
/* For a blob's CRC to be right in a reader that computes an end in 32 bits, and so sums nothing. */
#define SUMS_NOTHING "seal; crc = 0"
/* So that a reader which checks padding takes no offence at the picked blob or the one before it. */
#define BLANK_PAIR "fill blob blob.size 0; fill previous.blob previous.blob.size 0"
#define OVERFLOW "p64.sections.overflow"

static const cf_recipe entries[] = {
    {P64_TENSOR_RANK, "zero", REJECT, EACH "; rank = 0"},
    {P64_TENSOR_RANK, "scalar", REJECT, "spare; " SOME "; remake f32 1; rank = 0; dim0 = 0",
     "spare; pick $1; remake f32 1"},
    {P64_TENSOR_RANK, "five", REJECT, EACH "; rank = 5"},
    {P64_TENSOR_RANK, "five-full", REJECT, "spare; " SOME "; remake f16 2,3,2,2; rank = 5",
     "spare; pick $1; remake f16 2,3,2,2"},
    {P64_TENSOR_RANK, "five-in-a-weight", REJECT, "<small|raw>; " SOME "; remake f16 2,3,2,2; rank = 5"},
    {P64_TENSOR_RANK, "high-bits", REJECT, "small; " SOME "; rank += <2^8|2^16|2^31>"},
    {P64_TENSOR_RANK, "all-ones", REJECT, "small; pick middle; rank = 2^32-1"},
    {P64_TENSOR_RANK, "late", REJECT, "crowded; pick <256|1024|last>; remake f16 2,3,2,2; rank = 5"},
    {P64_TENSOR_RANK, "three", ACCEPT, "small; add extra.a f16 5,3,2"},

    {P64_TENSOR_MANIFOLD_INDEX, "one-past", REJECT,
     "<" PAGED_ENTRIES "|packed=packed; with paged-blobs; pick last>; manifold_idx = n_layer+1"},
    {P64_TENSOR_MANIFOLD_INDEX, "into-a-gap", REJECT, "small; gap tokenizer 64; pick last; manifold_idx += 1",
     "small; gap tokenizer 64"},
    {P64_TENSOR_MANIFOLD_INDEX, "no-layers", REJECT, "lone; manifold_idx = 1"},
    {P64_TENSOR_MANIFOLD_INDEX, "high-bits", REJECT, "small; " SOME "; manifold_idx += <2^8|2^16|2^26|2^31>"},
    {P64_TENSOR_MANIFOLD_INDEX, "sentinel", REJECT,
     "<small|spare>; pick last; manifold_idx = <0xffff|2^32-1>"},
    {P64_TENSOR_MANIFOLD_INDEX, "unknown-role-in-a-layer", ACCEPT, "spare; pick extra.b; layer <0|1>"},

    {P64_TENSOR_UNUSED_DIMENSIONS, "set", EITHER, "small; pick first; <dim1|dim2|dim3> = <1|7>"},
    {P64_TENSOR_RESERVED, "byte", EITHER, "small; " SOME "; u8@(entry+<56|63>) = 1"},
    {P64_TENSOR_ALTERNATE_VIEW, "f16", EITHER,
     "small; pick 1; u16@(entry+56) = 1; u16@(entry+58) = 2; u32@(entry+60) = blob"},
    {P64_TENSOR_UNKNOWN_DTYPE, "code", EITHER, "small; add extra.x <99|999|0xffff> 24"},
    {P64_TENSOR_UNKNOWN_ROLE, "code", EITHER, "spare; pick last; role = <12|0x20|0x80|0x4444|0xffff>"},
    {P64_TENSOR_GLOBAL_INDEX, "swapped", EITHER,
     "small; <global=pick last; layer 1|layer=pick first; layer 2>"},
    {P64_TENSOR_ROLE_UNIQUE, "repeated", EITHER, "small; pick blk.1.attn_v.weight; role = 0"},
    {P64_TENSOR_ROLE_UNIQUE, "tied-output", ACCEPT, "<small|packed>; pick 19; rename tied; drop tied"},
    {P64_TENSOR_RESERVED, "any-source-offset", ACCEPT,
     "small; pick middle; source_offset = <0|2^32+1|2^64-1>"},
};

static const cf_recipe names[] = {
    {P64_NAME_START, "at-the-end", REJECT, EACH "; name = manifold"},
    /* The bytes there make a good name, so only the bound can tell. */
    {P64_NAME_START, "in-the-tokenizer", REJECT, "small; " SOME "; name = tokenizer"},
    {P64_NAME_START, "past-the-file", REJECT, "small; " SOME "; name = file.size"},
    {P64_NAME_START, "high-bits", REJECT, "small; " SOME "; name_offset += <2^16|2^31>"},
    {P64_NAME_START, "wraps", REJECT, "small; " SOME "; name = <magic=0|before=strings-1>", .also = OVERFLOW},
    {P64_NAME_START, "last-byte", EITHER, "small; pick last; name = manifold-1"},
    {P64_NAME_START, "past-64k", ACCEPT,
     "small; gap manifold 2^16+64; pick middle; move name to strings+2^16"},
    {P64_NAME_START, "shared-ending", ACCEPT, "small; pick 19; find strings attn_o; name = found-1"},

    /* The manifold table starts with a zero, just one byte too late. */
    {P64_NAME_TERMINATED, "at-the-manifold", REJECT,
     EACH "; gap manifold 64; move name to manifold-name.size",
     "small; gap manifold 64; pick middle; move name to manifold-name.size-1"},
    {P64_NAME_TERMINATED, "long", ACCEPT, "small; add extra.(n*<58|250|300|5000>) f16 4"},

    {P64_NAME_UTF8, "stray-byte", EITHER, "spare; " SOME "; rename extra.%ff"},
    {P64_NAME_UTF8, "not-ascii", ACCEPT, "small; add extra.%c3%a9%e6%97%a5%f0%9f%98%80 f16 4"},
    {P64_NAME_UNIQUE, "repeated", EITHER, "spare; pick last; rename extra.a"},
    {P64_NAME_EMPTY, "leading-nul", EITHER, "spare; pick last; name_offset = 0"},
    {P64_NAME_LEADING_NUL, "absent", ACCEPT, "small; with no-leading-nul"},
    {P64_NAME_CANONICAL, "other", ACCEPT, "small; pick 1; rename model.layers.0.self_attn.q_proj.weight"},
    {P64_NAME_HASH, "other", ACCEPT, "small; pick middle; name_hash = 0x0123456789abcdef"},
    {P64_NAME_HASH, "spelt-out", ACCEPT,
     "small; add tensor.7eca6937ba4fb80c f16 4; name_hash = 0x7eca6937ba4fb80c"},
};

static const cf_recipe blobs[] = {
    {P64_BLOB_FLOOR, "at-zero", REJECT, "<small|spare|raw>; pick first; blob = 0"},
    {P64_BLOB_FLOOR, "empty-at-zero", REJECT, "hollow; place first; blob = 0", "hollow; place first"},
    {P64_BLOB_FLOOR, "among-the-sections", REJECT,
     "small; gap <tensors|tokenizer> 4096; pick first; fill blob blob.size 0; blob = 3072"},
    {P64_BLOB_FLOOR, "under-the-table", REJECT,
     "<small|spare>; pick first; move checksums to blob-checksums.size+<1|4|64>",
     "$1; pick first; move checksums to blob-checksums.size"},
    {P64_BLOB_FLOOR, "after-the-table", REJECT, "small; pick first; move blob to blob-<1|64|256>",
     .also = "p64.blob.aligned"},

    {P64_BLOB_ALIGNED, "moved", REJECT, EACH_PAGED "; " ROOMY "; move blob to blob+<1|64|256|512>",
     "small; pick middle; " ROOMY "; move blob to blob+1024"},
    {P64_BLOB_ALIGNED, "large-page", REJECT, "lone; page 2^16; move blob to blob+<4096|16384|32768>",
     "lone; page 2^16; move blob to blob+2^16"},
    {P64_BLOB_ALIGNED, "packed-without-the-flag", REJECT, "small; flags <0x21|0x31|0x71>; flags -= 0x20",
     "small; flags $1"},
    {P64_BLOB_ALIGNED, "starts-a-layer", REJECT,
     "small; flags 0x21; with paged-blobs; pick <first|blk.1.attn_norm.weight|token_embd.weight>; "
     "move blob to blob+<256|512>",
     "small; flags 0x21; with paged-blobs"},
    {P64_BLOB_ALIGNED, "returns-to-a-layer", REJECT,
     "small; flags 0x21; with paged-blobs; pick first; place last; move blob to blob+256",
     "small; flags 0x21; pick first; place last"},
    {P64_BLOB_PACKED, "moved", REJECT,
     "small; flags 0x21; with paged-blobs; pick <1|middle|17|last>; move blob to blob+<1|64|128>",
     "small; flags 0x21; with paged-blobs; pick $1; move blob to blob+256"},
    {P64_BLOB_PACKED, "unknown-roles-follow", ACCEPT, "packed; add extra.a f16 5; add extra.b f16 7"},
    {P64_BLOB_PACKED, "all-on-pages", ACCEPT, "packed; with paged-blobs"},

    {P64_BLOB_ORDERED, "one-byte-over", REJECT, "small; pick <first|middle|19>; blob.end = next.blob+1"},
    {P64_BLOB_ORDERED, "one-element-over", REJECT,
     "spare; pick <first|middle|22>; remake <f16=f16 512|unknown-dtype=999 1024>; blob.size += "
     "blob.size/dim0; dim0 += 1",
     "spare; pick $1; remake f16 512"},
    {P64_BLOB_ORDERED, "packed-over", REJECT,
     "small; flags 0x21; add extra.a f16 128; add extra.b f16 4; previous.dim0 += 1; previous.blob.size += 2",
     "small; flags 0x21; add extra.a f16 128; add extra.b f16 4"},
    {P64_BLOB_ORDERED, "same-start", REJECT,
     "<second=small; pick 1|same-size=small; pick 19|last=small; pick last|unknown-role=spare; pick extra.b|"
     "unknown-dtype=small; add extra.x 999 24|raw=raw; pick middle|empty=hollow>; " BLANK_PAIR
     "; blob = previous.blob"},
    {P64_BLOB_ORDERED, "backward", REJECT,
     "small; pick <1|middle|last>; " ROOMY "; " BLANK_PAIR "; move previous.blob to blob+1024",
     "small; " ROOMY},
    {P64_BLOB_ORDERED, "after-an-empty-one", REJECT, "hollow; next.blob = previous.blob"},

    /* A reader that slices sees a short blob whose CRC is right; one that maps sees the zero that was cut. */
    {P64_BLOB_IN_FILE, "one-past", REJECT, "<small|spare|raw|packed|lone>; pick last; length blob.end-1"},
    {P64_BLOB_IN_FILE, "zero-cut-off", REJECT,
     "<small|spare>; pick last; u8@(blob.end-1) = 0; seal; length blob.end-1"},
    {P64_BLOB_IN_FILE, "one-element-past", REJECT, "lone; dim0 += 1; blob.size += 2"},
    {P64_BLOB_IN_FILE, "unknown-dtype", REJECT, "small; add extra.x 999 64; blob.size += 1"},
    {P64_BLOB_IN_FILE, "cut", REJECT, "small; seal; " SOME "; length blob+<0|8>"},
    {P64_BLOB_IN_FILE, "empty-past", REJECT, "hollow; place last; blob += 1024", "hollow; place last"},
    {P64_BLOB_IN_FILE, "outside", REJECT, "lone; blob += <1024|2^31>; " SUMS_NOTHING},
    {P64_BLOB_IN_FILE, "end-wraps", REJECT,
     "lone; blob.end = <2^32|2^32+2>; dim0 = blob.size/2; <sliced=seal|wrapped=" SUMS_NOTHING ">",
     .also = OVERFLOW},
    {P64_BLOB_IN_FILE, "start-wraps", REJECT, "lone; remake f16 512; blob = 2^32-1024; " SUMS_NOTHING,
     .also = OVERFLOW},
    {P64_BLOB_IN_FILE, "negative-size", REJECT, "small; " SOME "; blob.size = <2^31|2^32-1>",
     .also = OVERFLOW},
    {P64_BLOB_IN_FILE, "across-2-gib", ACCEPT, "small; page 256; gap blobs 2^31-4096; sparse"},
    {P64_BLOB_EMPTY, "alone", ACCEPT, "lone; remake f32 0"},
};

static const cf_recipe checksums[] = {
    {P64_CHECKSUM_TENSOR, "each", REJECT, "small; seal; pick <0..20>; u8@(blob+blob.size/2) ^= 1"},
    {P64_CHECKSUM_TENSOR, "end", REJECT,
     "<small|spare|packed|raw>; seal; " SOME "; u8@(<blob|blob.end-1>) ^= 1"},
    {P64_CHECKSUM_TENSOR, "unknown-dtype", REJECT,
     "small; add extra.x 999 <1|7|24>; seal; u8@(blob.end-1) ^= 1"},
    {P64_CHECKSUM_TENSOR, "quantised", REJECT,
     "small; add extra.q <q8_0|q4_0> 32,2; seal; u8@(blob.end-1) ^= 1"},
    {P64_CHECKSUM_TENSOR, "deep", REJECT, "bulky; seal; u8@(blob+<4096|2^16|2^20|blob.size-1>) ^= 1"},
    {P64_CHECKSUM_TENSOR, "late", REJECT, "crowded; seal; pick <256|1024|last>; u8@blob ^= 1"},
    {P64_CHECKSUM_TENSOR, "stored-bit", REJECT, EACH "; seal; crc ^= <1|2^31>"},
    {P64_CHECKSUM_TENSOR, "stored-blank", REJECT, "small; seal; " SOME "; crc = <0|2^32-1>"},
    {P64_CHECKSUM_TENSOR, "stored-swapped", REJECT,
     "small; seal; pick 2; crc ^= next.crc; next.crc ^= crc; crc ^= next.crc"},
    {P64_CHECKSUM_TENSOR, "never-written", REJECT, "small; seal; " SOME "; fill blob blob.size 0"},
};

static const cf_recipe flags_and_order[] = {
    {P64_FLAGS_SOA, "lacking", EITHER, "small; add extra.q q4_k_soa 256,1"},
    {P64_FLAGS_TERNARY, "lacking", EITHER, "small; add extra.q ternary 16,3"},
    {P64_FLAGS_HINT, "idle", ACCEPT, "small; flags <0x05|0x09|0x7d>"},
    {P64_ORDER_LAYER_MAJOR, "broken", EITHER,
     "small; flags 0x11; <roles=pick 2; place 1|layers=pick 9; place 8|globals=pick last; place 18|"
     "global-early=pick 18; place first|unknown-early=add extra.a f16 4; place 20|"
     "unknown-by-source=add extra.a f16 4; add extra.b f16 4; place 21>"},
    {P64_ORDER_LAYER_MAJOR, "not-promised", ACCEPT,
     "small; flags <0x01|0x21|0x61>; pick <2|9|last>; place first"},

    {P64_SCHEDULE_PLACEMENT, "unaligned", EITHER, "packed; gap tensors 64; move schedule to schedule+<1|32>",
     "packed; gap tensors 64; move schedule to schedule+64"},
    {P64_SCHEDULE_PLACEMENT, "in-hparams", EITHER, "packed; gap hparams 1; move schedule to 128"},
    {P64_SCHEDULE_PLACEMENT, "in-tensors", EITHER, "packed; with no-leading-nul; move tensors to tensors-1"},
    {P64_SCHEDULE_PLACEMENT, "elsewhere", EITHER, "packed; schedule = <0|checksums|2^32-64>"},
    {P64_SCHEDULE_ROWS, "field", EITHER,
     "packed; u16@(schedule+<0|64>+<layer=0|begin=4|end=8|count=12|roles=14>) <more=+|less=->= 1"},
    {P64_SCHEDULE_ROWS, "empty-layer", EITHER, "packed; drop blk.0."},
    {P64_SCHEDULE_RESERVED, "byte", EITHER, "packed; u8@(schedule+<16|127>) = 1"},
    {P64_SCHEDULE_BLANK, "requantised", EITHER, "packed; with blank-schedule; with paged-blobs"},
};

static const cf_recipe dtypes[] = {
    {P64_FLAGS_HINT, "dtype", ACCEPT, "small; add extra.q <bf16|q4_0|q5_0|q8_0|q4_k|q6_k> 256,2", "small"},
    {P64_FLAGS_SOA, "set", ACCEPT, "small; flags 0x09; add extra.q q4_k_soa 256,2", "small"},
    {P64_FLAGS_TERNARY, "set", ACCEPT, "small; flags 0x05; add extra.q ternary 16,3", "small"},
};

static const cf_recipe upstream[] = {
    {P64_TOKENIZER_VERSION_2, "as-written", ACCEPT, "packed; tokenizer 2"},
    {P64_HPARAMS_EXTENDED, "as-written", ACCEPT,
     "packed; tokenizer 2; u32@(hparams+28) = 8; u32@(hparams+48) = 1"},
    {P64_SCHEDULE_BLANK, "as-written", ACCEPT, "packed; flags 0x75; with blank-schedule; with paged-blobs"},
    {P64_HEADER_ROLE_TABLE_STRAY, "as-written", ACCEPT,
     "lone; flags 0x01; with blank-manifold; with no-leading-nul; schedule = 128; role = 0x80; dim1 = 1; "
     "dim2 = 1; dim3 = 1"},
};

void cf_family_p64_tensors(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_P64};
    const cf_recipe_kind any_dtype = {
        .format = CF_P64,
        .profile =
            cf_suite_profile(suite, "p64.any-dtype", "Opens and verifies every dtype that §7.2 lists.")};
    const cf_recipe_kind beyond_the_text = {
        .format = CF_P64,
        .profile =
            cf_suite_profile(suite, "p64.upstream", "Opens what upstream writes beyond the spec's text.")};

    cf_recipes_add(suite, container, entries, CF_COUNT(entries));
    cf_recipes_add(suite, container, names, CF_COUNT(names));
    cf_recipes_add(suite, container, blobs, CF_COUNT(blobs));
    cf_recipes_add(suite, container, checksums, CF_COUNT(checksums));
    cf_recipes_add(suite, container, flags_and_order, CF_COUNT(flags_and_order));
    cf_recipes_add(suite, any_dtype, dtypes, CF_COUNT(dtypes));
    cf_recipes_add(suite, beyond_the_text, upstream, CF_COUNT(upstream));
}
