/* Sound containers whose tokenizer or chat bundle is amiss. A reader may refuse few of them. */
#include "conformance/suite/container/recipe.h"

#define BUNDLE "plain; json header/tokenizer_config "

static const cf_recipe rows[] = {
    {FILE_TOKENIZER_USABLE, "merge", EITHER,
     "plain; json vocab/model/merges <unknown-part=['a z']|unknown-result=['b a']>",
     .also = "cmf.vocab.json"},
    {FILE_TOKENIZER_USABLE, "merges-as-pairs", ACCEPT,
     "plain; json vocab/model/merges [['a','b'],['c','d']]"},
    {FILE_TOKENIZER_KNOWN, "word-level", ACCEPT,
     "plain; json vocab/model {'type':'WordLevel','vocab':{'a':0},'unk_token':'a'}"},
    {FILE_TOKENIZER_ROWS, "id-without-a-row", EITHER, "plain; json vocab/model/vocab/g 8"},
    {FILE_TOKENIZER_SPECIAL_IDS, "no-such-token", EITHER,
     BUNDLE "<bos={'bos_token_id':8}|stop={'eos_token_ids':[7,8]}>"},
    {CMF_CHAT_STOP_IDS, "none", ACCEPT, BUNDLE "{'chat_template':'x','eos_token_ids':[]}"},
    {CMF_CHAT_HAS_TEMPLATE, "present", ACCEPT, BUNDLE "{'chat_template':'x','eos_token_ids':[7]}"},
    {CMF_CHAT_HAS_TEMPLATE, "none", ACCEPT, BUNDLE "{'eos_token_ids':[7]}"},
};

static const char *without_merges(cf_scope *scope)
{
    cf_buffer recipe = {.scope = scope};

    cf_buffer_printf(&recipe, "plain; text vocab {'model':{'merges':[],'vocab':{");
    for (int id = 1; id <= 512; id++)
        cf_buffer_printf(&recipe, "'t%d':%d,", id, id);
    cf_buffer_printf(&recipe, "'t':0}}}");
    return cf_buffer_text(&recipe);
}

void cf_family_cmf_tokenizer(cf_suite *suite)
{
    cf_recipes_add(suite, (cf_recipe_kind){.format = CF_CMF}, rows, CF_COUNT(rows));
    cf_recipe_add_case(suite,
                       (cf_case){.id = "cmf/file.tokenizer.merges/lost",
                                 .description = "the tokenizer has 513 tokens and no merges",
                                 .format = CF_CMF,
                                 .op = &cf_operation_open,
                                 CF_CLAUSES(FILE_TOKENIZER_MERGES, FILE_TOKENIZER_ROWS),
                                 EITHER},
                       without_merges(suite->scope));
}
