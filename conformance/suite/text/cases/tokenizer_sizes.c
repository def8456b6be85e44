/* The golden GPT-2 tokenizer, made large or spelled otherwise. No addition touches the golden text, so its
 * ids are still those that `tokenizers` gave, moved up by the number of tokens put before them. */
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/profiles.h"
#include "conformance/suite/text/golden.h"
#include "conformance/suite/text/ids.h"
#include "conformance/suite/text/spelling.h"

typedef struct {
    const char *name, *description;
    uint32_t fillers;       /* tokens that come first, each with its merge */
    uint32_t unused_length; /* of a token that comes first, and that no merge makes */
    uint32_t repeats;       /* further copies of the text */
    uint32_t run;           /* the text ends in so many z, which merge by doubling up to LONGEST_RUN */
    uint32_t added;         /* further added tokens; the text ends in the last */
    unsigned spellings;
    const char *layout; /* the recipe's last steps */
} variant;

enum { LONGEST_RUN = 512, FIRST_PRINTABLE = '!', PRINTABLES = 94 };

static const variant sizes[] = {
    {"ranks-past-8-bits", "the merges' ranks lie on both sides of 256", .fillers = 256 - 12},
    {"ranks-past-16-bits", "ids and the merges' ranks lie on both sides of 65536", .fillers = 65536 - 12},
    {"unused-token", "the first token has over 65535 bytes", .unused_length = 65600},
    {"long-word", "a word of 1347 letters, and tokens of up to 512", .run = 1347},
    {"long-text", "a text of over 65535 bytes", .repeats = 1200},
};

/* Q42T is not JSON, lies before the weights, and does not say which tokens are added. */
static const variant json_sizes[] = {
    {"many-added", "over 255 added tokens", .added = 300},
    {"past-4-gib", "the tokenizer lies past 4 GiB", .layout = "gap vocab 2^32; sparse"},
};

static const variant spellings[] = {
    {"escaped", "every character is escaped, some as surrogate pairs", .fillers = 200, .added = 1,
     .spellings = CF_SPELL_ESCAPED},
    {"spaced", "white space between all of the JSON's tokens", .added = 1, .spellings = CF_SPELL_SPACED},
    {"reversed", "members come last to first, and so tokens by falling id", .added = 1,
     .spellings = CF_SPELL_REVERSED},
    {"punctuation", "tokens hold quotes, backslashes and brackets", .fillers = 200},
};

typedef struct {
    const variant *variant;
    const cJSON *golden;
} tokenizer_case;

typedef struct {
    cf_scope *scope;
    cJSON *vocab, *merges;
    uint32_t count; /* of ids */
    cf_buffer text;
    cJSON *ids;
} builder;

static uint32_t add_token(builder *b, const char *text)
{
    /* As digits, since cJSON is slow to print a number. */
    cf_json_append(b->vocab, text, cJSON_CreateRaw(cf_sprintf(b->scope, "%" PRIu32, b->count)));
    return b->count++;
}

static uint32_t add_merged(builder *b, const char *left, const char *right)
{
    cf_json_put_text(b->merges, NULL, cf_sprintf(b->scope, "%s %s", left, right));
    return add_token(b, cf_sprintf(b->scope, "%s%s", left, right));
}

/* A tree of tokens under "~", which the text lacks. */
static void add_fillers(builder *b, uint32_t count)
{
    const cJSON *parent = NULL;

    for (uint32_t i = 0; i < count; i++) {
        if (i > 0 && i % PRINTABLES == 0)
            parent = parent ? parent->next : b->vocab->child;
        add_merged(b, parent ? parent->string : "~", (char[]){(char)(FIRST_PRINTABLE + i % PRINTABLES), 0});
    }
}

static char *letters(const builder *b, char letter, size_t count)
{
    return memset(CF_NEW(b->scope, char, count + 1), letter, count);
}

/* Equal neighbours merge from the left, so the run falls into powers of two, the largest first. */
static void add_run(builder *b, uint32_t run)
{
    uint64_t ids[LONGEST_RUN + 1] = {[1] = cf_json_uint(b->vocab, "z", 0)};

    for (uint32_t length = 1; length < LONGEST_RUN; length *= 2)
        ids[2 * length] = add_merged(b, letters(b, 'z', length), letters(b, 'z', length));
    cf_buffer_printf(&b->text, "%s", letters(b, 'z', run));
    for (uint32_t length = LONGEST_RUN; length > 0; length /= 2)
        for (; run >= length; run -= length)
            cf_json_put_uint(b->ids, NULL, ids[length]);
}

/* Added tokens follow the vocabulary without a gap, as `tokenizers` numbers them. */
static void add_added(builder *b, cJSON *list, uint32_t more)
{
    for (uint32_t i = 1; i <= more; i++) {
        const char *const content = cf_sprintf(b->scope, "<|\xf0\x9f\x99\x82%" PRIu32 "|>", i);

        cf_json_put_text(cf_json_put_copy(list, NULL, list->child), "content", content);
        if (i == more)
            cf_buffer_printf(&b->text, "%s", content);
    }
    for (cJSON *token = list->child; token; token = token->next)
        cf_json_put_uint(token, "id", b->count++);
    if (more > 0)
        cf_json_put_uint(b->ids, NULL, b->count - 1);
}

