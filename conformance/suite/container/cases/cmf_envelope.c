/* CMF's envelope: identity, feature bits, where sections lie, and the chain of hashes. */
#include "conformance/suite/container/recipe.h"

#define SECTIONS "<header|directory|data|masks|vocab|index>"
#define TEXT_AND_TABLES "<header|directory|masks|vocab|index>"
#define OPTIONAL "<masks|vocab|index>"

static const cf_recipe identity[] = {
    {CMF_ENVELOPE_SIZE_CLAUSE, "cut", REJECT, "plain; length <0|1|4|8|16|64|112|120|127>"},
    {CMF_SECTION_BOUNDS, "envelope-alone", REJECT, "plain; length 128", .also = "cmf.envelope.size"},
    {CMF_ENVELOPE_MAGIC, "bit", REJECT, "plain; u8@<0..3> ^= <1|32|128>"},
    {CMF_ENVELOPE_MAGIC, "other", REJECT,
     "plain; put 0 <two=CMF%02|digit=CMF1|reversed=%01FMC|zero=%00%00%00%00>"},
    {CMF_ENVELOPE_VERSION_CLAUSE, "other", REJECT,
     "plain; version = <0|1|3|2^8+2|2^16+2|2^25|2^31+2|2^32-1>"},
    {CMF_ENVELOPE_FLAGS_CLAUSE, "set", EITHER, "plain; flags = <1|2^16|2^31>"},
    {CMF_ENVELOPE_HEADER_OFFSET, "later", ACCEPT, "plain; gap header <1|64|4096>"},
};

static const cf_recipe features[] = {
    {CMF_FEATURES_UNKNOWN, "bit", REJECT, "plain; features += 2^<7..31>"},
    {CMF_FEATURES_UNKNOWN, "among-known", REJECT, "full; features += 4+2^<7|31>"},
    {CMF_FEATURES_RESERVED, "bit", REJECT, "<plain|full>; features += 2^<3|4>"},
    {CMF_FEATURES_TENSOR_DIR, "clear", EITHER, "plain; features -= 1"},
    {CMF_FEATURES_MASKS, "mismatch", EITHER, "<plain|masked>; features ^= 2"},
    {CMF_FEATURES_QUANT_2F, "clear", EITHER, "plain; add extra.q <q8_2f|vbit> 2,32; features -= 4"},
    {CMF_FEATURES_QUANT_2F_UNUSED, "set", ACCEPT, "<plain|full>; features += 4"},
    {CMF_FEATURES_LOOP_MASKS, "clear", EITHER,
     "plain; json header/arch/num_loops 2; masks visits; features -= 32"},
    {CMF_FEATURES_OPTIONAL, "loop-masks-unused", EITHER, "masked; features += 32"},
    {CMF_FEATURES_SKILL_FILE, "set", EITHER, "skilled; features += 64"},
    {CMF_FEATURES_SKILL_FILE, "clear", EITHER,
     "skilled; json header/skills/0/base_dir_hash '9f22593eb458bc6f'; features -= 64"},
};

/* A section that overruns is put last, so that a reader which slices the file finds it whole. Without
 * hashes, one that maps the file and reads a zero past its end is not saved by a mismatch either. */
