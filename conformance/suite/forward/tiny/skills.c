/* Skills: the registry of TINY_SKILLS, each at home with the tokens of one part of the vocabulary, and a
 * row's own skill with its decoys. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/buffer.h"
#include "base/crypto.h"
#include "base/half.h"
#include "base/text.h"

enum { PHI_LAYER = 1, RANK = 3, SPAN = 16, HOME_TOKENS = 2 };

static const struct {
    const char *id, *mask;
    uint64_t first_layer, first_token;
    float offset; /* of its mean, along its basis: only a router that projects can see past this */
} skills[] = {{"prose", NULL, 1, 10, 0},
              {"code", "chosen", 1, 20, 0},
              {"wide", NULL, 0, 30, 12},
              {NULL, NULL, 0, 40, 0}};

/* What a decoy replaces besides, so that it shows even where the skill that is meant has no tensor. */
static const char decoys_extra[] = "layers.0.self_attn.o_proj";

/* The last row serves a row's own skill and its decoys. */
enum { NAMED = CF_COUNT(skills) - 1 };

/* Rows of a Hadamard matrix of order 16: orthonormal, and exact in f16. */
static float basis(size_t skill, size_t row, size_t column)
{
    return column >= SPAN ? 0 : __builtin_parityl((skill * RANK + row + 1) & column) ? -0.25f : 0.25f;
}

static void put_selection(const tiny_model *m, cJSON *selection, size_t skill)
{
    const size_t hidden = m->settings.hidden;
    const float *const home = m->embedding + skills[skill].first_token * hidden;
    cf_buffer mean = {.scope = m->scope};
    cf_buffer rows = {.scope = m->scope};

    for (size_t i = 0; i < hidden; i++) {
        float value = skills[skill].offset * basis(skill, 0, i);

        for (size_t token = 0; token < HOME_TOKENS; token++)
            value += 1.5f / HOME_TOKENS * home[token * hidden + i];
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

/* The row's own skill stands among its decoys. */
static const char *id_at(const tiny_model *m, size_t place)
{
    const size_t own = tiny_decoys_before(m->row);

    return place == own ? tiny_name(m->row) : tiny_decoy_name(m->scope, m->row, place - (place > own));
}

void tiny_add_skill_weights(tiny_model *m)
{
    if (!m->row->skill)
        return;

    size_t text_count;
    char **const texts = cf_split(m->scope, m->row->skill, " ", &text_count);
    const tiny_model own = tiny_reseeded(m, 1);
    const tiny_model decoy = m->row->decoys ? tiny_reseeded(m, 2) : own;

    for (size_t place = 0; place <= m->row->decoys; place++) {
        const char *const prefix = cf_sprintf(m->scope, "skill.%s.", id_at(m, place));
        const tiny_model *const source = place == tiny_decoys_before(m->row) ? &own : &decoy;

        for (const cf_tensor *t = source->tensors; t < source->tensors + source->count; t++) {
            size_t i = 0;

            while (i < text_count && !strstr(t->name, texts[i]))
                i++;
            const bool is_extra = source == &decoy && strstr(t->name, decoys_extra);
            if ((i < text_count || is_extra) && !cf_after_prefix(t->name, "skill."))
                tiny_add_copy(m, prefix, t);
        }
    }
}

/* The layers in which a skill has a tensor. */
static const cJSON *layers_of(const tiny_model *m, const char *id)
{
    const char *const prefix = cf_sprintf(m->scope, "skill.%s.model.layers.", id);
    cJSON *const layers = cf_json_put_array(cf_json_new_object(m->scope), "layers");
    bool *const is_touched = CF_NEW(m->scope, bool, m->settings.layers);
    uint64_t layer;

    for (size_t i = 0; i < m->count; i++) {
        const char *rest = cf_after_prefix(m->tensors[i].name, prefix);

        if (rest && cf_take_uint(rest, &layer, &rest))
            is_touched[layer] = true;
    }
    for (layer = 0; layer < m->settings.layers; layer++)
        if (is_touched[layer])
            cf_json_put_uint(layers, NULL, layer);
    return layers;
}

void tiny_put_skills(const tiny_model *m, cJSON *header)
{
    if (!m->row->skill && !tiny_has(m, TINY_SKILLS))
        return;

    cJSON *const registry = cf_json_put_array(header, "skills");
    const cJSON *const own_layers = layers_of(m, tiny_name(m->row));
    const cJSON *const decoys_layers = layers_of(m, id_at(m, 0));

    for (size_t place = 0; m->row->skill && place <= m->row->decoys; place++) {
        cJSON *const record = cf_json_put_object(registry, NULL);

        cf_json_put_text(record, "id", id_at(m, place));
        cf_json_put_copy(record, "layers", place == tiny_decoys_before(m->row) ? own_layers : decoys_layers);
        if (tiny_has(m, TINY_SKILLS))
            put_selection(m, cf_json_put_object(record, "selection"), NAMED);
    }
    for (size_t i = 0; tiny_has(m, TINY_SKILLS) && i < NAMED; i++) {
        cJSON *const record = cf_json_put_object(registry, NULL);
        cJSON *const layers = cf_json_put_array(record, "layers");

        cf_json_put_text(record, "id", skills[i].id);
        for (uint64_t layer = skills[i].first_layer; layer <= 1; layer++)
            cf_json_put_uint(layers, NULL, layer);
        cf_json_put_text(record, "input_mask_task", tiny_has(m, TINY_MASKS) ? skills[i].mask : NULL);
        put_selection(m, cf_json_put_object(record, "selection"), i);
    }
}