/* Gives the number of ids. The text starts with a letter and ends in a full stop, so no word spans copies. */
static uint32_t make_answer(cf_scope *scope, const tokenizer_case *c, cf_text_answer *answer)
{
    const variant *const v = c->variant;
    const cJSON *const words =
        cf_json_find(cf_json_get(cf_json_find(cf_json_get(c->golden, "tokenizers"), "name", "gpt2"), "cases"),
                     "name", "words");
    cJSON *const root =
        cf_json_parse(scope, cf_golden_tokenizer(scope, c->golden, "gpt2"), &(cf_json_fault){0});
    cJSON *const model = cJSON_GetObjectItemCaseSensitive(root, "model");
    const cJSON *const old = cf_json_copy(scope, model);
    cJSON *const row = cf_json_new_object(scope);
    builder b = {scope, cf_json_put_object(model, "vocab"), cf_json_put_array(model, "merges"),
                 .text = {.scope = scope}, .ids = cf_json_put_array(row, "ids")};

    add_fillers(&b, v->fillers);
    if (v->unused_length > 0)
        add_token(&b, letters(&b, 'q', v->unused_length));

    const uint32_t shift = b.count;
    for (const cJSON *token = cf_json_get(old, "vocab")->child; token; token = token->next, b.count++)
        cf_json_append(b.vocab, token->string, cJSON_CreateNumber(token->valuedouble + shift));
    for (const cJSON *merge = cf_json_get(old, "merges")->child; merge; merge = merge->next)
        cf_json_put_copy(b.merges, NULL, merge);
    for (uint32_t copy = 0; copy <= v->repeats; copy++) {
        cf_buffer_printf(&b.text, "%s", cf_json_text(words, "text"));
        for (const cJSON *id = cf_json_get(words, "ids")->child; id; id = id->next)
            cf_json_append(b.ids, NULL, cJSON_CreateNumber(id->valuedouble + shift));
    }
    if (v->run > 0)
        add_run(&b, v->run);
    add_added(&b, cJSON_GetObjectItemCaseSensitive(root, "added_tokens"), v->added);
    cf_json_put_text(row, "text", cf_buffer_text(&b.text));
    *answer = (cf_text_answer){row, v->spellings ? cf_json_respell(scope, root, v->spellings)
                                                 : cf_span_of(cf_json_print(scope, root))};
    return b.count;
}

/* The picked tensor gets a row for each id. Only its first has values, which keeps a large one quick. */
static void lengthen_embedding(cf_draft *draft, uint32_t count)
{
    cf_tensor *const tensor = &cf_draft_picked(draft)->tensor;
    const uint64_t row_size = tensor->payload.size / tensor->payload.rows;

    tensor->dims[draft->dim_order == CF_FIRST_DIM_FASTEST] = tensor->payload.rows = count;
    tensor->payload.size = count * row_size;
    tensor->payload.data = memcpy(cf_alloc(draft->scope, count, row_size), tensor->payload.data, row_size);
}

static void build(cf_trial *trial)
{
    const tokenizer_case *const c = trial->test->data;
    cf_text_answer *const answer = trial->expected = CF_NEW(trial->scope, cf_text_answer, 1);
    const uint32_t count = make_answer(trial->scope, c, answer);
    cf_draft *const draft = cf_draft_new(trial);

    cf_json_put_text(trial->request, "text", cf_json_text(answer->golden, "text"));
    draft->row->start_with_tokenizer(draft, answer->tokenizer, count);
    lengthen_embedding(draft, count);
    cf_draft_follow(draft, c->variant->layout ? c->variant->layout : "");
    cf_draft_save(draft);
}

static void add(cf_suite *suite, const cJSON *golden, cf_format format, const variant *variants, size_t count)
{
    const bool is_spelling = variants == spellings;
    const char *const stem = cf_sprintf(suite->scope, "%s/tokenize", cf_format_names[format]);

    for (const variant *v = variants; v < variants + count; v++)
        cf_suite_add(suite, &(cf_case){.id = cf_sprintf(suite->scope, "%s/%s/%s", stem,
                                                        is_spelling ? "spelling" : "sizes", v->name),
                                       .description = v->description,
                                       .format = format,
                                       .op = &cf_operation_tokenize,
                                       .profile = is_spelling ? cf_cmf_tokenizer_profile(suite, "byte-level")
                                                              : cf_sizes_profile(suite, format,
                                                                                 CF_SIZES_OF_TOKENIZERS),
                                       CF_CLAUSES(cf_suite_format_of(format)->clauses.tokenize),
                                       .twin_id = cf_sprintf(suite->scope, "%s/gpt2/%s", stem,
                                                             format == CF_CMF ? "added" : "digits"),
                                       .needs_feature = true,
                                       .is_huge = v->layout && strstr(v->layout, "sparse"),
                                       .build = build,
                                       .data = CF_COPY(suite->scope, &(tokenizer_case){v, golden})});
}

void cf_family_tokenizer_sizes(cf_suite *suite)
{
    const cJSON *const golden = cf_tokenize_golden(suite->scope);

    CF_EACH_TESTED_FORMAT (format)
        add(suite, golden, format, sizes, CF_COUNT(sizes));
    add(suite, golden, CF_CMF, json_sizes, CF_COUNT(json_sizes));
    add(suite, golden, CF_CMF, spellings, CF_COUNT(spellings));
}
