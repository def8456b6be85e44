/* §7: the sparse index, which repeats the masks as lists. Nothing executes it, so it is checked and not
 * kept.
 *   u32 n_entries, u32 zero, and the entries */
#include "base/limits.h"
#include "reference/cmf/mask_bits.h"

enum { ENTRY_TASK = 0, ENTRY_LAYER = 4, ENTRY_GROUPS = 8, ENTRY_HEADS = 12, GROUP_SIZE = 32 };

typedef struct {
    const uint8_t *data;
    uint64_t count, width;
} index_list;

typedef struct {
    const cf_parser *p;
    const cmf_file *file;
    const cmf_mask **by_task;
    uint64_t compared; /* bytes of masks, which entries that repeat each other could multiply */
} index_reader;

static uint64_t item(index_list list, uint64_t i)
{
    return list.width == 2 ? cf_load_u16(list.data + 2 * i) : list.data[i];
}

/* §7 has both lists sorted. Nothing is active twice, so equal neighbours are a fault too. */
static bool is_rising(index_list list)
{
    for (uint64_t i = 1; i < list.count; i++)
        if (item(list, i - 1) >= item(list, i))
            return false;
    return true;
}

/* Whether the list holds just those runs of `step` bits that have a bit set. */
static bool lists_the_active(index_list list, cmf_bits bits, uint64_t row, uint64_t step)
{
    uint64_t listed = 0;

    for (uint64_t run = 0; run * step < bits.width; run++) {
        const bool is_active = step == 1 ? cmf_bit(bits, row, run) : cmf_any_bit(bits, row, run * step, step);

        if (is_active && (listed == list.count || item(list, listed++) != run))
            return false;
    }
    return listed == list.count;
}

/* An entry lists just the heads that its mask keeps, and the groups of 32 neurons in which it keeps any. */
static void compare_with_mask(index_reader *x, const uint8_t *entry, cf_place at, index_list groups,
                              index_list heads)
{
    const uint32_t task = cf_load_u32(entry + ENTRY_TASK), layer = cf_load_u32(entry + ENTRY_LAYER);
    const cmf_mask *const mask = cmf_mask_of_task(x->by_task, x->file->mask_count, task);

    if (!CF_CHECK(x->p->report, CMF_INDEX_AGREES, at, mask && layer < mask->heads.rows,
                  "an index entry is for task %" PRIu32 ", layer %" PRIu32 ", which no mask has", task,
                  layer))
        return;
    cf_limit(x->compared += mask->neurons.width / 8 + mask->heads.width / 8,
             x->file->contents[CMF_MASKS].size + CF_MAX_SHARED_BYTES,
             "bytes of masks that index entries repeat");
    CF_CHECK(x->p->report, CMF_INDEX_AGREES, at,
             lists_the_active(groups, mask->neurons, layer, GROUP_SIZE) &&
                 lists_the_active(heads, mask->heads, layer, 1),
             "the index entry for layer %" PRIu32 " disagrees with mask %.80s", layer, mask->name);
}

/* Gives where the next entry starts, or 0 if this one is cut short.
 *   u32 task_id, layer_idx, n_groups, n_heads; u16 groups[n_groups]; u8 heads[n_heads]
 * Both lists are sorted, and zeros pad the entry to a multiple of 4. */
static uint64_t check_entry(index_reader *x, uint64_t start)
{
    cf_report *const r = x->p->report;
    const cf_span section = x->file->contents[CMF_INDEX];
    const uint64_t offset = x->file->sections[CMF_INDEX].offset;
    const cf_place at = cf_at(offset + start, "an index entry's end");

    if (!CF_REQUIRE(r, CMF_INDEX_BOUNDS, at, start + CMF_INDEX_ENTRY_HEAD, CF_AT_MOST, section.size))
        return 0;

    const uint8_t *const entry = section.data + start;
    const uint64_t group_count = cf_load_u32(entry + ENTRY_GROUPS);
    const uint64_t head_count = cf_load_u32(entry + ENTRY_HEADS);
    const uint64_t lists_end = start + CMF_INDEX_ENTRY_HEAD + 2 * group_count + head_count;
    const uint64_t end = cf_round_up(lists_end, 4);
    if (!CF_REQUIRE(r, CMF_INDEX_BOUNDS, at, end, CF_AT_MOST, section.size))
        return 0;

    const index_list groups = {entry + CMF_INDEX_ENTRY_HEAD, group_count, 2};
    const index_list heads = {groups.data + 2 * group_count, head_count, 1};
    CF_CHECK(r, CMF_INDEX_ZEROS, cf_at(offset + lists_end, "padding"),
             cf_all_zero(cf_slice(section, lists_end, end - lists_end)),
             "an index entry's padding must be zero");
    if (CF_CHECK(r, CMF_INDEX_SORTED, cf_at(at.offset, "index entry"), is_rising(groups) && is_rising(heads),
                 "an index entry's groups or heads are not in rising order"))
        compare_with_mask(x, entry, cf_at(at.offset, "index entry"), groups, heads);
    return end;
}

/* §7: entries vary in length, so each is found from the end of the one before. */
void cmf_check_index(cf_parser *p, const cmf_file *file)
{
    const cf_span section = file->contents[CMF_INDEX];
    const cf_place length_at = cf_at(CMF_ENVELOPE_LENGTH(CMF_INDEX), "index_len");

    /* Writers are advised to leave it out (C30), so most files stop here. */
    if (CF_CHECK(p->report, CMF_INDEX_DEPRECATED, length_at, section.size == 0,
                 "the file has a sparse index, which is deprecated") ||
        !CF_REQUIRE(p->report, CMF_INDEX_BOUNDS, length_at, section.size, CF_AT_LEAST, CMF_INDEX_ENTRIES))
        return;

    index_reader x = {p, file, cmf_masks_by_task(p->scope, file), 0};
    uint64_t start = CMF_INDEX_ENTRIES;

    CF_REQUIRE(p->report, CMF_INDEX_ZEROS,
               cf_at(file->sections[CMF_INDEX].offset + CMF_INDEX_RESERVED, "the index's reserved field"),
               cf_load_u32(section.data + CMF_INDEX_RESERVED), CF_EQUAL_TO, 0);
    for (uint32_t left = cf_load_u32(section.data + CMF_INDEX_COUNT); left > 0 && start != 0; left--)
        start = check_entry(&x, start);
}
