/* The way into a file of any tested format. */
#ifndef CF_REFERENCE_CONTAINER_H
#define CF_REFERENCE_CONTAINER_H

#include "reference/format.h"

typedef struct {
    const char *name;
    cf_range range;  /* as the file claims */
    bool is_damaged; /* a checksum that covers it was found not to match */
} cf_section;

enum { CF_MAX_SECTIONS = 10 };

struct cf_container {
    cf_format format;
    const cf_edition *edition; /* that it was read by; NULL unless the format is tested */
    const char *path;
    cf_span bytes;
    bool is_accepted; /* if not, the rest is as much as could be learned, and no tensor has data */
    bool is_scanned;  /* the visitor saw its tensors */
    bool raised[CF_CLAUSE_COUNT]; /* by this file alone, in a report that may serve several */
    cf_section sections[CF_MAX_SECTIONS];
    size_t section_count;
    cf_tensors tensors;
    struct p64_file *p64; /* whichever the format calls for; see file.h in its folder */
    struct cmf_file *cmf;
    struct gguf_file *gguf;
    /* A shard set looks like its first shard, but has the tensors of all, and lists the files here. */
    cf_container **shards;
    size_t shard_count;
};

/* The files of a shard set, or the one file of anything else. */
static inline size_t cf_container_file_count(const cf_container *set)
{
    return cf_max(1, set->shard_count);
}

static inline const cf_container *cf_container_file(const cf_container *set, size_t index)
{
    return set->shard_count > 0 ? set->shards[index] : set;
}

/* Reads one file alone, and reports what is wrong with it. The file is accepted if that is no error.
 * With CF_NO_FORMAT, the content decides. bytes must outlive the result. */
cf_container *cf_container_read(cf_scope *scope, cf_report *report, cf_format format, cf_span bytes,
                                const cf_reading *reading);

/* Maps and reads the file at report->path and, if it is a shard, the rest of its set. */
cf_container *cf_container_read_set(cf_scope *scope, cf_report *report, const cf_reading *reading);

/* Findings about a set's tensors, from findings[first] on, get the path of the shard that holds each. */
void cf_container_attribute(const cf_container *set, cf_report *report, size_t first);

/* For callers that want tensors, not findings: an accepted container, or CF_INVALID and the first error. */
cf_container *cf_container_load(cf_scope *scope, const cf_ops *ops, const char *path, cf_depth depth);
cf_container *cf_container_load_bytes(cf_scope *scope, const cf_ops *ops, cf_span bytes, cf_depth depth);

#endif
