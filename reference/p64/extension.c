/* Revision 2 (R9): a record of further settings may follow the tokenizer, in its section. The header locates
 * it: 44  "ETLMDTA\0"    52  u32 offset in the section    56  u32 length    60  u16 kind    62  u16 zero A
 * record is its magic, a u32 version, its u32 length, its fields, and the CRC-32C of all that. */
#include "reference/p64/parse.h"

enum { LOCATOR_KIND = 60, LOCATOR_RESERVED = 62 };
enum { MAGIC_SIZE = 8, VERSION_AT = 8, LENGTH_AT = 12, FIELDS_AT = 16, CRC_SIZE = 4 };
enum { INFERENCE = 1, EXPERTS = 2 }; /* each kind is also its record's version */

static const struct {
    char magic[MAGIC_SIZE];
    size_t size;
} kinds[] = {[INFERENCE] = {"ETLIMD1", 736}, [EXPERTS] = {"ETLMOE2", 784}};

typedef struct {
    const p64_parser *s;
    cf_span bytes;
    uint64_t offset; /* in the file */
} record;

static uint32_t word(record r, size_t at)
{
    return cf_load_u32(r.bytes.data + at);
}

static cf_place field(record r, size_t at, const char *name)
{
    return cf_at(r.offset + at, name);
}

/* Gives whether its fields can be read. */
static bool check_frame(record r, unsigned kind)
{
    cf_report *const report = r.s->p->report;
    const cf_place at = field(r, 0, "extension record");

    if (!CF_CHECK(report, P64_HEADER_EXTENSION_RECORD, at,
                  kind > 0 && r.bytes.size == kinds[kind].size &&
                      cf_has_prefix(r.bytes, kinds[kind].magic, MAGIC_SIZE),
                  "the extension record is not of the kind or size that is announced"))
        return false;
    CF_CHECK(report, P64_HEADER_EXTENSION_RECORD, at,
             word(r, r.bytes.size - CRC_SIZE) ==
                 cf_crc32c(r.s->p->reading->ops, cf_slice(r.bytes, 0, r.bytes.size - CRC_SIZE)),
             "the %s record does not match its CRC-32C", kinds[kind].magic);
    CF_REQUIRE(report, P64_EXTENSION_FIELDS, field(r, VERSION_AT, "the record's version"),
               word(r, VERSION_AT), CF_EQUAL_TO, kind);
    CF_REQUIRE(report, P64_EXTENSION_FIELDS, field(r, LENGTH_AT, "the record's length"), word(r, LENGTH_AT),
               CF_EQUAL_TO, r.bytes.size);
    return true;
}

/* A zero in either place leaves the setting unsaid. */
static void check_agreement(record r)
{
    static const struct {
        const char *name;
        size_t in_record, in_hparams;
    } shared[] = {
#define SHARED(name, at) {#name, at, offsetof(p64_hparams, name)}
        SHARED(n_layer, 16),          SHARED(n_embd, 20),         SHARED(n_head, 24),
        SHARED(n_kv_head, 28),        SHARED(rope_freq_base, 32), SHARED(rope_scale, 36),
        SHARED(head_dim, 40),         SHARED(head_dim_swa, 44),   SHARED(sliding_window, 48),
        SHARED(shared_kv_layers, 52), SHARED(logit_softcap, 56),  SHARED(architecture, 84),
        SHARED(arch_flags, 88),
#undef SHARED
    };

    for (size_t i = 0; i < CF_COUNT(shared); i++) {
        const uint32_t ours = word(r, shared[i].in_record);
        const uint32_t theirs = cf_load_u32(r.s->p->bytes.data + r.s->hparams + shared[i].in_hparams);

        CF_CHECK(
            r.s->p->report, P64_EXTENSION_AGREES, field(r, shared[i].in_record, shared[i].name),
            ours == theirs || ours == 0 || theirs == 0,
            "the extension record and the hyperparameters differ in %s, so upstream will not run the model",
            shared[i].name);
    }
}

