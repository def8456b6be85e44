#include "conformance/gate/lock.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { SECTION, HASH, WORDS, SKETCH, KEYWORDS, NUMBERS, FIELD_COUNT };
enum { CLAUSE_ID = 1, CLAUSE_DIGEST, CLAUSE_ORIGIN, CLAUSE_STATE, CLAUSE_UNIT };

static const char id_separators[] = " \t,";

static const char *const preamble[] = {
    "# Written by `conform spec accept`: a line for each unit of the spec, and none of its text.",
    "#   section, hash, words, sketch, keywords, digests of numbers = meaning",
    "# Edit only the meaning: clause ids, or \"informative\", or \"informative: REASON\".",
};

static bool parse_hash(const char *digits, uint64_t *value)
{
    *value = strtoull(digits, NULL, 16);
    return cf_unhex(digits, (uint8_t[8]){0}, 8);
}

static bool parse_unit(cf_scope *scope, char *line, cf_locked_unit *unit)
{
    size_t field_count, meaning_count;
    char **const fields = cf_split(scope, strsep(&line, "="), " \t", &field_count);

    unit->needs_review = field_count == FIELD_COUNT + 1 && strcmp(fields[FIELD_COUNT], "review") == 0;
    if (!line || field_count - unit->needs_review != FIELD_COUNT)
        return false;

    char **const meaning = cf_split(scope, line, "", &meaning_count);
    unit->meaning = meaning_count > 0 ? *meaning : CF_UNCLASSIFIED;
    unit->section = fields[SECTION];
    unit->print.keywords = fields[KEYWORDS];
    unit->print.numbers = fields[NUMBERS];
    return parse_hash(fields[HASH], &unit->print.hash) && parse_hash(fields[SKETCH], &unit->print.sketch) &&
           cf_parse_uint(fields[WORDS], &unit->print.words) && unit->print.words >= 1 &&
           unit->print.words <= CF_MAX_UNIT_WORDS;
}

/* "clause ID DIGEST suite|built-in agreed", or the same ending in "review HASH". */
static bool parse_clause(cf_scope *scope, const char *line, cf_locked_clause *clause)
{
    size_t count;
    char **const fields = cf_split(scope, line, " \t", &count);

    if (count <= CLAUSE_STATE)
        return false;
    clause->id = fields[CLAUSE_ID];
    clause->digest = fields[CLAUSE_DIGEST];
    clause->is_from_suite = strcmp(fields[CLAUSE_ORIGIN], "suite") == 0;
    clause->is_waiting = strcmp(fields[CLAUSE_STATE], "agreed") != 0;
    return !clause->is_waiting ||
           (count > CLAUSE_UNIT && parse_hash(fields[CLAUSE_UNIT], &clause->unit_hash));
}

static bool parse_line(cf_scope *scope, cf_spec_lock *lock, char *line, size_t number)
{
    if (cf_after_prefix(line, "clause "))
        return parse_clause(scope, line, CF_PUSH(scope, lock->clauses, lock->clause_count));

    cf_locked_unit *const unit = CF_PUSH(scope, lock->units, lock->count);
    unit->line = number;
    return parse_unit(scope, line, unit);
}

cf_spec_lock *cf_lock_parse(cf_scope *scope, const char *edition, const char *path, const char *text)
{
    char *rest = cf_replace_all(scope, text, "\r\n", "\n");
    cf_spec_lock *const lock = CF_COPY(scope, &(cf_spec_lock){.edition = edition, .path = path});

    for (size_t number = 1; rest; number++) {
        char *line = strsep(&rest, "\r\n");

        line += strspn(line, " \t");
        if (*line == '\0' || *line == '#')
            continue;
        if (!parse_line(scope, lock, line, number))
            cf_fail(CF_USAGE, "%s:%zu: not a line of a lock; only what follows \"=\" may be edited",
                    path ? path : edition, number);
    }
    return lock;
}

static const char *edition_of(cf_scope *scope, const char *path)
{
    const char *const name = cf_path_name(path);
    const size_t length = strlen(name) - (cf_ends_with(name, ".lock") ? strlen(".lock") : 0);

    return cf_sprintf(scope, "%.*s", (int)length, name);
}

