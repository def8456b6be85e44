#include "conformance/gate/duty.h"

#include "base/text.h"
#include "conformance/coverage/coverage.h"

typedef enum { NO_DUTY, DUTY_OF_READERS, DUTY_TO_REJECT } duty;

/* Stems, in the languages of the specs. */
static const char *const readers[] = {"reader",  "parser", "loader", "читател",
                                      "Читател", "ридер",  "Ридер",  NULL};
static const char *const others[] = {"writer",  "producer",  "converter", "encoder", "runtime", "писател",
                                     "Писател", "конвертер", "Конвертер", "рантайм", "Рантайм", NULL};
static const char *const refusals[] = {"reject", "refuse", "отверг", "отклон", "отказ", NULL};

static bool has_stem(const char *word, const char *const *stems)
{
    for (; *stems; stems++)
        if (strcasestr(word, *stems))
            return true;
    return false;
}

static bool is_must(cf_scope *scope, const cf_spec_text *text, size_t word)
{
    const cf_fingerprint print = cf_fingerprint_of(scope, text, (cf_passage){word, 1});

    return cf_fingerprint_has_must(&print);
}

/* "MUST be rejected", or after a reader is named "MUST reject"; but not "MUST NOT reject". */
static bool demands_refusal(const cf_spec_text *text, cf_passage passage, size_t must, bool names_reader)
{
    const size_t end = passage.first + passage.count;
    const size_t verb = must + 1 + (must + 1 < end && strcmp(text->words[must + 1].text, "be") == 0);
    const bool is_negated = must > 0 && (strcmp(text->words[must - 1].text, "НЕ") == 0 ||
                                         strcmp(text->words[must - 1].text, "не") == 0);

    return verb < end && (names_reader || verb > must + 1) && !is_negated &&
           has_stem(text->words[verb].text, refusals);
}

/* A MUST binds the party that was last named before it. */
static duty duty_of(cf_scope *scope, const cf_spec_text *text, cf_passage passage)
{
    const char *const *party = NULL;
    duty found = NO_DUTY;

    for (size_t i = passage.first; i < passage.first + passage.count; i++) {
        const char *const word = text->words[i].text;

        party = has_stem(word, readers) ? readers : has_stem(word, others) ? others : party;
        if (party == others || !is_must(scope, text, i))
            continue;
        if (demands_refusal(text, passage, i, party == readers))
            return DUTY_TO_REJECT;
        found = party == readers ? DUTY_OF_READERS : found;
    }
    return found;
}

static bool fulfils(const cf_clause *clause, duty asked)
{
    const bool is_for_programs = clause->severity == CF_SILENT;

    if (clause->readers > CF_READERS_EITHER)
        return true;
    return clause->binds != CF_BINDS_WRITER && (asked != DUTY_TO_REJECT || is_for_programs);
}

const char *cf_unit_misbinding(cf_scope *scope, const cf_spec_text *text, cf_passage passage,
                               const cf_locked_unit *unit)
{
    size_t count;
    const cf_clause_id *const clauses = cf_unit_clauses(scope, unit, &count);
    const duty asked =
        count > 0 && cf_fingerprint_has_must(&unit->print) ? duty_of(scope, text, passage) : NO_DUTY;

    if (asked == NO_DUTY)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (fulfils(&cf_clauses[clauses[i]], asked))
            return NULL;

    const cf_clause *const first = &cf_clauses[clauses[0]];
    return cf_sprintf(scope, "it says what readers MUST %s, but %s has \"binds: %s\" and \"readers: %s\"",
                      asked == DUTY_TO_REJECT ? "reject" : "do", first->id, cf_binds_names[first->binds],
                      cf_readers_names[first->readers]);
}

const char *cf_unit_lack_of_cases(cf_scope *scope, const cf_suite *suite, const cf_locked_unit *unit)
{
    size_t count;
    const cf_clause_id *const clauses = cf_unit_clauses(scope, unit, &count);

    for (size_t i = 0; i < count; i++) {
        const char *const lack = cf_clause_lack_of_cases(suite, clauses[i]);

        if (lack)
            return cf_sprintf(scope, "%s has %s", cf_clauses[clauses[i]].id, lack);
    }
    return NULL;
}
