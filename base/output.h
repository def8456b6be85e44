/* Where a writer puts its bytes: memory, or a file that appears whole or not at all. */
#ifndef CF_BASE_OUTPUT_H
#define CF_BASE_OUTPUT_H

#include "base/buffer.h"

typedef struct cf_output cf_output;

cf_output *cf_output_memory(cf_buffer *buffer);
/* Nothing shows under path until the commit. See destination.h for what is refused. A replaced file
 * keeps its mode. A pipe, a device or a descriptor such as /dev/stdout is written to, and never replaced. */
cf_output *cf_output_file(cf_scope *scope, const char *path);
/* For files that can be made again, such as cases: a new one has its name at once, which is cheaper. A
 * failure still removes it, but a kill leaves it in part. */
cf_output *cf_output_scratch(cf_scope *scope, const char *path);

/* Bytes that are never written read as zero. */
void cf_output_write(cf_output *out, uint64_t offset, cf_span bytes);
void cf_output_append(cf_output *out, cf_span bytes);
/* Pads with zeros to at least this size. */
void cf_output_pad(cf_output *out, uint64_t size);
uint64_t cf_output_size(const cf_output *out);
/* Syncs, then renames. */
void cf_output_commit(cf_output *out);
/* The same for files that belong together, such as shards. */
void cf_output_commit_all(cf_output *const *outs, size_t count);
/* Renames without a sync. */
void cf_output_commit_unsynced(cf_output *out);

/* All of the above at once. */
void cf_file_write(cf_scope *scope, const char *path, cf_span bytes);
void cf_file_write_unsynced(cf_scope *scope, const char *path, cf_span bytes);

#endif
