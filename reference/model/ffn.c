/* The dense feed-forward network: down(activation(gate x) * up x). */
#include "reference/model/pass.h"

/* A looped model's mask has a row for each visit, or one for each layer that serves every pass. */
static void silence_masked_neurons(const cf_pass *pass, float *neurons, size_t width)
{
    const cmf_bits bits = pass->mask->neurons;

    for (size_t j = 0; j < width; j++)
        if (!cmf_bit(bits, pass->visit % bits.rows, j))
            for (size_t t = 0; t < pass->tokens; t++)
                neurons[t * width + j] = 0;
}

float *cf_run_ffn(cf_pass *pass, const cf_ffn *ffn, const float *x)
{
    const size_t tokens = pass->tokens, width = cf_weight_rows(&ffn->gate);
    float *const gate = cf_scratch(pass, tokens * width), *const neurons = cf_scratch(pass, tokens * width);

    cf_project(
        pass,
        (cf_projection[]){{&ffn->gate, x, gate, .tokens = tokens}, {&ffn->up, x, neurons, .tokens = tokens}},
        2);
    pass->math->gate(pass->math, pass->settings->activation, neurons, gate, neurons, tokens * width);
    if (pass->mask)
        silence_masked_neurons(pass, neurons, width);
    cf_show(pass, CF_STEP_NEURONS, neurons, width);
    return cf_project_one(pass, &ffn->down, neurons);
}
