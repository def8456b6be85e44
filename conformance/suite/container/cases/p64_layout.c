/* P64's header, its sections and its metadata checksum. */
#include "conformance/suite/container/recipe.h"

#define OVERFLOW .also = "p64.sections.overflow"
#define SECTIONS "<hparams|tensors|strings|manifold|tokenizer|checksums>"

static const cf_recipe header[] = {
    {P64_HEADER_SIZE, "cut", REJECT, "bare; length <0|1|3|4|8|43|44|63>"},
    {P64_HPARAMS_BOUNDS, "header-alone", REJECT, "bare; length 64", .also = "p64.header.size"},
    {P64_HEADER_MAGIC, "bit", REJECT, "small; u8@<0..3> ^= <1|32|128>"},
    {P64_HEADER_MAGIC, "other", REJECT,
     "small; put 0 <q42=Q42%00|q42w=Q42W|reversed=%0046p|zero=%00%00%00%00>",
     .also = "file.format file.diagnosis"},
    {P64_HEADER_VERSION_CLAUSE, "other", REJECT, "small; version = <0|1|2|5|6|0x104|0x400|0x8004|0xffff>"},
    {P64_HEADER_VERSION_3, "three", EITHER, "small; version = 3"},
    {P64_HEADER_LITTLE_ENDIAN, "clear", REJECT, "<small|packed|raw>; flags -= 1"},
    {P64_HEADER_LITTLE_ENDIAN, "other-flags", ACCEPT, "small; flags <0x11|0x21|0x31|0x41|0x51|0x61>"},
    {P64_HEADER_RESERVED_FLAGS, "bit", EITHER, "small; flags += 2^<7..15>"},

    /* The blobs lie on multiples of the false page size, whether a reader divides or masks. */
    {P64_HEADER_PAGE_SIZE_CLAUSE, "uneven", REJECT, "small; page <257|300|384|1023|1025|1280>"},
    {P64_HEADER_PAGE_SIZE_CLAUSE, "two-bits", REJECT, "small; page 3072; page_size = <384|768|1536>"},
    {P64_HEADER_PAGE_SIZE_CLAUSE, "high-bit", REJECT, "lone; page 2^16+256"},
    {P64_HEADER_PAGE_SIZE_CLAUSE, "no-blobs", REJECT, "bare; page_size = <255|257|2^31+256|2^32-1>"},
    {P64_HEADER_PAGE_SIZE_CLAUSE, "legal", ACCEPT, "<small|packed>; page 2^<8..15>"},
    {P64_HEADER_PAGE_SIZE_CLAUSE, "large", ACCEPT, "lone; page 2^<16..20>"},
    {P64_HEADER_PAGE_SIZE_CLAUSE, "huge", ACCEPT, "lone; page 2^<21..31>; sparse"},
    {P64_HEADER_PAGE_MINIMUM, "under", REJECT, "small; page_size = <0|1|2|64|128>", "small; page 256"},
    {P64_HEADER_PAGE_MINIMUM, "no-blobs", REJECT, "bare; page_size = <0|128>"},

    {P64_HEADER_ROLE_TABLE, "set", EITHER, "small; schedule = <1|64|127|129|2^32-1>"},
    {P64_HEADER_ROLE_TABLE_STRAY, "vision", EITHER, "small; schedule = 128"},
    {P64_HEADER_RESERVED_CLAUSE, "byte", EITHER, "small; u8@<44|53|63> = 1"},
    {P64_HEADER_EXTENSION, "recurrent", EITHER, "small; gap checksums 768; extension ETLIMD1 736"},
    {P64_HEADER_EXTENSION, "revision", EITHER,
     "small; gap checksums 832; extension ETLMOE2 784; u16@60 = <2|3>"},
    {P64_HEADER_EXTENSION_RECORD, "faulty", EITHER,
     "small; gap checksums 768; extension ETLIMD1 736; "
     "<past-end=u32@52 += 1|crc=u8@(checksums-1) ^= 1|kind=u16@60 = 2|no-kind=u16@60 = 0>",
     .also = "p64.file.padding"},
    {P64_HEADER_EXTENSION_RECORD, "sound", EITHER, "small; gap checksums 768; extension ETLIMD1 736"},
};

