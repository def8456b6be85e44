/* §4 and §9: how sections and tensors lie among each other. The spec says nothing of overlaps, so C9 does.
 * Payloads are checked here, in order of offset, so that shared bytes are not read again and again. */
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/parse.h"

enum { DEAD_BYTES_SAMPLED = 64 << 10 }; /* of each gap, which may be a hole of any size */

/* The envelope stands in for the data section, which is only a frame around the tensors. */
static cf_section occupant(const cmf_file *file, cmf_section section)
{
    if (section == CMF_DATA)
        return (cf_section){"envelope", {0, CMF_ENVELOPE_SIZE}, false};
    return (cf_section){
        cmf_section_names[section], {file->sections[section].offset, file->contents[section].size}, false};
}

/* C9: a section shares no byte with an earlier one, or with a tensor. */
static void check_section(const cf_parser *p, const cmf_file *file, cmf_section section)
{
    const cf_tensors *const tensors = &p->container->tensors;
    const cf_section own = occupant(file, section);
    const cf_place at = cf_at(CMF_ENVELOPE_OFFSET(section), own.name);
    bool is_apart = true;

    for (cmf_section other = 0; other < section; other++)
        is_apart &= CF_CHECK(p->report, CMF_SECTION_OVERLAP, at,
                             !cf_ranges_overlap(own.range, occupant(file, other).range),
                             "the %s overlaps the %s", own.name, occupant(file, other).name);
    for (const cf_tensor *t = tensors->items;
         is_apart && tensors->count && t < tensors->items + tensors->count; t++)
        is_apart = CF_CHECK(p->report, CMF_SECTION_OVERLAP, cf_tensor_field(t, CMF_RECORD_OFFSET, "off"),
                            !t->is_in_file || !cf_ranges_overlap(own.range, cf_tensor_range(t)),
                            "its bytes overlap the %s", own.name);
    /* C17: tensors appended at the file's end (§9) stretch the data range over the sections before them. */
    CF_CHECK(p->report, CMF_SECTION_INSIDE_DATA, at,
             !is_apart || !cf_ranges_overlap(own.range, file->sections[CMF_DATA]),
             "the %s lies inside the data range, as after an append", own.name);
}

static bool has_same_layout(const cf_tensor *a, const cf_tensor *b)
{
    return a->payload.dtype == b->payload.dtype && a->rank == b->rank &&
           memcmp(a->dims, b->dims, sizeof a->dims) == 0;
}

typedef struct {
    const cf_tensor *previous, *farthest; /* by offset, and by end */
    uint64_t reread;                      /* bytes of tensors that overlap earlier ones */
} walk;

/* Tensors that share bytes are read again only up to an allowance. Past it they are aliases, and go
 * unscanned. */
static void check_sharer(cf_parser *p, walk *w, cf_tensor *tensor)
{
    const cf_place at = cf_tensor_field(tensor, CMF_RECORD_OFFSET, "off");
    const bool is_same_range =
        tensor->offset == w->previous->offset && tensor->payload.size == w->previous->payload.size;
    const uint64_t allowance = p->bytes.size + CF_MAX_SHARED_BYTES;

    if (is_same_range && has_same_layout(tensor, w->previous)) {
        CF_RAISE(p->report, CMF_TENSOR_SHARED, at, "it has the same bytes as %.200s", w->previous->name);
        tensor->payload = w->previous->payload;
        tensor->is_alias = true;
    } else {
        w->reread += tensor->payload.size;
        tensor->is_alias = w->reread > allowance;

        const char *const caveat = tensor->is_alias ? "; its values were not scanned" : "";
        if (is_same_range)
            CF_RAISE(p->report, CMF_TENSOR_SHARED, at, "it has the same bytes as %.200s%s", w->previous->name,
                     caveat);
        else
            CF_RAISE(p->report, CMF_TENSOR_OVERLAP, at,
                     "its bytes overlap those of %.200s (the spec is silent on this, and upstream never "
                     "writes it)%s",
                     w->farthest->name, caveat);
        if (tensor->payload.dtype && tensor->payload.dtype->has_inner_structure)
            cf_limit(w->reread, allowance, "bytes of tensors that overlap");
        cf_parser_check_payload(p, tensor, cf_tensor_field(tensor, 0, NULL));
    }
    /* An alias is hashed by whole words. One that is this misaligned has failed the file already. */
    tensor->is_in_file = !tensor->is_alias || tensor->offset % 8 == 0;
}

