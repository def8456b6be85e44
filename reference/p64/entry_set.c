/* What must hold among the entries: the flags' hints, uniqueness, §7.3's order and §7.4's schedule. */
#include "reference/p64/parse.h"

/* §5.1 and §7.2.1: flag bits 2 and 3 announce two dtypes. Where they disagree with the entries, the
 * entries decide (R21). */
static void check_hints(const p64_parser *s, const cf_tensors *tensors)
{
    cf_report *const r = s->p->report;
    const cf_place at = cf_at(P64_HEADER_FLAGS, "flags");
    unsigned due = 0;

    for (size_t i = 0; i < tensors->count; i++) {
        due |= tensors->items[i].dtype_id == P64_DTYPE_SOA ? P64_FLAG_SOA : 0;
        due |= tensors->items[i].dtype_id == P64_DTYPE_TERNARY ? P64_FLAG_TERNARY : 0;
    }

    /* A hint can be wrong in two ways: missing for a dtype in use, or set for one that is not. */
    const unsigned lacking = due & ~s->file->flags;
    const unsigned idle = s->file->flags & ~due & (P64_FLAG_SOA | P64_FLAG_TERNARY);
    CF_CHECK(r, P64_FLAGS_SOA, at, !(lacking & P64_FLAG_SOA),
             "a tensor is Q4_K_SOA, but flag bit 3 is clear");
    CF_CHECK(r, P64_FLAGS_TERNARY, at, !(lacking & P64_FLAG_TERNARY),
             "a tensor is ternary, but flag bit 2 is clear");
    CF_CHECK(r, P64_FLAGS_HINT, at, idle == 0, "the flags hint at %s tensors, but there are none",
             idle & P64_FLAG_TERNARY ? "ternary" : "Q4_K_SOA");
}

/* The standard asks for neither, but a runtime finds a tensor by its name (R22) or its role and layer
 * (R23). */
static void check_uniqueness(const p64_parser *s, const cf_tensors *tensors)
{
    const uint32_t n_layer = s->file->hparams.n_layer;
    uint16_t *const roles_seen = CF_NEW(s->p->scope, uint16_t, (size_t)n_layer + 1);

    /* In order of name, equal names are neighbours. */
    for (size_t i = 1; i < tensors->count; i++) {
        const cf_tensor *const earlier = tensors->by_name[i - 1];
        const cf_tensor *const tensor = tensors->by_name[i];

        CF_CHECK(s->p->report, P64_NAME_UNIQUE, cf_tensor_field(tensor, P64_ENTRY_NAME, "name_offset"),
                 strcmp(earlier->name, tensor->name) != 0, "entries %td and %td have the same name",
                 earlier - tensors->items, tensor - tensors->items);
    }
    for (size_t i = 0; i < tensors->count; i++) {
        const p64_entry *const entry = &s->file->entries[i];

        if (entry->role >= P64_ROLE_COUNT || entry->layer > n_layer)
            continue;
        CF_CHECK(s->p->report, P64_TENSOR_ROLE_UNIQUE,
                 cf_tensor_field(&tensors->items[i], P64_ENTRY_ROLE, "role_id"),
                 !(roles_seen[entry->layer] >> entry->role & 1),
                 "an earlier tensor also has role %s at manifold index %" PRIu32, p64_role_stem(entry->role),
                 entry->layer);
        roles_seen[entry->layer] |= (uint16_t)(1u << entry->role);
    }
}

/* §7.3: layer by layer, each in the order of p64_role_order; then the global roles; then the unknown
 * tensors, as they lay in the source. */
static bool may_follow(const p64_entry *earlier, const p64_entry *entry)
{
    if (earlier->role == P64_ROLE_UNKNOWN)
        return entry->role == P64_ROLE_UNKNOWN && earlier->source_offset <= entry->source_offset;
    if (earlier->role < P64_ROLE_TOKEN_EMBD && entry->role < P64_ROLE_TOKEN_EMBD &&
        earlier->layer != entry->layer)
        return earlier->layer < entry->layer;
    return p64_role_order(earlier->role) <= p64_role_order(entry->role);
}

