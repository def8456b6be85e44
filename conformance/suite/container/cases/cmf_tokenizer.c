/* A tokenizer that is too long to write out in spec/cases/. */
#include "conformance/suite/container/recipe.h"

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
    cf_recipe_add_case(suite,
                       (cf_case){.id = "cmf/file.tokenizer.merges/lost",
                                 .description = "the tokenizer has 513 tokens and no merges",
                                 .format = CF_CMF,
                                 .op = &cf_operation_open,
                                 CF_CLAUSES(FILE_TOKENIZER_MERGES, FILE_TOKENIZER_ROWS),
                                 EITHER},
                       without_merges(suite->scope));
}
