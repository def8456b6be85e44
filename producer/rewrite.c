#include "producer/rewrite.h"

#include "base/file.h"
#include "base/text.h"
#include "producer/write/cmf.h"
#include "reference/ops.h"
#include "reference/shard_name.h"

#include <stdlib.h>

enum { MAX_SHARDS = 99999 }; /* their names have five digits */

/* Keeps the room for a set's name, which is known only when its last shard is written. */
static const char unnamed_set[] = "00000000000000000000000000000000";

/* An expert's name is LAYER.experts.NUMBER.ROLE. */
typedef struct {
    int layer_length;
    const char *role; /* NULL if the name is no expert's */
} expert_name;

static expert_name parse_expert(const char *name)
{
    const char *const marker = strstr(name, ".experts.");
    return (expert_name){marker ? (int)(marker - name) : 0,
                         marker ? strchr(marker + strlen(".experts."), '.') : NULL};
}

static bool are_one_family(const cf_new_tensor *a, const cf_new_tensor *b)
{
    const expert_name first = parse_expert(a->view.name), second = parse_expert(b->view.name);

    return first.role && second.role && strcmp(first.role, second.role) == 0 &&
           strncmp(a->view.name, b->view.name, (size_t)first.layer_length + 1) == 0;
}

typedef struct {
    const cf_ops *ops;
    const cf_new_file *draft;
    cf_progress *progress;
    size_t shard_start;
    size_t family_end; /* of the experts whose loudness is known */
    float loudness;
    uint64_t done, total;
    cf_buffer *contents; /* of a shard set: a line for each tensor, to name the set by */
} rewriting;

/* The experts of one projection share vbit's budget (§3.2). */
static void measure_family(cf_scope *scope, rewriting *job, size_t first)
{
    const cf_new_tensor *const tensors = job->draft->tensors;
    cf_payload *family = NULL;
    size_t count = 0;

    while (first + count < job->draft->count && are_one_family(&tensors[first], &tensors[first + count])) {
        const cf_payload values = cf_view_payload(scope, job->ops, &tensors[first + count].view);
        *CF_PUSH(scope, family, count) = values;
    }
    job->family_end = first + count;
    job->loudness = cf_loudness(scope, job->ops, family, count);
}

static cf_span produce(cf_scope *scratch, void *arg, size_t index_in_shard)
{
    rewriting *const job = arg;
    const size_t index = job->shard_start + index_in_shard;
    cf_new_tensor tensor = job->draft->tensors[index];

    if (job->progress)
        job->progress(job->done, job->total);
    job->done += cf_view_elements(&tensor.view);
    if ((tensor.dtype == &cmf_vbit || tensor.dtype == &cmf_vbit_ro) && parse_expert(tensor.view.name).role &&
        tensor.dtype != tensor.view.stored->payload.dtype) {
        if (index >= job->family_end)
            measure_family(scratch, job, index);
        tensor.encoding.has_family = true;
        tensor.encoding.family_loudness = job->loudness;
    }

    const cf_span bytes = cf_recode(scratch, job->ops, &tensor);
    /* Not hash64, which two builds share if they differ only in the order of rows. */
    if (job->contents) {
        const cf_tensor described = cf_new_tensor_describe(&tensor);

        cf_buffer_printf(job->contents, "%zu %s %" PRIu32 " %s %08" PRIx32 "\n", index_in_shard,
                         described.name, described.dtype_id, cf_tensor_shape_text(scratch, &described),
                         cf_crc32c(job->ops, bytes));
    }
    return bytes;
}

static void require_storable(const cf_tensor *tensor)
{
    if (strlen(tensor->name) > UINT16_MAX)
        cf_fail(CF_UNSUPPORTED, "CMF cannot hold a name of %zu bytes", strlen(tensor->name));
    for (uint32_t d = 0; d < tensor->rank; d++)
        if (tensor->dims[d] > UINT32_MAX)
            cf_fail(CF_UNSUPPORTED, "CMF cannot hold a dimension of %" PRIu64 ", as in %s", tensor->dims[d],
                    tensor->name);
}

