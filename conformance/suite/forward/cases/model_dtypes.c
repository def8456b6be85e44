/* Each dtype through the forward pass and generation. A runtime's products are other code than its decoder,
 * and differ again between prefill and decoding, and from one role to another. */
#include "conformance/suite/forward/tiny/tiny.h"

#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/dtypes/probe.h"

#define AS_LAYERS .twin = "layers"
#define CODES TINY_RANDOM_CODES

/* '$' stands for the dtype, and '%' for a common quantised one. In a mixed model, the layers between them
 * part each of q, k and v from the other two, and gate from up in both ways. */
#define MIXED                                                                                                \
    "'0.self_attn.q':'$','0.self_attn.k':'$','0.mlp.gate':'$','0.mlp.down':'$','1.self_attn.v':'$',"         \
    "'1.self_attn.o':'$','1.mlp.up':'$','2.self_attn.k':'$','2.mlp.gate':'$','2.mlp.up':'$'"
#define EVERY_MATRIX "'proj':'$','embed':'$','lm_head':'$'"
#define NARROW "'num_layers':1,'hidden_size':32,'num_attention_heads':4,'num_kv_heads':2,'head_dim':8,"

static const tiny_case both_formats[] = {
    {"layers", "the layers' matrices are $", .dtypes = "'proj':'$'", .prompt = 5},
    {"all", "every matrix is $, with any codes", .features = CODES, .dtypes = EVERY_MATRIX, .prompt = 1,
     AS_LAYERS},
    {"long", "every matrix is $, and the prompt has 75 tokens", .features = CODES, .dtypes = EVERY_MATRIX,
     .prompt = 75, AS_LAYERS},
    {"tied", "the embedding is $, and is also the head", .features = CODES | TINY_NO_HEAD, TINY_TIED,
     .dtypes = "'embed':'$'", .prompt = 19, AS_LAYERS},
    {"mixed-f16", "matrices of $ and f16 share each layer", .features = CODES, .arch = "'num_layers':3",
     .dtypes = "'weight':'f16','lm_head':'$'," MIXED, .prompt = 6, AS_LAYERS},
    {"mixed-quantised", "matrices of $ and % share each layer", .features = CODES, .arch = "'num_layers':3",
     .dtypes = "'proj':'%','lm_head':'%','embed':'$'," MIXED, .prompt = 35},
    {"wide", "an FFN in $ has 4,352 neurons", .features = CODES, .arch = NARROW "'intermediate_size':4352",
     .dtypes = "'mlp':'$'", .prompt = 9, AS_LAYERS},
};

#define SMALL_SCALES                                                                                         \
    "small-scales", "one matrix in $ has values so small that its f16 numbers are subnormal",                \
        .features = CODES, .arch = "'num_layers':1", .dtypes = "'up_proj':'$'", AS_LAYERS

/* The scale of a block of 256 is a thousandth of its values as it is. */
static const tiny_case small_scales[] = {{SMALL_SCALES, .gains = "'up_proj':0.0002,'down_proj':5000"},
                                         {SMALL_SCALES, .gains = "'up_proj':0.02,'down_proj':50"}};

static const tiny_case float_rows[] = {
    {"vectors", "the norms are $ too", .dtypes = "'weight':'$'", AS_LAYERS},
};

static const tiny_case ragged_rows[] = {
    {"ragged", "no matrix in $ has rows of whole groups", .features = CODES,
     .arch = "'hidden_size':42,'num_attention_heads':3,'num_kv_heads':1,'head_dim':14,'intermediate_size':77",
     .dtypes = EVERY_MATRIX, .prompt = 11, AS_LAYERS},
};

static const tiny_case cmf_rows[] = {
    {"masked", "a mask turns off neurons and heads of matrices in $", CMF_RUNTIME_MASK_BITS,
     CODES | TINY_MASK_NEURONS | TINY_MASK_HEADS, .dtypes = "'proj':'$'", .request = TINY_TASK},
    {"skill", "a skill in $ replaces matrices in f16, and one in f16 a matrix in $",
     CMF_RUNTIME_SKILL_OVERLAY, CODES, .skill = "layers.1.mlp o_proj", .request = TINY_SKILL,
     .dtypes = "'weight':'f16','o_proj':'$','chosen.model.layers.0':'f16','chosen.model.layers.1':'$'"},
    {"experts", "some experts are $, and others f16", CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS,
     .arch = TINY_MOE(6, 2, 32), .prompt = 21,
     .dtypes = "'experts':'$','0.mlp.experts.0':'f16','1.mlp.experts.3':'f16','experts.5.up':'f16'"},
    {"biases", "q, k and v in $ have biases", CMF_RUNTIME_DISPATCH, CODES | TINY_BIASES,
     .dtypes = "'proj.weight':'$'"},
};

