/* A row's model, from its settings to its file. */
#include "conformance/suite/forward/tiny/parts.h"

#include "base/json_literal.h"
#include "base/sort.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/tensors.h"
#include "reference/cmf/model.h"

static const char usual_arch[] =
    "'arch_name':'tiny','hidden_size':32,'intermediate_size':44,'num_layers':2,'num_attention_heads':4,"
    "'num_kv_heads':4,'head_dim':8,'vocab_size':48,'rms_norm_eps':1e-5,'norm_style':'qwen',"
    "'rope_theta':10000.0,'tie_word_embeddings':false,'max_position_embeddings':512";

/* Greedy ids show a small error only where two logits are close, and more tokens make more such calls. */
static const char stress_arch[] = "'vocab_size':203,'max_position_embeddings':16384";

cf_random tiny_random(const tiny_case *row, const char *name)
{
    return (cf_random){cf_fnv1a(cf_span_of(name)) + row->seed * UINT64_C(0x2545f4914f6cdd1d)};
}

const char *tiny_name(const tiny_case *row)
{
    return row->name ? row->name : "chosen";
}

size_t tiny_decoys_before(const tiny_case *row)
{
    return row->decoys - cf_min(row->decoys / 2, 3);
}

/* The first and the last decoys have the name cut short, made longer, or changed in its last letter. */
const char *tiny_decoy_name(cf_scope *scope, const tiny_case *row, size_t index)
{
    const char *const name = tiny_name(row);
    const int length = (int)strlen(name);
    const bool is_after = index >= tiny_decoys_before(row);

    switch (is_after ? index - tiny_decoys_before(row) : index) {
    case 0:
        return cf_sprintf(scope, "%.*s", length - 1 - is_after, name);
    case 1:
        return cf_sprintf(scope, "%s%s", name, is_after ? "2" : "_v2");
    case 2:
        return cf_sprintf(scope, "%.*s%c", length - 1, name, is_after ? 'x' : name[length - 1] ^ ('a' ^ 'A'));
    default:
        return cf_sprintf(scope, "other%zu", index);
    }
}

static const cJSON *make_arch(cf_scope *scope, const tiny_case *row)
{
    cJSON *const arch = cf_json_put_literal(scope, cf_json_new_object(scope), usual_arch);

    cf_json_put_literal(scope, arch, row->is_stress ? stress_arch : NULL);
    if (!cf_json_get(cf_json_put_literal(scope, arch, row->arch), "layer_types"))
        cf_json_put_literal(scope, arch, "'layer_types':['FullAttention']");

    /* The list repeats for as many layers as there are. */
    cJSON *const kinds = cJSON_GetObjectItemCaseSensitive(arch, "layer_types");
    const cJSON *kind = kinds->child;
    for (uint64_t i = (uint64_t)cJSON_GetArraySize(kinds); i < cf_json_uint(arch, "num_layers", 0); i++) {
        cf_json_put_copy(kinds, NULL, kind);
        kind = kind->next;
    }
    return arch;
}

tiny_model tiny_model_of(cf_scope *scope, const tiny_case *row, cf_format format)
{
    tiny_model model = {
        .scope = scope, .row = row, .format = format, .folder = "", .arch = make_arch(scope, row)};

    model.settings = cf_settings_from_arch(scope, cf_report_new(scope, row->id), model.arch);
    return model;
}

cf_settings tiny_settings_of(cf_scope *scope, const tiny_case *row)
{
    return tiny_model_of(scope, row, CF_NO_FORMAT).settings;
}

static void break_tensor(tiny_model *m, cf_tensor *t)
{
    const uint64_t rows = t->dims[0];

    if (m->row->fault == TINY_DROP) {
        memmove(t, t + 1, (size_t)(m->tensors + --m->count - t) * sizeof *t);
    } else if (m->row->fault == TINY_TRANSPOSE) {
        cf_reverse_dims(t);
    } else if (m->row->fault == TINY_SHORTEN) {
        t->dims[0]--;
        t->payload.size -= t->payload.size / rows;
    } else if (m->row->fault == TINY_HALVE_ROWS || m->row->fault == TINY_HALVE_COLUMNS) {
        t->dims[m->row->fault == TINY_HALVE_COLUMNS] /= 2;
        t->payload.size /= 2;
    } else if (m->row->fault == TINY_AS_BYTES) {
        t->dtype_id = cmf_u8.id;
        t->payload.size = cf_tensor_elements(t);
    }
}

tiny_model tiny_reseeded(const tiny_model *m, uint32_t step)
{
    tiny_case *const row = CF_COPY(m->scope, m->row);

    row->seed += step;

    tiny_model other = tiny_model_of(m->scope, row, m->format);
    tiny_make_weights(&other);
    return other;
}

void tiny_add_copy(tiny_model *m, const char *prefix, const cf_tensor *tensor)
{
    cf_tensor *const copy = CF_PUSH(m->scope, m->tensors, m->count);

    *copy = *tensor;
    copy->name = cf_sprintf(m->scope, "%s%s", prefix, tensor->name);
}

/* Another model's tensors stand before this one's and after them. */
static void add_lookalikes(tiny_model *m)
{
    const tiny_model own = *m;
    const tiny_model other = tiny_reseeded(m, 1);

    m->tensors = NULL;
    m->count = 0;
    for (size_t i = 0; i < other.count; i++)
        tiny_add_copy(m, "vision.", &other.tensors[i]);
    for (size_t i = 0; i < own.count; i++)
        tiny_add_copy(m, "", &own.tensors[i]);
    for (size_t i = 0; i < other.count; i++)
        tiny_add_copy(m, "audio_", &other.tensors[i]);
}

const char *tiny_write(cf_trial *trial, tiny_model *m)
{
    tiny_make_weights(m);
    tiny_add_skill_weights(m);
    tiny_add_skills_with_kinds(m);
    if (tiny_is_laid_out(m, TINY_LOOKALIKES))
        add_lookalikes(m);
    tiny_encode_weights(m, trial->ops);
    tiny_describe_prism(m);
    for (size_t i = 0; m->row->tensor && i < m->count; i++)
        if (strcmp(m->tensors[i].name, m->row->tensor) == 0)
            break_tensor(m, &m->tensors[i]);
    if (tiny_is_laid_out(m, TINY_SORTED))
        CF_SORT_BY(m->tensors, m->count, name);
    if (tiny_is_laid_out(m, TINY_REVERSED))
        cf_reverse(m->tensors, m->count, sizeof *m->tensors);
    if (m->row->stated)
        m->arch = cf_json_put_literal(m->scope, cf_json_copy(m->scope, m->arch), m->row->stated);
    return cf_suite_format_of(m->format)->write_tiny(trial, m);
}
