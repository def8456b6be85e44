/* What every skill with a kind must have, and the kind ffn_replace. */
#include "reference/cmf/skill_kinds.h"

#include "base/text.h"

const cf_tensor *cmf_own_tensor(const cmf_kind_check *skill, const char *name)
{
    return cf_tensors_find(&skill->model->tensors, cf_sprintf(skill->scope, "%s%s", skill->prefix, name));
}

static size_t count_tensors(const cf_tensors *tensors, const char *prefix)
{
    const size_t first = cf_tensors_lower_bound(tensors, prefix);
    size_t end = first;

    while (end < tensors->count && cf_after_prefix(tensors->by_name[end]->name, prefix))
        end++;
    return end - first;
}

/* 0 if the list is empty. */
static uint64_t first_layer(const cJSON *layers)
{
    uint64_t first = cJSON_GetArraySize(layers) > 0 ? UINT64_MAX : 0;
    uint64_t layer;

    CF_EACH_JSON (item, layers)
        if (cf_json_as_uint(item, &layer))
            first = cf_min(first, layer);
    return first;
}

/* Such a skill fits one backbone only, which it names by the genome's id, generation and hash. */
static bool is_bound_to(const cJSON *bound, const cJSON *genome)
{
    uint64_t ours;
    uint64_t theirs;

    return cmf_has_text(genome, "id") && CMF_SAYS(bound, "genome_id", cf_json_text(genome, "id")) &&
           cf_json_uint(bound, "generation", UINT64_MAX) == cf_json_uint(genome, "generation", 0) &&
           cmf_parse_hash(cf_json_text(bound, "master_trunk_hash"), &ours) &&
           cmf_parse_hash(cf_json_text(genome, "master_trunk_hash"), &theirs) && ours == theirs;
}

/* C38: the rules for every kind. Gives the first that is broken, or NULL. */
static const char *common_fault(const cmf_kind_check *s)
{
    static const cmf_member members[] = {{"layers", WHOLES, false},        {"overrides", LIST, false},
                                         {"state_effect", OBJECT, true},   {"name", TEXT, false},
                                         {"prompt_contract", TEXT, false}, {0}};
    const cmf_file *const file = s->model->cmf;
    const char *const fault = cmf_member_fault(s->scope, s->record, members);
    const cmf_rule rules[] = {
        {CMF_SAYS(s->record, "kind", "ffn_replace", "expert_append", "lookup"),
         "kind must be ffn_replace, expert_append or lookup"},
        {!fault, fault},
        {cmf_has_text(s->record, "id") && !strchr(cf_json_text(s->record, "id"), '.') &&
             !CMF_SAYS(s->record, "id", "backbone", "none", "auto"),
         "its id must not be empty, hold a dot, or be backbone, none or auto"},
        {is_bound_to(cf_json_get(s->record, "bound"), cf_json_get(file->header, "genome")),
         "bound must repeat the id, generation and master hash of the file's genome"},
        {!cf_json_get(s->record, "status") ||
             CMF_SAYS(s->record, "status", "quarantine", "active", "stale_regate", "retired"),
         "status must be quarantine, active, stale_regate or retired"},
        {cmf_all_within(s->layers, 0, file->sizes.layers - 1) &&
             !cmf_has_repeated_number(s->scope, s->layers),
         "layers must be the model's, with none twice"},
        {cf_json_as_uint(cf_json_get(s->effect, "state_bytes_added"), &(uint64_t){0}),
         "state_bytes_added must be a whole number"},
        {cf_json_uint(s->effect, "first_affected_layer", UINT64_MAX) == first_layer(s->layers),
         "first_affected_layer must be the first of its layers"},
        {(cJSON_GetArraySize(cf_json_get(s->record, "overrides")) > 0) ==
                 CMF_SAYS(s->record, "kind", "ffn_replace") &&
             !!cf_json_get(s->record, "experts") == CMF_SAYS(s->record, "kind", "expert_append") &&
             !!cf_json_get(s->record, "lookup") == CMF_SAYS(s->record, "kind", "lookup"),
         "of overrides, experts and lookup, it must have just the one that its kind needs"},
    };

    return cmf_first_fault(rules, CF_COUNT(rules));
}

/* As in §9, a replacement has its original's shape. It also records that tensor's hash, which holds until
 * requantisation. */
static const char *override_fault(const cmf_kind_check *s, const cJSON *override, const char *name)
{
    const cf_tensor *const base = cf_tensors_find(&s->model->tensors, name);
    const cf_tensor *const own = cmf_own_tensor(s, name);
    uint64_t hash;

    if (!own || !base || own->rank != base->rank || memcmp(own->dims, base->dims, sizeof base->dims) != 0)
        return cf_sprintf(s->scope, "the skill and the trunk must both hold %.200s, in one shape", name);
    if (!cmf_parse_hash(cf_json_text(override, "base_hash"), &hash) ||
        (hash != base->checksum && CMF_SAYS(cf_json_get(s->model->cmf->header, "genome"), "encoding", "f32")))
        return cf_sprintf(s->scope, "base_hash must be the hash of %.200s", name);
    return NULL;
}