/* ETLIMD1: nineteen settings, then whether there are per-layer embeddings, then theirs, with three arrays. */
static void check_inference(record r)
{
    enum { PRESENT = 92, EMBEDDINGS = 96, LAYERS = 112, MULTIPLIERS = 148, HEADS = 216 };
    cf_report *const report = r.s->p->report;

    if (!check_frame(r, INFERENCE))
        return;
    check_agreement(r);
    CF_REQUIRE(report, P64_EXTENSION_FIELDS, field(r, PRESENT, "the mark of per-layer embeddings"),
               word(r, PRESENT), CF_AT_MOST, 1);
    CF_CHECK(report, P64_EXTENSION_FIELDS, field(r, EMBEDDINGS, "per-layer embeddings"),
             word(r, PRESENT) ||
                 cf_all_zero(cf_slice(r.bytes, EMBEDDINGS, r.bytes.size - CRC_SIZE - EMBEDDINGS)),
             "there are no per-layer embeddings, but their settings are not all zero");
    CF_REQUIRE(report, P64_EXTENSION_FIELDS, field(r, LAYERS, "the count of layers"), word(r, LAYERS),
               CF_AT_MOST, 8);
    CF_REQUIRE(report, P64_EXTENSION_FIELDS, field(r, MULTIPLIERS, "the count of multipliers"),
               word(r, MULTIPLIERS), CF_AT_MOST, 8);
    CF_REQUIRE(report, P64_EXTENSION_FIELDS, field(r, HEADS, "the count of heads"), word(r, HEADS),
               CF_AT_MOST, 32);
}

/* ETLMOE2: a whole ETLIMD1, then a bit for each of two counts that is given, then those counts. */
static void check_experts(record r)
{
    enum { PRESENCE = 752, COUNT = 756, PER_TOKEN = 760, RESERVED = 764, RESERVED_SIZE = 16 };
    cf_report *const report = r.s->p->report;

    if (!check_frame(r, EXPERTS))
        return;
    check_inference((record){r.s, cf_slice(r.bytes, FIELDS_AT, kinds[INFERENCE].size), r.offset + FIELDS_AT});

    const uint32_t given = (word(r, COUNT) > 0 ? 1u : 0) | (word(r, PER_TOKEN) > 0 ? 2u : 0);
    CF_CHECK(report, P64_EXTENSION_FIELDS, field(r, PRESENCE, "presence"),
             given && word(r, PRESENCE) == given,
             "the presence bits must be just those of the counts that are positive, and at least one");
    CF_CHECK(report, P64_EXTENSION_FIELDS, field(r, RESERVED, "reserved"),
             cf_all_zero(cf_slice(r.bytes, RESERVED, RESERVED_SIZE)),
             "bytes 764 to 779 of the record are reserved, and must be zero");
}

cf_span p64_check_extension(const p64_parser *s, cf_span section)
{
    cf_report *const report = s->p->report;
    const uint8_t *const header = s->p->bytes.data;
    const cf_range range = {cf_load_u32(header + P64_LOCATOR_OFFSET),
                            cf_load_u32(header + P64_LOCATOR_LENGTH)};
    const unsigned kind = cf_load_u16(header + LOCATOR_KIND);

    CF_REQUIRE(report, P64_EXTENSION_FIELDS, cf_at(LOCATOR_RESERVED, "the locator's last two bytes"),
               cf_load_u16(header + LOCATOR_RESERVED), CF_EQUAL_TO, 0);
    CF_RAISE(report, P64_EXTENSION_PRESENT, cf_at(LOCATOR_KIND, "extension record"),
             "there is an extension record of kind %u, whose settings a reader of 0.2 does not see", kind);
    CF_CHECK(report, P64_EXTENSION_LATER, cf_at(LOCATOR_KIND, "extension record"), kind <= EXPERTS,
             "the extension record is newer than revision 2, and was not checked");
    if (CF_REQUIRE(report, P64_HEADER_EXTENSION_RECORD,
                   cf_at(P64_LOCATOR_LENGTH, "the extension record's end"), cf_range_end(range), CF_AT_MOST,
                   section.size)) {
        const record r = {s, cf_slice(section, range.offset, range.size), s->tokenizer + range.offset};

        if (kind == EXPERTS)
            check_experts(r);
        else if (kind == INFERENCE)
            check_inference(r);
        else if (kind == 0)
            check_frame(r, kind);
    }
    return cf_slice(section, 0, cf_min(range.offset, section.size));
}
