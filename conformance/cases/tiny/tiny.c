#include "conformance/cases/tiny/parts.h"

#include "base/json_literal.h"
#include "base/text.h"

static const char usual_arch[] =
    "'arch_name':'tiny','hidden_size':32,'intermediate_size':44,'num_layers':2,'num_attention_heads':4,"
    "'num_kv_heads':4,'head_dim':8,'vocab_size':48,'rms_norm_eps':1e-5,'norm_style':'qwen',"
    "'rope_theta':10000.0,'tie_word_embeddings':false,'max_position_embeddings':512";
static const char usual_tokens[] = "'tokens':[5,47,0,19,33,5,26,12,41,8]";

static const cJSON *make_arch(cf_scope *scope, const tiny_case *row)
{
    cJSON *const arch = cf_json_put_literal(scope, cf_json_new_object(scope), usual_arch);

    if (!cf_json_get(cf_json_put_literal(scope, arch, row->arch), "layer_types")) {
        cJSON *const kinds = cf_json_put_array(arch, "layer_types");

        for (uint64_t i = cf_json_uint(arch, "num_layers", 0); i > 0; i--)
            cf_json_put_text(kinds, NULL, "FullAttention");
    }
    return arch;
}

static void build(cf_trial *trial)
{
    const tiny_case *const row = trial->test->data;
    tiny_model model = {.scope = trial->scope, .row = row, .arch = make_arch(trial->scope, row)};

    model.settings = cf_settings_from_arch(trial->scope, cf_report_new(trial->scope, row->id), model.arch);
    tiny_make_tensors(&model);
    if (trial->test->format == CF_P64)
        tiny_write_p64(trial, &model);
    else
        tiny_write_cmf(trial, &model);

    if (trial->test->op != &cf_operation_open && trial->test->op != &cf_operation_open_set)
        cf_json_put_literal(trial->scope, trial->request, usual_tokens);
    if (trial->test->format == CF_P64 && trial->test->op == &cf_operation_forward)
        cf_json_put_literal(trial->scope, trial->request, "'params':{'rms_eps':1e-5,'rope':'adjacent'}");
    cf_json_put_literal(trial->scope, trial->request, row->request);
}

void tiny_add_cases(cf_suite *suite, tiny_profile profile, const tiny_case *rows, size_t count)
{
    for (const tiny_case *row = rows; row < rows + count; row++)
        cf_suite_add(
            suite,
            &(cf_case){
                .id = row->id,
                .description = row->description,
                .format = cf_after_prefix(row->id, "p64/") ? CF_P64 : CF_CMF,
                .op = row->op ? row->op : &cf_operation_forward,
                .profile = profile.name ? cf_suite_profile(suite, profile.name, profile.description) : NULL,
                CF_CLAUSES(row->clause),
                .expect = row->expect,
                .twin_id = row->twin,
                .may_refuse = profile.may_refuse && row->expect == CF_EXPECT_ACCEPT,
                .needs_feature = (row->features & TINY_OPTIONAL) != 0,
                .build = build,
                .data = row,
            });
}