static const cf_recipe bounds[] = {
    {CMF_SECTION_BOUNDS, "one-past", REJECT, "full; order " SECTIONS "; $1.size += 1", "full; order $1"},
    {CMF_SECTION_BOUNDS, "one-past-unhashed", REJECT,
     "full; json header/section_hashes; order " TEXT_AND_TABLES
     "; header_hash = 0; directory_hash = 0; $1.size += 1"},
    {CMF_SECTION_BOUNDS, "tokenizer-one-past", REJECT, "plain; vocab.size += 1"},
    {CMF_SECTION_BOUNDS, "length-high-bits", REJECT, "full; order " SECTIONS "; $1.size += <2^32|2^63>",
     "full; order $1"},
    {CMF_SECTION_BOUNDS, "offset-high-bits", REJECT, "full; seal; " SECTIONS " += <2^32|2^63>"},
    {CMF_SECTION_BOUNDS, "end-wraps", REJECT, "full; order " SECTIONS "; $1.end = <0|128|2^64-1>",
     "full; order $1"},
    {CMF_SECTION_BOUNDS, "start-wraps", REJECT, "unhashed; " TEXT_AND_TABLES " = 2^64-$1.size"},
    {CMF_SECTION_BOUNDS, "outside", REJECT, "unhashed; " TEXT_AND_TABLES " = file.size"},
    {CMF_SECTION_BOUNDS, "cut", REJECT, "full; seal; length " SECTIONS "+<0|9>", .also = "cmf.section.order"},
    {CMF_SECTION_BOUNDS, "past-2-gib", ACCEPT, "full; gap masks 2^31; sparse"},
    {CMF_SECTION_BOUNDS, "past-4-gib", ACCEPT, "full; gap header 2^32; sparse"},

    {CMF_SECTION_DATA_ALIGNED, "moved", REJECT,
     "full; gap masks 4096; move data to data+<1|8|64|256|512|1024|2048|4095>",
     "full; gap masks 4096; move data to data+4096"},
    {CMF_SECTION_DATA_ALIGNED, "any-page", ACCEPT, "plain; gap data <4096|12288|2^16>"},
    {CMF_SECTION_OFFSET_ZERO, "with-a-length", EITHER, "unhashed; " OPTIONAL " = 0"},
    {CMF_SECTION_LENGTH_ZERO, "with-an-offset", EITHER, "plain; <masks|index> = <1|file.size|2^64-1>"},
    {CMF_SECTION_LENGTH_ZERO, "no-data-past-the-end", EITHER, "plain; drop .; text vocab; length data-1"},
    {CMF_SECTION_OVERLAP, "header-and-directory", EITHER,
     "plain; append header %20; order directory,header; directory.size += 1"},
    {CMF_SECTION_OVERLAP, "envelope", EITHER, "plain; index = 8; index.size = 8",
     .also = "cmf.index.bounds cmf.index.zeros"},
    {CMF_SECTION_OVERLAP, "tensor", EITHER,
     "plain; order directory,data; pick first; directory.end = payload+1"},
};

static const cf_recipe layouts[] = {
    {CMF_SECTION_ORDER, "last-two", ACCEPT, "full; order <header|directory|data>,<masks|vocab|index>"},
    {CMF_SECTION_ORDER, "swapped", ACCEPT,
     "full; order <directory,header,data,masks,vocab,index|data,header,directory,masks,vocab,index|"
     "index,vocab,masks,data,directory,header|vocab,masks,index|index,vocab|header,directory|directory,"
     "header>"},
    {CMF_SECTION_ORDER, "plain-last", ACCEPT, "plain; order <header|directory|data>"},
    {CMF_SECTION_ORDER, "gap", ACCEPT, "full; gap <directory|masks|vocab|index> <1|2|3|4|8|5000>"},
    {CMF_SECTION_ORDER, "reserve", ACCEPT, "plain; gap data 2^20"},
    /* What §9's growth leaves: the old header and directory dead, and the old sections among the tensors. */
    {CMF_SECTION_INSIDE_DATA, "appended", ACCEPT,
     "skilled; masks; order directory,header; gap payload 4096; "
     "move masks to payload-2048; move vocab to payload-4000; put 128 {'format':'cmf'}"},
    {CMF_SECTION_INSIDE_DATA, "stretched", ACCEPT, "full; data.end = file.size"},
    {CMF_SECTION_DEAD_BYTES, "before", ACCEPT, "full; gap " SECTIONS " 64; put $1-3 old"},
    {CMF_SECTION_DEAD_BYTES, "after-a-tensor", ACCEPT, "spare; pick <first|middle>; put payload.end old"},
    {CMF_SECTION_DEAD_BYTES, "at-the-end", ACCEPT, "<plain|full>; put file.size <zero=%00|text=old bytes>"},
    {CMF_SECTION_DEAD_BYTES, "data-longer", ACCEPT, "plain; gap vocab 100; data.size += <1|100>"},
};

