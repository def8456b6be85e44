/* The form of a suite's text files: see docs/suite-files.md. A mistake fails with CF_USAGE, and its place. */
#ifndef CF_CONFORMANCE_SUITE_FILES_RECORDS_H
#define CF_CONFORMANCE_SUITE_FILES_RECORDS_H

#include "base/scope.h"

#include <stdbool.h>

typedef struct {
    const char *place; /* "suite/names.txt:12" */
    const char *name;  /* a field's name, or a record's kind */
    const char *value; /* a field's value, or a record's id */
} cf_record_line;

typedef struct {
    cf_scope *scope;
    const char *path;
    cf_record_line head;
    cf_record_line *fields;
    size_t field_count;
} cf_record;

typedef struct {
    cf_record *items;
    size_t count;
} cf_records;

/* Adds the text's records, once their kinds and the names of their fields are found to be known. */
void cf_records_parse(cf_scope *scope, cf_records *records, const char *path, const char *text);
/* The same for each .txt file in the folder and below it. Fails if there is none. */
void cf_records_read_folder(cf_scope *scope, cf_records *records, const char *folder);
/* Fails if two records of one kind have the same id. */
void cf_records_require_distinct(cf_scope *scope, const cf_records *records);

bool cf_record_is(const cf_record *record, const char *kind);
/* NULL if the field is absent. */
const cf_record_line *cf_record_field(const cf_record *record, const char *name);
/* An absent field gives the fallback, and fails if that is NULL. */
const char *cf_record_text(const cf_record *record, const char *name, const char *fallback);
/* Likewise, but gives the value's index among the choices. */
size_t cf_record_choice(const cf_record *record, const char *name, const char *fallback,
                        const char *const *choices, size_t count);

#endif
