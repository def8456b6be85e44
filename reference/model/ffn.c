/* The feed-forward network, as in Llama: down_proj * (activation(gate_proj * x) * (up_proj * x)). */
#include "reference/model/pass.h"

/* CMF §11: a layer's width is that of its own tensors. */
void *cf_run_neurons(cf_pass *pass, const cf_ffn *ffn, const void *x, size_t tokens)
{
    const size_t count = tokens * cf_weight_rows(&ffn->gate);
    void *const gate = cf_scratch(pass, count);
    void *const neurons = cf_scratch(pass, count);
    const cf_projection projections[] = {{&ffn->gate, x, gate, tokens}, {&ffn->up, x, neurons, tokens}};

    pass->schedule->project(pass, projections, CF_COUNT(projections));
    pass->math->gate(pass->math, pass->settings->activation, neurons, gate, neurons, count);
    return neurons;
}

/* §5: a neuron whose bit is clear is inactive. A looped model's mask has a row for each visit (LOOP_MASKS in
 * §1.1), or one for each layer that serves every loop. */
static bool is_active(const cf_pass *pass, size_t neuron)
{
    return cmf_bit(pass->mask->neurons, pass->visit % pass->mask->neurons.rows, neuron);
}

static void silence_masked_neurons(const cf_pass *pass, void *neurons, size_t width)
{
    for (size_t j = 0; j < width; j++)
        if (!is_active(pass, j))
            for (size_t t = 0; t < pass->tokens; t++)
                cf_set(pass->math, neurons, t * width + j, 0);
}

/* C38: a tube's neurons are numbered on from those before it, and the bit of its first stands for them all.
 */
static void add_tubes(cf_pass *pass, const cf_layer *layer, const void *x, void *out)
{
    uint64_t first = cf_weight_rows(&layer->ffn.gate);

    for (size_t i = 0; i < layer->tube_count; i++) {
        const cf_ffn *const tube = &layer->tubes[i];

        if (!pass->mask || is_active(pass, first))
            pass->math->add(
                pass->math, out,
                cf_project(pass, &tube->down, cf_run_neurons(pass, tube, x, pass->tokens), pass->tokens), 1,
                pass->tokens * pass->settings->hidden);
        first += cf_weight_rows(&tube->gate);
    }
}

void *cf_run_ffn(cf_pass *pass, const cf_layer *layer, const void *x)
{
    const cf_ffn *const ffn = &layer->ffn;
    const size_t width = cf_weight_rows(&ffn->gate);
    void *const neurons = cf_run_neurons(pass, ffn, x, pass->tokens);

    if (pass->mask)
        silence_masked_neurons(pass, neurons, width);
    cf_show(pass, CF_STEP_NEURONS, neurons, width);

    void *const out = cf_project(pass, &ffn->down, neurons, pass->tokens);
    add_tubes(pass, layer, x, out);
    return out;
}
