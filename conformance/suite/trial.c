#include "conformance/suite/trial.h"

#include "base/file.h"
#include "base/held_file.h"
#include "base/text.h"
#include "conformance/suite/case.h"
#include "kernels/ops.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* Making and removing a folder costs more than a small case does. So a folder that is done with is emptied,
 * and waits under a new number for its thread's next case. */
typedef struct {
    char *path, *next_path;
    size_t next_number;
    mode_t mode;
} lent_folder;

enum { MOST_WAITING = 2 };

static _Thread_local size_t waiting[MOST_WAITING], waiting_count;

static void take_back(void *arg)
{
    const lent_folder *const folder = arg;
    struct stat now;

    /* The implementation may have locked it, or put something else in its place. */
    if (waiting_count < MOST_WAITING && lstat(folder->path, &now) == 0 && now.st_mode == folder->mode &&
        cf_folder_empty(folder->path) && rename(folder->path, folder->next_path) == 0)
        waiting[waiting_count++] = folder->next_number;
    else
        cf_folder_remove(folder->path);
}

const char *cf_numbered_folder(cf_scope *scope, const char *parent)
{
    static atomic_size_t count;
    lent_folder *const folder = CF_NEW(scope, lent_folder, 1);
    struct stat made;

    folder->path =
        cf_sprintf(scope, "%s/%04zu", parent, waiting_count > 0 ? waiting[--waiting_count] : ++count);
    folder->next_number = ++count;
    folder->next_path = cf_sprintf(scope, "%s/%04zu", parent, folder->next_number);
    cf_defer(scope, take_back, folder);
    if (!cf_path_exists(folder->path))
        cf_folder_make(scope, folder->path);
    if (lstat(folder->path, &made) == 0)
        folder->mode = made.st_mode;
    return folder->path;
}

static cf_trial *build(cf_scope *scope, const cf_case *test, cf_trial start, void (*builder)(cf_trial *))
{
    const cf_ops ops = cf_fast_ops(1);
    cf_trial *const trial = CF_COPY(scope, &start);

    trial->scope = scope;
    trial->test = test;
    trial->ops = CF_COPY(scope, &ops);
    trial->request = cf_json_new_object(scope);
    if (test->op->out_name)
        trial->out = cf_trial_path(trial, test->op->out_name);
    builder(trial);
    cf_trial_commit_files(trial);

    cf_json_put_text(trial->request, "op", test->op->name);
    cf_json_put_text(trial->request, "format", cf_format_names[test->format]);
    cf_json_put_text(trial->request, "file", trial->file);
    if (trial->out)
        cf_json_put_text(trial->request, "out", trial->out);
    return trial;
}

cf_trial *cf_trial_build(cf_scope *scope, const cf_case *test, const char *folder)
{
    cf_folder_make(scope, folder);
    return build(scope, test, (cf_trial){.folder = folder}, test->build);
}

bool cf_trial_can_be_held(const cf_case *test)
{
    return !test->is_huge && !test->needs_disk;
}

cf_trial *cf_trial_build_held(cf_scope *scope, const cf_case *test, const char *folder)
{
    return build(scope, test, (cf_trial){.folder = folder, .is_held = true}, test->build);
}

cf_trial *cf_trial_build_beside(cf_scope *scope, const cf_case *test, cf_trial *first)
{
    return build(
        scope, test,
        (cf_trial){.folder = first->folder, .file = first->file, .first = first, .is_held = first->is_held},
        test->build_request);
}

const char *cf_trial_path(const cf_trial *trial, const char *name)
{
    return cf_sprintf(trial->scope, "%s/%s", trial->folder, name);
}

static cf_output *new_file(cf_trial *trial, const char *path)
{
    if (!trial->file)
        trial->file = path;
    if (trial->is_held) {
        *CF_PUSH(trial->scope, trial->held_paths, trial->held_count) = path;
        return cf_output_memory(cf_file_hold(trial->scope, path));
    }
    if (strchr(path + strlen(trial->folder) + 1, '/'))
        cf_folder_make(trial->scope, cf_path_folder(trial->scope, path));
    return cf_output_scratch(trial->scope, path);
}

const char *cf_trial_put_file(cf_trial *trial, const char *name, cf_span bytes)
{
    const char *const path = cf_trial_path(trial, name);
    cf_output *const out = new_file(trial, path);

    cf_output_append(out, bytes);
    cf_output_commit_unsynced(out);
    return path;
}

cf_output *cf_trial_open_file(cf_trial *trial, const char *name)
{
    cf_output *const out = new_file(trial, cf_trial_path(trial, name));

    *CF_PUSH(trial->scope, trial->outputs, trial->output_count) = out;
    return out;
}

void cf_trial_commit_files(cf_trial *trial)
{
    for (size_t i = 0; i < trial->output_count; i++)
        cf_output_commit_unsynced(trial->outputs[i]);
    trial->output_count = 0;
}

const cf_report *cf_trial_parse(const cf_trial *trial, const cf_edition *edition, cf_depth depth)
{
    cf_report *const report = cf_report_new(trial->scope, trial->file);
    cf_reading reading = {.ops = trial->ops, .depth = depth};

    reading.editions[trial->test->format] = edition;
    cf_container_read(trial->scope, report, trial->test->format, cf_file_map(trial->scope, trial->file),
                      &reading);
    return report;
}

/* Read, not mapped: the implementation is still running, and may yet cut the file short. */
const float *cf_trial_read_floats(const cf_trial *trial, size_t count)
{
    float *const values = cf_reserve(trial->scope, count, sizeof *values);
    const size_t size = count * sizeof *values;
    struct stat info;

    if (stat(trial->out, &info) != 0 || !S_ISREG(info.st_mode))
        cf_fail(CF_INVALID, "it wrote no file at `out`");
    if ((uint64_t)info.st_size != size)
        cf_fail(CF_INVALID, "it wrote %jd bytes to `out`, and %zu f32 values take %zu",
                (intmax_t)info.st_size, count, size);

    const int fd = open(trial->out, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const bool is_whole = fd >= 0 && read(fd, values, size) == (ssize_t)size;
    if (fd >= 0)
        close(fd);
    if (!is_whole)
        cf_fail(CF_INVALID, "what it wrote to `out` cannot be read");
    return values;
}

void cf_trial_export_floats(cf_trial *trial, cJSON *entry, const float *values, size_t count)
{
    const cf_span bytes = {(const uint8_t *)values, count * sizeof *values};

    cf_json_put_text(entry, "expected", cf_trial_put_file(trial, "expected.f32", bytes));
}
