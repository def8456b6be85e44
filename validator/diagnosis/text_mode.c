/* Damage from treating a binary file as text. Weights hold every byte value, so a missing value is evidence.
 */
#include "base/text.h"
#include "validator/diagnosis/evidence.h"

enum { SAMPLE = 32 << 20, TELLING_COUNT = 32 };

typedef struct {
    uint64_t size, line_feeds, returns, pairs, high;
} census;

static census take_census(cf_span bytes)
{
    census c = {.size = bytes.size};

    for (size_t i = 1; i < bytes.size; i++) {
        c.line_feeds += bytes.data[i] == '\n';
        c.returns += bytes.data[i] == '\r';
        c.pairs += bytes.data[i] == '\n' && bytes.data[i - 1] == '\r';
        c.high += bytes.data[i] >= 0x80;
    }
    return c;
}

static bool conclude(const cf_evidence *e, const char *evidence)
{
    return cf_conclude(
        e, "text-mode", CF_BLAME_TRANSFER,
        "It cannot be undone: fetch the file again in binary mode (in Git, mark it -text or use LFS).",
        "The file was probably transferred in text mode: %s.", evidence);
}

/* A CR CR LF leaves a pair behind, so a few may survive. Where chance gives few pairs anyway, the sign is a
 * handful of bytes lost, and not all from one place. */
static bool has_lost_its_pairs(const cf_evidence *e, const census *c)
{
    const uint64_t size = e->file->bytes.size, lost = e->written_size > size ? e->written_size - size : 0;
    const uint64_t pairs_by_chance = c->line_feeds * c->returns / cf_max(c->size, 1);

    if (pairs_by_chance >= 8)
        return c->pairs <= pairs_by_chance / 16;
    return !e->has_no_checksums && lost > 0 && lost <= size / 1024 + TELLING_COUNT && c->pairs <= lost / 4 &&
           (lost < 8 || !cf_has_moved_as_one(e));
}

bool cf_suspect_text_mode(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes, sample = cf_slice(bytes, 0, cf_min(bytes.size, SAMPLE));
    const bool has_moved =
        e->has_broken_tables || ((e->damage_count > 0 || (e->has_no_checksums && e->knows_its_size)) &&
                                 bytes.size != e->written_size);

    if (!has_moved && e->present > 0)
        return false;

    const census c = take_census(sample);
    if (c.pairs >= 2 && c.pairs == c.line_feeds)
        return conclude(e, cf_sprintf(e->scope,
                                      "line-ending conversion put a CR before each LF byte (all %" PRIu64
                                      " seen are CRLF)",
                                      c.pairs));
    if (c.high >= TELLING_COUNT && cf_utf8_prefix(sample) + 4 > sample.size)
        return conclude(e, "it was re-encoded, for all of it is now valid UTF-8");
    if (!has_moved)
        return false;
    if (cf_min(c.line_feeds, c.returns) == 0 && cf_max(c.line_feeds, c.returns) >= 8 * TELLING_COUNT &&
        (bytes.size < e->written_size || e->has_broken_start))
        return conclude(e, c.returns ? "line-ending conversion left it no LF byte"
                                     : "line-ending conversion left it no CR byte");

    const census telling =
        e->has_no_checksums ? take_census(cf_slice(e->random_bytes, 0, cf_min(e->random_bytes.size, SAMPLE)))
                            : c;
    return has_lost_its_pairs(e, &telling) &&
           conclude(
               e,
               "line-ending conversion turned CRLF into LF, for bytes are missing and such pairs are gone");
}
