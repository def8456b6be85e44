/* CMF's masks section and sparse index. A blob of the base is 13 bytes: two rows of 36 neurons at 0 and 5,
 * two rows of 2 heads at 10 and 11, and the gates at 12. Two rows of 3 experts may follow. */
#include "conformance/suite/container/recipe.h"

#define EACH_MASK "json meta/masks/<0|1|2>"
#define EXPERTS "moe; masks experts"

static const cf_recipe metadata[] = {
    {CMF_MASK_SECTION, "no-head", EITHER, "masked; masks.size = <1|7>"},
    {CMF_MASK_JSON, "no-text", EITHER, "masked; masks.size = 8; meta_len = 0", .also = "cmf.mask.section"},
    {CMF_MASK_SECTION, "meta-past", EITHER, "masked; meta_len = <masks.size-7|2^31|2^32-8|2^32-1>"},
    {CMF_MASK_SECTION, "no-masks", EITHER,
     "masked; json meta/masks []; n_masks = 0; masks.size = 8+meta_len"},
    {CMF_MASK_JSON, "faulty", EITHER,
     "masked; <words=text meta not JSON|no-list=json meta/masks|repeated-key=replace meta { {'x':1,'x':1,>"},
    {CMF_MASK_JSON, "unknown-keys", ACCEPT, "masked; json meta/later 1; json meta/masks/1/later [1]"},
    {CMF_MASK_JSON, "any-length", ACCEPT, "masked; append meta ( *<1|2|3|4>)"},
    {CMF_MASK_JSON, "respelled", ACCEPT,
     "masked; <reversed=respell meta reversed|indented=indent meta|"
     "escaped=replace meta 'blob_off' 'blob\\u005foff'; replace meta 'general' 'gener\\u0061l'>"},
    {CMF_MASK_COUNT, "other", EITHER, "masked; n_masks = <0|2|4|2^32-1>"},
    {CMF_MASK_RECORD, "absent", EITHER, "masked; " EACH_MASK "/<name|blob_off|blob_len>"},
    {CMF_MASK_RECORD, "negative", EITHER, "masked; json meta/masks/1/<blob_off|blob_len> -16"},
    {CMF_MASK_KEYS, "absent", EITHER,
     "masked; json meta/<default_task|masks/1/task_id|masks/1/sparsity|masks/1/priority>"},
    {CMF_MASK_KEYS, "other", EITHER,
     "masked; json meta/masks/1/<task=task_id 4294967296|priority=priority 'Urgent'>"},
    {CMF_MASK_KEYS, "described", ACCEPT,
     "masked; json meta/masks/0/priority 'Fallback'; json meta/masks/1/parent 'general'; "
     "json meta/masks/1/description 'for code'; json meta/masks/2/task_id 4294967295"},
    {CMF_MASK_QUALITY, "declared", EITHER,
     "masked; json meta/masks/1/quality <number=1.0|no-metric={'value':1}|no-value={'metric':'ppl'}>",
     "masked; json meta/masks/1/quality {'metric':'heldout_ppl_ratio','value':0.97,'baseline_dense':6.1,"
     "'n_samples':512,'dataset_sha256':'(0*64)'}"},
    {CMF_MASK_UNIQUE, "repeated", EITHER, "masked; json meta/masks/2/<name=name 'code'|task=task_id 1>"},
    {CMF_MASK_DEFAULT_TASK, "unknown", EITHER, "masked; json meta/default_task 'poetry'",
     "masked; json meta/default_task 'prose'"},
};

