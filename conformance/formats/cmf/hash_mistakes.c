#include "conformance/formats/cmf/hash_mistakes.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/repair.h"

#define SALT UINT64_C(0x9e3779b97f4a7c15)

typedef enum { XOR_AFTER, XOR_BEFORE, ADDED_BEFORE } salting;

static uint64_t misread_hash(cf_span bytes, salting how, uint64_t first_position)
{
    uint64_t fold = 0;

    for (size_t at = 0; at < bytes.size; at += 8) {
        const uint64_t salt = (first_position + at / 8) * SALT;
        uint8_t padded[8] = {0};

        memcpy(padded, bytes.data + at, cf_min(8, bytes.size - at));

        const uint64_t word = cf_load_u64(padded);
        fold ^= how == XOR_AFTER ? cf_fmix64(word) ^ salt
                                 : cf_fmix64(how == XOR_BEFORE ? word ^ salt : word + salt);
    }
    return cf_fmix64(fold ^ bytes.size);
}

static uint64_t salted_first(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return misread_hash(bytes, XOR_BEFORE, 0);
}

static uint64_t salt_added_first(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return misread_hash(bytes, ADDED_BEFORE, 0);
}

static uint64_t counted_from_one(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return misread_hash(bytes, XOR_AFTER, 1);
}

static const struct {
    cf_hash_formula *hash;
    const char *phrase;
} mistakes[] = {
    {salted_first, "hash64 XORs the salt into each word before fmix64, and must do so after (ruling C37)"},
    {salt_added_first,
     "hash64 adds the salt to each word before fmix64, and must XOR it in after (ruling C37)"},
    {counted_from_one, "hash64 counts its words from 1, and must count from 0 (ruling C37)"},
};

static bool accepts(cf_scope *scope, cf_implementation *implementation, const cf_trial *trial)
{
    cf_question question = {
        .request = trial->request, .timeout = implementation->command.timeout, .needs_fresh_process = true};

    return cf_implementation_ask(scope, implementation, &question).status == CF_REPLY_OK;
}

const char *cf_name_hash_mistake(cf_scope *scope, cf_implementation *implementation, const cf_case *plain,
                                 const cf_operation *op)
{
    if (plain->format != CF_CMF)
        return NULL;

    cf_trial *const trial =
        cf_trial_build(scope, plain, cf_sprintf(scope, "%s/hashed", implementation->folder));
    const cf_span sound = cf_file_map(scope, trial->file);
    uint8_t *const bytes = memcpy(cf_alloc(scope, sound.size, 1), sound.data, sound.size);

    cf_json_put_text(trial->request, "op", op->name);
    if (accepts(scope, implementation, trial)) /* so the hashes were not what it refused */
        return NULL;
    for (size_t i = 0; i < CF_COUNT(mistakes); i++) {
        const char *const name = cf_sprintf(scope, "%zu/%s", i, cf_path_name(trial->file));

        cf_repair_checksums_by(trial->ops, mistakes[i].hash, plain->format, bytes, sound.size);
        cf_json_put_text(trial->request, "file",
                         cf_trial_put_file(trial, name, (cf_span){bytes, sound.size}));
        if (accepts(scope, implementation, trial))
            return mistakes[i].phrase;
    }
    return NULL;
}
