#include "cli/model_choice.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "sources/source.h"

#include <math.h>
#include <stdlib.h>

/* The file stores none of these: they are what upstream's command line uses for an automatic blend. */
enum { SOFT_SKILLS = 2, SOFT_TOKENS = 128 };
#define SOFT_TEMPERATURE 0.4

static void read_overrides(cf_scope *scope, const cli_args *args, const cf_container *file,
                           cf_model_options *options)
{
    static const char *const names[] = {"half", "adjacent"};
    static const cf_rope_pairing pairings[] = {CF_ROPE_HALF, CF_ROPE_ADJACENT};
    const char *const config = cli_value(args, "--config");

    if (cli_value(args, "--rope"))
        options->rope = &pairings[cli_choice(scope, args, "--rope", 0, names, CF_COUNT(names))];
    if (cli_value(args, "--rms-eps"))
        options->rms_eps = CF_COPY(scope, &(double){cli_number(args, "--rms-eps", 0, 0, 1)});
    options->ignores_unused_tensors = cli_flag(args, "--ignore-unused");
    options->given =
        cf_given_settings_for(scope, file, config ? cf_json_read_as_python(scope, config) : NULL);
}

/* "sql:3,prose:1". The weights are divided by their sum. */
static void read_blend(cf_scope *scope, const char *text, cf_model_options *options)
{
    char **const terms = cf_split(scope, text, ",\n", &options->skill_count);
    cf_skill_share *const shares = CF_NEW(scope, cf_skill_share, options->skill_count);
    float sum = 0;

    for (size_t i = 0; i < options->skill_count; i++) {
        char *const colon = strrchr(terms[i], ':');
        char *end = NULL;

        shares[i] = (cf_skill_share){terms[i], colon ? strtof(colon + 1, &end) : 0};
        if (!colon || end == colon + 1 || *end || !(shares[i].share >= 0))
            cf_fail(CF_USAGE, "--blend takes auto, or ID:WEIGHT,ID:WEIGHT with no weight below 0, not \"%s\"",
                    terms[i]);
        for (end = colon; end > terms[i] && end[-1] == ' ';)
            end--;
        *end = '\0';
        sum += shares[i].share;
    }
    if (!(sum > 0 && isfinite(sum)))
        cf_fail(CF_USAGE, "the weights of --blend must have a positive, finite sum");
    for (size_t i = 0; i < options->skill_count; i++)
        shares[i].share /= sum;
    options->skills = shares;
}

static void choose_skills(cf_scope *scope, const cli_args *args, const cf_math *math,
                          const cf_container *file, const uint32_t *tokens, size_t count,
                          cli_model_choice *choice)
{
    const char *skill = cli_value(args, "--skill");
    const char *const blend = cli_value(args, "--blend");
    const bool routes = cli_flag(args, "--route"), is_soft = blend && strcmp(blend, "auto") == 0;
    cf_model_options *const options = &choice->options;

    if (!!skill + !!blend + routes > 1)
        cf_fail(CF_USAGE, "give only one of --skill, --route and --blend");
    if (routes || is_soft)
        choice->fits = cf_route(scope, math, cf_model_load(scope, file, options), file->cmf, tokens,
                                is_soft ? cf_min(count, SOFT_TOKENS) : count, &choice->fit_count);
    if (routes) {
        choice->why_backbone = cf_why_backbone(file->cmf, choice->fits, choice->fit_count);
        skill = choice->why_backbone ? NULL : choice->fits[0].skill->id;
    }
    if (is_soft) {
        options->skill_count = cf_min(choice->fit_count, SOFT_SKILLS);
        options->skills =
            cf_soft_shares(scope, file->cmf, choice->fits, options->skill_count,
                           cli_number(args, "--blend-temperature", SOFT_TEMPERATURE, 1e-6, 1e6));
    } else if (blend) {
        read_blend(scope, blend, options);
    } else if (skill) {
        options->skills = CF_COPY(scope, &(cf_skill_share){skill, 1});
        options->skill_count = 1;
    }
}

static void choose_task(cf_scope *scope, const cli_args *args, const cf_container *file,
                        cf_model_options *options)
{
    const cmf_skill *const skill =
        options->skill_count == 1 && file->cmf ? cmf_find_skill(file->cmf, options->skills[0].id) : NULL;
    const bool wants_skills_mask = cli_flag(args, "--skill-mask");

    options->task = cli_value(args, "--task");
    if (wants_skills_mask && (options->task || (options->skill_count != 1 && !cli_flag(args, "--route"))))
        cf_fail(CF_USAGE, "--skill-mask goes with --skill or --route, and not with --task");
    if (options->task || !skill || !skill->input_mask_task)
        return;
    if (wants_skills_mask)
        options->task = skill->input_mask_task;
    else
        cli_complain(scope, "note: the skill %s names the mask %s, which is off; --skill-mask turns it on",
                     skill->id, skill->input_mask_task);
}

cli_model_choice cli_choose_model(cf_scope *scope, const cli_args *args, const cf_math *math,
                                  const cf_container *file, const uint32_t *tokens, size_t count)
{
    cli_model_choice choice = {0};

    read_overrides(scope, args, file, &choice.options);
    choose_skills(scope, args, math, file, tokens, count, &choice);
    choose_task(scope, args, file, &choice.options);

    const cf_model *const model = choice.model = cf_model_load(scope, file, &choice.options);
    for (size_t i = 0; i < model->assumption_count; i++)
        cli_complain(scope, "assumed: %s", model->assumptions[i]);
    if (model->mask && !model->mask->is_measured)
        cli_complain(scope, "warning: the quality of the mask %s is unmeasured", model->mask->name);
    return choice;
}
