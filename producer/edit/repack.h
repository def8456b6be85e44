/* Edits that keep every tensor: CMF §9's compaction, §10's shards, and a change of dtype. */
#ifndef CF_PRODUCER_EDIT_REPACK_H
#define CF_PRODUCER_EDIT_REPACK_H

#include "producer/edit/edit.h"

/* One file without dead space, from a file or from a set of shards. */
void cf_edit_compact(cf_edit *edit, const char *path);
/* Shards of at most shard_size bytes of weights or, if that is 0, shard_count shards. */
void cf_edit_split(cf_edit *edit, const char *path, uint64_t shard_size, uint64_t shard_count);
void cf_edit_requantize(cf_edit *edit, const char *path, const cf_dtype *dtype, cf_tensor_choice choice);

#endif
