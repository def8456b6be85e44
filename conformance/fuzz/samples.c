#include "conformance/fuzz/samples.h"

#include "base/file.h"

static void visit_folder(cf_scope *scope, const cf_case *test, const char *folder, cf_file_visitor *visit,
                         void *arg)
{
    size_t count;
    char **const paths = cf_folder_list(scope, folder, &count);

    for (size_t i = 0; i < count; i++)
        if (cf_path_is_folder(paths[i]))
            visit_folder(scope, test, paths[i], visit, arg);
        else
            visit(scope, arg, test, paths[i]);
}

void cf_visit_case_files(cf_scope *scope, const cf_suite *suite, cf_case_filter *wants,
                         cf_file_visitor *visit, void *arg)
{
    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (test->is_huge || !wants(arg, test))
            continue;

        CF_SCRATCH(scratch, scope);
        visit_folder(scratch, test, cf_trial_build(scratch, test, cf_folder_temporary(scratch))->folder,
                     visit, arg);
    }
}
