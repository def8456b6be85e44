/* A seeded tensor of one dtype, with at most one change, that rides along in a small model. */
#ifndef CF_CONFORMANCE_SUITE_DTYPES_PROBE_H
#define CF_CONFORMANCE_SUITE_DTYPES_PROBE_H

#include "conformance/suite/case.h"
#include "reference/codecs/codec.h"

#define CF_PROBE_NAME "probe.weight"
enum { CF_PROBE_RANK = 4, CF_PROBE_ROOM = 512 };

typedef struct {
    const cf_dtype *dtype;
    uint64_t dims[CF_PROBE_RANK]; /* the last varies fastest; then zeros */
    /* May be NULL. The tensor's dims are still in the order above. Its bytes may be written, and its payload
     * may grow into the CF_PROBE_ROOM zeros that follow it. */
    void (*change)(cf_tensor *tensor, int64_t argument);
    int64_t argument;
} cf_probe;

static inline uint8_t *cf_probe_bytes(const cf_tensor *tensor)
{
    return (uint8_t *)tensor->payload.data;
}

/* The first format that has it. */
cf_format cf_dtype_format(const cf_dtype *dtype);

/* A matrix with a few odd-numbered rows, each of several blocks. */
cf_probe cf_usual_probe(const cf_dtype *dtype);

/* The tensor as its format stores it. Its payload is checked, and is decodable if it is sound. */
cf_tensor cf_probe_tensor(cf_scope *scope, const cf_probe *probe, const char *name);
/* Puts a whole small model that also holds these tensors, so that no reader can miss a tensor it needs.
 * See cf_draft_finish for the expected answer. */
void cf_put_probes(cf_trial *trial, const cf_tensor *tensors, size_t count);

const char *cf_dtype_lower_name(cf_scope *scope, const cf_dtype *dtype);
/* "FORMAT/TOPIC/DTYPE/VARIANT", and the dtype's own profile. */
const char *cf_dtype_case_id(cf_suite *suite, cf_format format, const char *topic, const cf_dtype *dtype,
                             const char *variant);
const cf_profile *cf_dtype_profile(cf_suite *suite, cf_format format, const cf_dtype *dtype);
/* Whether the first format's spec lists the dtype as one that holds weights. Any other may be refused. */
bool cf_dtype_is_in_spec(const cf_dtype *dtype);

/* Adds a case whose data is a copy of the probe. Unless it has a build of its own, its file is a small model
 * and the probe. */
void cf_add_probe_case(cf_suite *suite, cf_case test, const cf_probe *probe);

#endif