#define IN_HEADER "find header conform; u8@(found-1)"
#define REHASH "header_hash = header.hash"

/* Each change is to a byte that no other check minds. */
static const cf_recipe hashes[] = {
    {CMF_HASH_HEADER, "text", REJECT, "<plain|full>; seal; " IN_HEADER " ^= 1"},
    {CMF_HASH_HEADER, "first-byte", REJECT, "plain; replace header { %20{; seal; u8@header = 10"},
    {CMF_HASH_HEADER, "last-byte", REJECT, "plain; append header ( *<1..8>); seal; u8@(header.end-1) = 10",
     "plain; append header ( *$1)"},
    {CMF_HASH_HEADER, "length", REJECT, "plain; append header ( *2); seal; header.size -= 1"},
    {CMF_HASH_HEADER, "stored-bit", REJECT, "plain; seal; header_hash ^= 2^<0|31|32|63>"},
    {CMF_HASH_HEADER, "stored-half-zero", REJECT, "plain; seal; u32@<0x70|0x74> = 0"},
    {CMF_HASH_HEADER, "directory-unhashed", REJECT, "plain; directory_hash = 0; seal; " IN_HEADER " ^= 1",
     "plain; directory_hash = 0"},

    {CMF_HASH_DIRECTORY, "name", REJECT, "spare; seal; pick <first|middle|last>; u8@(name.end-1) ^= 4"},
    {CMF_HASH_DIRECTORY, "record", REJECT, "spare; seal; pick <first|middle|last>; dtype = 2"},
    {CMF_HASH_DIRECTORY, "late", REJECT, "crowded; seal; pick last; u8@name ^= 1"},
    {CMF_HASH_DIRECTORY, "stored-bit", REJECT, "plain; seal; directory_hash ^= 2^<0|31|32|63>"},
    {CMF_HASH_DIRECTORY, "stored-half-zero", REJECT, "plain; seal; u32@<0x78|0x7c> = 0"},
    {CMF_HASH_DIRECTORY, "header-unhashed", REJECT, "spare; header_hash = 0; seal; u8@name ^= 1",
     "spare; header_hash = 0"},

    {CMF_HASH_SECTION, "masks", REJECT,
     "masked; seal; <meta=find masks prose; u8@(found-1) ^= 1|bits=pick 2; u8@mask ^= 1>"},
    {CMF_HASH_SECTION, "vocab", REJECT, "<plain|full>; seal; find vocab 1.0; u8@(found-1) ^= 1"},
    {CMF_HASH_SECTION, "vocab-last-byte", REJECT,
     "plain; append vocab ( *<1..8>); seal; u8@(vocab.end-1) = 10", "plain; append vocab ( *$1)"},
    {CMF_HASH_SECTION, "index", REJECT, "full; seal; n_entries -= 1"},
    {CMF_HASH_SECTION, "stored", REJECT,
     "full; seal; find header " OPTIONAL "':'; put found+<0|8> 12345678; " REHASH},
    {CMF_HASH_SECTION, "envelope-unhashed", REJECT,
     "plain; header_hash = 0; directory_hash = 0; seal; find vocab 1.0; u8@(found-1) ^= 1"},
    {CMF_HASH_SECTION, "others-unhashed", REJECT,
     "full; json header/section_hashes/masks; json header/section_hashes/vocab; seal; n_entries -= 1"},
    /* Of sixteen hashes, one is likely to start with a zero digit, and half have the top bit set. */
    {CMF_HASH_SECTION, "any-digits", ACCEPT, "plain; append vocab ( *<9..32>)"},

    {CMF_HASH_TENSOR, "each", REJECT, "plain; seal; pick <0..20>; u8@(payload+payload.size/2) ^= 1"},
    {CMF_HASH_TENSOR, "end", REJECT,
     "<plain|spare>; seal; pick <first|middle|last>; u8@(<payload|payload.end-1>) ^= 1"},
    {CMF_HASH_TENSOR, "tail", REJECT, "plain; add extra.q q8_row 1,<32..39>; seal; u8@(payload.end-2) ^= 1"},
    {CMF_HASH_TENSOR, "short", REJECT, "plain; add extra.a f16 <1..5>; seal; u8@(payload.end-2) ^= 1",
     "plain; add extra.a f16 $1"},
    {CMF_HASH_TENSOR, "deep", REJECT, "bulky; seal; u8@(payload+<4096|2^16|2^20|payload.size-2>) ^= 1"},
    {CMF_HASH_TENSOR, "late", REJECT, "crowded; seal; pick <256|1024|last>; u8@payload ^= 1"},
    {CMF_HASH_TENSOR, "of", REJECT, "<skilled|moe>; seal; u8@payload ^= 1"},
    {CMF_HASH_TENSOR, "variable-length", REJECT,
     "plain; add extra.q <vbit|q1s|q1t> 2,32; seal; hash ^= 1; directory_hash = directory.hash"},
    {CMF_HASH_TENSOR, "rest-unhashed", REJECT, "unhashed; seal; pick middle; u8@payload ^= 1"},
    {CMF_HASH_TENSOR, "stored-bit", REJECT,
     "plain; seal; pick <first|last>; hash ^= 2^<0|31|32|63>; directory_hash = directory.hash"},
    {CMF_HASH_TENSOR, "stored-zero", REJECT,
     "plain; seal; pick <first|middle|last>; hash = 0; directory_hash = directory.hash"},
    {CMF_HASH_TENSOR, "empty", REJECT,
     "plain; add extra.a f16 0; seal; hash = 1; directory_hash = directory.hash"},
    {CMF_HASH_TENSOR, "never-written", REJECT, "plain; seal; pick middle; fill payload payload.size 0"},
    {CMF_HASH_TENSOR, "truly-zero", ACCEPT, "plain; add extra.a f16 4; hold %8d%af%89%79%2b%cb%ad%40"},

    {CMF_HASH_ABSENT, "one", ACCEPT, "plain; <header_hash|directory_hash> = 0"},
    {CMF_HASH_SECTION_ZERO, "vocab", EITHER, "plain; json header/section_hashes/vocab '0'"},
    {CMF_HASH_SECTION_UNPAIRED, "no-hash", ACCEPT, "full; json header/section_hashes/" OPTIONAL},
    {CMF_HASH_SECTION_UNPAIRED, "no-block", ACCEPT,
     "full; json header/section_hashes <absent=|null=null|empty={}>"},
    {CMF_HASH_SECTION_STRAY, "no-section", EITHER,
     "plain; json header/section_hashes/masks '9f22593eb458bc6f'", .topic = "hash.section-unpaired"},
    {CMF_HASH_FORMULA, "words", ACCEPT, "plain; add extra.a f16 <4|8|9>"},
    {CMF_HASH_HEX, "block", EITHER, "plain; json header/section_hashes <list=[]|text='none'>"},
    {CMF_HASH_HEX, "value", EITHER,
     "plain; json header/section_hashes/vocab <number=12|empty=''|prefixed='0x12'|long='(1*17)'>"},
    {CMF_HASH_SPELLING, "other", EITHER,
     "plain; json header/section_hashes/masks <upper='(A*16)'|short='abc'|signed='+abc'>"},
};

void cf_family_cmf_envelope(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_CMF};

    cf_recipes_add(suite, container, identity, CF_COUNT(identity));
    cf_recipes_add(suite, container, features, CF_COUNT(features));
    cf_recipes_add(suite, container, bounds, CF_COUNT(bounds));
    cf_recipes_add(suite, container, layouts, CF_COUNT(layouts));
    cf_recipes_add(suite, container, hashes, CF_COUNT(hashes));
}
