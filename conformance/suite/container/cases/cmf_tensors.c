/* CMF's directory: its records, their names and their ranges, and the shapes that §11 ties together. */
#include "conformance/suite/container/recipe.h"

#define SOME "pick <first|middle|last>"
/* The picked tensor's bytes become the last of the blob, and the sections after it stay in the file. */
#define AT_THE_END "gap vocab 4096; move payload to data+data.size/64*64+64; data.end = payload.end"

static const cf_recipe directory[] = {
    {CMF_DIRECTORY_IN_FILE, "count", REJECT, "plain; count += <1000|2^16|2^32|2^61|2^63>"},
    /* Times the size of a record, each of these wraps to the zero bytes that there are. */
    {CMF_DIRECTORY_IN_FILE, "no-records", REJECT, "plain; drop .; count = <2^29|2^32|2^61|2^63>",
     "plain; drop ."},
    {CMF_DIRECTORY_IN_FILE, "all-ones", REJECT, "plain; count = 2^64-1"},
    {CMF_DIRECTORY_IN_FILE, "to-the-last-byte", ACCEPT, "plain; drop .; order directory"},
    {CMF_DIRECTORY_IN_FILE, "records-cut", REJECT,
     "plain; order directory; length pool-1; directory.end = file.size", "plain; order directory"},
    /* §1.2 does not list these, and a reader that slices finds a short name and no fault. */
    {CMF_NAME_IN_POOL, "past-the-file", EITHER, "plain; order directory; pick last; name.size += 1",
     "plain; order directory"},
    {CMF_NAME_IN_POOL, "far-outside", EITHER, "plain; " SOME "; name_off <high=+= 2^31|wraps== 2^32-1>"},
    {CMF_DIRECTORY_POOL_CLAUSE, "far-outside", EITHER, "plain; pool += <2^32|2^63>"},
    {CMF_DIRECTORY_SIZE, "no-head", EITHER, "plain; drop .; directory.size = <0|15>", "plain; drop ."},
    {CMF_DIRECTORY_SIZE, "records-over", EITHER, "plain; directory.end = pool-1"},
    {CMF_DIRECTORY_SIZE, "records-fill-it", EITHER,
     "plain; drop .; add a f16 4; name.size = 0; directory.size -= 1"},
    {CMF_DIRECTORY_POOL_CLAUSE, "in-the-records", EITHER, "plain; pool <one=-= 1|all== directory>"},
    {CMF_DIRECTORY_POOL_CLAUSE, "past-the-end", EITHER, "plain; drop .; pool += 1", "plain; drop ."},
    {CMF_DIRECTORY_POOL_CLAUSE, "after-a-gap", ACCEPT,
     "plain; add extra.%c3%a9 f16 4; move pool to pool+<1|56>; directory.size += $1"},
    {CMF_DIRECTORY_POOL_CLAUSE, "with-spare-bytes", ACCEPT, "plain; directory.size += <1|64>"},
    {CMF_DIRECTORY_EMPTY, "no-tensors", ACCEPT, "plain; drop .; order <vocab|data>"},

    {CMF_DIRECTORY_AUTHORITY, "any-order", ACCEPT, "plain; pick <middle|last>; place first"},
    {CMF_DIRECTORY_AUTHORITY, "gap", ACCEPT, "plain; " SOME "; gap payload <64|4096>"},
    {CMF_DIRECTORY_AUTHORITY, "tied-head", ACCEPT,
     "plain; drop lm_head; json header/arch/tie_word_embeddings true"},
    {CMF_DIRECTORY_AUTHORITY, "mtp", ACCEPT,
     "plain; json header/arch/mtp {'num_layers':1,'share_lm_head':true,'share_embed':true}; "
     "add model.mtp.enorm.weight f16 32; add model.mtp.hnorm.weight f16 32; "
     "add model.mtp.eh_proj.weight f16 32,64; block model.mtp.layers.0.; add model.mtp.norm.weight f16 32"},
};

