#include "producer/edit/skill.h"

#include "base/text.h"
#include "producer/edit/append.h"
#include "sources/source.h"

enum { LONGEST_ID = 255 };

cJSON *cf_register_skill(cJSON *header, const char *id, const char *name)
{
    cJSON *const registry = cf_array_member(header, "skills");

    if (!*id || strchr(id, '.') || strlen(id) > LONGEST_ID || id[cf_utf8_prefix(cf_span_of(id))])
        cf_fail(CF_USAGE, "a skill's id is a short word without a dot, not \"%s\"", id);
    if (strcmp(id, CMF_BACKBONE) == 0)
        cf_fail(CF_USAGE, "the id %s is reserved for the model without a skill", id);
    if (cf_json_find(registry, "id", id))
        cf_fail(CF_USAGE, "the model already has a skill with the id %s", id);

    cJSON *const record = cf_json_put_object(registry, NULL);
    cf_json_put_text(record, "id", id);
    cf_json_put_text(record, "name", name);
    cf_json_put_array(record, "layers");
    return record;
}

void cf_skill_note_layer(cJSON *record, const char *tensor_name)
{
    cJSON *const layers = cf_array_member(record, "layers");
    cJSON *next = layers->child;
    uint64_t layer;

    if (!cf_layer_part(tensor_name, &layer))
        return;
    while (next && next->valuedouble < (double)layer)
        next = next->next;
    if (next && next->valuedouble == (double)layer)
        return;

    double carried = (double)layer;
    for (; next; next = next->next) {
        const double displaced = next->valuedouble;

        cJSON_SetNumberValue(next, carried);
        carried = displaced;
    }
    cf_json_put_number(layers, NULL, carried);
}

static bool has_same_values(const cf_ops *ops, const cf_view *a, const cf_view *b)
{
    float x[1024], y[CF_COUNT(x)];

    for (uint64_t first = 0; first < cf_view_elements(a); first += CF_COUNT(x)) {
        const uint64_t count = cf_min(CF_COUNT(x), cf_view_elements(a) - first);

        cf_view_read(ops, x, a, first, count);
        cf_view_read(ops, y, b, first, count);
        if (memcmp(x, y, count * sizeof *x) != 0)
            return false;
    }
    return true;
}

typedef struct {
    cf_new_tensor tensor;
    const cf_tensor *replaced;
} replacement;

static replacement pair_up(const cf_edit *edit, const cf_container *model, const cf_new_skill *skill,
                           cf_view view)
{
    cf_scope *const scope = edit->scope;
    const cf_tensor *const replaced = cf_tensors_find(&model->tensors, view.name);

    if (!replaced)
        cf_fail(CF_USAGE, "the backbone has no %s for the donor to replace: choose others with --tensors",
                view.name);

    const char *const shape = cf_view_shape_text(scope, &view);
    const char *const expected = cf_tensor_shape_text(scope, replaced);
    if (strcmp(shape, expected) != 0)
        cf_fail(CF_USAGE, "the donor's %s is %s, but the backbone's is %s", view.name, shape, expected);
    cf_payload_require_decodable(&view.stored->payload, view.name);
    cf_payload_require_decodable(&replaced->payload, view.name);

    const cf_dtype *const own = view.stored->payload.dtype;
    view.name = cf_sprintf(scope, "skill.%s.%s", skill->id, view.name);
    if (cf_tensors_find(&model->tensors, view.name))
        cf_fail(CF_USAGE, "the model already has a tensor named %s", view.name);
    return (replacement){{.view = view,
                          .dtype = skill->dtype ? cf_cmf_dtype_chosen(edit->ops, &view, skill->dtype)
                                   : own->family == CF_DTYPES_CMF ? own
                                                                  : replaced->payload.dtype},
                         replaced};
}

static replacement *choose(const cf_edit *edit, const cf_container *model, const cf_new_skill *skill,
                           size_t *count)
{
    const cf_source *const donor = cf_source_open(edit->scope, edit->ops, skill->donor_path, CF_DEPTH_VERIFY);
    const cf_views views = cf_source_views(edit->scope, donor, cf_source_of_container(edit->scope, model));
    replacement *chosen = NULL;

    *count = 0;
    for (size_t i = 0; i < views.count; i++) {
        const cf_view view = views.items[i];

        if (cf_after_prefix(view.name, "skill.") || !cf_tensor_is_chosen(skill->choice, view.name))
            continue;

        const replacement pair = pair_up(edit, model, skill, view);
        const cf_view backbone = cf_view_of(pair.replaced);
        if (!has_same_values(edit->ops, &view, &backbone))
            *CF_PUSH(edit->scope, chosen, *count) = pair;
    }
    return chosen;
}

