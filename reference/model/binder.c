#include "reference/model/binder.h"

#include "base/text.h"
#include "reference/model/names.h"

enum { NAME_SIZE = 160, NEAR_MISS_CANDIDATES = 2000 };

bool cf_bind_source(cf_binder *b)
{
    cf_settings *const s = &b->model->settings;

    b->root = "model.";
    b->prefix = "";
    if (!cf_format_row_of(b->file->format)->bind(b))
        return false;
    if (b->options->rms_eps)
        s->rms_eps = *b->options->rms_eps;
    if (b->options->rope)
        s->rope.pairing = *b->options->rope;
    return cf_settings_check(b->report, s);
}

void cf_assume(cf_binder *b, const char *format, ...)
{
    *CF_PUSH(b->scope, b->model->assumptions, b->model->assumption_count) = CF_FORMATTED(b->scope, format);
}

void cf_binder_enter(cf_binder *b, const char *format, ...)
{
    b->prefix = CF_FORMATTED(b->scope, format);
}

const cf_tensor *cf_binder_peek(const cf_binder *b, const char *name)
{
    CF_SCRATCH(scratch, b->scope);
    return cf_tensors_find(&b->tensors, cf_sprintf(scratch, "%s%s", b->prefix, name));
}

void cf_binder_pass_over(cf_binder *b, const char *start)
{
    for (size_t i = cf_tensors_lower_bound(&b->tensors, start);
         i < b->tensors.count && cf_after_prefix(b->tensors.by_name[i]->name, start); i++)
        b->is_used[b->tensors.by_name[i] - b->tensors.items] = true;
}

/* Findings speak of a tensor as its file does. */
static const cf_tensor *as_stored(const cf_binder *b, const cf_tensor *tensor)
{
    const ptrdiff_t index = tensor - b->tensors.items;

    return b->origins ? b->origins[index] : &b->file->tensors.items[index];
}

static cf_place place_of(const cf_binder *b, const cf_tensor *tensor)
{
    return (cf_place){b->file->shard_count ? CF_NOWHERE : tensor->record, NULL, as_stored(b, tensor)->name};
}

static const char *size_text(cf_scope *scope, uint64_t size)
{
    return size == CF_ANY_SIZE ? "any" : cf_sprintf(scope, "%" PRIu64, size);
}

static const char *shape_text(const cf_binder *b, uint64_t rows, uint64_t cols)
{
    if (rows == 1)
        return cf_sprintf(b->scope, "[%s]", size_text(b->scope, cols));
    return cf_sprintf(b->scope, "[%s, %s]", size_text(b->scope, b->rules.has_gguf_spelling ? cols : rows),
                      size_text(b->scope, b->rules.has_gguf_spelling ? rows : cols));
}

static bool fits(uint64_t rows, uint64_t cols, uint64_t wanted_rows, uint64_t wanted_cols)
{
    return (wanted_rows == CF_ANY_SIZE || rows == wanted_rows) &&
           (wanted_cols == CF_ANY_SIZE || cols == wanted_cols);
}

static bool check_encoding(const cf_binder *b, const cf_tensor *tensor)
{
    const cf_dtype *const dtype = tensor->payload.dtype;

    return CF_CHECK(b->report, MODEL_UNSUPPORTED, place_of(b, tensor),
                    dtype && (dtype->decode || dtype->is_raw), "its dtype, %" PRIu32 " (%s), is unsupported",
                    tensor->dtype_id, dtype ? dtype->name : "unknown") &&
           CF_CHECK(b->report, MODEL_TENSOR_ENCODING, place_of(b, tensor),
                    tensor->payload.is_decodable && !dtype->is_raw,
                    "the model cannot run: this %s payload cannot be decoded into weights", dtype->name);
}

static void use(cf_binder *b, const cf_tensor *tensor, uint64_t rows, uint64_t cols)
{
    const cf_payload *const p = &tensor->payload;
    const bool has_shape =
        CF_CHECK(b->report, MODEL_TENSOR_SHAPE, place_of(b, tensor), fits(p->rows, p->cols, rows, cols),
                 "its shape is %s, but the model needs %s%s",
                 cf_tensor_shape_text(b->scope, as_stored(b, tensor)), shape_text(b, rows, cols),
                 fits(p->cols, p->rows, rows, cols) ? ": it fits only with its dimensions reversed" : "");

    b->is_used[tensor - b->tensors.items] = true;
    b->fault_count += !(has_shape && check_encoding(b, tensor));
}

/* Each listed skill brings its own tensor or, if it has none, the backbone's. */
static cf_weight with_skills(cf_binder *b, const cf_tensor *base)
{
    const size_t count = b->options->skill_count;
    CF_SCRATCH(scratch, b->scope);
    cf_blend_term *const terms = CF_NEW(b->scope, cf_blend_term, count + 1);
    bool is_replaced = false;

    for (size_t i = 0; i < count; i++) {
        const cf_skill_share *const skill = &b->options->skills[i];
        const cf_tensor *const own =
            cf_tensors_find(&b->tensors, cf_sprintf(scratch, "skill.%s.%s", skill->id, base->name));

        if (own)
            use(b, own, base->payload.rows, base->payload.cols);
        terms[i] = (cf_blend_term){own ? own : base, skill->share};
        is_replaced |= own != NULL;
    }
    if (!is_replaced || (count == 1 && terms[0].share == 1))
        return (cf_weight){.tensor = terms[0].tensor};
    return (cf_weight){.tensor = base, .terms = terms};
}

