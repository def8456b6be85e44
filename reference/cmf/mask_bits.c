/* §5: what a mask's bits may say. Element i is bit i % 8 of byte i / 8, and a set bit keeps it active. */
#include "reference/cmf/mask_bits.h"

#include "base/text.h"

#include <stdlib.h>

bool cmf_any_bit(cmf_bits bits, uint64_t row, uint64_t first, uint64_t count)
{
    const uint64_t stride = cf_ceil_div(bits.width, 8);
    const uint64_t end = cf_min(stride, cf_ceil_div(first + count, 8));

    return !cf_all_zero((cf_span){bits.data + row * stride + first / 8, end - first / 8});
}

static uint64_t offset_of(const cf_parser *p, cmf_bits bits, uint64_t row)
{
    return (uint64_t)(bits.data - p->bytes.data) + row * cf_ceil_div(bits.width, 8);
}

/* The bits that pad a row are zero, or a count of set bits would include things that do not exist (C29). */
static void check_tail(const cf_parser *p, const cmf_mask *mask, cmf_bits bits, const char *field)
{
    for (uint64_t row = 0; bits.width % 8 != 0 && row < bits.rows; row++) {
        const uint64_t last = offset_of(p, bits, row + 1) - 1;

        CF_CHECK(p->report, CMF_MASK_TAIL_BITS, cf_at(last, field),
                 p->bytes.data[last] >> bits.width % 8 == 0,
                 "in mask %.80s, row %" PRIu64 " of the %s sets a bit past its %" PRIu64
                 ", but those must be zero",
                 mask->name, row, field, bits.width);
    }
}

/* Whether a layer has a row of these bits that is empty, in any pass, and the tensor that makes it matter. */
static bool is_starved(const cf_parser *p, const cmf_mask *mask, cmf_bits bits, uint64_t layer,
                       const char *tensor)
{
    for (uint64_t row = layer; row < bits.rows; row += mask->gates.width)
        if (!cmf_any_bit(bits, row, 0, bits.width))
            return cmf_layer_tensor(&p->container->tensors, layer, tensor);
    return false;
}

/* §5's one rule on the bits, that rows end in zeros; then whether a runtime could use the mask at all. */
void cmf_check_mask_bits(const cf_parser *p, const cmf_mask *mask)
{
    check_tail(p, mask, mask->neurons, "neurons");
    check_tail(p, mask, mask->heads, "heads");
    check_tail(p, mask, mask->gates, "layer gates");
    check_tail(p, mask, mask->experts, "experts");
    /* A layer has at least one tensor, so there are no more real layers than tensors. */
    for (uint64_t layer = 0; layer < cf_min(mask->gates.width, p->container->tensors.count); layer++) {
        /* A layer that is switched off needs nothing. One that is on needs a head, a neuron and an expert,
         * where it has such things. */
        if (!cmf_bit(mask->gates, 0, layer))
            continue;
        CF_CHECK(p->report, CMF_MASK_LIVE_LAYER, cf_at(offset_of(p, mask->heads, layer), "heads"),
                 !is_starved(p, mask, mask->heads, layer, "self_attn.q_proj.weight"),
                 "mask %.80s leaves layer %" PRIu64 " on, but with no attention head", mask->name, layer);
        CF_CHECK(p->report, CMF_MASK_LIVE_LAYER, cf_at(offset_of(p, mask->neurons, layer), "neurons"),
                 !is_starved(p, mask, mask->neurons, layer, "mlp.gate_proj.weight"),
                 "mask %.80s leaves layer %" PRIu64 " on, but with no FFN neuron", mask->name, layer);
        CF_CHECK(p->report, CMF_MASK_ROUTABLE, cf_at(offset_of(p, mask->experts, layer), "experts"),
                 !is_starved(p, mask, mask->experts, layer, "mlp.gate.weight"),
                 "mask %.80s leaves layer %" PRIu64 " with no expert to route to", mask->name, layer);
    }
}

const char **cmf_sorted_mask_names(cf_scope *scope, const cmf_file *file)
{
    const char **const names = CF_NEW(scope, const char *, file->mask_count);

    for (size_t i = 0; i < file->mask_count; i++)
        names[i] = file->masks[i].name;
    cf_texts_sort(names, file->mask_count);
    return names;
}

static int compare_tasks(const void *left, const void *right)
{
    const uint64_t a = (*(const cmf_mask *const *)left)->task_id;
    const uint64_t b = (*(const cmf_mask *const *)right)->task_id;
    return (a > b) - (a < b);
}

const cmf_mask **cmf_masks_by_task(cf_scope *scope, const cmf_file *file)
{
    const cmf_mask **const sorted = CF_NEW(scope, const cmf_mask *, file->mask_count);

    for (size_t i = 0; i < file->mask_count; i++)
        sorted[i] = &file->masks[i];
    qsort(sorted, file->mask_count, sizeof *sorted, compare_tasks);
    return sorted;
}

const cmf_mask *cmf_mask_of_task(const cmf_mask *const *by_task, size_t count, uint64_t task_id)
{
    const cmf_mask *const key = &(cmf_mask){.task_id = task_id};
    const cmf_mask *const *const found = bsearch(&key, by_task, count, sizeof *by_task, compare_tasks);

    return found ? *found : NULL;
}
