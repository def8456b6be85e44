#include "validator/diff/diff.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/reports.h"
#include "cli/terminal.h"
#include "validator/diff/traces.h"

#include <stdio.h>

enum { LINES_OF_A_KIND = 20 };

typedef struct {
    size_t verdicts[CF_ONLY_IN_B + 1];
    size_t bearings[CF_UNDECIDED + 1];
    const cf_tensor_pair *worst; /* of those within their bounds */
} tally;

static tally count_up(const cf_diff *diff)
{
    tally counts = {0};

    for (size_t i = 0; i < diff->remark_count; i++)
        counts.bearings[diff->remarks[i].bearing]++;
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++) {
        counts.verdicts[pair->verdict]++;
        counts.bearings[cf_bearing_of(pair->verdict)]++;
        if (pair->verdict == CF_WITHIN_BOUND &&
            (!counts.worst || cf_relative_error(&pair->errors) > cf_relative_error(&counts.worst->errors)))
            counts.worst = pair;
    }
    return counts;
}

static int status_of(const tally *counts)
{
    return counts->bearings[CF_DIFFERENT] > 0   ? CLI_AT_FAULT
           : counts->bearings[CF_UNDECIDED] > 0 ? CLI_NO_VERDICT
                                                : CLI_ALL_WELL;
}

static const char *dtype_name(const cf_view *view)
{
    return !view ? "absent" : cf_view_dtype(view) ? cf_view_dtype(view)->name : "unknown";
}

static void put_side(cJSON *parent, const char *key, const cf_view *view)
{
    if (!view) {
        cf_json_put_text(parent, key, NULL);
        return;
    }

    cJSON *const side = cf_json_put_object(parent, key);
    cf_json_put_text(side, "name", view->stored->name);
    cf_json_put_text(side, "dtype", dtype_name(view));
}

static void print_json(cf_scope *scope, const cf_diff *diff, const tally *counts)
{
    cJSON *const document = cli_json_document(scope);

    cf_json_put_bool(document, "same", status_of(counts) == CLI_ALL_WELL);
    cf_json_put_bool(document, "undecided", status_of(counts) == CLI_NO_VERDICT);

    cJSON *const remarks = cf_json_put_array(document, "remarks");
    cJSON *const tensors = cf_json_put_array(document, "tensors");
    for (size_t i = 0; i < diff->remark_count; i++) {
        cJSON *const remark = cf_json_put_object(remarks, NULL);

        cf_json_put_text(remark, "aspect", cf_aspect_names[diff->remarks[i].aspect]);
        cf_json_put_bool(remark, "explained", diff->remarks[i].bearing == CF_EXPLAINED);
        cf_json_put_bool(remark, "undecided", diff->remarks[i].bearing == CF_UNDECIDED);
        cf_json_put_text(remark, "message", diff->remarks[i].message);
    }
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++) {
        cJSON *const tensor = cf_json_put_object(tensors, NULL);

        cf_json_put_text(tensor, "name", pair->name);
        put_side(tensor, "a", pair->a);
        put_side(tensor, "b", pair->b);
        cf_json_put_text(tensor, "verdict", cf_tensor_verdict_names[pair->verdict]);
        cf_json_put_text(tensor, "pattern", pair->pattern);
        cf_json_put_text(tensor, "message", pair->description);
        cli_put_errors(tensor, &pair->errors);
    }
    cli_print_json(scope, document);
}

static void print_line(cf_scope *scope, cf_bearing bearing, const char *subject, const char *message)
{
    static const char *const labels[] = {
        [CF_DIFFERENT] = "differs", [CF_EXPLAINED] = "note", [CF_UNDECIDED] = "unsure"};
    static const cli_style styles[] = {
        [CF_DIFFERENT] = CLI_RED, [CF_EXPLAINED] = CLI_DIM, [CF_UNDECIDED] = CLI_YELLOW};

    printf("%s%-8s%s %s: %s\n", cli_styled(styles[bearing]), labels[bearing], cli_styled(CLI_PLAIN),
           cf_escape_terminal(scope, subject), cf_escape_terminal(scope, message));
}

static void print_table(cf_scope *scope, const cf_diff *diff)
{
    printf("%-9s %-9s %14s %13s %10s  %s\n", "A", "B", "relative error", "largest error", "bound used",
           "tensor");
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++)
        if (pair->verdict <= CF_WITHIN_BOUND || pair->verdict == CF_IN_DOUBT ||
            pair->verdict == CF_OTHER_VALUES)
            printf("%-9s %-9s %14.2e %13.2e %9.3g%%  %s\n", dtype_name(pair->a), dtype_name(pair->b),
                   cf_relative_error(&pair->errors), (double)pair->errors.max_error,
                   100.0 * pair->errors.bound_used, cf_escape_terminal(scope, pair->name));
}