static const cf_recipe blobs[] = {
    {CMF_MASK_BLOB_BOUNDS, "one-past", EITHER, "masked; masks.size -= 1"},
    {CMF_MASK_BLOB_BOUNDS, "outside", EITHER,
     "masked; " EACH_MASK "/blob_off <1072|4294968320|9223372036854775808>"},
    {CMF_MASK_BLOB_BOUNDS, "any-order", ACCEPT,
     "masked; json meta/masks/0/blob_off 1056; json meta/masks/2/blob_off 1024"},
    {CMF_MASK_BLOB_ALIGNED, "moved", EITHER,
     "masked; json meta/masks/0/blob_off <1001|1004>; put masks+$1 %ff%00%00%00%00%ff%00%00%00%00%03%03%03",
     "masked; json meta/masks/0/blob_off 1000; put masks+1000 %ff%00%00%00%00%ff%00%00%00%00%03%03%03"},
    {CMF_MASK_BLOB_SIZE, "other", EITHER, "masked; json meta/masks/<0|1>/blob_len <0|12|14>"},
    {CMF_MASK_BLOB_SIZE, "huge-arch", EITHER, "masked; json header/arch/intermediate_size <4294967296|9e18>"},
    {CMF_MASK_BLOB_SIZE, "lacks-experts", EITHER, "moe; masks; json meta/masks/1/has_expert_fields true"},
    {CMF_MASK_BLOB_OVERLAP, "shared", EITHER, "masked; json meta/masks/1/blob_off 1024"},
    {CMF_MASK_BLOB_OVERLAP, "meta", EITHER, "masked; fill masks+8+meta_len 1017-meta_len 32; meta_len = 1017",
     "masked; fill masks+8+meta_len 1016-meta_len 32; meta_len = 1016"},
    {CMF_MASK_TAIL_BITS, "set", EITHER,
     "masked; pick <0|2>; "
     "<neuron=u8@(mask+4) += 16|last-neuron=u8@(mask+9) += 128|head=u8@(mask+10) += 4|gate=u8@(mask+12) += "
     "4>"},
    {CMF_MASK_TAIL_BITS, "expert", EITHER, EXPERTS "; pick 1; u8@(mask+14) += 8", EXPERTS},
    {CMF_MASK_TAIL_BITS, "whole-bytes", ACCEPT,
     "plain; drop mlp; ffn model.layers.0.mlp. 40; ffn model.layers.1.mlp. 40; json "
     "header/arch/intermediate_size 40; masks index"},
    {CMF_MASK_EXPERT_FIELDS, "no-experts", EITHER, "masked; json meta/masks/1/has_expert_fields true",
     "masked; json meta/masks/1/has_expert_fields false"},
    {CMF_MASK_EXPERT_FIELDS, "optional", ACCEPT, "moe; masks"},
    {CMF_MASK_ROUTABLE, "none", EITHER, EXPERTS "; pick 1; u8@(mask+14) = 0",
     EXPERTS "; pick 1; u8@(mask+14) = 4"},
    {CMF_MASK_LIVE_LAYER, "starved", EITHER, "masked; pick 1; fill mask+<neurons=5 5|heads=11 1> 0",
     "masked; pick 1; fill mask+$1 0; u8@(mask+12) = 1"},
};

/* The first entry is at 8: task, layer, 2 groups and 2 heads, then the groups at 24, the heads at 28, and two
 * bytes of padding. */
static const cf_recipe sparse_index[] = {
    {CMF_INDEX_BOUNDS, "no-head", EITHER, "full; n_entries = 0; index.size = 7",
     "full; n_entries = 0; index.size = 8"},
    {CMF_INDEX_BOUNDS, "one-past", EITHER, "full; index.size -= 1"},
    {CMF_INDEX_BOUNDS, "head-cut", EITHER, "full; index.size = <23|24>"},
    {CMF_INDEX_BOUNDS, "entries", EITHER, "full; n_entries <one=+= 1|all== 2^32-1>"},
    {CMF_INDEX_BOUNDS, "list", EITHER, "full; u32@(index+<groups=16|heads=20>) = <1000|2^31+2|2^32-1>"},
    {CMF_INDEX_ZEROS, "set", EITHER, "full; u8@(index+<reserved=4|padding=31>) = 1"},
    {CMF_INDEX_SORTED, "other", EITHER,
     "full; <groups=u32@(index+24) = 1|heads=u16@(index+28) = 1|repeated=u16@(index+28) = 0>"},
    {CMF_INDEX_AGREES, "other", EITHER,
     "full; <task=u32@(index+8) = 9|layer=u32@(index+12) = 2|group=u16@(index+26) = 2|head=u8@(index+29) = "
     "2>"},
};

static const cf_recipe loops[] = {
    {CMF_FEATURES_LOOP_MASKS, "set", ACCEPT,
     "plain; json header/arch/num_loops 2; masks visits <alone=|indexed=index>"},
    {CMF_FEATURES_OPTIONAL, "one-row-for-all-passes", ACCEPT, "plain; json header/arch/num_loops 2; masks"},
};

void cf_family_cmf_masks(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_CMF};
    const cf_recipe_kind looped = {
        .format = CF_CMF,
        .profile =
            cf_suite_profile(suite, "cmf.loop-masks", "Opens files that set feature bit 5, LOOP_MASKS.")};

    cf_recipes_add(suite, container, metadata, CF_COUNT(metadata));
    cf_recipes_add(suite, container, blobs, CF_COUNT(blobs));
    cf_recipes_add(suite, container, sparse_index, CF_COUNT(sparse_index));
    cf_recipes_add(suite, looped, loops, CF_COUNT(loops));
}