cf_weight cf_bind_optional(cf_binder *b, const char *name, uint64_t rows, uint64_t cols)
{
    const cf_tensor *const tensor = cf_binder_peek(b, name);

    if (!tensor)
        return (cf_weight){0};
    use(b, tensor, rows, cols);
    return cf_with_prism(b, b->options->skill_count ? with_skills(b, tensor) : (cf_weight){.tensor = tensor});
}

cf_weight cf_bind(cf_binder *b, const char *name, uint64_t rows, uint64_t cols)
{
    const cf_weight weight = cf_bind_optional(b, name, rows, cols);

    if (!weight.tensor) {
        *CF_PUSH(b->scope, b->absent, b->absent_count) = cf_sprintf(b->scope, "%s%s", b->prefix, name);
        b->fault_count++;
    }
    return weight;
}

static bool belongs_to_active_skill(const cf_binder *b, const char *name)
{
    const char *const rest = cf_after_prefix(name, "skill.");

    for (size_t i = 0; rest && i < b->options->skill_count; i++) {
        const char *const after_id = cf_after_prefix(rest, b->options->skills[i].id);

        if (after_id && (cf_after_prefix(after_id, ".model.") || cf_after_prefix(after_id, ".lm_head.")) &&
            !cf_after_prefix(after_id, ".model.mtp."))
            return true;
    }
    return false;
}

/* Caches of what the pass computes anyway. */
static bool is_redundant(const char *name)
{
    return cf_ends_with(name, ".down_proj.t") || cf_ends_with(name, ".down_proj.t.weight") ||
           cf_ends_with(name, ".rotary_emb.inv_freq");
}

static bool is_unused(const cf_binder *b, size_t index)
{
    const char *const name = b->tensors.items[index].name;

    return !b->is_used[index] && !is_redundant(name) &&
           (!cf_after_prefix(name, "skill.") || !b->rules.has_skills || belongs_to_active_skill(b, name));
}

static const char *near_miss(const cf_binder *b, const char *name)
{
    cf_nearest nearest = {.typed = name};

    for (size_t i = 0, offered = 0; i < b->tensors.count && offered < NEAR_MISS_CANDIDATES; i++)
        if (is_unused(b, i) && strnlen(as_stored(b, &b->tensors.items[i])->name, NAME_SIZE) < NAME_SIZE) {
            cf_nearest_offer(&nearest, as_stored(b, &b->tensors.items[i])->name);
            offered++;
        }
    return nearest.best ? cf_sprintf(b->scope, "; the nearest unused name is %s", nearest.best) : "";
}

static void report_absent(const cf_binder *b)
{
    const cf_block_style style = b->absent_count ? cf_block_style_of(&b->tensors) : CF_TWO_NORMS;

    for (size_t i = 0; i < b->absent_count; i++) {
        const char *const spelled =
            b->rules.has_gguf_spelling ? cf_gguf_name(b->scope, b->absent[i], style) : NULL;
        const char *const name = spelled ? spelled : b->absent[i];

        CF_RAISE(b->report, MODEL_TENSOR_ABSENT, ((cf_place){CF_NOWHERE, NULL, name}),
                 "the model cannot run without this tensor, which is absent%s",
                 i < CF_FINDINGS_PER_CLAUSE ? near_miss(b, name) : "");
    }
}

static void report_unused(cf_binder *b, const cf_tensor *tensor)
{
    const char *const name = tensor->name;
    const bool is_renamed = strcmp(name, as_stored(b, tensor)->name) != 0;
    const bool is_in_model = !b->rules.has_other_tensors || cf_after_prefix(name, b->root) ||
                             cf_after_prefix(name, "lm_head.") || cf_after_prefix(name, "skill.");

    if (!CF_CHECK(b->report, CMF_MODEL_EXTRA_TENSOR, place_of(b, tensor), is_in_model,
                  "this tensor is outside the model, and the forward pass does not read it"))
        return;
    if (b->options->ignores_unused_tensors)
        cf_assume(b, "%.200s is unused, and is ignored as asked", name);
    else
        CF_RAISE(
            b->report, MODEL_TENSOR_UNUSED, place_of(b, tensor),
            "the forward pass has no use for this tensor%s%s: it is misnamed, or its operator is unsupported",
            is_renamed ? ", which stands for " : "", is_renamed ? name : "");
}

void cf_binder_finish(cf_binder *b)
{
    report_absent(b);
    for (size_t i = 0; i < b->tensors.count && !cf_binder_has_given_up(b); i++)
        if (is_unused(b, i))
            report_unused(b, &b->tensors.items[i]);
}