typedef struct {
    cf_suite *suite;
    cf_format format;
    const cf_dtype *dtype, *partner;
    const char *name; /* in lower case */
} dtype_cases;

static const char *filled(const dtype_cases *s, const char *text)
{
    cf_scope *const scope = s->suite->scope;

    return cf_replace_all(scope, cf_replace_all(scope, text, "$", s->dtype->name), "%", s->partner->name);
}

/* Rows of several blocks, in an odd number where that is cheap. */
static const char *usual_sizes(const cf_dtype *dtype)
{
    return dtype->block_elements > CF_GROUP
               ? "'hidden_size':256,'intermediate_size':512,'num_layers':1,'num_attention_heads':8,"
                 "'num_kv_heads':2,'head_dim':32"
               : "'hidden_size':96,'intermediate_size':160,'num_attention_heads':6,'num_kv_heads':3,'head_"
                 "dim':16";
}

static void add(const dtype_cases *s, const tiny_case *rows, size_t count)
{
    cf_scope *const scope = s->suite->scope;
    const tiny_profile profile = {
        cf_sprintf(scope, "weights.%s", s->name),
        filled(s, "Models whose weights are $, in each role and among other dtypes."), false};

    for (const tiny_case *row = rows; row < rows + count; row++) {
        tiny_case run = tiny_merge(scope, (tiny_case){.arch = usual_sizes(s->dtype)}, row);

        run.id = cf_sprintf(scope, "product/%s/%s", s->name, row->id);
        run.twin = row->twin ? cf_sprintf(scope, "product/%s/%s", s->name, row->twin) : NULL;
        run.description = filled(s, row->description);
        run.dtypes = filled(s, row->dtypes);
        tiny_add_runs(s->suite, s->format, profile, &run, 1);
    }
}

static void add_dtype(cf_suite *suite, cf_format format, const cf_dtype *dtype, const cf_dtype *partner)
{
    const dtype_cases s = {suite, format, dtype, partner, cf_dtype_lower_name(suite->scope, dtype)};

    add(&s, both_formats, CF_COUNT(both_formats));
    add(&s, &small_scales[dtype->block_elements > CF_GROUP], 1);
    if (!dtype->is_quantised)
        add(&s, float_rows, CF_COUNT(float_rows));
    if (tiny_dtype_suits(dtype, 2, 42, 77))
        add(&s, ragged_rows, CF_COUNT(ragged_rows));
    if (format == CF_CMF)
        add(&s, cmf_rows, CF_COUNT(cmf_rows));
}

/* One run of each, to keep the suite small. */
static void add_to_gguf(cf_suite *suite, const cf_dtype *dtype)
{
    const dtype_cases s = {suite, CF_GGUF, dtype, dtype, cf_dtype_lower_name(suite->scope, dtype)};

    add(&s,
        &(tiny_case){"all", "every matrix is $, with any codes", .features = CODES,
                     .op = &cf_operation_forward, .dtypes = EVERY_MATRIX, .prompt = 5},
        1);
}

void cf_family_model_dtypes(cf_suite *suite)
{
    const cf_dtype *dtype;

    for (size_t i = 0; (dtype = cf_dtype_at(i)); i++) {
        if (tiny_can_hold_weights(dtype, CF_P64))
            add_dtype(suite, CF_P64, dtype, dtype == &p64_q8_0 ? &p64_q4_0 : &p64_q8_0);
        if (tiny_can_hold_weights(dtype, CF_GGUF) && cf_format_lists_dtype(CF_GGUF, dtype))
            add_to_gguf(suite, dtype);
        if (tiny_can_hold_weights(dtype, CF_CMF))
            add_dtype(suite, CF_CMF, dtype, dtype == &cmf_q8_row ? &cmf_q4_block : &cmf_q8_row);
    }
}