static void print_findings(cf_scope *scope, const cf_diff *diff, size_t limit)
{
    size_t described = 0;

    for (size_t i = 0; i < cf_min(diff->remark_count, limit); i++)
        print_line(scope, diff->remarks[i].bearing, cf_aspect_names[diff->remarks[i].aspect],
                   diff->remarks[i].message);
    for (const cf_tensor_pair *pair = diff->tensors; pair < diff->tensors + diff->tensor_count; pair++)
        if (pair->description && described++ < limit)
            print_line(scope, cf_bearing_of(pair->verdict), pair->name, pair->description);
    if (described > limit || diff->remark_count > limit)
        printf("and more: --all shows every one\n");
}

static void print_text(cf_scope *scope, const cf_diff *diff, const tally *counts, bool shows_all)
{
    static const char *const kinds[] = {"with the same values", "within their dtypes' bounds",
                                        "left out by convention", "not compared", "in doubt"};
    size_t differing = diff->tensor_count;

    printf("A: %s (%s)\nB: %s (%s)\n", cf_escape_terminal(scope, diff->a->path),
           cf_format_names[diff->a->format], cf_escape_terminal(scope, diff->b->path),
           cf_format_names[diff->b->format]);
    if (shows_all)
        print_table(scope, diff);
    print_findings(scope, diff, shows_all ? SIZE_MAX : LINES_OF_A_KIND);
    printf("%s:", cf_counted(scope, diff->tensor_count, "tensor"));
    for (size_t kind = 0; kind < CF_COUNT(kinds); differing -= counts->verdicts[kind++])
        if (counts->verdicts[kind] > 0)
            printf(" %zu %s,", counts->verdicts[kind], kinds[kind]);
    printf(" %zu different\n", differing);
    if (counts->worst)
        printf("largest relative error within bounds: %.2e, in %s (%s against %s)\n",
               cf_relative_error(&counts->worst->errors), cf_escape_terminal(scope, counts->worst->name),
               dtype_name(counts->worst->a), dtype_name(counts->worst->b));
    puts((const char *[]){"the same model", "not the same model",
                          "no verdict: cannot tell whether they are the same model"}[status_of(counts)]);
}

static void show_progress(size_t done, size_t total)
{
    cli_progress("comparing: %zu of %zu tensors", done, total);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const bool is_trace = cf_is_trace_folder(scope, args->operands[0]);

    if (is_trace != cf_is_trace_folder(scope, args->operands[1]))
        cf_fail(CF_USAGE, "%s is a trace folder, and %s is not", args->operands[!is_trace],
                args->operands[is_trace]);
    if (is_trace)
        return cli_diff_traces(scope, args);
    if (cli_value(args, "--tolerance"))
        cf_fail(CF_USAGE, "--tolerance is for trace folders: a model's bounds follow from its dtypes");

    const cf_ops ops = cli_ops(scope, args);
    cf_diff diff = {.scope = scope, .labels = {"A", "B"}, .progress = show_progress};
    diff.a = cf_source_open(scope, &ops, args->operands[0], CF_DEPTH_OPEN);
    diff.b = cf_source_open(scope, &ops, args->operands[1], CF_DEPTH_OPEN);
    cf_diff_metadata(&diff);
    cf_diff_tensors(&diff, &ops);
    cf_diff_folded_factors(&diff);
    cli_progress_end();

    const tally counts = count_up(&diff);
    if (cli_flag(args, "--json"))
        print_json(scope, &diff, &counts);
    else
        print_text(scope, &diff, &counts, cli_flag(args, "--all"));
    return status_of(&counts);
}

const cli_command cli_command_diff = {
    .name = "diff",
    .operands = "A B",
    .summary = "tell whether two files hold the same model",
    .details =
        "Each is P64, CMF, GGUF, safetensors or a Hugging Face folder. Settings, tokenizer, masks and every\n"
        "value are compared. What the formats' conventions or quantisation explain is no difference.\n"
        "Given two folders from `forward --trace`, it names the first step at which they part.",
    .examples = "conform diff model.gguf model.p64\n"
                "conform diff SmolLM2-135M/ model-q4.cmf --all\n"
                "conform diff trace-mine/ trace-reference/",
    .options =
        (const cli_option[]){{"--all", NULL, "show every tensor or step"},
                             {"--tolerance", "X", "for traces: the relative error allowed (default 2e-4)"},
                             CLI_COMPUTING_OPTIONS,
                             {0}},
    .run = run,
};