/* The index of each file's first tensor, and then the number of tensors. */
static size_t *split(cf_scope *scope, const cf_new_file *draft, const cf_tensor *tensors, size_t *files)
{
    const uint64_t wanted = draft->shard_size ? 0 : cf_max(draft->shard_count, 1);
    size_t *const starts = CF_NEW(scope, size_t, draft->count + 2);
    uint64_t held = 0, left = 0;

    if (wanted > cf_max(draft->count, 1))
        cf_fail(CF_USAGE, "%zu tensors cannot fill %" PRIu64 " shards", draft->count, wanted);
    for (size_t i = 0; i < draft->count; i++)
        left += tensors[i].payload.size;
    *files = 1;
    for (size_t i = 0; i < draft->count; i++) {
        const uint64_t size = tensors[i].payload.size, files_to_come = wanted - *files;
        const bool is_full =
            draft->shard_size ? held + size > draft->shard_size
                              : files_to_come > 0 && (held + size / 2 > (held + left) / (files_to_come + 1) ||
                                                      files_to_come == draft->count - i);

        if (is_full && i > 0) {
            starts[(*files)++] = i;
            held = 0;
        }
        held += size;
        left -= size;
    }
    if (*files > MAX_SHARDS)
        cf_fail(CF_USAGE, "that would make %zu shards, and their names allow %d", *files, MAX_SHARDS);
    starts[*files] = draft->count;
    return starts;
}

/* Upstream opens only files whose quant_type is one of seven, so the other dtypes go by their nearest kin. */
static const char *quant_type(const cf_tensor *tensors, size_t count)
{
    static const char *const names[] = {
        [CMF_F32] = "F32",        [CMF_F16] = "F16",           [CMF_BF16] = "BF16",
        [CMF_Q8_ROW] = "Q8_ROW",  [CMF_Q8_2F] = "Q8_2F",       [CMF_Q4_BLOCK] = "Q4_BLOCK",
        [CMF_Q4TP] = "Q4_BLOCK",  [CMF_Q4_TILED] = "Q4_BLOCK", [CMF_Q2TP] = "Q4_BLOCK",
        [CMF_MXFP4] = "Q4_BLOCK",
    };
    uint64_t elements[CF_COUNT(names)] = {0};
    size_t commonest = CMF_F32;

    for (size_t i = 0; i < count; i++) {
        const size_t id = tensors[i].dtype_id;

        elements[id] += cf_tensor_elements(&tensors[i]);
        if (elements[id] > elements[commonest])
            commonest = id;
    }
    return names[commonest] ? names[commonest] : "VBIT";
}

/* The keys that say where bytes lie, or how they are encoded, would no longer be true. */
static cJSON *header_for(cf_scope *scope, const cf_new_file *draft, const cf_tensor *tensors)
{
    cJSON *const header = cf_json_copy(scope, draft->header);
    cJSON *const lineage = cJSON_GetObjectItemCaseSensitive(header, "lineage");
    cJSON *event;

    cJSON_DeleteItemFromObjectCaseSensitive(header, "shard");
    cJSON_DeleteItemFromObjectCaseSensitive(header, "segments");
    cJSON_ArrayForEach (event, lineage)
        cJSON_DeleteItemFromObjectCaseSensitive(cJSON_GetObjectItemCaseSensitive(event, "detail"), "data");
    for (size_t i = 0; i < draft->count; i++)
        if (draft->tensors[i].dtype != draft->tensors[i].view.stored->payload.dtype)
            cJSON_DeleteItemFromObjectCaseSensitive(cJSON_GetObjectItemCaseSensitive(header, "provenance"),
                                                    "weight_quant");
    cf_json_put_text(header, "quant_type", quant_type(tensors, draft->count));
    return header;
}

/* §10: the chat bundle and the skills live in the first shard only. So does the lineage: cortiq holds a file
 * that has one to a record for each skill's tensors. */