static const cf_recipe names[] = {
    {CMF_NAME_IN_POOL, "one-past", EITHER, "plain; pick last; name.size += 1"},
    {CMF_NAME_IN_POOL, "outside", EITHER, "plain; " SOME "; move name to directory.end"},
    {CMF_NAME_IN_POOL, "any-order", ACCEPT,
     "plain; " SOME "; move name to directory.end; directory.size += name.size"},
    /* Names that were taken in turn, and not by their offsets, would split a character. */
    {CMF_NAME_IN_POOL, "swapped", ACCEPT,
     "plain; add %c3%a9%c3%a9 f16 4; add abc f16 4; put previous.name abc%c3%a9%c3%a9; name_off -= 4; "
     "previous.name_off += 3"},
    {CMF_NAME_IN_POOL, "shared-bytes", ACCEPT,
     "plain; add norm.weight f16 32; find directory model.norm; name = found-4"},
    {CMF_NAME_IN_POOL, "long", ACCEPT, "plain; add (n*<1|255|256|32768|65535>) f16 4; add extra.after f16 4"},

    {CMF_NAME_UTF8, "invalid", REJECT,
     "spare; " SOME "; put name.end-4 <stray=a%ffbc|continuation=a%80bc|latin-1=a%e9bc|overlong=a%c0%afb|"
     "overlong-3=a%e0%80%af|surrogate=a%ed%a0%80|too-high=%f4%90%80%80|unfinished=ab%e6%97>",
     "spare; pick $1; put name.end-4 %f4%8f%bf%bf"},
    {CMF_NAME_UTF8, "first-byte", REJECT, "plain; " SOME "; u8@name = 0xff"},
    {CMF_NAME_UTF8, "overlong-nul", REJECT, "spare; put name+1 %c0%80"},
    {CMF_NAME_UTF8, "late-byte", REJECT, "plain; add (n*300) f16 4; u8@(name.end-1) = 0xff",
     "plain; add (n*300) f16 4"},
    {CMF_NAME_UTF8, "late-record", REJECT, "crowded; pick <256|last>; u8@name = 0xff"},
    /* The pool as a whole is UTF-8. */
    {CMF_NAME_UTF8, "cut-in-a-character", REJECT, "plain; add extra.%c3%a9 f16 4; name.size -= 1",
     "plain; add extra.%c3%a9 f16 4"},
    {CMF_NAME_UTF8, "valid", ACCEPT,
     "plain; add extra.<three-bytes=%e6%97%a5|before-surrogates=%ed%9f%bf|replacement=%ef%bf%bd|space=a%20b> "
     "f16 4"},
    {CMF_NAME_UNIQUE, "repeated", EITHER, "spare; pick <middle|last>; rename extra.a"},
    {CMF_NAME_UNIQUE, "nearly", ACCEPT, "spare; rename <case=EXTRA.A|prefix=extra.|longer=extra.aa>"},
    {CMF_NAME_PLAIN, "odd", EITHER, "spare; <empty=name.size = 0|nul=u8@(name+2) = 0>"},
};

static const cf_recipe records[] = {
    /* High bits are added to f16's id, so a reader that masks them off finds the right size. */
    {CMF_TENSOR_DTYPE, "unknown", REJECT, "plain; " SOME "; dtype = <33|65|129|200|255>"},
    {CMF_TENSOR_DTYPE, "next-free", REJECT, "plain; " SOME "; dtype = 17"},
    {CMF_TENSOR_DTYPE, "unused-tensor", REJECT, "<spare|skilled|crowded>; dtype = 200"},
    {CMF_TENSOR_DTYPE, "empty-tensor", REJECT, "plain; add extra.a f16 0; dtype = 200"},
    {CMF_TENSOR_DTYPE, "float", ACCEPT, "plain; pick 2; remake <f32|bf16> 32,32"},

    {CMF_TENSOR_NDIM, "over", REJECT, "spare; " SOME "; remake f16 2,1,3,1,2,2; ndim = <7|8|14|134|255>",
     "spare; pick $1; remake f16 2,1,3,1,2,2"},
    {CMF_TENSOR_NDIM, "weight", REJECT, "plain; " SOME "; ndim <seven== 7|high-bit=+= 128>"},
    {CMF_TENSOR_NDIM, "empty-tensor", REJECT, "plain; add extra.a f16 0; ndim = 7"},
    {CMF_TENSOR_NDIM, "late", REJECT, "crowded; remake f16 2,1,3,1,2,2; ndim = 7"},
    {CMF_TENSOR_NDIM, "legal", ACCEPT, "plain; add extra.a f16 <2,3,4|2,3,4,2|2,3,1,4,2>"},
    {CMF_TENSOR_SHAPE_TAIL, "set", EITHER, "plain; " SOME "; u32@(record+<16|28>) = 1"},
    {CMF_TENSOR_DEGENERATE, "no-elements", EITHER, "plain; add extra.a f16 <0|3,0>"},
    {CMF_TENSOR_DEGENERATE, "scalar", EITHER, "plain; add extra.a f16 1; ndim = 0; dim0 = 0"},
    {CMF_TENSOR_ALIGNED, "moved", EITHER, "spare; pick <first|middle>; move payload to payload+<1|2|32>",
     "spare; pick $1; gap payload 64"},

    {CMF_TENSOR_BOUNDS, "one-past", REJECT, "<plain|spare>; " SOME "; " AT_THE_END "-1",
     "$1; pick $2; " AT_THE_END},
    {CMF_TENSOR_BOUNDS, "data-short", REJECT, "<plain|full|skilled|crowded>; data.size -= 1"},
    {CMF_TENSOR_BOUNDS, "variable-length", REJECT, "plain; add extra.q <vbit|q1s|q1t> 2,32; data.size -= 1"},
    {CMF_TENSOR_BOUNDS, "no-data", REJECT, "plain; data.size = 0"},
    {CMF_TENSOR_BOUNDS, "after-the-data", REJECT,
     "plain; " SOME "; gap vocab 4096; move payload to data.end+<0|64>"},
    {CMF_TENSOR_BOUNDS, "past-the-file", REJECT,
     "plain; order data; pick last; dim0 += 1; payload.size += 64"},
    {CMF_TENSOR_BOUNDS, "empty-past", REJECT, "plain; add extra.a f16 0; off += 64"},
    {CMF_TENSOR_BOUNDS, "offset-high-bits", REJECT, "plain; " SOME "; off += <2^32|2^63>"},
    {CMF_TENSOR_BOUNDS, "size-high-bits", REJECT,
     "plain; seal; " SOME "; payload.size += <2^32|2^63>; directory_hash = directory.hash",
     .also = "cmf.payload.size"},
    /* The bytes lie just before the blob, where an offset that wraps finds them. */
    {CMF_TENSOR_BOUNDS, "start-wraps", REJECT,
     "plain; " SOME "; gap data 4096; move payload to data-payload.size"},
    {CMF_TENSOR_BOUNDS, "end-wraps", REJECT, "plain; order data; pick last; payload.size = <2^64-off|2^64-1>",
     .also = "cmf.payload.size"},
    {CMF_TENSOR_BOUNDS, "past-2-gib", ACCEPT, "plain; pick middle; gap payload 2^31; sparse"},
    {CMF_TENSOR_BOUNDS, "past-4-gib", ACCEPT, "plain; pick middle; gap payload 2^32; sparse"},

    {CMF_TENSOR_OVERLAP, "partly", EITHER, "plain; pick <1|middle|last>; off -= 64"},
    {CMF_TENSOR_SHARED, "tied", EITHER, "plain; pick last; off = 0"},
    {CMF_TENSOR_SHARED, "other-shape", EITHER, "plain; add extra.a f16 256; off = 0"},
    {CMF_TENSOR_SMALL_FLOAT, "norm", ACCEPT, "plain; pick model.norm.weight; remake <f32|bf16> 32"},
    {CMF_TENSOR_SMALL_FLOAT, "matrix", ACCEPT, "plain; add extra.a f32 <1,31|1,32>"},
    {CMF_TENSOR_SMALL_QUANTISED, "quantised", EITHER,
     "plain; add extra.q <vector=q4_block 64|small=q8_row 1,31>"},
};

