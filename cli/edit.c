#include "cli/edit.h"

#include "base/escape.h"
#include "cli/terminal.h"
#include "kernels/math.h"

#include <stdio.h>

static void show_progress(uint64_t done, uint64_t total)
{
    cli_progress("%.0f%%", 100 * (double)done / (double)cf_max(total, 1));
}

cf_edit *cli_edit_begin(cf_scope *scope, const cli_args *args, const char *out)
{
    const cf_ops ops = cli_ops(scope, args);
    const cf_math math = cf_fast_math(cli_threads(args));

    return CF_COPY(scope, &(cf_edit){.scope = scope,
                                     .ops = CF_COPY(scope, &ops),
                                     .math = CF_COPY(scope, &math),
                                     .out = out,
                                     .progress = show_progress});
}

static void print_json(const cf_edit *edit)
{
    cJSON *const document = cli_json_document(edit->scope);
    cf_json_put_texts(document, "files", edit->written.paths, edit->written.count);
    cf_json_put_texts(document, "remarks", edit->remarks, edit->remark_count);

    cf_json_put_uint(document, "bytes", edit->written.size);
    cli_print_json(edit->scope, document);
}

int cli_edit_end(const cli_args *args, const cf_edit *edit)
{
    cli_progress_end();
    if (cli_flag(args, "--json")) {
        print_json(edit);
        return CLI_ALL_WELL;
    }
    for (size_t i = 0; i < edit->written.count; i++)
        printf("wrote %s\n", cf_escape_terminal(edit->scope, edit->written.paths[i]));
    for (size_t i = 0; i < edit->remark_count; i++)
        printf("%s\n", cf_escape_terminal(edit->scope, edit->remarks[i]));
    return CLI_ALL_WELL;
}

cf_sample_file cli_sample_file(const cli_args *args, const char *option)
{
    return (cf_sample_file){cli_value(args, option), cli_flag(args, "--ids")};
}

cf_tensor_choice cli_tensor_choice(cf_scope *scope, const cli_args *args)
{
    cf_tensor_choice choice;

    choice.globs = cli_values(scope, args, "--tensors", &choice.count);
    return choice;
}

const cf_dtype *cli_cmf_dtype(cf_scope *scope, const cli_args *args)
{
    const char *const name = cli_value(args, "--dtype");
    return name ? cf_cmf_dtype_named(scope, name) : NULL;
}

bool cli_pruning(cf_scope *scope, const cli_args *args, cf_pruning *pruning)
{
    *pruning = (cf_pruning){.rules_path = cli_value(args, "--rules"),
                            .counts_path = cli_value(args, "--counts"),
                            .calibration = cli_sample_file(args, "--calibrate"),
                            .cover = cli_number(args, "--cover", 0.95, 0, 1)};
    pruning->rules = cli_values(scope, args, "--rule", &pruning->rule_count);

    const bool counts_routing = pruning->counts_path || pruning->calibration.path;
    if (cli_value(args, "--cover") && !counts_routing)
        cf_fail(CF_USAGE, "--cover needs --counts or --calibrate");
    return counts_routing || pruning->rules_path || pruning->rule_count > 0;
}