static const cJSON *header_of_shard(cf_scope *scope, const cJSON *header, size_t no, size_t count,
                                    const char *set)
{
    cJSON *const copy = cf_json_copy(scope, header);
    cJSON *const shard = cf_json_put_object(copy, "shard");

    cf_json_put_uint(shard, "no", no);
    cf_json_put_uint(shard, "count", count);
    cf_json_put_text(shard, "set", set);
    if (no > 1) {
        cf_json_put_text(copy, "tokenizer_config", NULL);
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "skills");
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "lineage");
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "router");
    }
    return copy;
}

/* A digest of all that the set holds, so that the same input still gives the same bytes. */
static const char *set_name(cf_scope *scope, cf_buffer *contents, const cJSON *header,
                            const cf_new_file *draft)
{
    cf_buffer_printf(contents, "%s %s %s\n", cf_json_print(scope, header), cf_sha256_hex(scope, draft->masks),
                     cf_sha256_hex(scope, draft->vocab));
    return cf_sprintf(scope, "%.32s", cf_sha256_hex(scope, cf_buffer_span(contents)));
}

cf_new_file cf_new_file_of(cf_scope *scope, const cf_container *model)
{
    cf_new_file draft = {.header = cf_json_copy(scope, model->cmf->header),
                         .tensors = CF_NEW(scope, cf_new_tensor, model->tensors.count),
                         .count = model->tensors.count,
                         .masks = model->cmf->contents[CMF_MASKS],
                         .vocab = model->cmf->contents[CMF_VOCAB]};

    if (model->cmf->features & CMF_FEATURE_GENOME)
        draft.index = model->cmf->contents[CMF_INDEX];
    for (size_t i = 0; i < draft.count; i++)
        draft.tensors[i] = cf_copy_of(&model->tensors.items[i]);
    return draft;
}

cf_written cf_rewrite_cmf(cf_scope *scope, const cf_ops *ops, const char *path, const cf_new_file *draft,
                          cf_progress *progress)
{
    const bool is_sharded = draft->shard_size > 0 || draft->shard_count > 0;
    const char *const base =
        cf_sprintf(scope, "%.*s", (int)strlen(path) - (cf_ends_with(path, ".cmf") ? 4 : 0), path);
    CF_SCRATCH(writing, scope);
    cf_tensor *const tensors = CF_NEW(writing, cf_tensor, draft->count);
    cf_buffer contents = {.scope = writing};
    rewriting job = {
        .ops = ops, .draft = draft, .progress = progress, .contents = is_sharded ? &contents : NULL};
    cf_written written = {0};

    for (size_t i = 0; i < draft->count; i++) {
        tensors[i] = cf_new_tensor_describe(&draft->tensors[i]);
        require_storable(&tensors[i]);
        job.total += cf_tensor_elements(&tensors[i]);
    }

    const cJSON *const header = header_for(writing, draft, tensors);
    const size_t *const starts = split(writing, draft, tensors, &written.count);
    cf_output **const outputs = CF_NEW(writing, cf_output *, written.count);
    cmf_plan *const plans = CF_NEW(writing, cmf_plan, written.count);
    written.paths = CF_NEW(scope, const char *, written.count);
    for (size_t i = 0; i < written.count; i++) {
        written.paths[i] = is_sharded ? cf_shard_path(scope, CF_CMF, base, i + 1, written.count) : path;
        outputs[i] = cf_output_file(writing, written.paths[i]);
    }
    for (size_t i = 0; i < written.count; i++) {
        plans[i] = (cmf_plan){
            .header =
                is_sharded ? header_of_shard(writing, header, i + 1, written.count, unnamed_set) : header,
            .tensors = tensors + starts[i],
            .count = starts[i + 1] - starts[i],
            .source = {produce, &job},
            .masks = i == 0 ? draft->masks : (cf_span){0},
            .vocab = i == 0 ? draft->vocab : (cf_span){0},
            .index = i == 0 ? draft->index : (cf_span){0},
        };

        job.shard_start = starts[i];
        cmf_write(writing, ops, outputs[i], &plans[i]);
        written.size += cf_output_size(outputs[i]);
    }

    const char *const set = is_sharded ? set_name(writing, &contents, header, draft) : NULL;
    for (size_t i = 0; set && i < written.count; i++) {
        plans[i].header = header_of_shard(writing, header, i + 1, written.count, set);
        cmf_write_header_again(writing, ops, outputs[i], &plans[i]);
    }
    cf_output_commit_all(outputs, written.count);
    return written;
}

