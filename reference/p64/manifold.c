/* §9: the manifold table. */
#include "reference/p64/parse.h"

#include <math.h>

#define PROJECTION_TOLERANCE 1e-6f /* ruling R13: writers' sines differ in the last bits */

/* §9: ten f32 coordinates, all finite, then 24 zeros. Gives whether they are those of the usual
 * projection. */
static bool check_record(const p64_parser *s, uint32_t layer, uint64_t offset)
{
    float usual[P64_MANIFOLD_DIMENSIONS];
    bool is_usual = true;

    p64_manifold_point(usual, layer, s->file->hparams.n_layer);
    for (size_t i = 0; i < P64_MANIFOLD_DIMENSIONS; i++) {
        const float value = cf_load_f32(s->p->bytes.data + offset + 4 * i);

        if (CF_CHECK(s->p->report, P64_MANIFOLD_FINITE, cf_at(offset + 4 * i, "coordinate"), isfinite(value),
                     "coordinate %zu of manifold record %" PRIu32 " is %g, but must be finite", i, layer,
                     value))
            is_usual &= fabsf(value - usual[i]) <= PROJECTION_TOLERANCE;
    }
    CF_CHECK(s->p->report, P64_MANIFOLD_RESERVED_CLAUSE, cf_at(offset + P64_MANIFOLD_RESERVED, "reserved"),
             cf_all_zero(p64_record_tail(s, offset, P64_MANIFOLD_RESERVED)),
             "bytes 40 to 63 of manifold record %" PRIu32 " are reserved, and must be zero", layer);
    return is_usual;
}

/* A record for each layer, and one for the global tensors. Any finite values are legal, so unusual ones
 * get one finding for the whole table (R13). */
void p64_check_manifold(p64_parser *s)
{
    uint32_t layer = 0, unusual = 0;

    for (uint64_t offset = s->manifold; offset < p64_manifold_end(s); offset += P64_RECORD_SIZE)
        unusual += !check_record(s, layer++, offset);
    CF_CHECK(s->p->report, P64_MANIFOLD_PROJECTION, cf_at(s->manifold, "manifold table"), unusual == 0,
             "%" PRIu32 " of %" PRIu32 " manifold records do not follow the usual projection", unusual,
             layer);
}
