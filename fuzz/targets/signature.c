/* A .sig file: under a pinned key, none that is good for one model is good for another. */
#include "fuzz/properties.h"

static const uint8_t signer[CF_ED25519_KEY_SIZE] = {1, 2, 3}, stranger[CF_ED25519_KEY_SIZE] = {4};

static bool is_good(cf_scope *scope, const char *model, cf_span signature, const uint8_t *key)
{
    cf_report *const report = cf_report_new(scope, "input");

    cmf_signature_check(scope, report, cf_span_of(model), signature, key);
    fuzz_note_clauses(report);
    return report->totals[CF_ERROR] == 0;
}

static void run(cf_scope *scope, cf_span input)
{
    uint8_t key[CF_ED25519_KEY_SIZE];

    cf_ed25519_public_key(scope, signer, key);
    is_good(scope, "the signed model", input, NULL);
    FUZZ_ASSERT(!is_good(scope, "another model", input, key));
    cf_ed25519_public_key(scope, stranger, key);
    FUZZ_ASSERT(!is_good(scope, "the signed model", input, key));
}

const fuzz_target fuzz_target_signature = {"signature", .run = run, .mutate = fuzz_mutate_json};
