#include "base/text.h"
#include "conformance/suite/files/load.h"
#include "spec/ruling.h"

static void load_ruling(const cf_record *record, cf_ruling *rulings)
{
    const cf_ruling *const known = cf_ruling_find(record->head.value);
    const cf_ruling old = known ? *known : (cf_ruling){.id = record->head.value};
    uint64_t number;

    if (old.id[0] < 'A' || old.id[0] > 'Z' || !cf_parse_uint(old.id + 1, &number))
        cf_fail(CF_USAGE, "%s: a ruling's id is a capital and a number, such as C40", record->head.place);

    const cf_ruling ruling = {old.id, cf_record_text(record, "title", old.title),
                              cf_record_text(record, "conflict", old.conflict),
                              cf_record_text(record, "choice", old.choice)};
    rulings[known ? (size_t)(known - rulings) : cf_ruling_count++] = ruling;
}

/* A field that an override leaves out keeps its value. */
#define CHOICE(field, last)                                                                                  \
    cf_record_choice(record, #field, old.summary ? cf_##field##_names[old.field] : NULL, cf_##field##_names, \
                     (last) + 1)

static cf_clause read_clause(const cf_record *record, cf_clause old)
{
    cf_clause clause = {.id = record->head.value};

    clause.summary = cf_record_text(record, "summary", old.summary);
    clause.section = cf_record_text(record, "section", old.section);
    clause.level = (cf_level)CHOICE(level, CF_MAY);
    clause.binds = (cf_binds)CHOICE(binds, CF_BINDS_RUNTIME);
    clause.basis = (cf_basis)CHOICE(basis, CF_BASIS_SANITY);
    clause.severity = (cf_severity)CHOICE(severity, CF_ERROR);
    clause.readers = (cf_readers)CHOICE(readers, CF_READERS_REJECT);
    clause.error_class = cf_record_text(record, "class", old.error_class);
    clause.ruling = cf_record_text(record, "ruling", old.ruling);
    return clause;
}

static void load_clause(const cf_record *record)
{
    const char *const place = record->head.place;
    const cf_clause_id known = cf_clause_find(record->head.value);
    const cf_clause clause = read_clause(
        record, known != CF_NO_CLAUSE ? cf_clauses[known] : (cf_clause){.error_class = "", .ruling = ""});

    if (clause.id[strspn(clause.id, "abcdefghijklmnopqrstuvwxyz0123456789._-")] || !strchr(clause.id, '.'))
        cf_fail(CF_USAGE, "%s: a clause's id is lower-case words parted by dots, such as cmf.name.unique",
                place);
    if (*clause.ruling && !cf_ruling_find(clause.ruling))
        cf_fail(CF_USAGE, "%s: there is no ruling %s", place, clause.ruling);
    if (clause.readers > CF_READERS_EITHER && (clause.severity == CF_NOTE || clause.severity == CF_WARNING))
        cf_fail(CF_USAGE, "%s: readers must reject a breach of %s, so its severity must be error", place,
                clause.id);
    if (known == CF_NO_CLAUSE && cf_clause_count == CF_MAX_CLAUSES)
        cf_fail(CF_LIMIT, "%s: at most %d clauses can be added", place, CF_MAX_CLAUSES - CF_CLAUSE_COUNT);
    cf_clauses[known != CF_NO_CLAUSE ? known : cf_clause_count++] = clause;
}

void cf_load_clauses(cf_scope *scope, const cf_records *records)
{
    cf_ruling *const rulings = CF_NEW(scope, cf_ruling, cf_ruling_count + records->count);

    cf_rulings = memcpy(rulings, cf_rulings, cf_ruling_count * sizeof *rulings);
    for (size_t i = 0; i < records->count; i++)
        if (cf_record_is(&records->items[i], "ruling"))
            load_ruling(&records->items[i], rulings);
    for (size_t i = 0; i < records->count; i++)
        if (cf_record_is(&records->items[i], "clause"))
            load_clause(&records->items[i]);
}