/* §7.3: the order that flag bit 4 promises. Each entry is compared with the last one that has a place in
 * it. */
static void check_layer_major(const p64_parser *s, const cf_tensors *tensors)
{
    const p64_entry *const entries = s->file->entries;
    size_t earlier = SIZE_MAX;

    for (size_t i = 0; i < tensors->count; i++) {
        if (entries[i].role >= P64_ROLE_COUNT && entries[i].role != P64_ROLE_UNKNOWN)
            continue; /* ruling R12: the spec gives no place to roles that it lacks */
        if (earlier != SIZE_MAX)
            CF_CHECK(s->p->report, P64_ORDER_LAYER_MAJOR,
                     cf_tensor_field(&tensors->items[i], P64_ENTRY_ROLE, "role_id"),
                     may_follow(&entries[earlier], &entries[i]),
                     "flag bit 4 promises layer-major order, in which this comes before %.200s",
                     tensors->items[earlier].name);
        earlier = i;
    }
}

/* §7.3's order binds only a file that claims it. */
void p64_check_entry_set(p64_parser *s)
{
    const cf_tensors *const tensors = &s->p->container->tensors;

    check_hints(s, tensors);
    check_uniqueness(s, tensors);
    if (s->file->flags & P64_FLAG_LAYER_MAJOR)
        check_layer_major(s, tensors);
}

/* §7.4:
 *   u32 layer, blob_begin, blob_end; u16 tensor_count, roles_mask; 48 reserved bytes */
static void check_row(const p64_parser *s, uint64_t offset, const uint8_t *due)
{
    static const struct {
        const char *name;
        size_t at, width;
    } fields[] = {{"the schedule's layer", P64_ROW_LAYER, 4},
                  {"the schedule's blob_begin", P64_ROW_BEGIN, 4},
                  {"the schedule's blob_end", P64_ROW_END, 4},
                  {"the schedule's tensor_count", P64_ROW_COUNT, 2},
                  {"the schedule's roles_mask", P64_ROW_ROLES, 2}};

    for (size_t i = 0; i < CF_COUNT(fields); i++) {
        uint64_t found = 0, allowed = 0;

        memcpy(&found, s->p->bytes.data + offset + fields[i].at, fields[i].width);
        memcpy(&allowed, due + fields[i].at, fields[i].width);
        CF_REQUIRE(s->p->report, P64_SCHEDULE_ROWS, cf_at(offset + fields[i].at, fields[i].name), found,
                   CF_EQUAL_TO, allowed);
    }
    CF_CHECK(s->p->report, P64_SCHEDULE_RESERVED, cf_at(offset + P64_ROW_RESERVED, "reserved"),
             cf_all_zero(p64_record_tail(s, offset, P64_ROW_RESERVED)),
             "bytes 16 to 63 of a schedule row are reserved, and must be zero");
}

/* The schedule only repeats what the entries say, so it is made afresh from them and compared (R4). A
 * table of zeros counts as none (R5). */
void p64_check_schedule(p64_parser *s)
{
    const cf_tensors *const tensors = &s->p->container->tensors;
    const cf_span due =
        p64_schedule(s->p->scope, s->file->hparams.n_layer, tensors->items, s->file->entries, tensors->count);

    if (CF_CHECK(s->p->report, P64_SCHEDULE_BLANK, cf_at(s->schedule, "schedule"),
                 !cf_all_zero(cf_slice(s->p->bytes, s->schedule, due.size)) || cf_all_zero(due),
                 "flag bit 6 promises a schedule, but its rows are all zero; it was ignored"))
        for (uint64_t at = 0; at < due.size; at += P64_RECORD_SIZE)
            check_row(s, s->schedule + at, due.data + at);
}
