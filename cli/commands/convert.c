#include "producer/convert.h"

#include "base/buffer.h"
#include "base/destination.h"
#include "base/escape.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"

#include <stdio.h>

static void show_progress(uint64_t done, uint64_t total)
{
    cli_progress("converting: %.0f%%", 100.0 * (double)done / (double)cf_max(total, 1));
}

static cf_format format_of_output(cf_scope *scope, const cli_args *args, const char *path)
{
    if (cli_value(args, "--format"))
        return (cf_format)cli_choice(scope, args, "--format", 0, cf_format_names, CF_TESTED_FORMATS);
    if (cf_format_of_path(path) != CF_NO_FORMAT)
        return cf_format_of_path(path);
    if (cf_descriptor_named(scope, path) >= 0)
        cf_fail(CF_USAGE, "a stream has no name to tell the format by: give --format");
    cf_fail(CF_USAGE, "%s ends in neither .p64 nor .cmf: rename it, or give --format", path);
}

static cf_conversion read_options(const cli_args *args, cf_format format)
{
    const cf_conversion conversion = {
        .dtype = cli_value(args, "--dtype"),
        .page_size =
            (uint32_t)cli_size(args, "--page-size", 0, cf_converters[format].least_page_size, 1u << 31),
        .shard_size = cli_size(args, "--shard-size", 0, 1, UINT64_MAX),
        .shard_count = cli_uint(args, "--shards", 0, 1, UINT32_MAX),
        .mean_bits = (float)cli_number(args, "--mean-bits", 0, 3, 8),
        .progress = show_progress,
    };

    for (const cli_option *option = args->command->options; option->name; option++)
        CF_EACH_TESTED_FORMAT (other)
            if (other != format && cf_has_word(cf_converters[other].own_options, option->name) &&
                cli_value(args, option->name))
                cf_fail(CF_USAGE, "%s is for .%s files only", option->name, cf_format_names[other]);
    if (conversion.page_size & (conversion.page_size - 1))
        cf_fail(CF_USAGE, "--page-size must be a power of two");
    if (conversion.shard_size && conversion.shard_count)
        cf_fail(CF_USAGE, "give --shard-size or --shards, not both");
    return conversion;
}

/* How many tensors have each dtype. */
static const cJSON *count_dtypes(cf_scope *scope, const cf_converted *converted)
{
    cJSON *const counts = cf_json_new_object(scope);

    for (size_t i = 0; i < converted->tensor_count; i++) {
        const char *const name = converted->tensors[i].payload.dtype->name;
        cf_json_put_uint(counts, name, cf_json_uint(counts, name, 0) + 1);
    }
    return counts;
}

static void print_json(cf_scope *scope, const cf_converted *converted, cf_format format)
{
    cJSON *const document = cli_json_document(scope);

    cf_json_put_text(document, "format", cf_format_names[format]);
    cf_json_put_uint(document, "bytes", converted->written.size);
    cf_json_put_copy(document, "dtypes", count_dtypes(scope, converted));
    cf_json_put_text(document, "remark", converted->remark);

    cf_json_put_texts(document, "files", converted->written.paths, converted->written.count);
    cJSON *const lost = cf_json_put_array(document, "lost");
    for (size_t i = 0; i < converted->loss_count; i++) {
        cJSON *const loss = cf_json_put_object(lost, NULL);

        cf_json_put_text(loss, "what", converted->losses[i].what);
        cf_json_put_text(loss, "value", converted->losses[i].value);
        cf_json_put_text(loss, "restore", converted->losses[i].remedy);
    }
    cli_print_json(scope, document);
}