void cf_require_changeable(const cf_container *file, cf_change change)
{
    static const uint32_t upset[] = {
        [CF_CHANGES_WEIGHTS] = CMF_FEATURE_DECISION | CMF_FEATURE_GENOME | CMF_FEATURE_PRISM,
        [CF_CHANGES_MASKS] = CMF_FEATURE_DECISION | CMF_FEATURE_GENOME,
        [CF_CHANGES_SKILLS] = CMF_FEATURE_DECISION | CMF_FEATURE_PRISM,
        [CF_CHANGES_SHARDS] = CMF_FEATURE_DECISION | CMF_FEATURE_GENOME | CMF_FEATURE_PRISM_AFFINE,
    };
    const uint32_t found = file->cmf ? file->cmf->features & upset[change] : 0;
    const char *const cause =
        found & CMF_FEATURE_DECISION ? "a decision model's manifest, which holds the hashes of its tensors"
        : found & CMF_FEATURE_GENOME
            ? "a genome, whose hash seals its weights and masks in one file"
            : "arch.prism_hadamard, which lists its rotated tensors, and needs them quantised as they are";

    if (found)
        cf_fail(CF_UNSUPPORTED, "%s has %s. conform cannot keep that true through this change", file->path,
                cause);
}

const char *cf_stale_signature_remark(cf_scope *scope, const char *path)
{
    const char *const signature = cf_sprintf(scope, "%s.sig", path);

    return cf_path_exists(signature)
               ? cf_sprintf(scope, "%s signs the earlier bytes, and is now stale: sign again, or remove it",
                            signature)
               : NULL;
}

/* The position of the first of these words that text holds, or their count. */
static size_t first_held(const char *text, const char *const *words, size_t count)
{
    size_t i = 0;

    while (i < count && !strstr(text, words[i]))
        i++;
    return i;
}

/* Text that sorts, with numbers taken as numbers, in the order in which the tensors are used. */
static const char *sort_key(cf_scope *scope, const char *name)
{
    static const char *const stages[] = {"model.embed_tokens.", "model.layers.", "model.norm.", "lm_head.",
                                         "model.mtp."};
    static const char *const steps[] = {"input_layernorm", "_attn.",     "post_attention", "pre_feedforward",
                                        ".mlp.gate.",      ".gate_proj", ".up_proj",       ".down_proj"};
    const char *const layers = strstr(name, ".layers.");
    const unsigned long layer = layers ? strtoul(layers + strlen(".layers."), NULL, 10) : 0;
    size_t stage = 0;

    while (stage < CF_COUNT(stages) && !cf_after_prefix(name, stages[stage]))
        stage++;
    return cf_sprintf(scope, "%zu %.*s %lu %d %zu %s", stage,
                      layers ? (int)(layers - name) : (int)strlen(name), name, layer,
                      parse_expert(name).role != NULL, first_held(name, steps, CF_COUNT(steps)), name);
}

typedef struct {
    const char *key;
    cf_new_tensor tensor;
} keyed_tensor;

static int compare_keys(const void *a, const void *b)
{
    return strverscmp(((const keyed_tensor *)a)->key, ((const keyed_tensor *)b)->key);
}

void cf_sort_for_cmf(cf_scope *scope, cf_new_tensor *tensors, size_t count)
{
    CF_SCRATCH(sorting, scope);
    keyed_tensor *const keyed = CF_NEW(sorting, keyed_tensor, count);

    for (size_t i = 0; i < count; i++)
        keyed[i] = (keyed_tensor){sort_key(sorting, tensors[i].view.name), tensors[i]};
    qsort(keyed, count, sizeof *keyed, compare_keys);
    for (size_t i = 0; i < count; i++)
        tensors[i] = keyed[i].tensor;
}
