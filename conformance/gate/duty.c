#include "conformance/gate/duty.h"

#include "base/text.h"
#include "conformance/coverage/coverage.h"

typedef enum { NO_DUTY, DUTY_OF_READERS, DUTY_TO_REJECT } duty;

/* Stems, in the languages of the specs. */
static const char *const readers[] = {"reader",  "parser", "loader", "читател",
                                      "Читател", "ридер",  "Ридер",  NULL};
static const char *const others[] = {"writer",  "producer",  "converter", "encoder", "runtime", "писател",
                                     "Писател", "конвертер", "Конвертер", "рантайм", "Рантайм", NULL};
static const char *const refusals[] = {"reject", "refuse", "fail", "отверг", "отклон", "отказ", NULL};
static const char *const acceptances[] = {"accept", "приним", "принят", NULL};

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

static bool is_one_of(const char *word, const char *const *words)
{
    for (; *words; words++)
        if (strcasecmp(word, *words) == 0)
            return true;
    return false;
}

/* "MUST reject", "MUST also be rejected" or "MUST NOT accept"; but not "MUST NOT reject". */
static bool demands_refusal(const cf_spec_text *text, cf_passage passage, size_t must)
{
    static const char *const negations[] = {"not", "never", "НЕ", "не", NULL};
    static const char *const fillers[] = {"be", "also", "then", "always", "быть", "также", NULL};
    bool is_negated = must > passage.first && is_one_of(text->words[must - 1].text, negations);

    for (size_t i = must + 1; i < passage.first + passage.count; i++) {
        const char *const word = text->words[i].text;

        if (is_one_of(word, negations))
            is_negated = true;
        else if (!is_one_of(word, fillers))
            return has_stem(word, is_negated ? acceptances : refusals);
    }
    return false;
}

/* A MUST binds the party that was last named before it. In "`apply` MUST refuse", that is a command. */
static duty duty_of(cf_scope *scope, const cf_spec_text *text, cf_passage passage)
{
    const char *const *party = NULL;
    duty found = NO_DUTY;

    for (size_t i = passage.first; i < passage.first + passage.count; i++) {
        const char *const word = text->words[i].text;

        if (!cf_ends_with(word, "'s") && !cf_ends_with(word, "’s"))
            party = has_stem(word, readers) ? readers : has_stem(word, others) ? others : party;
        const bool is_a_command = !party && i > passage.first && text->words[i - 1].text[0] == '`';

        if (party == others || !is_must(scope, text, i))
            continue;
        if (demands_refusal(text, passage, i) &&
            !(is_a_command && has_stem(text->words[i + 1].text, refusals)))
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
    return clause->level == CF_MUST && clause->binds != CF_BINDS_WRITER &&
           (asked != DUTY_TO_REJECT || is_for_programs);
}

const char *cf_unit_misbinding(cf_scope *scope, const cf_spec_text *text, cf_passage passage,
                               const cf_locked_unit *unit)
{
    size_t count;
    const cf_clause_id *const clauses = cf_unit_clauses(scope, unit, &count);
    const duty asked = cf_fingerprint_has_must(&unit->print) ? duty_of(scope, text, passage) : NO_DUTY;

    if (asked == NO_DUTY)
        return NULL;
    /* No case can see some duties, such as to log; but any case can see a rejection. */
    if (count == 0)
        return asked == DUTY_TO_REJECT ? "it says what readers MUST reject, so it cannot be informative"
                                       : NULL;
    for (size_t i = 0; i < count; i++)
        if (fulfils(&cf_clauses[clauses[i]], asked))
            return NULL;

    const cf_clause *const first = &cf_clauses[clauses[0]];
    return cf_sprintf(
        scope, "it says what readers MUST %s, but %s has \"level: %s\", \"binds: %s\" and \"readers: %s\"",
        asked == DUTY_TO_REJECT ? "reject" : "do", first->id, cf_level_names[first->level],
        cf_binds_names[first->binds], cf_readers_names[first->readers]);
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
