/* The spec does not say what a model computes. That is llama.cpp's to say, so the settings and the tensors'
 * meanings are all given: see sources/gguf/model.c. */
#include "reference/gguf/parse.h"
#include "reference/model/binder.h"

bool gguf_bind(cf_binder *b)
{
    const cf_given_settings *const given = b->options->given;
    const cf_place place = cf_at(CF_NOWHERE, NULL);

    if (!given || given->fault.status == CF_UNSUPPORTED) {
        CF_RAISE(b->report, MODEL_UNSUPPORTED, place, "%s",
                 given ? given->fault.message : "running a GGUF file without its settings is unsupported");
        return false;
    }
    if (given->fault.status != CF_OK) {
        CF_RAISE(b->report, MODEL_SETTING, place, "the model cannot run: %s", given->fault.message);
        return false;
    }
    b->model->settings = given->settings;
    b->tensors = given->tensors;
    b->origins = given->origins;
    b->rules = (cf_binding_rules){.has_gguf_spelling = true, .has_output_bias = true};
    return true;
}
