#include "cli/suite.h"

const cf_suite *cli_suite(cf_scope *scope, const cli_args *args)
{
    size_t count;
    const char **const folders = cli_values(scope, args, "--suite", &count);

    return cf_suite_load_with(scope, folders, count);
}