static const cf_recipe whole_file[] = {
    {P64_FILE_SIZE, "near-limit", ACCEPT, "small; gap blobs 2^32-2^15; sparse"},
    {P64_FILE_SIZE, "at-limit", EITHER, "lone; sparse <2^32-1|2^32>"},
    {P64_FILE_END, "unpadded", ACCEPT, "spare; pick last; length blob.end"},
    {P64_FILE_END, "padded-more", ACCEPT, "small; length file.size+<1|64|960>"},
    {P64_FILE_END, "at-the-table", ACCEPT, "bare; length checksums.end"},
    {P64_FILE_TRAILER, "text", EITHER, "small; put file.size trailer", "small; length file.size+7"},
    {P64_FILE_PADDING, "between-sections", EITHER,
     "small; gap <hparams|tensors|strings|tokenizer|checksums> 64; u8@($1-1) = 1"},
    {P64_FILE_PADDING, "beside-the-schedule", EITHER, "packed; gap <schedule|tensors> 64; u8@($1-1) = 1"},
    {P64_FILE_PADDING, "between-blobs", EITHER, "spare; pick <first|middle|last>; u8@(blob-1) = 1"},
    {P64_FILE_PADDING, "at-the-end", EITHER, "spare; u8@(file.size-1) = 1"},
    {P64_FILE_PADDING, "in-the-tokenizer", EITHER, "small; u8@(tokenizer+<17|19>) = 1"},
};

static const cf_recipe hyperparameters[] = {
    {P64_HPARAMS_BOUNDS, "cut", REJECT, "bare; length <65|68|92|127>"},
    {P64_HPARAMS_BOUNDS, "one-past", REJECT, "small; move hparams to file.size; length file.size-1"},
    {P64_HPARAMS_BOUNDS, "outside", REJECT, "<small|lone>; hparams = <file.size|file.size+64|2^31>"},
    {P64_HPARAMS_BOUNDS, "wraps", REJECT, "lone; hparams = 2^32-<1|64>", OVERFLOW},
    {P64_SECTIONS_BOUNDS, "hparams-alone", REJECT, "bare; length 128", .also = "p64.hparams.bounds"},
    {P64_HPARAMS_EXTENDED, "byte", EITHER, "small; u8@(hparams+<28|48|55>) = 1"},
    {P64_HPARAMS_RESERVED_CLAUSE, "byte", EITHER, "small; u8@(hparams+<56|63>) = 1"},
    {P64_HPARAMS_PRESENT, "zero", EITHER, "small; u32@(hparams+<4|8|12|16>) = 0"},
};

