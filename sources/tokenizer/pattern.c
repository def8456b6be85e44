#include "sources/tokenizer/pattern.h"

#include "sources/tokenizer/characters.h"
#include "sources/tokenizer/oniguruma.h"
#include "sources/tokenizer/settings.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

struct cf_pattern {
    cf_span literal; /* used if there is no code */
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *context;
};

static void release(void *arg)
{
    const cf_pattern *const pattern = arg;

    pcre2_match_context_free(pattern->context);
    pcre2_match_data_free(pattern->match);
    pcre2_code_free(pattern->code);
}

cf_pattern *cf_pattern_regex(cf_scope *scope, const char *regex)
{
    cf_pattern *const pattern = CF_NEW(scope, cf_pattern, 1);
    const cf_span translated = cf_oniguruma_to_pcre2(scope, regex);
    PCRE2_UCHAR reason[128];
    PCRE2_SIZE offset;
    int error;

    cf_defer(scope, release, pattern);
    pattern->code = pcre2_compile(translated.data, translated.size,
                                  PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error,
                                  &offset, NULL);
    if (!pattern->code) {
        pcre2_get_error_message(error, reason, sizeof reason);
        cf_refuse_pattern(regex, (const char *)reason);
    }
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE); /* without it, PCRE2 interprets */
    pattern->match = pcre2_match_data_create(1, NULL);
    pattern->context = pcre2_match_context_create(NULL);
    if (!pattern->match || !pattern->context)
        cf_fail_memory();
    return pattern;
}

static int match_from(const cf_pattern *pattern, cf_span text, size_t from)
{
    return pcre2_match(pattern->code, text.data, text.size, from, PCRE2_NO_UTF_CHECK, pattern->match,
                       pattern->context);
}

/* It lasts for one match, since even untouched it counts against a limit on the heap. */
static int match_on_large_stack(const cf_pattern *pattern, cf_span text, size_t from)
{
    pcre2_jit_stack *const stack = pcre2_jit_stack_create(32 << 10, 64 << 20, NULL);

    if (!stack)
        cf_fail_memory();
    pcre2_jit_stack_assign(pattern->context, NULL, stack);

    const int result = match_from(pattern, text, from);
    pcre2_jit_stack_assign(pattern->context, NULL, NULL);
    pcre2_jit_stack_free(stack);
    return result;
}

cf_pattern *cf_pattern_literal(cf_scope *scope, cf_span literal)
{
    return CF_COPY(scope, &(cf_pattern){.literal = literal});
}

cf_pattern *cf_pattern_of_step(cf_scope *scope, const cJSON *step)
{
    const cJSON *const pattern = cf_json_get(step, "pattern");
    const char *const regex = cf_json_text(pattern, "Regex");

    return regex ? cf_pattern_regex(scope, regex)
                 : cf_pattern_literal(scope, cf_setting_text(scope, pattern, "String"));
}

static bool find_from(const cf_pattern *pattern, cf_search *search, size_t from)
{
    const cf_span text = search->text, literal = pattern->literal;

    if (!pattern->code) {
        const uint8_t *const found = memmem(text.data + from, text.size - from, literal.data, literal.size);

        search->begin = found ? (size_t)(found - text.data) : 0;
        search->end = search->begin + literal.size;
        return found;
    }
    /* Real patterns go back over the text a few times at most. */
    pcre2_set_match_limit(pattern->context, (uint32_t)cf_min(UINT32_MAX, 1000000 + 16 * text.size));

    int result = match_from(pattern, text, from);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = match_on_large_stack(pattern, text, from);
    if (result == PCRE2_ERROR_NOMATCH)
        return false;
    if (result < 0)
        cf_fail(CF_LIMIT, "the tokenizer's pattern takes too long on this text");
    search->begin = pcre2_get_ovector_pointer(pattern->match)[0];
    search->end = pcre2_get_ovector_pointer(pattern->match)[1];
    return true;
}

bool cf_pattern_next(const cf_pattern *pattern, cf_search *search)
{
    size_t from = search->end;

    if (search->text.size == 0 || !find_from(pattern, search, from))
        return false;
    if (search->has_matched && search->end == from) { /* an empty match cannot touch the one before it */
        if (from == search->text.size)
            return false;
        cf_next_character(search->text, &from);
        return find_from(pattern, search, from);
    }
    search->has_matched = true;
    return true;
}

void cf_pattern_replace(const cf_pattern *pattern, cf_buffer *out, cf_span text, cf_span replacement)
{
    size_t done = 0;

    for (cf_search search = {.text = text}; cf_pattern_next(pattern, &search); done = search.end) {
        cf_buffer_append(out, cf_slice(text, done, search.begin - done));
        cf_buffer_append(out, replacement);
    }
    cf_buffer_append(out, cf_slice(text, done, text.size - done));
}
