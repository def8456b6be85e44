/* Writes a whole CMF model, in one file or in shards, from tensors that lie elsewhere. */
#ifndef CF_PRODUCER_REWRITE_H
#define CF_PRODUCER_REWRITE_H

#include "producer/recode.h"
#include "reference/cmf/file.h"

/* Called before each tensor, with the elements done so far and in all. May be NULL. */
typedef void cf_progress(uint64_t done, uint64_t total);

/* A new file in the making. */
typedef struct {
    cJSON *header;          /* its keys that describe bytes are replaced or dropped */
    cf_new_tensor *tensors; /* written in this order */
    size_t count;
    cf_span masks, vocab, index; /* empty if absent */
    uint64_t shard_size;         /* at most this many bytes of weights in a file, or one tensor; or 0 */
    uint64_t shard_count;        /* or else this many files of about one size; 0 for an ordinary file */
} cf_new_file;

/* All that the model holds, but for the deprecated sparse index, unless a genome seals that. */
cf_new_file cf_new_file_of(cf_scope *scope, const cf_container *model);

typedef struct {
    const char **paths;
    size_t count;
    uint64_t size; /* of all the files */
} cf_written;

/* Shards are named after path, less its ".cmf". No file appears until all are whole and synced. */
cf_written cf_rewrite_cmf(cf_scope *scope, const cf_ops *ops, const char *path, const cf_new_file *draft,
                          cf_progress *progress);

typedef enum { CF_CHANGES_WEIGHTS, CF_CHANGES_MASKS, CF_CHANGES_SKILLS, CF_CHANGES_SHARDS } cf_change;

/* Fails if the file has a record, such as a genome, that this change would make untrue. */
void cf_require_changeable(const cf_container *file, cf_change change);

/* What to say of a signature that was made of what this path held before; NULL if there is none. */
const char *cf_stale_signature_remark(cf_scope *scope, const char *path);

/* Sorts into the order of execution, with each layer's experts grouped by role (§2.2). */
void cf_sort_for_cmf(cf_scope *scope, cf_new_tensor *tensors, size_t count);

#endif
