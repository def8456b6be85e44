#include "conformance/coverage/sentences.h"

#include "base/escape.h"
#include "base/text.h"
#include "conformance/gate/duty.h"
#include "conformance/gate/review.h"
#include "conformance/report/page.h"

static cf_sentence gap(const cf_unit_match *match, const char *state, const char *detail)
{
    return (cf_sentence){match->passage, state, detail, true};
}

static const char *pending_review(cf_scope *scope, const cf_spec_lock *lock, const cf_locked_unit *unit)
{
    size_t count;
    const cf_clause_id *const clauses = cf_unit_clauses(scope, unit, &count);

    for (size_t i = 0; i < count; i++) {
        uint64_t hash;
        const char *const why = cf_review_pending(scope, lock, clauses[i], &hash);

        if (why && (hash == 0 || hash == unit->print.hash))
            return why;
    }
    return NULL;
}

static cf_sentence assess(cf_scope *scope, const cf_suite *suite, cf_locked_spec spec,
                          const cf_unit_match *match)
{
    const cf_locked_unit *const unit = match->locked;
    const char *why;

    if (!unit)
        return gap(match, "no clause", "it is not in the lock");
    if (match->fate == CF_UNIT_CHANGED)
        return gap(match, "changed", "it is not worded as in the lock");
    if ((why = cf_unit_fault(scope, unit)) ||
        (why = cf_unit_misbinding(scope, spec.text, match->passage, unit)))
        return gap(match, "no clause", why);
    if ((why = cf_unit_lack_of_cases(scope, suite, unit)))
        return gap(match, "no case", why);
    if ((why = pending_review(scope, spec.lock, unit)))
        return gap(match, "changed", why);
    return (cf_sentence){match->passage,
                         cf_after_prefix(unit->meaning, "informative") ? "informative" : "tested",
                         unit->meaning, false};
}

cf_sentences cf_sentences_find(cf_scope *scope, const cf_suite *suite, cf_locked_spec spec)
{
    const cf_lock_comparison comparison = cf_compare_with_lock(scope, spec.lock, spec.text);
    cf_sentences found = {.spec = spec};

    for (const cf_unit_match *match = comparison.matches; match < comparison.matches + comparison.count;
         match++) {
        const bool is_mapped = match->locked && cf_unit_has_clauses(match->locked);

        if (match->fate == CF_UNIT_REMOVED || !(is_mapped || cf_fingerprint_is_normative(&match->print)))
            continue;

        const cf_sentence sentence = assess(scope, suite, spec, match);
        *CF_PUSH(scope, found.items, found.count) = sentence;
        found.gap_count += sentence.is_gap;
    }
    return found;
}

static bool is_tested(const cf_sentence *sentence)
{
    return strcmp(sentence->state, "tested") == 0;
}

void cf_sentences_describe(cf_scope *scope, const cf_sentences *sentences, cJSON *document)
{
    const cf_spec_text *const text = sentences->spec.text;
    size_t tested = 0;

    cf_json_put_text(document, "spec", sentences->spec.path);

    cJSON *const totals = cf_json_put_object(document, "totals");
    cJSON *const rows = cf_json_put_array(document, "sentences");
    for (const cf_sentence *s = sentences->items; s < sentences->items + sentences->count; s++) {
        cJSON *const row = cf_json_put_object(rows, NULL);

        cf_json_put_uint(row, "line", text->words[s->passage.first].line);
        cf_json_put_text(row, "section", text->words[s->passage.first].section);
        cf_json_put_text(row, "text", cf_passage_text(scope, text, s->passage));
        cf_json_put_text(row, "state", s->state);
        cf_json_put_text(row, "detail", s->detail);
        cf_json_put_bool(row, "gap", s->is_gap);
        tested += is_tested(s);
    }
    cf_json_put_uint(totals, "sentences", sentences->count);
    cf_json_put_uint(totals, "tested", tested);
    cf_json_put_uint(totals, "informative", sentences->count - tested - sentences->gap_count);
    cf_json_put_uint(totals, "gaps", sentences->gap_count);
}

static void put_source(cf_buffer *out, const char *start, const char *end)
{
    cf_buffer piece = {.scope = out->scope};

    for (const char *at = start; at < end; at++)
        if (at[0] != '\r' || at[1] != '\n')
            cf_buffer_printf(&piece, "%c", *at == '\r' ? '\n' : *at);
    cf_buffer_printf(out, "%s", cf_escape_markup(out->scope, cf_buffer_text(&piece)));
}

static void put_gap_list(cf_buffer *out, const cf_sentences *sentences)
{
    cf_buffer_printf(
        out,
        "<p>%zu of %zu normative sentences have a gap. Each is marked as <mark class=tested>tested</mark>, "
        "<mark class=informative>informative</mark> or <mark class=gap>a gap</mark>.<ul>\n",
        sentences->gap_count, sentences->count);
    for (size_t i = 0; i < sentences->count; i++) {
        const cf_sentence *const s = &sentences->items[i];

        if (s->is_gap)
            cf_buffer_printf(out, "<li><a href=#s%zu>Line %zu</a>, %s: %s\n", i,
                             sentences->spec.text->words[s->passage.first].line, s->state,
                             cf_escape_markup(out->scope, s->detail));
    }
    cf_buffer_printf(out, "</ul>\n");
}

cf_span cf_sentences_page(cf_scope *scope, const cf_sentences *sentences)
{
    static const char style[] =
        "mark{color:inherit} mark.tested{background:var(--good-back)} "
        "mark.informative{background:var(--warn-back)} mark.gap{background:var(--bad-back)} "
        "sup{color:var(--faint);user-select:none}";
    const cf_spec_text *const text = sentences->spec.text;
    const char *done = text->markdown;
    cf_buffer out = {.scope = scope};

    cf_page_begin(&out, cf_sprintf(scope, "Coverage of %s", sentences->spec.path), style);
    put_gap_list(&out, sentences);
    cf_buffer_printf(&out, "<pre class=card>\n");
    for (size_t i = 0; i < sentences->count; i++) {
        const cf_sentence *const s = &sentences->items[i];
        const char *const start = (const char *)text->words[s->passage.first].source.data;
        const cf_span last = text->words[s->passage.first + s->passage.count - 1].source;

        put_source(&out, done, start);
        cf_buffer_printf(&out, "<mark id=s%zu class=%s>", i, s->is_gap ? "gap" : s->state);
        done = (const char *)last.data + last.size;
        put_source(&out, start, done);
        cf_buffer_printf(&out, "</mark><sup> [%s]</sup>",
                         cf_escape_markup(scope, s->is_gap ? s->state : s->detail));
    }
    put_source(&out, done, done + strlen(done));
    cf_buffer_printf(&out, "</pre>\n");
    cf_page_end(&out);
    return cf_buffer_span(&out);
}
