#include "producer/edit/signing.h"

#include "base/file.h"
#include "base/text.h"
#include "producer/write/cmf.h"
#include "validator/key.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

static void remark_public_key(cf_edit *edit, const uint8_t seed[CF_ED25519_KEY_SIZE])
{
    uint8_t key[CF_ED25519_KEY_SIZE];

    cf_ed25519_public_key(edit->scope, seed, key);
    cf_edit_remark(edit, "public key %s", cf_hex(edit->scope, (cf_span){key, sizeof key}));
}

static void record_file(cf_edit *edit, const char *path, uint64_t size)
{
    *CF_PUSH(edit->scope, edit->written.paths, edit->written.count) = path;
    edit->written.size += size;
}

void cf_edit_make_key(cf_edit *edit)
{
    uint8_t seed[CF_ED25519_KEY_SIZE];

    if (getrandom(seed, sizeof seed, 0) != sizeof seed)
        cf_fail_errno("draw a key for", edit->out);

    const cf_span text =
        cf_span_of(cf_sprintf(edit->scope, "%s\n", cf_hex(edit->scope, (cf_span){seed, sizeof seed})));
    const int fd = open(edit->out, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    if (fd < 0 && errno == EEXIST)
        cf_fail(CF_USAGE, "%s exists, and a key is never overwritten: choose another name", edit->out);
    if (fd < 0)
        cf_fail_errno("write", edit->out);

    errno = ENOSPC; /* what a short write means */
    const bool is_stored = write(fd, text.data, text.size) == (ssize_t)text.size && fsync(fd) == 0;
    const int reason = errno;
    close(fd);
    if (!is_stored) {
        unlink(edit->out);
        errno = reason;
        cf_fail_errno("write", edit->out);
    }
    record_file(edit, edit->out, text.size);
    remark_public_key(edit, seed);
}

void cf_edit_sign(cf_edit *edit, const char *path, const char *key_path)
{
    const cf_container *const model = cf_edit_open(edit, path);
    const size_t count = cf_max(model->shard_count, 1);
    cf_output **const outputs = CF_NEW(edit->scope, cf_output *, count);
    uint8_t seed[CF_ED25519_KEY_SIZE];
    struct stat key;

    cf_secret_key_read(edit->scope, key_path, seed);
    if (stat(key_path, &key) == 0 && S_ISREG(key.st_mode) && key.st_mode & 077)
        cf_edit_remark(edit, "others can read %s: give it mode 600", key_path);
    if (edit->out && count > 1)
        cf_fail(CF_USAGE, "each of the %zu shards gets a signature beside it, so there is no one output",
                count);
    for (size_t i = 0; i < count; i++) {
        const cf_container *const file = model->shard_count ? model->shards[i] : model;
        const char *const target = edit->out ? edit->out : cf_sprintf(edit->scope, "%s.sig", file->path);

        outputs[i] = cf_output_file(edit->scope, target);
        cf_output_append(outputs[i], cf_span_of(cmf_write_signature(edit->scope, file->bytes, seed)));
        record_file(edit, target, cf_output_size(outputs[i]));
    }
    cf_output_commit_all(outputs, count);
    remark_public_key(edit, seed);
}
