/* C38: a decision model is no language model. It is a tree of JSON manifests, each of which gives the SHA-256
 * of its parts. Any CMF reader opens one; only the decision runtime reads the manifests. */
#include "base/buffer.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

#define ENCODER "decision.encoder."

typedef struct {
    cf_scope *scope;
    cf_report *report;
    const cf_container *model;
    bool is_overlay;      /* which leaves some parts to its base */
    const char **digests; /* by tensor, once known: a manifest may name one many times */
} decision;

static bool holds(const decision *d, bool truth, const char *name, const char *fault)
{
    return CF_CHECK(d->report, CMF_DECISION_MANIFEST, ((cf_place){CF_NOWHERE, NULL, name}), truth, "%s",
                    fault);
}

static const cJSON *read_manifest(const decision *d, const char *name)
{
    const cf_tensor *const tensor = cf_tensors_find(&d->model->tensors, name);
    const cJSON *manifest = NULL;

    if (tensor && tensor->dtype_id == CMF_U8) {
        cf_limit(tensor->payload.size, CF_MAX_JSON_BYTES, "bytes in a decision manifest");
        manifest = cf_json_parse(d->scope, cf_tensor_bytes(tensor), &(cf_json_fault){0});
    }
    return holds(d, cJSON_IsObject(manifest), name,
                 "a decision model needs this manifest, as a JSON object in u8")
               ? manifest
               : NULL;
}

/* Gives whether this is the first time that a sound part is named. */
static bool check_part(const decision *d, const char *name, const char *stated)
{
    const cf_tensor *const tensor = name && stated ? cf_tensors_find(&d->model->tensors, name) : NULL;

    if (!tensor) {
        holds(d, !name || !stated || d->is_overlay, name,
              "a decision manifest names this tensor, which is absent");
        return false;
    }

    const char **const digest = &d->digests[tensor - d->model->tensors.items];
    const bool is_first = !*digest;
    if (is_first)
        *digest = cf_sha256_hex(d->scope, cf_tensor_bytes(tensor));
    return holds(d, strcmp(*digest, stated) == 0, name,
                 "its SHA-256 is not the one in the decision manifest") &&
           is_first;
}

static void check_skill(const decision *d, const char *id, const cJSON *manifest)
{
    static const char *const blobs[] = {"rows", "rows_learned"};
    static const char *const vectors[][2] = {{"mean", "mean_sha256"}, {"basis", "basis_sha256"}};

    for (size_t i = 0; i < CF_COUNT(blobs); i++)
        check_part(d, cf_json_text(cf_json_get(manifest, blobs[i]), "tensor"),
                   cf_json_text(cf_json_get(manifest, blobs[i]), "sha256"));
    CF_EACH_JSON (task, cf_json_get(manifest, "tasks"))
        for (size_t i = 0; i < CF_COUNT(vectors); i++)
            check_part(d,
                       cf_sprintf(d->scope, "decision.skill.%.200s.task.%" PRIu64 ".%s", id,
                                  cf_json_uint(task, "i", 0), vectors[i][0]),
                       cf_json_text(task, vectors[i][1]));
}

/* Of the encoder's tensors in order of name, each with its name, dtype and shape. */
static const char *encoder_digest(const decision *d)
{
    const cf_tensors *const tensors = &d->model->tensors;
    cf_buffer all = {.scope = d->scope};

    for (size_t i = cf_tensors_lower_bound(tensors, ENCODER);
         i < tensors->count && cf_after_prefix(tensors->by_name[i]->name, ENCODER); i++) {
        const cf_tensor *const t = tensors->by_name[i];

        cf_buffer_append_uint(&all, strlen(t->name), 8);
        cf_buffer_append(&all, cf_span_of(t->name));
        cf_buffer_append_uint(&all, t->dtype_id, 1);
        cf_buffer_append_uint(&all, t->rank, 8);
        for (uint32_t k = 0; k < t->rank; k++)
            cf_buffer_append_uint(&all, t->dims[k], 8);
        cf_buffer_append_uint(&all, t->payload.size, 8);
        cf_buffer_append(&all, cf_tensor_bytes(t));
    }
    return cf_sha256_hex(d->scope, cf_buffer_span(&all));
}

static void check_base(const decision *d, const cJSON *manifest)
{
    const cJSON *const encoder = cf_json_get(cf_json_get(manifest, "representation"), "encoder");

    holds(d, CMF_SAYS(encoder, "tensors_sha256", encoder_digest(d)), "decision.manifest",
          "its tensors_sha256 is not that of the encoder's tensors");
    check_part(d, ENCODER "vocab", cf_json_text(cf_json_get(encoder, "source"), "vocab_sha256"));
    CF_EACH_JSON (skill, cf_json_get(manifest, "skills")) {
        const char *const id = cf_json_text(skill, "id");
        const char *const name = id ? cf_sprintf(d->scope, "decision.skill.%s.manifest", id) : NULL;

        if (check_part(d, name, cf_json_text(skill, "manifest_sha256")))
            check_skill(d, id, read_manifest(d, name));
    }
}

/* Tensors that share bytes would be hashed once for each. */
static bool shares_no_bytes(const cf_container *model)
{
    uint64_t size = 0;

    for (size_t i = 0; i < model->tensors.count; i++)
        size = cf_add(size, model->tensors.items[i].payload.size);
    return size <= model->cmf->sections[CMF_DATA].size;
}

void cmf_check_decision(const cf_parser *p, const cmf_file *file)
{
    const bool is_overlay = CMF_SAYS(file->arch, "arch_name", "cortiq-decision-overlay-v1");

    if (!is_overlay && !CMF_SAYS(file->arch, "arch_name", "cortiq-decision-ph-v1"))
        return;

    CF_SCRATCH(scope, p->scope);
    const decision d = {scope, p->report, p->container, is_overlay,
                        CF_NEW(scope, const char *, p->container->tensors.count)};
    const cJSON *const manifest =
        read_manifest(&d, is_overlay ? "decision.overlay.manifest" : "decision.manifest");
    const bool is_bare = !file->sections[CMF_MASKS].size && !file->sections[CMF_VOCAB].size &&
                         !file->sections[CMF_INDEX].size && !file->shard_count && !file->skill_count &&
                         !cf_json_get(file->header, "routing");

    if (manifest && holds(&d, is_bare && shares_no_bytes(p->container), NULL,
                          "a decision model has no masks, vocab, index, shards, skills or routing, and no "
                          "shared payloads")) {
        const cJSON *const skills = cf_json_get(manifest, "skills");

        if (!is_overlay)
            check_base(&d, manifest);
        for (const cJSON *skill = is_overlay && cJSON_IsObject(skills) ? skills->child : NULL; skill;
             skill = skill->next)
            check_skill(&d, skill->string, skill);
    }
}
