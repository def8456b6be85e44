/* §9 and §9.1: skills. The header's "skills" lists them, and a tensor named skill.ID.NAME takes the place
 * of NAME while skill ID is active. */
#include "base/half.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/mask_bits.h"

#include <math.h>

#define ORTHONORMAL_TOLERANCE 0.02 /* f16 rows are good to about 0.001 */
enum { ROWS_COMPARED = 16 };       /* with each row of a basis: all pairs would grow faster than the file */

/* NULL unless the member is base64 of finite f16 values. */
static const float *read_halves(cf_scope *scope, const cJSON *selection, const char *key, uint64_t *count)
{
    const char *const text = cf_json_text(selection, key);
    cf_span bytes;

    if (!text || !cf_unbase64(scope, text, &bytes) || bytes.size % 2 != 0)
        return NULL;
    *count = bytes.size / 2;

    float *const values = CF_NEW(scope, float, *count);
    for (size_t i = 0; i < *count; i++) {
        values[i] = cf_load_f16(bytes.data + 2 * i);
        if (!isfinite(values[i]))
            return NULL;
    }
    return values;
}

/* §9 routes by the distance from a subspace, and its formula is a projection only for such a basis. */
static bool is_orthonormal(const float *basis, uint64_t rank, uint64_t width)
{
    for (uint64_t a = 0; a < rank; a++)
        for (uint64_t b = a - cf_min(a, ROWS_COMPARED); b <= a; b++) {
            double dot = 0;

            for (uint64_t i = 0; i < width; i++)
                dot += (double)basis[a * width + i] * basis[b * width + i];
            if (fabs(dot - (a == b)) > ORTHONORMAL_TOLERANCE)
                return false;
        }
    return true;
}

/* §9: a selection is a mean, and a basis of rank rows, for the hidden state at phi_layer. The rank may be
 * left to the basis's length (C27). Gives what keeps the skill out of routing, or NULL. */
const char *cmf_read_selection(cf_scope *scope, const cmf_sizes *sizes, const cJSON *selection,
                               cmf_skill *skill)
{
    const char *const metric = cf_json_text(selection, "metric");
    uint64_t mean_count = 0, basis_count = 0;

    skill->scales_phi = metric && strcmp(metric, "mse_unit") == 0;
    if (!metric || (!skill->scales_phi && strcmp(metric, "mse") != 0))
        return "its metric is not mse";
    skill->phi_layer = cf_json_uint(selection, "phi_layer", UINT64_MAX);
    if (skill->phi_layer >= cf_mul(sizes->layers, sizes->loops))
        return "phi_layer is not one of the model's layers";
    skill->mean = read_halves(scope, selection, "mean", &mean_count);
    if (!skill->mean || mean_count != sizes->hidden || mean_count == 0)
        return "mean is not hidden_size finite f16 values in base64";
    skill->basis = read_halves(scope, selection, "basis", &basis_count);
    skill->rank = cf_json_uint(selection, "rank", basis_count / mean_count);
    if (!skill->basis || basis_count != cf_mul(skill->rank, mean_count))
        return "basis is not rank rows of hidden_size finite f16 values in base64";
    skill->error_mean = cf_json_number(selection, "err_mean", 0);
    skill->error_deviation = cf_json_number(selection, "err_std", 1);
    skill->has_descriptor = true;
    return NULL;
}

/* §9: a skill with an unusable selection can still be asked for by its id. */
static void check_selection(const cf_parser *p, const cmf_file *file, const cJSON *selection,
                            cmf_skill *skill)
{
    const cf_place at = cmf_in(file, CMF_HEADER, "selection");
    const char *const fault = cmf_read_selection(p->scope, &file->sizes, selection, skill);

    /* C38: a router takes only skills with a kind, and nothing else takes those. */
    skill->is_routable =
        !fault && (cf_json_get(file->header, "router") ? cmf_is_router_class(skill->record)
                                                       : !cf_json_get(skill->record, "kind"));
    if (!CF_CHECK(p->report, CMF_SKILL_SELECTION, at, !fault, "skill %.80s cannot be routed to: %s",
                  skill->id, fault))
        return;
    CF_CHECK(p->report, CMF_SKILL_SELECTION, at,
             is_orthonormal(skill->basis, skill->rank, file->sizes.hidden),
             "the rows of skill %.80s's basis are not orthonormal", skill->id);
    CF_CHECK(p->report, CMF_SKILL_SELECTION_RANK, at, cf_json_get(selection, "rank"),
             "the selection of skill %.80s has no rank, which upstream's reader needs", skill->id);
}

