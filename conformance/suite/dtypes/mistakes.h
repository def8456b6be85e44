/* The usual ways to get a decoder wrong. Each is a change to the bytes before the right decoder reads them,
 * or to the values that it gives. */
#ifndef CF_CONFORMANCE_SUITE_DTYPES_MISTAKES_H
#define CF_CONFORMANCE_SUITE_DTYPES_MISTAKES_H

#include "reference/codecs/dtype.h"

typedef struct {
    cf_scope *scope;
    cf_payload payload; /* a copy */
    uint8_t *bytes;     /* its data */
    float *values;
    int argument;
} cf_mistaken_decoding;

typedef void cf_field_change(uint8_t *field, size_t size, int argument);

enum { CF_MISTAKE_DTYPES = 18 };

typedef struct {
    const char *phrase;                        /* "the two nibbles of a byte are swapped" */
    const cf_dtype *dtypes[CF_MISTAKE_DTYPES]; /* none stands for all */
    int argument;
    /* A mistake has one of these four. */
    void (*payload)(cf_mistaken_decoding *a); /* changes it, or else sets the values itself */
    cf_field_change *codes, *high_bits;       /* change those bytes of each block */
    float (*value)(const cf_mistaken_decoding *a, uint64_t i); /* gives element i, from the right values */
} cf_mistake;

/* NULL past the last. */
const cf_mistake *cf_mistake_at(size_t index);
bool cf_mistake_applies(const cf_mistake *mistake, const cf_dtype *dtype);
/* What a decoder with the mistake gives for a decodable payload. */
float *cf_decode_mistakenly(cf_scope *scope, const cf_mistake *mistake, const cf_payload *payload);
/* The first mistake that gives these wrong values, or NULL. */
const cf_mistake *cf_find_mistake(cf_scope *scope, const cf_payload *payload, const float *given);

/* The catalogue's parts, each of which ends with {0}. */
extern const cf_mistake cf_code_mistakes[], cf_value_mistakes[];

#endif
