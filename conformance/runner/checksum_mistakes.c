#include "conformance/runner/checksum_mistakes.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/format.h"

static bool accepts(cf_scope *scope, cf_implementation *implementation, const cf_trial *trial)
{
    cf_question question = {
        .request = trial->request, .timeout = implementation->command.timeout, .needs_fresh_process = true};

    return cf_implementation_ask(scope, implementation, &question).status == CF_REPLY_OK;
}

const char *cf_name_checksum_mistake(cf_scope *scope, cf_implementation *implementation, const cf_case *plain,
                                     const cf_operation *op)
{
    const cf_checksum_mistake *const mistakes = cf_suite_format_of(plain->format)->checksum_mistakes;

    if (!mistakes)
        return NULL;

    cf_trial *const trial =
        cf_trial_build(scope, plain, cf_sprintf(scope, "%s/hashed", implementation->folder));
    const cf_span sound = cf_file_map(scope, trial->file);
    uint8_t *const bytes = cf_copy(scope, sound.data, sound.size);

    cf_json_put_text(trial->request, "op", op->name);
    if (accepts(scope, implementation, trial)) /* so the hashes were not what it refused */
        return NULL;
    for (size_t i = 0; mistakes[i].hash; i++) {
        const char *const name = cf_sprintf(scope, "%zu/%s", i, cf_path_name(trial->file));

        cf_repair_checksums_by(trial->ops, mistakes[i].hash, plain->format, bytes, sound.size);
        cf_json_put_text(trial->request, "file",
                         cf_trial_put_file(trial, name, (cf_span){bytes, sound.size}));
        if (accepts(scope, implementation, trial))
            return mistakes[i].phrase;
    }
    return NULL;
}