cf_spec_lock *cf_lock_read(cf_scope *scope, const char *path)
{
    return cf_lock_parse(scope, edition_of(scope, path), path, cf_file_read_text(scope, path));
}

cf_spec_lock **cf_locks_built_in(cf_scope *scope)
{
    static const struct {
        const char *path, *text;
    } editions[] = {
#include "locks.inc"
        {NULL, NULL}};
    cf_spec_lock **const locks = CF_NEW(scope, cf_spec_lock *, CF_COUNT(editions));

    for (size_t i = 0; editions[i].path; i++)
        locks[i] = cf_lock_parse(scope, edition_of(scope, editions[i].path), NULL, editions[i].text);
    return locks;
}

char *cf_lock_print(cf_scope *scope, const cf_spec_lock *lock)
{
    cf_buffer text = {.scope = scope};

    for (size_t i = 0; i < CF_COUNT(preamble); i++)
        cf_buffer_printf(&text, "%s\n", preamble[i]);
    for (size_t i = 0; i < lock->count; i++) {
        const cf_locked_unit *const unit = &lock->units[i];

        cf_buffer_printf(&text, "%-5s %016" PRIx64 " %3zu %016" PRIx64 " %s %s%s = %s\n", unit->section,
                         unit->print.hash, unit->print.words, unit->print.sketch, unit->print.keywords,
                         unit->print.numbers, unit->needs_review ? " review" : "", unit->meaning);
    }
    for (const cf_locked_clause *clause = lock->clauses; clause < lock->clauses + lock->clause_count;
         clause++)
        cf_buffer_printf(&text, "clause %s %s %s %s\n", clause->id, clause->digest,
                         clause->is_from_suite ? "suite" : "built-in",
                         clause->is_waiting ? cf_sprintf(scope, "review %016" PRIx64, clause->unit_hash)
                                            : "agreed");
    return cf_buffer_text(&text);
}

/* What follows the word "informative", or NULL if the meaning is something else. */
static const char *informative_reason(const cf_locked_unit *unit)
{
    const char *const rest = cf_after_prefix(unit->meaning, "informative");

    return rest && strchr(": \t", *rest) ? rest : NULL;
}

bool cf_unit_has_clauses(const cf_locked_unit *unit)
{
    return !informative_reason(unit) && strcmp(unit->meaning, CF_UNCLASSIFIED) != 0;
}

bool cf_unit_names(const cf_locked_unit *unit, const char *id)
{
    for (const char *at = unit->meaning; cf_unit_has_clauses(unit) && (at = strstr(at, id)); at++)
        if ((at == unit->meaning || strchr(id_separators, at[-1])) && strchr(id_separators, at[strlen(id)]))
            return true;
    return false;
}

static char **clause_names(cf_scope *scope, const cf_locked_unit *unit, size_t *count)
{
    return cf_split(scope, cf_unit_has_clauses(unit) ? unit->meaning : "", id_separators, count);
}

cf_clause_id *cf_unit_clauses(cf_scope *scope, const cf_locked_unit *unit, size_t *count)
{
    size_t name_count;
    char **const names = clause_names(scope, unit, &name_count);
    cf_clause_id *const clauses = CF_NEW(scope, cf_clause_id, name_count);

    *count = 0;
    for (size_t i = 0; i < name_count; i++)
        if (cf_clause_find(names[i]) != CF_NO_CLAUSE)
            clauses[(*count)++] = cf_clause_find(names[i]);
    return clauses;
}

const char *cf_unit_fault(cf_scope *scope, const cf_locked_unit *unit)
{
    const char *const reason = informative_reason(unit);
    size_t count;
    char **const names = clause_names(scope, unit, &count);

    if (reason && reason[strspn(reason, ": \t")] == '\0' && cf_fingerprint_is_normative(&unit->print))
        return "it has a normative keyword, so \"informative\" needs a reason";
    if (!reason && count == 0)
        return "it maps to no clause, and is not marked informative";
    for (size_t i = 0; i < count; i++)
        if (cf_clause_find(names[i]) == CF_NO_CLAUSE)
            return cf_sprintf(scope, "there is no clause \"%s\"%s", names[i],
                              cf_clause_hint(scope, names[i]));
    return NULL;
}
