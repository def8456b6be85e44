#include "producer/edit/mask_choice.h"

#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/parse.h"

#include <math.h>
#include <stdlib.h>

enum { LARGEST_MASK = 64 << 20 };

const char *const cf_mask_area_names[] = {"neuron", "head", "layer", "expert"};

static cf_mask_rows new_rows(cf_scope *scope, uint64_t rows, uint64_t width)
{
    const uint64_t size = cmf_bits_size((cmf_bits){NULL, rows, width});

    cf_limit(cf_max(size, rows), LARGEST_MASK, "bytes in a mask");
    return (cf_mask_rows){rows, width, CF_NEW(scope, uint8_t, size), CF_NEW(scope, uint8_t, size),
                          CF_NEW(scope, bool, rows)};
}

cf_mask_choice *cf_mask_choice_new(cf_scope *scope, const cf_container *model)
{
    const cmf_sizes *const sizes = &model->cmf->sizes;
    const cf_mask_choice choice = {
        scope,
        model,
        {[CF_NEURONS] = new_rows(scope, cf_mul(sizes->layers, sizes->loops), sizes->intermediate),
         [CF_HEADS] = new_rows(scope, sizes->layers, sizes->heads),
         [CF_LAYERS] = new_rows(scope, 1, sizes->layers),
         [CF_EXPERTS] = new_rows(scope, sizes->layers, sizes->experts)}};

    return CF_COPY(scope, &choice);
}

void cf_mask_choose(cf_mask_choice *choice, cf_mask_area area, uint64_t row, uint64_t first, uint64_t last,
                    bool keeps)
{
    const cf_mask_rows *const rows = &choice->areas[area];
    uint8_t *const bits = (keeps ? rows->kept : rows->dropped) + row * cf_ceil_div(rows->width, 8);

    rows->has_kept[row] |= keeps;
    for (uint64_t i = first; i <= last; i++)
        bits[i / 8] |= (uint8_t)(1 << i % 8);
}

uint64_t cf_layer_units(const cf_container *model, cf_mask_area area, uint64_t layer)
{
    static const char *const tensors[] = {[CF_NEURONS] = "mlp.gate_proj.weight",
                                          [CF_HEADS] = "self_attn.q_proj.weight",
                                          [CF_EXPERTS] = "mlp.gate.weight"};
    const cmf_sizes *const sizes = &model->cmf->sizes;

    if (area == CF_LAYERS)
        return sizes->layers;

    const cf_tensor *const tensor = cmf_layer_tensor(&model->tensors, layer, tensors[area]);
    if (!tensor)
        return 0;
    if (area == CF_HEADS)
        return sizes->heads;
    return cf_min(tensor->payload.rows, area == CF_NEURONS ? sizes->intermediate : sizes->experts);
}

typedef struct {
    uint64_t expert;
    double count;
} usage;

static int compare_usage(const void *a, const void *b)
{
    const usage *const x = a;
    const usage *const y = b;
    const int order = (x->count < y->count) - (x->count > y->count);

    return order ? order : (x->expert > y->expert) - (x->expert < y->expert);
}

/* Gives whether the layer routed anything. */
static bool cover_layer(cf_mask_choice *choice, const char *origin, uint64_t layer, const cJSON *counts,
                        double cover)
{
    const uint64_t experts = cf_layer_units(choice->model, CF_EXPERTS, layer);
    usage *const used = CF_NEW(choice->scope, usage, experts);
    double total = 0, reached = 0;
    uint64_t at = 0;

    if (!cJSON_IsArray(counts) || (counts->child && (uint64_t)cJSON_GetArraySize(counts) != experts))
        cf_fail(CF_USAGE,
                "%s: layer %" PRIu64 " has %" PRIu64 " experts, and needs a list of that many counts", origin,
                layer, experts);
    CF_EACH_JSON (item, counts) {
        if (!cJSON_IsNumber(item) || item->valuedouble < 0 || !isfinite(total += item->valuedouble))
            cf_fail(CF_USAGE,
                    "%s: the count of expert %" PRIu64 " in layer %" PRIu64 " is not a number, zero or more",
                    origin, at, layer);
        used[at] = (usage){at, item->valuedouble};
        at++;
    }
    qsort(used, at, sizeof *used, compare_usage);
    /* As a quotient, so that 7 of 100 covers 0.07: the product would be a shade above 7. */
    for (uint64_t i = 0; i < at && used[i].count > 0 && reached / total < cover; i++) {
        cf_mask_choose(choice, CF_EXPERTS, layer, used[i].expert, used[i].expert, true);
        reached += used[i].count;
    }
    return total > 0;
}

