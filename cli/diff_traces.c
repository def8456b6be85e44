#include "cli/reports.h"

#include "base/escape.h"
#include "cli/terminal.h"
#include "validator/diff/traces.h"

#include <stdio.h>

void cli_put_errors(cJSON *object, const cf_errors *errors)
{
    cf_json_put_number(object, "max_error", errors->max_error);
    cf_json_put_number(object, "relative_error", cf_relative_error(errors));
    cf_json_put_number(object, "bound_used", errors->bound_used);
    cf_json_put_uint(object, "values_beyond_bound", errors->beyond);
}

static void print_json(cf_scope *scope, const cf_trace_diff *diff)
{
    cJSON *const document = cli_json_document(scope);

    cf_json_put_bool(document, "same", !diff->parting);
    cf_json_put_text(document, "first_parting", diff->parting ? diff->parting->name : NULL);
    cf_json_put_uint(document, "unmatched", diff->unmatched);

    cJSON *const steps = cf_json_put_array(document, "steps");
    for (size_t i = 0; i < diff->count; i++) {
        cJSON *const step = cf_json_put_object(steps, NULL);

        cf_json_put_text(step, "name", diff->steps[i].name);
        cf_json_put_bool(step, "same_shape", !diff->steps[i].has_other_shape);
        cli_put_errors(step, &diff->steps[i].errors);
    }
    cli_print_json(scope, document);
}

static void print_text(cf_scope *scope, const cf_trace_diff *diff, bool shows_all)
{
    const cf_trace_step *const parting = diff->parting;

    printf("%-36s %14s %14s\n", "step", "relative error", "largest error");
    for (const cf_trace_step *step = diff->steps; step < diff->steps + diff->count; step++) {
        if (!shows_all && !step->is_layer_output && step != parting && step + 1 < diff->steps + diff->count)
            continue;
        printf("%-36s ", cf_escape_terminal(scope, step->name));
        if (step->has_other_shape)
            printf("%29s\n", "another shape");
        else
            printf("%14.2e %14.2e\n", cf_relative_error(&step->errors), (double)step->errors.max_error);
    }
    if (diff->unmatched > 0)
        printf("%zu steps are in one folder only\n", diff->unmatched);
    if (!parting)
        printf("the traces agree in all %zu steps\n", diff->count);
    else if (parting->has_other_shape)
        printf("the traces part at %s, which has another shape\n", cf_escape_terminal(scope, parting->name));
    else
        printf("the traces part at %s, first at token %" PRIu64 ", element %" PRIu64 "\n",
               cf_escape_terminal(scope, parting->name), parting->errors.first_beyond / parting->width,
               parting->errors.first_beyond % parting->width);
}

int cli_diff_traces(cf_scope *scope, const cli_args *args)
{
    const float tolerance = (float)cli_number(args, "--tolerance", 2e-4, 0, 1000);
    const cf_ops ops = cli_ops(scope, args);
    const cf_trace_diff diff = cf_diff_traces(scope, &ops, args->operands[0], args->operands[1], tolerance);

    if (cli_flag(args, "--json"))
        print_json(scope, &diff);
    else
        print_text(scope, &diff, cli_flag(args, "--all"));
    return diff.parting ? CLI_AT_FAULT : CLI_ALL_WELL;
}