/* Gives how many differed from the backbone's once they were encoded. */
static size_t append_all(const cf_edit *edit, cf_appender *appender, const replacement *chosen, size_t count,
                         cJSON *record)
{
    size_t appended = 0;

    for (size_t i = 0; i < count; i++) {
        CF_SCRATCH(scratch, edit->scope);
        const cf_tensor described = cf_new_tensor_describe(&chosen[i].tensor);
        const cf_span bytes = cf_recode(scratch, edit->ops, &chosen[i].tensor);

        if (edit->progress)
            edit->progress(i, count);
        if (described.dtype_id != chosen[i].replaced->dtype_id ||
            !cf_span_equal(bytes, cf_tensor_bytes(chosen[i].replaced))) {
            cf_append_tensor(appender, &described, bytes);
            cf_skill_note_layer(record, described.name);
            appended++;
        }
    }
    return appended;
}

/* Errors can be compared only at one layer, so a new skill follows the others. */
static uint64_t phi_layer_for(const cmf_file *file, uint64_t wanted)
{
    const uint64_t visits = cf_mul(file->sizes.layers, file->sizes.loops);

    for (size_t i = 0; i < file->skill_count && wanted == CF_USUAL_PHI_LAYER; i++)
        if (file->skills[i].is_routable)
            wanted = file->skills[i].phi_layer;
    if (wanted == CF_USUAL_PHI_LAYER)
        wanted = visits / 3 * 2;
    if (wanted >= visits)
        cf_fail(CF_USAGE, "there is no layer %" PRIu64 ": the model has %" PRIu64 ", numbered from 0", wanted,
                visits);
    return wanted;
}

static const cf_model *backbone_of(const cf_edit *edit, const cf_container *model)
{
    return cf_model_load(edit->scope, model, &(cf_model_options){0});
}

/* The skill is measured as it is stored, so this comes after it has been added. */
static void put_quality(cf_edit *edit, cJSON *record, const char *path, const cf_samples *samples,
                        double backbone)
{
    const cf_container *const grown = cf_container_load(edit->scope, edit->ops, path, CF_DEPTH_OPEN);
    const cf_skill_share overlay = {cf_json_text(record, "id"), 1};
    const cf_model_options options = {.skills = &overlay, .skill_count = 1};
    const double overlaid = cf_perplexity(edit, cf_model_load(edit->scope, grown, &options), samples);
    cJSON *const quality = cf_json_put_object(record, "quality");

    cf_json_put_text(quality, "metric", "ppl");
    cf_json_put_number(quality, "backbone", backbone);
    cf_json_put_number(quality, "overlaid", overlaid);
    cf_json_put_text(quality, "dataset_sha256", samples->sha256);
    cf_edit_remark(edit, "perplexity is %.4g with the skill, and %.4g without", overlaid, backbone);
}

static cJSON *describe(cf_edit *edit, cJSON *header, const cf_container *model, const cf_new_skill *skill)
{
    cJSON *const record = cf_register_skill(header, skill->id, skill->name);

    if (skill->task)
        cmf_require_mask(edit->scope, model, skill->task);
    cf_json_put_text(record, "input_mask_task", skill->task);
    cf_json_put_text(record, "quality", NULL);
    if (skill->prompts.path) {
        const cf_samples prompts = cf_samples_read(edit->scope, model, skill->prompts);

        if (model->cmf->backbone)
            cf_fail(CF_UNSUPPORTED,
                    "%s has a router, which never chooses a skill that conform adds: leave out --prompts",
                    model->path);
        cf_put_selection(edit, record, backbone_of(edit, model), &prompts,
                         phi_layer_for(model->cmf, skill->phi_layer), skill->rank);
    } else {
        cf_edit_remark(edit,
                       "without --prompts the skill has no selection descriptor, so nothing routes to it");
    }
    return record;
}

void cf_edit_add_skill(cf_edit *edit, const char *path, const cf_new_skill *skill)
{
    const cf_container *const model = cf_edit_open_model(edit, path, CF_CHANGES_SKILLS);
    const cf_container *const file = model->shard_count ? model->shards[0] : model; /* it has the registry */
    cf_appender *const appender = cf_append_begin(edit->scope, edit->ops, file);
    cJSON *const header = cf_json_copy(edit->scope, file->cmf->header);
    cJSON *const record = describe(edit, header, model, skill);
    const cf_samples held_out =
        skill->held_out.path ? cf_samples_read(edit->scope, model, skill->held_out) : (cf_samples){0};
    const double baseline = held_out.count ? cf_perplexity(edit, backbone_of(edit, model), &held_out) : 0;
    size_t count;
    const replacement *const chosen = choose(edit, model, skill, &count);

    count = append_all(edit, appender, chosen, count, record);
    if (count == 0)
        cf_fail(CF_USAGE, "no chosen tensor of %s differs from the backbone's", skill->donor_path);
    edit->written.size = cf_append_commit(appender, header);
    *CF_PUSH(edit->scope, edit->written.paths, edit->written.count) = file->path;
    if (held_out.count) {
        put_quality(edit, record, file->path, &held_out, baseline);
        edit->written.size = cf_append_commit(appender, header);
    }
    cf_edit_remark(edit, "skill %s replaces %s, and adds %s", skill->id,
                   cf_counted(edit->scope, count, "tensor"),
                   cf_size_text(edit->scope, edit->written.size - file->bytes.size));
    cf_edit_note_signature(edit, file->path);
}
