/* The facts that diagnoses are drawn from, and the suspects, each of which fills in the diagnosis if it fits.
 */
#ifndef CF_VALIDATOR_DIAGNOSIS_EVIDENCE_H
#define CF_VALIDATOR_DIAGNOSIS_EVIDENCE_H

#include "validator/diagnosis.h"

typedef struct {
    cf_scope *scope;
    const cf_ops *ops;
    const cf_container *file;
    cf_diagnosis *diagnosis;
    uint64_t needed;        /* where the file's contents end, by its own account */
    uint64_t written_size;  /* and with the padding that its writer adds */
    cf_tensor **by_offset;  /* those in the file */
    size_t present, broken; /* how many those are, and how many fail their checksums */
    bool has_broken_tables; /* the header or the directory fails its checksum, so neither can be believed */
    cf_range *damage;       /* in order, neighbours joined */
    size_t damage_count;
} cf_evidence;

cf_evidence cf_gather_evidence(cf_scope *scope, const cf_ops *ops, const cf_container *file);

/* Always true. */
bool cf_conclude(const cf_evidence *e, const char *kind, cf_blame blame, const char *remedy,
                 const char *format, ...) CF_PRINTF(5);
/* "4096-8191, 12288-16383 and 3 more", with inclusive ends as HTTP has them. */
const char *cf_ranges_text(cf_scope *scope, const cf_range *ranges, size_t count);
/* Where a P64 or CMF file starts in bytes, at from or after; or bytes.size. */
size_t cf_find_container(cf_span bytes, size_t from);

/* Whether the tensors just past the first damage have already moved by the whole change in the file's length.
 */
bool cf_has_moved_as_one(const cf_evidence *e);

#define CF_DOWNLOAD_AGAIN "Download or copy the whole file again."

typedef bool cf_suspect(const cf_evidence *e);
cf_suspect cf_suspect_impostor;
cf_suspect cf_suspect_text_mode, cf_suspect_join, cf_suspect_shift, cf_suspect_cut, cf_suspect_zeros,
    cf_suspect_damage;
cf_suspect cf_suspect_surplus;

#endif
