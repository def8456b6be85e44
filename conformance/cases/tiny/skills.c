/* The registry of the tiny skills. Each is at home with the tokens of one part of the vocabulary. */
#include "conformance/cases/tiny/parts.h"

#include "base/buffer.h"
#include "base/crypto.h"
#include "base/half.h"

enum { PHI_LAYER = 1, RANK = 3, SPAN = 16, HOME_TOKENS = 2 };

static const struct {
    const char *id, *mask;
    uint64_t first_layer, first_token;
    float offset; /* of its mean, along its basis: only a router that projects can see past this */
} skills[] = {{"prose", NULL, 1, 10, 0}, {"code", "chosen", 1, 20, 0}, {"wide", NULL, 0, 30, 12}};

/* Rows of a Hadamard matrix of order 16: orthonormal, and exact in f16. */
static float basis(size_t skill, size_t row, size_t column)
{
    return column >= SPAN ? 0 : __builtin_parityl((skill * RANK + row + 1) & column) ? -0.25f : 0.25f;
}

static void put_selection(const tiny_model *m, cJSON *selection, size_t skill)
{
    const size_t hidden = m->settings.hidden;
    const uint8_t *const home =
        m->tensors[0].payload.data + skills[skill].first_token * hidden * sizeof(float);
    cf_buffer mean = {.scope = m->scope}, rows = {.scope = m->scope};

    for (size_t i = 0; i < hidden; i++) {
        float value = skills[skill].offset * basis(skill, 0, i);

        for (size_t token = 0; token < HOME_TOKENS; token++)
            value += 1.5f / HOME_TOKENS * cf_load_f32(home + (token * hidden + i) * sizeof(float));
        cf_buffer_append_uint(&mean, cf_f32_to_f16(value), 2);
    }
    for (size_t i = 0; i < RANK * hidden; i++)
        cf_buffer_append_uint(&rows, cf_f32_to_f16(basis(skill, i / hidden, i % hidden)), 2);
    cf_json_put_text(selection, "metric", "mse");
    cf_json_put_uint(selection, "phi_layer", PHI_LAYER);
    cf_json_put_uint(selection, "rank", RANK);
    cf_json_put_text(selection, "mean", cf_base64(m->scope, cf_buffer_span(&mean)));
    cf_json_put_text(selection, "basis", cf_base64(m->scope, cf_buffer_span(&rows)));
}

void tiny_put_skills(const tiny_model *m, cJSON *header)
{
    cJSON *const registry = cf_json_put_array(header, "skills");

    for (size_t i = 0; i < CF_COUNT(skills); i++) {
        cJSON *const record = cf_json_put_object(registry, NULL), *const layers =
                                                                      cf_json_put_array(record, "layers");

        cf_json_put_text(record, "id", skills[i].id);
        for (uint64_t layer = skills[i].first_layer; layer <= 1; layer++)
            cf_json_put_uint(layers, NULL, layer);
        cf_json_put_text(record, "input_mask_task", tiny_has(m, TINY_MASKS) ? skills[i].mask : NULL);
        put_selection(m, cf_json_put_object(record, "selection"), i);
    }
}