static const cf_recipe sections[] = {
    /* Where two sections share a byte, it is one that both want to be zero. */
    {P64_SECTIONS_ORDER, "hparams-in-header", REJECT, "lone; hparams = <44|63>"},
    {P64_SECTIONS_ORDER, "tensors-in-hparams", REJECT,
     "small; with no-leading-nul; move tensors to tensors-1", "small; with no-leading-nul"},
    {P64_SECTIONS_ORDER, "no-tensors-in-hparams", REJECT, "bare; tensors = <0|64|127>"},
    {P64_SECTIONS_ORDER, "strings-in-tensors", REJECT, "<small|packed|lone>; move strings to strings-1"},
    {P64_SECTIONS_ORDER, "strings-from-zero", REJECT, "lone; name_offset += strings; strings = 0"},
    {P64_SECTIONS_ORDER, "strings-after-manifold", REJECT, "bare; strings = manifold+<1|64>",
     "bare; strings = manifold"},
    {P64_SECTIONS_ORDER, "tokenizer-in-manifold", REJECT, "small; move tokenizer to tokenizer-<1|24|64>"},
    {P64_SECTIONS_ORDER, "no-tokenizer-in-manifold", REJECT,
     "raw; move checksums to checksums-<1|4|64>; tokenizer = checksums"},
    {P64_SECTIONS_ORDER, "tokenizer-starts-early", REJECT, "raw; tokenizer -= <1|64>"},
    {P64_SECTIONS_ORDER, "one-layer-more", REJECT, "<small|lone>; n_layer += 1"},
    {P64_SECTIONS_ORDER, "one-tensor-more", REJECT, "small; tensor_count += <1|256|2^16>"},
    {P64_SECTIONS_ORDER, "tokenizer-after-checksums", REJECT,
     "raw; tokenizer = <checksums+1|checksums+64|2^32-1>"},
    /* R7 refuses this, but §4 calls the section optional, and zero is a common way to say "none". */
    {P64_SECTIONS_ORDER, "tokenizer-at-zero", EITHER, "raw; tokenizer = 0"},
    {P64_SECTIONS_ORDER, "hparams-later", REJECT, "small; gap <strings|tokenizer> 64; move hparams to $1-64"},
    {P64_SECTIONS_ORDER, "last", REJECT,
     "small; gap blobs 4096; move <hparams|tensors|manifold> to checksums+128"},
    {P64_SECTIONS_ORDER, "tensors-after-strings", REJECT,
     "small; gap tokenizer 2048; move tensors to manifold.end"},
    {P64_SECTIONS_ORDER, "checksums-first", REJECT, "raw; gap tensors 128; move checksums to 128"},
    {P64_SECTIONS_ORDER, "layers-wrap", REJECT, "<small|lone|bare>; n_layer += <2^16|2^26|2^31>", OVERFLOW},
    {P64_SECTIONS_ORDER, "layers-plus-one-wrap", REJECT, "<small|bare>; n_layer = <2^26-1|2^32-1>", OVERFLOW},
    {P64_SECTIONS_ORDER, "tensors-wrap", REJECT, "<small|bare>; tensor_count += <2^26|2^30|2^31>", OVERFLOW},
    {P64_SECTIONS_ORDER, "tensors-plus-one-wrap", REJECT, "<small|bare>; tensor_count = 2^32-1", OVERFLOW},
    {P64_SECTIONS_ORDER, "end-wraps", REJECT, "<small|lone>; <tensors|strings|manifold> = 2^32-64", OVERFLOW},
    {P64_SECTIONS_ORDER, "negative", REJECT, "small; <tensors|strings|manifold|tokenizer> += 2^31", OVERFLOW},

    {P64_SECTIONS_BOUNDS, "one-past", REJECT, "bare; length checksums.end-1", "bare; length checksums.end"},
    {P64_SECTIONS_BOUNDS, "cut-at", REJECT, "small; length <strings|manifold|tokenizer|checksums>+<0|5>"},
    {P64_SECTIONS_BOUNDS, "cut-in-last-entry", REJECT, "small; length checksums.end-<1|4>"},
    {P64_SECTIONS_BOUNDS, "outside", REJECT, "<small|bare>; checksums = <file.size|2^31>"},
    {P64_SECTIONS_BOUNDS, "wraps", REJECT, "<small|bare>; checksums = 2^32-<1|4>", OVERFLOW},

    {P64_SECTIONS_OFFSETS, "gap", ACCEPT, "<small|packed>; gap " SECTIONS " <64|4096>"},
    {P64_SECTIONS_OFFSETS, "odd", ACCEPT, "small; gap <hparams|tensors|strings|tokenizer> <1|4>"},
    {P64_SECTIONS_OFFSETS, "odd-checksums", ACCEPT, "small; move checksums to checksums+<1|4>"},
    {P64_SECTIONS_OFFSETS, "past-64k", ACCEPT, "small; gap <hparams|checksums|blobs> 2^16+64"},
    {P64_SECTIONS_OFFSETS, "layers", ACCEPT, "page 256; flags <0x01|0x71>; model <1|3|12>; tokenizer 1"},

    {P64_MANIFOLD_ALIGNED, "moved", REJECT,
     "small; gap tokenizer 64; move manifold to manifold+<1|4|8|16|32|63>",
     "small; gap tokenizer 64; move manifold to manifold+64"},
    {P64_MANIFOLD_FINITE, "coordinate", EITHER,
     "small; u32@(manifold+<0|64+20|128+36>) = "
     "<nan=0x7fc00000|infinity=0x7f800000|minus-infinity=0xff800000>"},
    {P64_MANIFOLD_RESERVED_CLAUSE, "byte", EITHER, "small; u8@(manifold+<40|64+50|128+63>) = 1"},
    {P64_MANIFOLD_PROJECTION, "blank", ACCEPT, "small; with blank-manifold"},
    {P64_MANIFOLD_PROJECTION, "extreme", ACCEPT, "small; u32@(manifold+64) = <0x7f7fffff|0xff7fffff|1>"},
};

