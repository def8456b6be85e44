/* What the standard derives from the entries. The parser checks against these, and the writer follows
 * them. */
#include "reference/p64/file.h"

#include <math.h>

/* §7.1's roles, with the stem of each one's name (§8) and its place in layer-major order (§7.3). */
static const struct {
    const char *stem;
    int order;
} roles[P64_ROLE_COUNT] = {
    [P64_ROLE_ATTN_NORM] = {"attn_norm", 0},     [P64_ROLE_ATTN_Q] = {"attn_q", 1},
    [P64_ROLE_ATTN_K] = {"attn_k", 2},           [P64_ROLE_ATTN_V] = {"attn_v", 3},
    [P64_ROLE_ATTN_OUTPUT] = {"attn_output", 4}, [P64_ROLE_FFN_NORM] = {"ffn_norm", 5},
    [P64_ROLE_FFN_GATE] = {"ffn_gate", 6},       [P64_ROLE_FFN_UP] = {"ffn_up", 7},
    [P64_ROLE_FFN_DOWN] = {"ffn_down", 8},       [P64_ROLE_TOKEN_EMBD] = {"token_embd", 9},
    [P64_ROLE_OUTPUT] = {"output", 10},          [P64_ROLE_OUTPUT_NORM] = {"output_norm", 11},
};

const char *p64_role_stem(uint16_t role)
{
    return role < P64_ROLE_COUNT ? roles[role].stem : NULL;
}

int p64_role_order(uint16_t role)
{
    return role < P64_ROLE_COUNT ? roles[role].order : P64_ROLE_COUNT;
}

/* §7.4, R6: under flag bit 5, only the first blob of a run with one manifold index needs a page. */
uint64_t p64_blob_alignment(uint16_t flags, uint32_t page_size, const p64_entry *entries, size_t index)
{
    const bool continues_layer = index > 0 && entries[index].layer == entries[index - 1].layer;
    return flags & P64_FLAG_LAYER_PACK && continues_layer ? P64_MIN_PAGE : page_size;
}

/* §7.4, R4: a layer's row spans its blobs, counts them, and has a bit for each role. Globals have no row. */
cf_span p64_schedule(cf_scope *scope, uint32_t n_layer, const cf_tensor *tensors, const p64_entry *entries,
                     size_t count)
{
    uint8_t *const table = cf_alloc(scope, n_layer, P64_RECORD_SIZE);

    for (size_t layer = 0; layer < n_layer; layer++)
        cf_store_u32(table + layer * P64_RECORD_SIZE + P64_ROW_LAYER, (uint32_t)layer);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].layer >= n_layer)
            continue;

        uint8_t *const row = table + (size_t)entries[i].layer * P64_RECORD_SIZE;
        const uint64_t seen = cf_load_u16(row + P64_ROW_COUNT), begin = tensors[i].offset;
        const uint64_t end = begin + tensors[i].payload.size;
        const unsigned role_bit = entries[i].role < 16 ? 1u << entries[i].role : 0;

        cf_store_u32(row + P64_ROW_BEGIN,
                     (uint32_t)(seen ? cf_min(begin, cf_load_u32(row + P64_ROW_BEGIN)) : begin));
        cf_store_u32(row + P64_ROW_END, (uint32_t)cf_max(end, cf_load_u32(row + P64_ROW_END)));
        cf_store_u16(row + P64_ROW_COUNT, (uint16_t)cf_min(seen + 1, UINT16_MAX));
        cf_store_u16(row + P64_ROW_ROLES, (uint16_t)(cf_load_u16(row + P64_ROW_ROLES) | role_bit));
    }
    return (cf_span){table, (size_t)n_layer * P64_RECORD_SIZE};
}

/* §9: the usual projection, in which four of the ten coordinates follow a layer's depth in the model
 * (R13). */
void p64_manifold_point(float point[P64_MANIFOLD_DIMENSIONS], uint32_t layer, uint32_t n_layer)
{
    const float depth = (float)layer / (float)cf_max(n_layer, 1), pi = (float)M_PI;
    /* libms differ in the last bit of a double, which rounding to f32 removes. */
    const float spin = (float)sin((double)(depth * pi)), phase = (float)cos((double)(depth * (2 * pi)));
    const float values[P64_MANIFOLD_DIMENSIONS] = {depth, 1 - depth, 1, spin, 0.1f, 0.5f, phase, 1, 0.8f, 0};

    memcpy(point, values, sizeof values);
}
