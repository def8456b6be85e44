/* A model in several files, named BASE-00001-of-0000N.gguf and so on. The spec gives only that name; the rest
 * is llama.cpp's practice (G15). Each is a whole GGUF file, and the first has the model's keys. */
#include "base/file.h"
#include "base/guard.h"
#include "reference/gguf/parse.h"
#include "reference/shard_name.h"

static const char no_key[] = "split.no", count_key[] = "split.count", total_key[] = "split.tensors.count";

/* split.no counts from 0. Merging a set leaves the keys behind, with a count of 0. */
void gguf_read_shard_keys(const gguf_parser *s)
{
    gguf_file *const file = s->file;
    cf_report *const r = s->p->report;
    const gguf_value *const no = gguf_find_one(file, no_key, GGUF_U16);
    const gguf_value *const count = gguf_find(file, count_key);

    if (!count || (count->items.size <= 8 && gguf_load(file, count->items) <= 1))
        return;

    const bool has_keys =
        no && gguf_find_one(file, count_key, GGUF_U16) && gguf_find_one(file, total_key, GGUF_I32);
    CF_CHECK(r, GGUF_SHARD_KEYS, gguf_place_of(s->p->container, count, count_key), has_keys,
             "a shard needs %s and %s as uint16, and %s as int32", no_key, count_key, total_key);
    if (!has_keys || !CF_REQUIRE(r, GGUF_SHARD_KEYS, gguf_place_of(s->p->container, no, no_key),
                                 gguf_load(file, no->items), CF_BELOW, gguf_load(file, count->items)))
        return;
    file->shard_no = gguf_load(file, no->items) + 1;
    file->shard_count = gguf_load(file, count->items);
}

void gguf_guard_neighbours(cf_scope *scope, const cf_container *file)
{
    const char *const base =
        cf_shard_base(scope, CF_GGUF, file->gguf->path, file->gguf->shard_no, file->gguf->shard_count);

    for (uint64_t no = 1; base && no <= file->gguf->shard_count; no++)
        cf_guard_input(cf_shard_path(scope, CF_GGUF, base, no, file->gguf->shard_count));
}

static bool is_there(cf_report *r, const cf_container *given, uint64_t no)
{
    return CF_CHECK(r, GGUF_SHARD_MISSING, cf_at(CF_NOWHERE, "shard"), cf_path_exists(r->path),
                    "shard %" PRIu64 " of %" PRIu64 " is missing: %s", no, given->gguf->shard_count,
                    cf_path_name(r->path));
}

static bool belongs(cf_scope *unused, cf_report *r, const cf_container *given, const cf_container *shard,
                    uint64_t no)
{
    const uint64_t count = given->gguf->shard_count;

    (void)unused;
    return CF_CHECK(r, GGUF_SHARD_NUMBERING, cf_at(CF_NOWHERE, no_key),
                    shard->gguf && shard->gguf->shard_no == no && shard->gguf->shard_count == count,
                    "the file does not call itself shard %" PRIu64 " of %" PRIu64, no, count);
}

/* What no shard can show alone. Nothing else ties a shard to its set: there is no id, and no hash. */
static void check_merged(cf_scope *unused, cf_report *r, const cf_container *model)
{
    const size_t first_finding = r->finding_count;

    (void)unused;
    for (size_t i = 1; i < model->tensors.count; i++)
        CF_CHECK(r, GGUF_SHARD_UNIQUE_NAMES, cf_tensor_field(model->tensors.by_name[i], 8, "name"),
                 strcmp(model->tensors.by_name[i]->name, model->tensors.by_name[i - 1]->name) != 0,
                 "an earlier shard has this tensor too");
    cf_container_attribute(model, r, first_finding);
    for (size_t i = 0; i < model->shard_count; i++) {
        const cf_container *const shard = model->shards[i];
        const gguf_value *const total = gguf_find(shard->gguf, total_key);

        r->path = shard->path;
        if (total)
            CF_REQUIRE(r, GGUF_SHARD_TOTAL, gguf_place_of(shard, total, total_key),
                       gguf_load(shard->gguf, total->items), CF_EQUAL_TO, model->tensors.count);
    }
    r->path = model->path;
    gguf_check_quantization_version(r, model);
}

/* Any shard may be given. The model has the keys of the first, and the tensors of all. */
cf_container *gguf_read_set(cf_scope *scope, cf_report *report, cf_container *given,
                            const cf_reading *reading)
{
    const gguf_file *const file = given->gguf;

    if (file->shard_count == 0)
        return given;

    const char *const base = cf_shard_base(scope, CF_GGUF, file->path, file->shard_no, file->shard_count);
    if (!CF_CHECK(report, GGUF_SHARD_NAME, cf_at(CF_NOWHERE, no_key), base != NULL,
                  "this is shard %" PRIu64 " of %" PRIu64
                  ", but its name does not end in %s, so the others cannot be found",
                  file->shard_no, file->shard_count,
                  cf_shard_path(scope, CF_GGUF, "", file->shard_no, file->shard_count)))
        cf_container_withhold(given);
    if (!base)
        return given;
    CF_CHECK(report, GGUF_SHARD_LATER, cf_at(CF_NOWHERE, no_key), file->shard_no == 1,
             "this is shard %" PRIu64 " of the set, and llama.cpp must be given the first", file->shard_no);

    return cf_read_shards(scope, report, reading, given, base, file->shard_no, file->shard_count,
                          &(cf_shard_checks){is_there, belongs, check_merged});
}
