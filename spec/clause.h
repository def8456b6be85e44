/* A clause is one testable requirement. The built-in ones are text files in spec/clauses/, in the form that
 * docs/suite-files.md describes. The build makes an enumerator of each, for the checks to name. */
#ifndef CF_SPEC_CLAUSE_H
#define CF_SPEC_CLAUSE_H

#include "base/scope.h"

#include <stddef.h>

typedef enum { CF_MUST, CF_SHOULD, CF_MAY } cf_level;
typedef enum { CF_BINDS_READER, CF_BINDS_WRITER, CF_BINDS_RUNTIME } cf_binds;
typedef enum { CF_BASIS_SPEC, CF_BASIS_RULING, CF_BASIS_UPSTREAM, CF_BASIS_SANITY } cf_basis;

/* What `check` calls a breach. CF_SILENT: only a program can break the clause, no file can. */
typedef enum { CF_SILENT, CF_NOTE, CF_WARNING, CF_ERROR } cf_severity;

/* What other readers are held to, given a file that raises the clause. Of several, the last listed wins. */
typedef enum {
    CF_READERS_ACCEPT,
    CF_READERS_EITHER,
    CF_READERS_REJECT_ON_VERIFY, /* and either, on open */
    CF_READERS_REJECT,
} cf_readers;

typedef enum {
#define CF_CLAUSE(symbol, ...) symbol,
#include "clauses.inc"
#undef CF_CLAUSE
    CF_CLAUSE_COUNT, /* of those built in, which alone can have checks */
    CF_MAX_CLAUSES = CF_CLAUSE_COUNT + 1000,
    CF_NO_CLAUSE
} cf_clause_id;

typedef struct {
    const char *id, *section;
    cf_level level;
    cf_binds binds;
    cf_basis basis;
    cf_severity severity;
    cf_readers readers;
    const char *error_class, *ruling, *summary;
} cf_clause;

typedef struct {
    const cf_clause_id *ids;
    size_t count;
} cf_clause_set;

#define CF_CLAUSE_SET(...)                                                                                   \
    {                                                                                                        \
        (const cf_clause_id[]){__VA_ARGS__}, sizeof(cf_clause_id[]){__VA_ARGS__} / sizeof(cf_clause_id)      \
    }

/* Changed only by --suite, before a command starts its work. */
extern cf_clause cf_clauses[CF_MAX_CLAUSES];
extern size_t cf_clause_count;

/* The clause as it is built in, whatever --suite has made of it. NULL for one that --suite added. */
const cf_clause *cf_clause_built_in(cf_clause_id clause);
/* CF_NO_CLAUSE if there is none. */
cf_clause_id cf_clause_find(const char *id);
/* "; did you mean ID?", or "" if no id comes close. */
const char *cf_clause_hint(cf_scope *scope, const char *typed);

extern const char *const cf_level_names[], *const cf_binds_names[], *const cf_basis_names[];
extern const char *const cf_severity_names[], *const cf_readers_names[];

#endif