static const cf_recipe dtypes[] = {
    {CMF_TENSOR_DTYPE, "listed", ACCEPT,
     "plain; pick 2; remake <q8_row|q4_block|vbit|q8_2f|vbit_ro|q4_tiled|q1|q1s|q1t|q4tp> 32,32", "plain"},
    {CMF_FEATURES_QUANT_2F_UNUSED, "vbit-ro", ACCEPT, "plain; pick 2; remake vbit_ro 32,32; features += 4",
     "plain"},
    {CMF_HASH_TENSOR, "odd-length", ACCEPT, "plain; add extra.q q8_row 1,<32..39>", "plain"},
    {CMF_TENSOR_SMALL_QUANTISED, "accepted", ACCEPT, "plain; add extra.q q4_block 64"},
};

static const cf_recipe shapes[] = {
    {CMF_DEFRAG_FFN_SHAPES, "neurons", EITHER,
     "plain; pick 1.mlp.<gate|up>_proj.weight; remake f16 <35|37>,32"},
    {CMF_DEFRAG_FFN_SHAPES, "down", EITHER,
     "plain; pick 1.mlp.down_proj.weight; remake f16 <32,35|32,37|31,36|33,36>"},
    {CMF_DEFRAG_NO_MASKS, "masked", EITHER, "defragged; masks"},
    {CMF_DEFRAG_PROVENANCE, "kept", EITHER,
     "defragged; json header/provenance/defrag/kept_per_layer [36,<19|21>]"},
    {CMF_DEFRAG_PROVENANCE, "nominal", EITHER, "defragged; json header/arch/intermediate_size <35|37>"},
    {CMF_DEFRAG_EXPERTS_CONTIGUOUS, "gap", EITHER,
     "moe; json header/arch/moe/num_experts 8; drop experts.2.; ffn model.layers.1.mlp.experts.3. 4"},
    {CMF_DEFRAG_EXPERTS_CONTIGUOUS, "too-many", EITHER, "moe; json header/arch/moe/num_experts 2"},
    {CMF_DEFRAG_EXPERTS_CONTIGUOUS, "cut-down", ACCEPT, "moe; json header/arch/moe/num_experts 8"},
    {CMF_DEFRAG_ROUTER_ROWS, "mismatch", EITHER, "moe; pick mlp.gate.weight; remake f16 <2|4>,32"},
    {CMF_MOE_ROLE_CONTIGUOUS, "by-expert", ACCEPT,
     "moe; drop experts.0.; ffn model.layers.1.mlp.experts.0. 4", "moe"},
};

void cf_family_cmf_tensors(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_CMF};
    const cf_recipe_kind any_dtype = {
        .format = CF_CMF,
        .profile =
            cf_suite_profile(suite, "cmf.any-dtype", "Opens and verifies every dtype that §3.1 lists.")};

    cf_recipes_add(suite, container, directory, CF_COUNT(directory));
    cf_recipes_add(suite, container, names, CF_COUNT(names));
    cf_recipes_add(suite, container, records, CF_COUNT(records));
    cf_recipes_add(suite, container, shapes, CF_COUNT(shapes));
    cf_recipes_add(suite, any_dtype, dtypes, CF_COUNT(dtypes));
}
