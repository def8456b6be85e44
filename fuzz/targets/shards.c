/* A CMF or GGUF shard set, given as its files one after another: an accepted set has the tensors of all of
 * them. */
#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "conformance/formats/gguf/parts.h"
#include "fuzz/properties.h"
#include "kernels/ops.h"
#include "reference/shard_name.h"

enum { MOST_SHARDS = 5 };

static size_t split(cf_span input, cf_span shards[MOST_SHARDS])
{
    const char *const magic = cf_format_of(input) == CF_GGUF ? GGUF_MAGIC : CMF_MAGIC;
    size_t count = 0;

    for (const uint8_t *next; count + 1 < MOST_SHARDS && input.size > 1 &&
                              (next = memmem(input.data + 1, input.size - 1, magic, CF_MAGIC_SIZE));) {
        shards[count] = cf_slice(input, 0, (size_t)(next - input.data));
        input = (cf_span){next, input.size - shards[count++].size};
    }
    shards[count] = input;
    return count + 1;
}

static void run(cf_scope *scope, cf_span input)
{
    const char *const stem = cf_sprintf(scope, "%s/model", cf_folder_temporary(scope));
    const cf_format format = cf_format_of(input) == CF_GGUF ? CF_GGUF : CF_CMF;
    const cf_ops ops = cf_fast_ops(1);
    cf_span shards[MOST_SHARDS];
    const size_t count = split(input, shards);

    for (size_t i = 0; i < count; i++)
        cf_file_write_unsynced(scope, cf_shard_path(scope, format, stem, i + 1, count), shards[i]);

    cf_report *const report = cf_report_new(
        scope, cf_shard_path(scope, format, stem, cf_min(input.size % MOST_SHARDS + 1, count), count));
    const cf_container *const set =
        cf_container_read_set(scope, report, &(cf_reading){.ops = &ops, .depth = CF_DEPTH_VERIFY});
    size_t tensors = 0;

    fuzz_check_container(set, report);
    for (size_t i = 0; set->is_accepted && i < set->shard_count; i++)
        tensors += set->shards[i]->tensors.count;
    FUZZ_ASSERT(!set->is_accepted || set->shard_count == 0 || tensors == set->tensors.count);
}

static void mutate(fuzz_mutator *m, cf_buffer *input)
{
    cf_span shards[MOST_SHARDS];
    const size_t count = split(cf_buffer_span(input), shards);
    const size_t chosen = cf_random_below(&m->random, count);
    cf_buffer joined = {.scope = m->scope};

    cf_buffer changed = cf_buffer_of(m->scope, shards[chosen]);
    fuzz_mutate_container(m, &changed);
    shards[chosen] = cf_buffer_span(&changed);
    for (size_t i = 0; i < count; i++)
        cf_buffer_append(&joined, shards[i]);
    *input = joined;
}

static void seed(cf_scope *scope, const fuzz_sample *sample, fuzz_seeds *seeds)
{
    cf_buffer joined = {.scope = scope};
    size_t count;

    if (!strstr(cf_path_name(sample->path), "-00001-of-"))
        return;

    char **const paths = cf_folder_list(scope, cf_path_folder(scope, sample->path), &count);
    for (size_t i = 0; i < count; i++)
        if (strstr(cf_path_name(paths[i]), "-of-"))
            cf_buffer_append(&joined, cf_file_map(scope, paths[i]));
    fuzz_add_seed(seeds, cf_buffer_span(&joined));
}

const fuzz_target fuzz_target_shards = {"shards", .run = run, .mutate = mutate, .seed = seed};
