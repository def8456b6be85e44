/* A format is a row in each layer, which lives in the format's own folder there. This is the reference's.
 * docs/architecture.md has the steps to add a format or an edition. */
#ifndef CF_REFERENCE_FORMAT_H
#define CF_REFERENCE_FORMAT_H

#include "reference/ops.h"

/* The tested formats come first: the kit parses and judges those. The others are only read as sources. */
typedef enum { CF_P64, CF_CMF, CF_GGUF, CF_SAFETENSORS, CF_NO_FORMAT } cf_format;
enum { CF_TESTED_FORMATS = CF_SAFETENSORS };

#define CF_EACH_TESTED_FORMAT(format) for (cf_format format = 0; cf_format_is_tested(format); (format)++)
/* Put after a table that is indexed by format, so that a new format cannot be left out of it. */
#define CF_ASSERT_ROW_FOR_EACH_FORMAT(table)                                                                 \
    _Static_assert(CF_COUNT(table) == CF_TESTED_FORMATS, #table " needs a row for each tested format")

static inline bool cf_format_is_tested(cf_format format)
{
    return (int)format < CF_TESTED_FORMATS;
}

/* Also the files' extensions. CF_NO_FORMAT is "unknown". */
extern const char *const cf_format_names[CF_NO_FORMAT + 1];

/* By the extension, in either case. CF_NO_FORMAT unless it is a tested format's. */
cf_format cf_format_of_path(const char *path);
/* By content. */
cf_format cf_format_of(cf_span bytes);

typedef enum {
    CF_DEPTH_LAYOUT, /* no tensor's checksum */
    CF_DEPTH_OPEN,   /* what a reader must check before it exposes a tensor */
    CF_DEPTH_VERIFY, /* every checksum too */
} cf_depth;

/* A format as it stood at one release. */
typedef struct {
    const char *name;
    uint32_t features;   /* the feature bits, or flags, that it knows */
    uint32_t last_dtype; /* it knows no dtype with a higher id */
    /* The clauses that are not in force. No later step of the parser may rely on one of these. */
    cf_clause_set waived;
} cf_edition;

typedef struct {
    const cf_ops *ops;
    cf_depth depth;
    const cf_tensor_visitor *visitor;              /* or NULL */
    const cf_edition *editions[CF_TESTED_FORMATS]; /* by format; NULL for the newest */
} cf_reading;

typedef struct cf_parser cf_parser;
typedef struct cf_binder cf_binder;

typedef struct {
    const char *title; /* as prose spells it */
    const char *magic; /* the first CF_MAGIC_SIZE bytes */
    cf_dtype_family dtypes;
    cf_checksum_kind checksum;  /* of each tensor */
    cf_depth least_depth;       /* a file that was read less deeply is never accepted */
    const cf_edition *editions; /* the oldest first */
    size_t edition_count;
    void (*parse)(cf_parser *parser);
    /* The set that a file is a shard of, or else the file itself. NULL if the format has no shards. */
    cf_container *(*read_set)(cf_scope *scope, cf_report *report, cf_container *given,
                              const cf_reading *reading);
    /* Makes inputs of the files that go with this one, so that no output replaces them. May be NULL. */
    void (*guard_neighbours)(cf_scope *scope, const cf_container *file);
    bool (*bind)(cf_binder *binder); /* see cf_bind_source */
} cf_format_row;

enum { CF_MAGIC_SIZE = 4 };

extern const cf_format_row p64_format, cmf_format, gguf_format;

/* These fail with CF_UNSUPPORTED unless the format is tested. The first sums bytes as it does a tensor. */
uint64_t cf_format_checksum(cf_format format, const cf_ops *ops, cf_span bytes);
const cf_format_row *cf_format_row_of(cf_format format);

const cf_edition *cf_newest_edition(cf_format format);
/* NULL if the format has none of this name. */
const cf_edition *cf_edition_named(cf_format format, const char *name);
/* The oldest in which the clause is in force, and the oldest that knows the dtype. */
const cf_edition *cf_edition_of_clause(cf_format format, cf_clause_id clause);
const cf_edition *cf_edition_of_dtype(cf_format format, uint32_t id);

#endif