/* One record of the registry: its id fits in a tensor's name, and what it refers to is there. */
static void read_skill(const cf_parser *p, const cmf_file *file, cmf_skill *skill,
                       const char *const *mask_names)
{
    cf_report *const r = p->report;
    const cJSON *const selection = cf_json_get(skill->record, "selection");
    uint64_t hash;

    skill->input_mask_task = cf_json_text(skill->record, "input_mask_task");
    skill->base_dir_hash = cf_json_text(skill->record, "base_dir_hash");
    CF_CHECK(r, CMF_SKILL_ID, cmf_in(file, CMF_HEADER, "id"), *skill->id && !strchr(skill->id, '.'),
             "the skill id \"%.80s\" is empty or holds a dot, so its tensors' names are ambiguous",
             skill->id);
    CF_CHECK(r, CMF_SKILL_INPUT_MASK, cmf_in(file, CMF_HEADER, "input_mask_task"),
             !skill->input_mask_task ||
                 cf_texts_contain(mask_names, file->mask_count, skill->input_mask_task),
             "skill %.80s asks for the mask \"%.80s\", which is not in the file", skill->id,
             skill->input_mask_task);
    CF_CHECK(r, CMF_SKILL_BASE_HASH, cmf_in(file, CMF_HEADER, "base_dir_hash"),
             !cf_json_get(skill->record, "base_dir_hash") || cmf_parse_hash(skill->base_dir_hash, &hash),
             "the base_dir_hash of skill %.80s is not a hash64 in hexadecimal", skill->id);
    if (selection && file->has_sizes)
        check_selection(p, file, selection, skill);
}

/* C38: in a file with any of the later records, these faults of the registry are errors. */
static bool is_strict(const cmf_file *file)
{
    return cmf_later_features_of(file->header) &
               (CMF_FEATURE_GENOME | CMF_FEATURE_ROUTER | CMF_FEATURE_SKILL_KINDS) ||
           cJSON_GetArraySize(cf_json_get(file->header, "lineage")) > 0 ||
           cJSON_GetArraySize(cf_json_get(file->header, "segments")) > 0;
}

/* Gives count ids: of all the skills, or of those that have a kind. */
static const char **sorted_ids(cf_scope *scope, const cmf_file *file, bool needs_kind, size_t *count)
{
    const char **const ids = CF_NEW(scope, const char *, file->skill_count);

    *count = 0;
    for (size_t i = 0; i < file->skill_count; i++)
        if (!needs_kind || cf_json_get(file->skills[i].record, "kind"))
            ids[(*count)++] = file->skills[i].id;
    cf_texts_sort(ids, *count);
    return ids;
}

/* §9: the registry is optional, and ids are how tensors and users refer to its records. */
void cmf_read_skills(cf_parser *p, cmf_file *file)
{
    cf_report *const r = p->report;
    const cJSON *const registry = cf_json_get(file->header, "skills");
    const cf_place at = cmf_in(file, CMF_HEADER, "skills");
    const char **const mask_names = cmf_sorted_mask_names(p->scope, file);
    bool is_bound = false;

    file->is_skill_file = file->features & CMF_FEATURE_SKILL_FILE;
    if (!file->header ||
        !CF_CHECK(r, CMF_SKILL_REGISTRY, at, !registry || cJSON_IsArray(registry), "skills is not an array"))
        return;
    CF_EACH_JSON (record, registry) {
        cmf_skill skill = {.id = cf_json_text(record, "id"), .record = record};

        if (!CF_CHECK(r, CMF_SKILL_REGISTRY, at, skill.id, "a skill's record has no id"))
            continue;
        cf_limit(file->skill_count + 1, CF_MAX_RECORDS, "skills or more");
        read_skill(p, file, &skill, mask_names);
        is_bound |= cf_json_get(record, "base_dir_hash") != NULL;
        *CF_PUSH(p->scope, file->skills, file->skill_count) = skill;
    }

    size_t count;
    const char **const ids = sorted_ids(p->scope, file, false, &count);
    const char *const repeated = cf_texts_repeat(ids, count);
    CF_CHECK(r, CMF_SKILL_REGISTRY_STRICT, at,
             !is_strict(file) || !(repeated || cf_texts_contain(ids, count, CMF_BACKBONE)),
             "the skill id %.80s is used twice, or is reserved", repeated ? repeated : CMF_BACKBONE);
    CF_CHECK(r, CMF_SKILL_ID, at, !repeated, "two skills have the id %.80s; the first is used", repeated);
    /* §9.1: a skill with a base_dir_hash travels without its base. Feature bit 6 keeps such a file from
     * being run. */
    CF_CHECK(r, CMF_FEATURES_SKILL_FILE, cmf_features_field(), file->is_skill_file == is_bound,
             "feature bit 6 (SKILL_FILE) is %s base_dir_hash",
             is_bound ? "clear, but a skill has a" : "set, but no skill has a");
}

