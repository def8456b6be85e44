/* From the options of `forward` to a model: its skills, its mask, and what a P64 file cannot say. */
#ifndef CF_CLI_MODEL_CHOICE_H
#define CF_CLI_MODEL_CHOICE_H

#include "cli/command.h"
#include "reference/model/routing.h"

typedef struct {
    cf_model_options options;
    const cf_model *model;
    const cf_skill_fit *fits; /* if the prompt was routed */
    size_t fit_count;
    const char *why_backbone; /* if a router chose no skill */
} cli_model_choice;

/* tokens are for routing. Says on stderr what was assumed, and warns of an unmeasured mask. */
cli_model_choice cli_choose_model(cf_scope *scope, const cli_args *args, const cf_math *math,
                                  const cf_container *file, const uint32_t *tokens, size_t count);

#endif