static void print_losses(cf_scope *scope, const cli_args *args, const cf_converted *converted)
{
    cf_buffer options = {.scope = scope};

    printf("not in the new file:\n");
    for (size_t i = 0; i < converted->loss_count; i++) {
        const cf_loss *const loss = &converted->losses[i];

        printf("  %s%s%s", cf_escape_terminal(scope, loss->what), loss->value ? ": " : "",
               cf_escape_terminal(scope, loss->value ? loss->value : ""));
        if (loss->remedy)
            printf(" (forward %s)", loss->remedy);
        if (loss->remedy && !strstr(cf_buffer_text(&options), loss->remedy))
            cf_buffer_printf(&options, " %s", loss->remedy);
        printf("\n");
    }
    if (options.size > 0)
        printf("to run it as the source runs:\n  %s forward %s%s --tokens 1,2,3\n",
               cf_escape_shell(scope, args->program), cf_escape_shell(scope, converted->written.paths[0]),
               cf_buffer_text(&options));
}

static void print_text(cf_scope *scope, const cli_args *args, const cf_converted *converted)
{
    const cJSON *const counts = count_dtypes(scope, converted);

    for (size_t i = 0; i < converted->written.count; i++)
        printf("wrote %s\n", cf_escape_terminal(scope, converted->written.paths[i]));
    printf("%s, %s", cf_size_text(scope, converted->written.size),
           cf_counted(scope, converted->tensor_count, "tensor"));
    CF_EACH_JSON (count, counts)
        printf("%s %.0f %s", count == counts->child ? ":" : ",", count->valuedouble, count->string);
    printf("\n");
    if (converted->remark)
        printf("%s\n", converted->remark);
    if (converted->loss_count > 0)
        print_losses(scope, args, converted);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const char *const path = cli_required(args, "-o");
    const cf_format format = format_of_output(scope, args, path);
    const cf_conversion conversion = read_options(args, format);
    const cf_ops ops = cli_ops(scope, args);
    const cf_source *const source = cf_source_open(scope, &ops, args->operands[0], CF_DEPTH_VERIFY);
    const cf_converted converted = cf_convert(scope, &ops, source, format, path, &conversion);

    cli_progress_end();
    if (cli_flag(args, "--json"))
        print_json(scope, &converted, format);
    else
        print_text(scope, args, &converted);
    for (size_t i = 0; i < converted.written.count; i++) {
        const char *const remark = cf_stale_signature_remark(scope, converted.written.paths[i]);

        if (remark)
            cli_complain(scope, "%s", remark);
    }
    return CLI_ALL_WELL;
}

const cli_command cli_command_convert = {
    .name = "convert",
    .operands = "SOURCE",
    .summary = "convert a model to P64 or CMF",
    .details =
        "SOURCE is a GGUF file, a safetensors file, a Hugging Face folder or, for CMF, another CMF.\n"
        "Without --dtype no precision is lost. Whatever the new file has no place for is listed.\n"
        "CMF dtypes: f32, f16, bf16, q8_row, q8_2f, q4_block, q4_tiled, q4tp, q2tp, vbit, vbit_ro, q1,\n"
        "q1s, q1t, q1g, mxfp4.\n"
        "P64 dtypes: f32, f16, bf16, q8_0, q5_0; ternary and q4_0 (for the FFN); q4_k_soa (from Q4_K).",
    .examples = "conform convert model.gguf -o model.p64\n"
                "conform convert model.gguf -o model.p64 --dtype ternary --page-size 4096\n"
                "conform convert SmolLM2-135M/ -o model.cmf --dtype q8_row\n"
                "conform convert model.cmf -o small.cmf --dtype q4tp --shard-size 2G",
    .options =
        (const cli_option[]){{"-o", "OUT", "the new file: OUT.p64 or OUT.cmf"},
                             {"--dtype", "NAME", "store the matrices as this dtype"},
                             {"--format", "NAME", "p64 or cmf, if OUT's name does not say"},
                             {"--page-size", "BYTES", "P64's blob alignment (default 16384)"},
                             {"--shard-size", "BYTES", "split CMF into files of this size, such as 2G"},
                             {"--shards", "N", "split CMF into N files"},
                             {"--mean-bits", "X", "vbit's budget (default 4.25)"},
                             CLI_COMPUTING_OPTIONS,
                             {0}},
    .run = run,
};