enum { DOTS_IN_AN_ID = 4 };

/* What follows "ID." in a name's rest, for a registered id; or NULL. */
static const char *after_skill_id(cf_scope *scope, const char *rest, const char *const *ids, size_t count)
{
    const char *dot = strchr(rest, '.');

    for (int tried = 0; dot && tried <= DOTS_IN_AN_ID; tried++, dot = strchr(dot + 1, '.'))
        if (cf_texts_contain(ids, count, cf_sprintf(scope, "%.*s", (int)(dot - rest), rest)))
            return dot + 1;
    return NULL;
}

/* §9: a replacement has the whole shape of its original, in any dtype. In a skill file (§9.1), the
 * original is in the base, which is not at hand. */
static void check_skill_tensor(cf_scope *scope, cf_report *r, const cf_container *model,
                               const cf_tensor *tensor, const char *replaced)
{
    const cf_place at = cf_tensor_field(tensor, CMF_RECORD_NAME, "name");
    const cf_tensor *const base = replaced ? cf_tensors_find(&model->tensors, replaced) : NULL;

    CF_CHECK(r, CMF_SKILL_ORPHAN, at, base || (replaced && model->cmf->is_skill_file), "%s",
             replaced ? "the model has no tensor for it to replace" : "no skill in the registry has this id");
    if (base)
        CF_CHECK(r, CMF_SKILL_SHAPE, cf_tensor_field(tensor, CMF_RECORD_DIMS, "shape"),
                 tensor->rank == base->rank && memcmp(tensor->dims, base->dims, sizeof base->dims) == 0,
                 "its shape is %s, but must be %s, that of the tensor it replaces",
                 cf_tensor_shape_text(scope, tensor), cf_tensor_shape_text(scope, base));
}

/* §9: the directory is the only list of a skill's tensors, so they are found by their prefix. */
void cmf_check_skill_tensors(cf_scope *scope, cf_report *report, const cf_container *model)
{
    const cf_tensors *const tensors = &model->tensors;
    const bool needs_owners = is_strict(model->cmf);
    size_t count;
    size_t kind_count;
    const char **const ids = sorted_ids(scope, model->cmf, false, &count);
    const char **const with_kinds = sorted_ids(scope, model->cmf, true, &kind_count);
    const char *rest;

    for (size_t i = cf_tensors_lower_bound(tensors, "skill.");
         i < tensors->count && (rest = cf_after_prefix(tensors->by_name[i]->name, "skill.")); i++) {
        CF_SCRATCH(scratch, scope);
        const char *const replaced = after_skill_id(scratch, rest, ids, count);

        CF_CHECK(report, CMF_SKILL_REGISTRY_STRICT,
                 cf_tensor_field(tensors->by_name[i], CMF_RECORD_NAME, "name"), replaced || !needs_owners,
                 "it belongs to no skill of the registry");
        if (!after_skill_id(scratch, rest, with_kinds, kind_count)) /* each kind has rules of its own */
            check_skill_tensor(scratch, report, model, tensors->by_name[i], replaced);
    }
}