void cf_mask_choose_by_counts(cf_mask_choice *choice, const char *origin, const cJSON *counts, double cover)
{
    const char *const repeated = cf_json_repeated_key(choice->scope, counts);
    const uint64_t layers = choice->model->cmf->sizes.layers;
    uint64_t position = 0;
    bool is_any_routed = false;

    if (choice->areas[CF_EXPERTS].width == 0)
        cf_fail(CF_USAGE, "%s has no experts", choice->model->path);
    if (!(cover > 0 && cover <= 1))
        cf_fail(CF_USAGE, "the cover is a fraction above 0 and at most 1");
    if (repeated)
        cf_fail(CF_USAGE, "%s lists layer %s twice", origin, repeated);
    CF_EACH_JSON (row, counts) {
        uint64_t layer = position++;

        if (row->string && !cf_parse_uint(row->string, &layer))
            cf_fail(CF_USAGE, "%s: the key \"%s\" is not the number of a layer", origin, row->string);
        if (layer >= layers)
            cf_fail(CF_USAGE,
                    "%s has counts for layer %" PRIu64 ", but the model has %" PRIu64 " layers, from 0",
                    origin, layer, layers);
        is_any_routed |= cover_layer(choice, origin, layer, row, cover);
    }
    if (!is_any_routed)
        cf_fail(CF_USAGE, "%s counts nothing: expected {\"LAYER\": [a count for each expert], ...}", origin);
}

static cmf_bits bits_of(cf_scope *scope, const cf_mask_rows *area)
{
    const uint64_t stride = cf_ceil_div(area->width, 8);
    uint8_t *const bits = CF_NEW(scope, uint8_t, area->rows * stride);

    for (uint64_t i = 0; i < area->rows * stride; i++) {
        const uint64_t left_in_row = area->width - 8 * (i % stride);
        const unsigned all = 0xffu >> (8 - cf_min(8, left_in_row));

        bits[i] = (uint8_t)((area->has_kept[i / stride] ? area->kept[i] : all) & ~area->dropped[i]);
    }
    return (cmf_bits){bits, area->rows, area->width};
}

static void require_work(const cf_mask_choice *choice, cf_mask_area area, cmf_bits bits, cmf_bits gates)
{
    for (uint64_t row = 0; row < bits.rows; row++) {
        const uint64_t layer = row % gates.width, units = cf_layer_units(choice->model, area, layer);
        uint64_t unit = 0;

        while (unit < units && !cmf_bit(bits, row, unit))
            unit++;
        if (units > 0 && unit == units && cmf_bit(gates, 0, layer))
            cf_fail(CF_USAGE,
                    "that leaves layer %" PRIu64 " with no %s: to skip it, write \"drop layer %" PRIu64 "\"",
                    layer, cf_mask_area_names[area], layer);
    }
}

cmf_mask cf_mask_of_choice(const cf_mask_choice *choice)
{
    const cf_mask_rows *const experts = &choice->areas[CF_EXPERTS];
    cmf_mask mask = {.neurons = bits_of(choice->scope, &choice->areas[CF_NEURONS]),
                     .heads = bits_of(choice->scope, &choice->areas[CF_HEADS]),
                     .gates = bits_of(choice->scope, &choice->areas[CF_LAYERS]),
                     .experts = bits_of(choice->scope, experts)};
    const cf_span kept = {experts->kept, cmf_bits_size(mask.experts)},
                  dropped = {experts->dropped, kept.size};

    if (cf_all_zero(kept) && cf_all_zero(dropped))
        mask.experts.rows = 0;
    require_work(choice, CF_NEURONS, mask.neurons, mask.gates);
    require_work(choice, CF_HEADS, mask.heads, mask.gates);
    require_work(choice, CF_EXPERTS, mask.experts, mask.gates);
    return mask;
}
