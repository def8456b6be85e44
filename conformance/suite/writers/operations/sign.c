/* CMF §8.2: `out` gets the file's detached signature. */
#include "base/file.h"
#include "conformance/suite/writers/output.h"
#include "producer/edit/signing.h"
#include "producer/write/cmf.h"
#include "validator/key.h"

static void serve(cf_scope *scope, const cf_ops *ops, const cJSON *request, cJSON *reply)
{
    (void)reply;
    cf_edit_sign(cf_request_edit(scope, ops, request), cf_request_text(request, "file"),
                 cf_request_text(request, "key"));
}

static bool judge(cf_trial *trial, const cf_reply *reply, cf_mismatch *mismatch)
{
    const cf_edit_answer *const answer = trial->expected;
    cf_report *const report = cf_report_new(trial->scope, "the signature");
    uint8_t seed[CF_ED25519_KEY_SIZE], key[CF_ED25519_KEY_SIZE];

    (void)reply, (void)mismatch;
    cf_require_written(trial->out);
    cf_secret_key_read(trial->scope, cf_request_text(trial->request, "key"), seed);
    cf_ed25519_public_key(trial->scope, seed, key);
    cmf_signature_check(trial->scope, report, answer->input, cf_file_map(trial->scope, trial->out), key);
    cf_report_require_clean(report);
    return true;
}

/* Ed25519 is deterministic, so only the JSON's spelling may differ. */
static void export(cf_trial *trial, cJSON *entry)
{
    const cf_edit_answer *const answer = trial->expected;
    uint8_t seed[CF_ED25519_KEY_SIZE];

    cf_secret_key_read(trial->scope, cf_request_text(trial->request, "key"), seed);
    cf_json_put_text(entry, "expected",
                     cf_trial_put_file(trial, "expected.sig",
                                       cf_span_of(cmf_write_signature(trial->scope, answer->input, seed))));
}

const cf_operation cf_operation_sign = {
    .name = "sign", .out_name = "out.sig", .serve = serve, .judge = judge, .export = export};