/* In order of offset, a tensor shares bytes exactly when it starts before the farthest end so far. */
void cmf_check_placement(cf_parser *p, const cmf_file *file)
{
    CF_SCRATCH(scratch, p->scope);
    const cf_tensors *const tensors = &p->container->tensors;
    size_t count;
    cf_tensor **const sorted = cf_tensors_by_offset(scratch, tensors, &count);
    walk w = {0};

    for (cmf_section section = 0; section < CMF_SECTION_COUNT; section++)
        check_section(p, file, section);
    for (size_t i = 0; i < tensors->count; i++)
        if (tensors->items[i].is_in_file && tensors->items[i].payload.size == 0)
            cf_parser_check_payload(p, &tensors->items[i], cf_tensor_field(&tensors->items[i], 0, NULL));
    for (size_t i = 0; i < count; i++) {
        const uint64_t reached = w.farthest ? cf_range_end(cf_tensor_range(w.farthest)) : 0;

        if (w.previous && sorted[i]->offset < reached)
            check_sharer(p, &w, sorted[i]);
        else
            cf_parser_check_payload(p, sorted[i], cf_tensor_field(sorted[i], 0, NULL));
        w.previous = sorted[i];
        if (cf_range_end(cf_tensor_range(sorted[i])) > reached)
            w.farthest = sorted[i];
    }
}

typedef struct {
    uint64_t reached, first_stale, stale_gaps;
} sweep;

/* Passes the gap before a range that is in use, and the range. */
static void sweep_to(const cf_parser *p, sweep *s, cf_range next)
{
    const uint64_t gap = next.offset > s->reached ? next.offset - s->reached : 0;

    if (!cf_all_zero(cf_slice(p->bytes, s->reached, cf_min(gap, DEAD_BYTES_SAMPLED))) && s->stale_gaps++ == 0)
        s->first_stale = s->reached;
    s->reached = cf_max(s->reached, cf_range_end(next));
}

/* Passes the sections that start below limit. None overlaps another, in a file that got this far. */
static void sweep_sections(const cf_parser *p, const cmf_file *file, sweep *s, uint64_t limit)
{
    for (;;) {
        cf_range next = {limit, 0};

        for (cmf_section section = 0; section < CMF_SECTION_COUNT; section++) {
            const cf_range range = occupant(file, section).range;

            if (range.size > 0 && range.offset >= s->reached && range.offset < next.offset)
                next = range;
        }
        if (next.size == 0)
            return;
        sweep_to(p, s, next);
    }
}

/* §4 pads with zeros, but an append (§9) leaves the old header and directory behind. So bytes that nothing
 * refers to are only noted (C18). */
void cmf_check_dead_bytes(cf_parser *p, const cmf_file *file)
{
    CF_SCRATCH(scratch, p->scope);
    size_t count;
    cf_tensor **const sorted = cf_tensors_by_offset(scratch, &p->container->tensors, &count);
    sweep s = {0};

    for (size_t i = 0; i < count; i++) {
        sweep_sections(p, file, &s, sorted[i]->offset);
        sweep_to(p, &s, cf_tensor_range(sorted[i]));
    }
    sweep_sections(p, file, &s, p->bytes.size);
    CF_CHECK(p->report, CMF_SECTION_DEAD_BYTES, cf_at(s.first_stale, "dead space"), s.stale_gaps == 0,
             "%" PRIu64 " gap(s) between sections or tensors hold old bytes, not zeros", s.stale_gaps);
    CF_CHECK(p->report, CMF_SECTION_DEAD_BYTES, cf_at(s.reached, "dead space"),
             p->bytes.size <= cf_max(s.reached, cf_range_end(file->sections[CMF_DATA])),
             "the file goes on for %s after the last section",
             cf_counted(p->scope, p->bytes.size - s.reached, "byte"));
}