/* Each change is to a byte that no other check minds. */
static const cf_recipe metadata_checksum[] = {
    {P64_CHECKSUM_METADATA, "header", REJECT, "small; seal; <flags=flags ^= 16|page-size=page_size = 512>"},
    {P64_CHECKSUM_METADATA, "hparams", REJECT, "<small|packed>; seal; u8@(hparams+20) ^= 1"},
    {P64_CHECKSUM_METADATA, "entry", REJECT,
     "<small|crowded>; seal; pick <first|middle|last>; source_offset ^= 1"},
    {P64_CHECKSUM_METADATA, "name", REJECT, "spare; seal; pick <first|last>; u8@name ^= 1"},
    {P64_CHECKSUM_METADATA, "manifold", REJECT, "<small|raw>; seal; u8@(manifold+<16|128+16>) ^= 1"},
    {P64_CHECKSUM_METADATA, "tokenizer", REJECT, "<small|crowded>; seal; u8@(tokenizer+16) ^= 1"},
    {P64_CHECKSUM_METADATA, "last-byte", REJECT, "small; seal; u8@(checksums-1) ^= 1",
     .also = "p64.file.padding"},
    {P64_CHECKSUM_METADATA, "no-tensors", REJECT, "bare; seal; u8@(manifold+16) ^= 1"},
    {P64_CHECKSUM_METADATA, "stored-bit", REJECT, "<small|packed|raw>; seal; metadata_crc ^= 2^<0|8|16|31>"},
    {P64_CHECKSUM_METADATA, "stored-blank", REJECT, "small; seal; metadata_crc = <0|2^32-1>"},
    {P64_CHECKSUM_METADATA, "not-complemented", REJECT, "small; seal; metadata_crc ^= 2^32-1"},
};

static const cf_recipe tokenizer[] = {
    {P64_TOKENIZER_PRESENT, "absent", EITHER, "small; tokenizer 0"},
    {P64_TOKENIZER_PRESENT, "in-a-transcode", ACCEPT, "raw; tokenizer 1"},
    {P64_TOKENIZER_MAGIC, "byte", EITHER, "small; u8@(tokenizer+<0|3>) ^= 1"},
    {P64_TOKENIZER_VERSION, "other", EITHER, "small; u16@(tokenizer+4) = <0|3|257>"},
    {P64_TOKENIZER_VERSION_2, "stops", EITHER, "small; tokenizer 2"},
    {P64_TOKENIZER_FLAGS, "set", EITHER, "small; u16@(tokenizer+6) = <1|2^15>"},
    {P64_TOKENIZER_FLAGS, "add-bos", ACCEPT, "small; u8@(tokenizer+16) = <0|2|255>"},
    {P64_TOKENIZER_BOUNDS, "one-past", EITHER,
     "small; find tokenizer c%01%00%00%00d%00; move checksums to found-2",
     "small; find tokenizer c%01%00%00%00d%00; move checksums to found-1"},
    {P64_TOKENIZER_BOUNDS, "cut", EITHER,
     "small; fill tokenizer+<4|19|20|23|30> tokenizer.size-$1 0; move checksums to tokenizer+$1"},
    {P64_TOKENIZER_BOUNDS, "string-length", EITHER, "small; u32@(tokenizer+20) = <2^16|2^31|2^32-1>"},
    {P64_TOKENIZER_BOUNDS, "token-count", EITHER, "small; token_count = <1000|2^30+8|2^32-1>"},
    {P64_TOKENIZER_BOUNDS, "merge-count", EITHER,
     "small; find tokenizer cd; u32@found = <1000|2^29+2|2^32-1>"},
    {P64_TOKENIZER_LIMITS, "stops", EITHER,
     "small; tokenizer 2; find tokenizer d%01%00%00%00%01; u8@(found-5) = <8|9>"},
    {P64_TOKENIZER_LIMITS, "tokens", EITHER,
     "lone; tokenizer 1; gap checksums 4000100; fill tokenizer+33 100 0; token_count = <1000000|1000001>"},
    {P64_TOKENIZER_UTF8, "pre-tokenizer", EITHER, "small; u8@(tokenizer+24) = 0xff"},
    {P64_TOKENIZER_UTF8, "token", EITHER, "small; find tokenizer /s; u8@found = 0xc3"},
};

void cf_family_p64_layout(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_P64};

    cf_recipes_add(suite, container, header, CF_COUNT(header));
    cf_recipes_add(suite, container, whole_file, CF_COUNT(whole_file));
    cf_recipes_add(suite, container, hyperparameters, CF_COUNT(hyperparameters));
    cf_recipes_add(suite, container, sections, CF_COUNT(sections));
    cf_recipes_add(suite, container, metadata_checksum, CF_COUNT(metadata_checksum));
    cf_recipes_add(suite, container, tokenizer, CF_COUNT(tokenizer));
}
