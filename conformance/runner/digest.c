#include "conformance/runner/digest.h"

#include "base/crypto.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "conformance/runner/driver/supervisor.h"

enum { PIECE = 4096 };

typedef struct {
    const cf_suite *suite;
    const bool *is_selected;
    const char *folder;
    cf_digest *digests;
} digest_job;

/* Runs of zeros count only by their length, so holes need not be read. */
static void add_path(cf_buffer *content, const char *path)
{
    size_t count;

    if (cf_path_is_folder(path)) {
        char **const entries = cf_folder_list(content->scope, path, &count);

        for (size_t i = 0; i < count; i++) {
            cf_buffer_printf(content, "%s\n", cf_path_name(entries[i]));
            add_path(content, entries[i]);
        }
        return;
    }
    for (cf_span rest = cf_file_map(content->scope, path); rest.size > 0;) {
        const size_t zeros = cf_file_first_nonzero(rest);
        const size_t size = cf_min(PIECE, rest.size - zeros);

        cf_buffer_append_uint(content, zeros, 8);
        cf_buffer_append(content, cf_slice(rest, zeros, size));
        rest = cf_slice(rest, zeros + size, rest.size - zeros - size);
    }
}

static void digest_case(cf_scope *scope, void *arg, size_t index)
{
    const digest_job *const job = arg;
    const cf_case *const test = &job->suite->cases[index];
    cf_buffer content = {.scope = scope};

    cf_require_uninterrupted();
    if (!job->is_selected[index])
        return;

    const cf_trial *const trial = cf_trial_build(scope, test, cf_numbered_folder(scope, job->folder));
    cf_buffer_printf(&content, "%s %s\n", cf_case_expects(test),
                     cf_replace_all(scope, cf_json_print(scope, trial->request), trial->folder, ""));
    if (trial->earlier)
        cf_buffer_printf(&content, "%s\n",
                         cf_replace_all(scope, cf_json_print(scope, trial->earlier), trial->folder, ""));
    add_path(&content, trial->folder);
    memcpy(job->digests[index].hex, cf_sha256_hex(scope, cf_buffer_span(&content)), CF_DIGEST_DIGITS);
}

cf_digest *cf_case_digests(cf_scope *scope, const cf_suite *suite, const bool *is_selected)
{
    CF_SCRATCH(building, scope);
    digest_job job = {suite, is_selected, cf_supervise(building), CF_NEW(scope, cf_digest, suite->count)};

    cf_parallel(building, cf_core_count(), suite->count, digest_case, &job);
    return job.digests;
}