/* ffn_replace: the overrides, the skill's tensors and its list of layers must all tell the same story. */
static const char *replacement_fault(const cmf_kind_check *s)
{
    const cJSON *const overrides = cf_json_get(s->record, "overrides");
    const size_t count = (size_t)cJSON_GetArraySize(overrides);
    const char **const names = CF_NEW(s->scope, const char *, count);
    const char **const layers = CF_NEW(s->scope, const char *, count);
    size_t done = 0;
    size_t distinct = 0;

    CF_EACH_JSON (item, overrides) {
        const char *const name = cf_json_text(item, "name");
        const char *rest = name ? cf_after_prefix(name, "model.layers.") : NULL;
        uint64_t layer;

        if (!rest || !cf_take_uint(rest, &layer, &rest) || !cf_after_prefix(rest, ".mlp."))
            return "each override must name a tensor of a layer's mlp";

        const char *const fault = override_fault(s, item, name);
        if (fault)
            return fault;
        names[done] = name;
        layers[done++] = cf_sprintf(s->scope, "%" PRIu64, layer);
    }
    cf_texts_sort(names, done);
    cf_texts_sort(layers, done);
    for (size_t i = 0; i < done; i++)
        distinct += i == 0 || strcmp(layers[i], layers[i - 1]) != 0;

    bool lists_its_layers = distinct == (size_t)cJSON_GetArraySize(s->layers);
    CF_EACH_JSON (item, s->layers)
        lists_its_layers &= cf_texts_contain(layers, done, cf_sprintf(s->scope, "%.0f", item->valuedouble));

    /* Only the last layer's FFN leaves no trace in the state that later tokens see. */
    const bool leaves_no_state =
        s->model->cmf->sizes.loops == 1 && first_layer(s->layers) + 1 == s->model->cmf->sizes.layers;
    const cmf_rule rules[] = {
        {done == s->tensor_count && !cf_texts_repeat(names, done),
         "its tensors and overrides must match one to one"},
        {lists_its_layers, "layers must be just those that its tensors name"},
        {CMF_SAYS(s->effect, "switch", "sequence_start") ||
             (leaves_no_state && CMF_SAYS(s->effect, "switch", "transparent")),
         "switch must be sequence_start, unless it changes only the last layer"},
    };
    return cmf_first_fault(rules, CF_COUNT(rules));
}

static void check_kind(cf_report *r, const cmf_kind_check *s, const char *id)
{
    const cf_place at = cmf_in(s->model->cmf, CMF_HEADER, "skills");
    const char *fault = common_fault(s);

    if (!fault)
        fault = CMF_SAYS(s->record, "kind", "ffn_replace") ? replacement_fault(s)
                : CMF_SAYS(s->record, "kind", "lookup")    ? cmf_lookup_fault(s)
                                                           : cmf_appended_experts_fault(s);
    CF_CHECK(r, CMF_SKILL_KIND, at, !fault, "skill %.80s is unsound: %s", id, fault);
}

/* A record with no kind is one of §9's, and must not use the later keys. */
static void check_plain_record(cf_report *r, const cmf_file *file, const cmf_skill *skill)
{
    static const char *const keys[] = {"bound",  "state_effect", "overrides",       "experts", "lookup",
                                       "status", "gate",         "prompt_contract", "origin"};

    for (size_t i = 0; i < CF_COUNT(keys); i++) {
        const cJSON *const value = cf_json_get(skill->record, keys[i]);

        CF_CHECK(r, CMF_SKILL_KIND, cmf_in(file, CMF_HEADER, "skills"),
                 !value || (cJSON_IsArray(value) && !value->child), "skill %.80s has %s, but no kind",
                 skill->id, keys[i]);
    }
}

void cmf_check_skill_kinds(cf_scope *scope, cf_report *report, const cf_container *model)
{
    const cmf_file *const file = model->cmf;
    cmf_growth *const growth = CF_NEW(scope, cmf_growth, file->skill_count ? model->tensors.count : 0);

    for (const cmf_skill *skill = file->skills; file->skills && skill < file->skills + file->skill_count;
         skill++) {
        if (!cf_json_get(skill->record, "kind")) {
            check_plain_record(report, file, skill);
            continue;
        }

        CF_SCRATCH(scratch, scope);
        const char *const prefix = cf_sprintf(scratch, "skill.%s.", skill->id);
        check_kind(report,
                   &(cmf_kind_check){scratch, model, skill->record, cf_json_get(skill->record, "layers"),
                                     cf_json_get(skill->record, "state_effect"), prefix,
                                     count_tensors(&model->tensors, prefix), growth},
                   skill->id);
    }
}
