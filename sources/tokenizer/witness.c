#include "sources/tokenizer/witness.h"

#include "base/text.h"
#include "sources/tokenizer/tokenizer.h"

enum { LONGEST_TRIAL = 256 };

/* Each is tried alone, and before each of the others. */
static const char *const samples[] = {
    "the",       " the",
    "The",       "THE",
    "camelCase", "'s",
    "'LL",       "1",
    "12",        "1234567",
    " 2024",     " ",
    "  ",        "     ",
    "\n",        "\n\n",
    "\r\n",      "\t",
    ".",         "...",
    "/",         "(",
    "_",         "$",
    "`",         "+=",
    "\u00e9",    "e\u0301",
    "\ufb01",    "\u00a0",
    "\u00bd",    "\u043c\u0438\u0440",
    "\u041c",    "\u4f60\u597d",
    "\u3002",    "\u0928\u093f",
    "\u0664",    "\U0001f642",
};

typedef struct {
    cf_scope *scope;
    const cf_vocabulary *vocabularies[2];
    const cf_tokenizer *tokenizers[2];
    const char *finding;
} search;

static void append_ids(cf_buffer *out, const uint32_t *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        cf_buffer_printf(out, "%s%" PRIu32, i ? "," : "", ids[i]);
    if (count == 0)
        cf_buffer_printf(out, "nothing");
}

static void try_text(search *s, cf_span first, cf_span second)
{
    if (s->finding || first.size + second.size > LONGEST_TRIAL)
        return;

    uint8_t bytes[LONGEST_TRIAL];
    const cf_span text = {bytes, first.size + second.size};
    memcpy(mempcpy(bytes, first.data, first.size), second.data, second.size);
    if (cf_utf8_prefix(text) < text.size)
        return;

    CF_SCRATCH(scratch, s->scope);
    size_t count, other_count;
    const uint32_t *const ids = cf_tokenizer_encode(scratch, s->tokenizers[0], text, &count);
    const uint32_t *const other_ids = cf_tokenizer_encode(scratch, s->tokenizers[1], text, &other_count);
    if (count != other_count || memcmp(ids, other_ids, count * sizeof *ids) != 0) {
        cf_buffer finding = {.scope = s->scope};

        cf_buffer_printf(&finding, "\"%s\" gives ", cf_text_from_bytes(scratch, text));
        append_ids(&finding, ids, count);
        cf_buffer_printf(&finding, " against ");
        append_ids(&finding, other_ids, other_count);
        s->finding = cf_buffer_text(&finding);
    }
}

static void try_added(search *s, const cf_vocabulary *vocabulary)
{
    static const char *const neighbours[] = {"", "a", " a "};

    for (size_t i = 0; i < vocabulary->added_count; i++)
        for (size_t k = 0; k < CF_COUNT(neighbours); k++) {
            try_text(s, vocabulary->added[i].token.text, cf_span_of(neighbours[k]));
            try_text(s, cf_span_of(neighbours[k]), vocabulary->added[i].token.text);
        }
}

static void try_tokens(search *s)
{
    const cf_vocabulary *const vocabulary = s->vocabularies[0];
    const size_t count = vocabulary->token_count;

    for (size_t i = 0; i < count && !s->finding; i++) {
        CF_SCRATCH(scratch, s->scope);
        const cf_span piece = cf_tokenizer_piece(scratch, s->tokenizers[0], vocabulary->tokens[i].id);
        const uint32_t other = vocabulary->tokens[cf_fmix64(i + 1) % count].id;

        try_text(s, piece, cf_span_of(""));
        try_text(s, piece, cf_tokenizer_piece(scratch, s->tokenizers[0], other));
    }
}

static void run(cf_scope *scope, void *arg)
{
    search *const s = arg;

    for (size_t side = 0; side < 2; side++)
        s->tokenizers[side] = cf_tokenizer_new(scope, s->vocabularies[side]);
    for (size_t k = 0; k <= CF_COUNT(samples); k++)
        for (size_t i = 0; i < CF_COUNT(samples); i++)
            try_text(s, cf_span_of(samples[i]), cf_span_of(k ? samples[k - 1] : ""));
    try_added(s, s->vocabularies[0]);
    try_added(s, s->vocabularies[1]);
    try_tokens(s);
}

cf_witness cf_find_witness(cf_scope *scope, const cf_vocabulary *a, const cf_vocabulary *b)
{
    search s = {.scope = scope, .vocabularies = {a, b}};
    const bool has_searched = cf_try_input(&(cf_error){0}, run, &s) == CF_OK;

    return (cf_witness){has_searched, s.finding};
}
