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
static void silence_masked_neurons(const cf_pass *pass, void *neurons, size_t width)
{
    const cmf_bits bits = pass->mask->neurons;

    for (size_t j = 0; j < width; j++)
        if (!cmf_bit(bits, pass->visit % bits.rows, j))
            for (size_t t = 0; t < pass->tokens; t++)
                cf_set(pass->math, neurons, t * width + j, 0);
}

void *cf_run_ffn(cf_pass *pass, const cf_ffn *ffn, const void *x)
{
    const size_t width = cf_weight_rows(&ffn->gate);
    void *const neurons = cf_run_neurons(pass, ffn, x, pass->tokens);

    if (pass->mask)
        silence_masked_neurons(pass, neurons, width);
    cf_show(pass, CF_STEP_NEURONS, neurons, width);
    return cf_project(pass, &ffn->down, neurons, pass->tokens);
}
