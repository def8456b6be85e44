/* Whatever stops a conversion, the old files stay whole and no new one appears. */
#include "base/crypto.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/text.h"
#include "producer/convert.h"
#include "tests/support/sources.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *source, *path;
    cf_conversion conversion;
} attempt;

static void convert(cf_scope *scope, void *arg)
{
    const attempt *const a = arg;
    const cf_source *const source = cf_source_open(scope, &test_reference_ops, a->source, CF_DEPTH_OPEN);

    cf_convert(scope, &test_reference_ops, source, cf_format_of_path(a->path), a->path, &a->conversion);
}

/* The entries of the output's folder, hidden ones too, and the digest of each file. */
static const char *snapshot(cf_scope *scope, const attempt *a)
{
    const char *const folder = cf_path_folder(scope, a->path), *text = "";
    size_t count;
    char **const paths = cf_folder_list(scope, folder, &count);
    for (size_t i = 0; i < count; i++) {
        CF_SCRATCH(reading, scope);

        text = cf_sprintf(scope, "%s %s %s", text, paths[i],
                          cf_sha256_hex(scope, cf_file_map(reading, paths[i])));
    }
    return cf_sprintf(scope, "%s%s", test_program(scope, "ls", "-A", folder).out, text);
}

static int tensors_to_live;

static void die_in_time(uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    if (tensors_to_live-- == 0)
        raise(SIGKILL);
}

/* In a child whose files cannot grow past `room` bytes. Gives its wait status. */
static int convert_apart(attempt a, rlim_t room)
{
    const pid_t child = fork();
    cf_error error;
    int status;

    assert_true(child >= 0);
    if (child == 0) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, room});
        _exit(cf_try(&error, convert, &a));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void assert_old_files_survive(cf_scope *scope, const char *name, uint64_t shards)
{
    test_checkpoint *const model = test_llama(scope);
    attempt a = {
        test_save_folder(model), test_fresh_path(scope, name), {.dtype = "bf16", .shard_count = shards}};
    cf_error error;

    assert_int_equal(cf_try(&error, convert, &a), CF_OK);

    const char *const before = snapshot(scope, &a);
    a.conversion.dtype = "f32";
    for (rlim_t room = 0; room < 90000; room += 22000) {
        assert_int_equal(WEXITSTATUS(convert_apart(a, room)), CF_IO);
        assert_string_equal(snapshot(scope, &a), before);
    }

    a.conversion.progress = die_in_time;
    for (tensors_to_live = 0; tensors_to_live < (int)model->tensors.count; tensors_to_live += 4) {
        assert_int_equal(WTERMSIG(convert_apart(a, RLIM_INFINITY)), SIGKILL);
        assert_string_equal(snapshot(scope, &a), before);
    }

    test_values(model, "model.layers.1.mlp.down_proj.weight")[0] = 1e9f;
    a = (attempt){test_save_folder(model), a.path, {.dtype = "f16", .shard_count = shards}};
    assert_int_equal(cf_try(&error, convert, &a), CF_INVALID);
    assert_string_equal(snapshot(scope, &a), before);
}

TEST(a_file_of_each_format_and_a_shard_set_survive)
{
    assert_old_files_survive(scope, "m.p64", 0);
    assert_old_files_survive(scope, "m.cmf", 0);
    assert_old_files_survive(scope, "m.cmf", 3);
}

TEST(the_output_is_never_the_input)
{
    const char *const path = test_convert(scope, test_llama_folder(scope), "m.cmf", NULL);
    attempt a = {path, path, {.dtype = "q1"}};
    const char *const before = snapshot(scope, &a);

    cf_guard_begin(scope);
    assert_job_fails(convert, &a, CF_USAGE, "");
    assert_string_equal(snapshot(scope, &a), before);
}
