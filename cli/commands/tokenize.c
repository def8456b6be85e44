#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"
#include "sources/tokenizer/id_list.h"
#include "sources/tokenizer/tokenizer.h"

#include <stdio.h>

/* A file's text is taken byte for byte: its line ends, and any BOM, are tokens too. */
static cf_span given_text(cf_scope *scope, const cli_args *args)
{
    const char *const path = cli_value(args, "--from");

    if ((path != NULL) == (args->operand_count == 2))
        cf_fail(CF_USAGE, "give either TEXT or --from FILE");
    return path ? cf_file_map(scope, path) : cf_span_of(args->operands[1]);
}

static uint32_t *parse_ids(cf_scope *scope, cf_span text, const cf_vocabulary *vocabulary, size_t *count)
{
    uint32_t *const ids = cf_id_list_parse(scope, "--decode", cf_text_from_bytes(scope, text), count);

    cf_id_list_require_known(vocabulary, ids, *count);
    return ids;
}

/* The ids go in as raw text: a tree of millions of numbers would take longer than tokenizing. */
static void print_json(cf_scope *scope, const char *list, const char *decoded)
{
    cJSON *const document = cli_json_document(scope);

    cf_json_append(document, "ids", cJSON_CreateRaw(cf_sprintf(scope, "[%s]", list)));
    if (decoded)
        cf_json_put_text(document, "text", decoded);
    cli_print_json(scope, document);
}

static char *list_of(cf_scope *scope, const uint32_t *ids, size_t count)
{
    char *const list = CF_NEW(scope, char, 11 * count + 1);
    char *start = list + 11 * count;

    for (size_t i = count; i-- > 0;) {
        uint32_t rest = ids[i];

        do
            *--start = (char)('0' + rest % 10);
        while (rest /= 10);
        if (i > 0)
            *--start = ',';
    }
    return start;
}

static void print_pieces(cf_scope *scope, const cf_tokenizer *tokenizer, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        CF_SCRATCH(line, scope);
        const char *const piece = cf_text_from_bytes(line, cf_tokenizer_piece(line, tokenizer, ids[i]));

        printf("%7" PRIu32 "  \"%s\"\n", ids[i], cf_escape_terminal(line, piece));
    }
}

static int run(cf_scope *scope, const cli_args *args)
{
    const cf_ops ops = cli_ops(scope, args);
    const cf_span text = given_text(scope, args);
    const cf_tokenizer *const tokenizer =
        cf_tokenizer_of(scope, cf_container_load(scope, &ops, args->operands[0], CF_DEPTH_OPEN));
    const bool decodes = cli_flag(args, "--decode");
    size_t count;
    const uint32_t *const ids = decodes ? parse_ids(scope, text, cf_tokenizer_vocabulary(tokenizer), &count)
                                        : cf_tokenizer_encode(scope, tokenizer, text, &count);
    const char *const decoded =
        decodes ? cf_text_from_bytes(scope, cf_tokenizer_decode(scope, tokenizer, ids, count)) : NULL;

    if (cli_flag(args, "--json"))
        print_json(scope, list_of(scope, ids, count), decoded);
    else if (cli_flag(args, "--pieces"))
        print_pieces(scope, tokenizer, ids, count);
    else
        puts(decodes ? cf_escape_terminal(scope, decoded) : list_of(scope, ids, count));
    return CLI_ALL_WELL;
}

const cli_command cli_command_tokenize = {
    .name = "tokenize",
    .operands = "FILE [TEXT]",
    .summary = "turn text into token ids with a model's own tokenizer",
    .details =
        "Added tokens such as <|im_start|> are recognised, and no BOS is added. The ids are printed as\n"
        "`forward --tokens` takes them.",
    .examples = "conform tokenize model.cmf \"Hello, world\"\n"
                "conform tokenize model.p64 --from book.txt --json\n"
                "conform tokenize model.cmf --decode 804,11,610 --pieces",
    .options = (const cli_option[]){{"--from", "FILE", "take the text from a file, byte for byte"},
                                    {"--decode", NULL, "TEXT is a list of ids: print what they spell"},
                                    {"--pieces", NULL, "print each token on a line, with its text"},
                                    CLI_JSON_OPTION,
                                    {0}},
    .run = run,
};
