/* Requests that follow others in one process. Each pair is alike in all but one thing, which a cache might
 * leave out of its key, or a buffer that is used again might keep. */
#include "conformance/suite/forward/tiny/tiny.h"

#include "base/text.h"

#define AS_LLAMA .twin = "feature/llama"
#define AS_SKILL .twin = "feature/skill"
#define AS_MASK .twin = "feature/mask"
#define MASKED CMF_RUNTIME_MASK_BITS, TINY_MASK_NEURONS | TINY_MASK_HEADS
#define SKILLED CMF_RUNTIME_SKILL_OVERLAY, .skill = "mlp v_proj", .decoys = 2
#define FILE_WITH(...) .model = (&(const tiny_case){__VA_ARGS__})
#define ANOTHER_SEED FILE_WITH(.seed = 1)

enum { PROMPT = 40, MOST_EARLIER = 6 };

/* The first step is always taken. An operation that is left out is that of the case, and then the other. */
typedef struct {
    tiny_case row;
    tiny_earlier steps[MOST_EARLIER];
} sequence;

static const sequence both_formats[] = {
    {{"same", "the same request came before", AS_LLAMA}, {{0}}},
    {{"prefix", "the start of the prompt came before", AS_LLAMA}, {{.prompt = 21}}},
    {{"longer", "a longer prompt with the same start came before", AS_LLAMA}, {{.prompt = 150}}},
    {{"unrelated-longer", "another, longer prompt came before", .prompt = 3, AS_LLAMA},
     {{.prompt = 150, .until = 150}}},
    {{"unrelated-shorter", "another, shorter prompt came before", .prompt = 150, AS_LLAMA},
     {{.prompt = 3, .until = 3}}},
    {{"first-token", "a prompt that differs in its first token came before", .prompt = 5, AS_LLAMA},
     {{.until = 1}}},
    {{"middle", "a prompt that differs in its middle came before", AS_LLAMA}, {{.from = 33, .until = 38}}},
    {{"early", "a prompt that differs in its first half came before", AS_LLAMA}, {{.from = 1, .until = 20}}},
    {{"start", "a long prompt that differs only in its first tokens came before", .prompt = 70, AS_LLAMA},
     {{.until = 16}}},
    {{"shifted", "the prompt from its 64th token on came before", .prompt = 140, AS_LLAMA}, {{.shift = 64}}},
    {{"backwards", "the same tokens came before, last to first", AS_LLAMA}, {{.is_backwards = true}}},
    {{"last-token", "a prompt that differs in its last token came before", AS_LLAMA},
     {{.from = PROMPT - 1, .until = PROMPT}}},
    {{"late", "a prompt that differs only after 256 tokens came before", .prompt = 290, AS_LLAMA},
     {{.from = 260, .until = 288}}},
    {{"next-turn", "the prompt is an earlier one, what was generated from it, and more", AS_LLAMA},
     {{&cf_operation_generate, "'max_tokens':3", 4, .is_continued = true}}},
    {{"other-weights", "a file of the same name and size, with other weights, came before", AS_LLAMA},
     {{ANOTHER_SEED}}},
    {{"one-tensor", "a file that differs in one tensor came before", AS_LLAMA},
     {{FILE_WITH(.gains = "'layers.1.self_attn.v_proj':-1")}}},
    {{"other-rope-base", "a file that differs in its RoPE base came before", .arch = "'rope_theta':77.0",
      AS_LLAMA},
     {{FILE_WITH(.arch = "'rope_theta':11.0"), .prompt = 60}}},
    {{"other-heads", "a file with the same tensors, cut into other heads, came before",
      .arch = "'rope_theta':78.0", AS_LLAMA},
     {{FILE_WITH(.arch = "'num_attention_heads':2,'num_kv_heads':2,'head_dim':16")}}},
    {{"other-dtype", "a file with the same shapes in another dtype came before", AS_LLAMA},
     {{FILE_WITH(.seed = 1, .dtypes = "'weight':'f16'")}}},
    {{"larger-model", "a model that is larger in every way came before", AS_LLAMA},
     {{FILE_WITH(.arch = "'hidden_size':80,'num_attention_heads':8,'num_kv_heads':8,'head_dim':10,"
                         "'num_layers':3,'intermediate_size':130,'vocab_size':700")}}},
    {{"smaller-model", "a model that is smaller in every way came before", AS_LLAMA},
     {{FILE_WITH(.arch = "'hidden_size':8,'num_attention_heads':2,'num_kv_heads':1,'head_dim':4,"
                         "'num_layers':1,'intermediate_size':9,'vocab_size':11"),
       .prompt = 2}}},
    {{"tied-head", "a model with a tied head came before", AS_LLAMA},
     {{FILE_WITH(.features = TINY_NO_HEAD, TINY_TIED)}}},
    {{"stop-id", "a file whose stop id would come up here came before", .features = TINY_LIKELY_LAST,
      .op = &cf_operation_generate, AS_LLAMA},
     {{FILE_WITH(.stop_id = 202)}}},
    {{"refused", "a model that lacks its last tensor came before", AS_LLAMA},
     {{FILE_WITH(.seed = 1, .fault = TINY_DROP, .tensor = "model.layers.1.mlp.down_proj.weight")}}},
    {{"bad-token", "a prompt ran, and then one with the case's start and a token out of range", .prompt = 6,
      AS_LLAMA, .request = "'tokens':[9,8,7,6,5,4]"},
     {{.until = 6}, {.request = "'tokens':[9,8,7,6,5,203]"}}},
    {{"not-finite", "a model whose values overflow came before, with a longer prompt", AS_LLAMA},
     {{FILE_WITH(.gains = "'v_proj':1e30,'o_proj':1e30"), .prompt = 150}}},
    {{"back-again", "the file was used, and then five others", AS_LLAMA},
     {{0},
      {ANOTHER_SEED},
      {FILE_WITH(.seed = 2)},
      {FILE_WITH(.seed = 3)},
      {FILE_WITH(.seed = 4)},
      {FILE_WITH(.seed = 5)}}},
};

static const sequence p64_sequences[] = {
    {{"other-pairing", "the same prompt came before with the other RoPE pairing", AS_LLAMA},
     {{.request = "'params':{'rms_eps':1e-5,'rope':'half'}"}}},
    {{"other-epsilon", "the same prompt came before with another epsilon", AS_LLAMA},
     {{.request = "'params':{'rms_eps':1.0,'rope':'adjacent'}"}}},
    {{"no-params", "the request has no params, and the one before had", .request = "'params':null", AS_LLAMA},
     {{.request = "'params':{'rms_eps':1.0,'rope':'half'}"}}},
    {{"other-variant", "a file with biases, and q and k norms, came before", AS_LLAMA},
     {{FILE_WITH(.features = TINY_BIASES | TINY_HEAD_NORMS)}}},
    {{"other-rope-scale", "a file that differs in its rope_scale came before", .arch = "'rope_theta':79.0",
      AS_LLAMA},
     {{FILE_WITH(.rope_scale = 4), .prompt = 60}}},
};

static const sequence cmf_sequences[] = {
    {{"other-epsilon", "a file that differs in its epsilon came before", AS_LLAMA},
     {{FILE_WITH(.arch = "'rms_norm_eps':1.0")}}},
    {{"other-variant", "a file with biases, q and k norms, gemma norms and a window came before", AS_LLAMA},
     {{FILE_WITH(.features = TINY_BIASES | TINY_HEAD_NORMS,
                 .arch = "'norm_style':'gemma'," TINY_WINDOW(3))}}},
    {{"other-norm-style", "a file with the same bytes for its norms, but in the gemma style, came before",
      .seed = 7, AS_LLAMA},
     {{FILE_WITH(.features = TINY_NORMS_OF_OTHER_STYLE, .arch = "'norm_style':'gemma'")}}},
    {{"task-then-none", "the same prompt came before under a mask", MASKED, AS_MASK},
     {{.request = TINY_TASK}}},
    {{"none-then-task", "the same prompt came before with no mask", MASKED, .request = TINY_TASK, AS_MASK},
     {{0}}},
    {{"task-then-task", "the same prompt came before under another mask", MASKED,
      .request = "'task':'general'", AS_MASK},
     {{.request = TINY_TASK}}},
    {{"layers-then-none", "the same prompt came before with layers turned off", CMF_RUNTIME_MASK_BITS,
      TINY_MASK_LAYERS, AS_MASK},
     {{.request = TINY_TASK}}},
    {{"experts-then-none", "the same prompt came before with experts turned off", CMF_RUNTIME_MASK_EXPERTS,
      TINY_HEAD_NORMS | TINY_MASK_EXPERTS, .arch = TINY_MOE(10, 3, 12), .twin = "feature/mask-experts"},
     {{.request = TINY_TASK}}},
    {{"task-in-other-file", "a mask of the same name came before, in another file", MASKED,
      .request = TINY_TASK, AS_MASK},
     {{.request = TINY_TASK, ANOTHER_SEED}}},
    {{"skill-then-none", "the same prompt came before with a skill", SKILLED, AS_SKILL},
     {{.request = TINY_SKILL}}},
    {{"none-then-skill", "the same prompt came before with no skill", SKILLED, .request = TINY_SKILL,
      AS_SKILL},
     {{0}}},
    {{"skill-then-skill", "the same prompt came before with another skill", SKILLED, .request = TINY_SKILL,
      AS_SKILL},
     {{.request = "'skill':'chose'"}}},
    {{"skill-twice", "the same prompt came before with the same skill", SKILLED, .request = TINY_SKILL,
      AS_SKILL},
     {{.request = TINY_SKILL}}},
    {{"skill-then-smaller-skill", "the same prompt came before with a skill that replaces other tensors",
      CMF_RUNTIME_SKILL_OVERLAY, TINY_SKILLS, .request = "'skill':'code'", AS_SKILL},
     {{.request = "'skill':'wide'"}}},
    {{"skill-in-other-file", "a skill of the same name came before, in another file", SKILLED,
      .request = TINY_SKILL, AS_SKILL},
     {{.request = TINY_SKILL, ANOTHER_SEED}}},
    {{"blend-then-none", "the same prompt came before with a blend of skills", CMF_RUNTIME_SKILL_OVERLAY,
      TINY_SKILLS, AS_SKILL},
     {{&cf_operation_blend, .request = "'skills':[{'id':'prose','weight':0.5},{'id':'wide','weight':0.5}]"}}},
    {{"route-then-none", "the same prompt was routed before", CMF_RUNTIME_SKILL_OVERLAY, TINY_SKILLS,
      AS_SKILL},
     {{.op = &cf_operation_route}}},
    {{"blend-then-blend", "the same skills were blended before, by other weights", CMF_RUNTIME_SKILL_BLEND,
      TINY_SKILLS, .request = "'skills':[{'id':'prose','weight':0.875},{'id':'wide','weight':0.125}]",
      .op = &cf_operation_blend},
     {{.request = "'skills':[{'id':'prose','weight':0.125},{'id':'wide','weight':0.875}]"}}},
    {{"skill-then-route", "another prompt ran with a skill, and was routed", CMF_RUNTIME_SKILL_ROUTING,
      TINY_SKILLS, .request = "'tokens':[21,20,20,21,20,21]", .op = &cf_operation_route},
     {{.request = "'tokens':[10,11,10,11,11,10]"}, {&cf_operation_forward, "'skill':'wide'", .prompt = 6}}},
    {{"neighbouring-shards", "a set whose names start like this one's, in the same folder, came before",
      CMF_RUNTIME_SHARD_SET, .sharding = TINY_SHARDS, .set_name = "model-v1.5", .twin = "feature/shards"},
     {{FILE_WITH(.seed = 1, .set_name = "model-v1.5-0")}}},
    {{"other-shards", "a set with the same names, and other weights, came before", CMF_RUNTIME_SHARD_SET,
      .sharding = TINY_SHARDS, .twin = "feature/shards"},
     {{ANOTHER_SEED}}},
};

/* Such state cannot simply be cut back to a shared start. */
static const sequence cmf_extensions[] = {
    {{"window-longer", "a longer prompt with the same start went through a window", CMF_RUNTIME_EXTENSIONS,
      TINY_BIASES, .arch = TINY_WINDOW(5)},
     {{.prompt = 150, .from = 37, .until = 150}}},
    {{"linear-longer", "a longer prompt with the same start went through a GatedDeltaNet",
      CMF_RUNTIME_LINEAR_ATTENTION, TINY_OUTPUT_GATE | TINY_HEAD_NORMS, .prompt = 5,
      .arch = TINY_DELTA_NET ",'layer_types':['LinearAttention','FullAttention']"},
     {{.prompt = 150, .from = 3, .until = 150}}},
};

static bool is_step(const tiny_earlier *step)
{
    return step->op || step->request || step->prompt || step->model;
}

static void add_case(cf_suite *suite, cf_format format, tiny_profile profile, const sequence *s,
                     const cf_operation *op, const cf_operation *earlier_op)
{
    tiny_earlier *const steps = CF_NEW(suite->scope, tiny_earlier, MOST_EARLIER + 1);
    tiny_case row = s->row;

    for (size_t i = 0; i < MOST_EARLIER && (i == 0 || is_step(&s->steps[i])); i++) {
        steps[i] = s->steps[i];
        steps[i].op = steps[i].op ? steps[i].op : earlier_op;
    }
    row.id = cf_sprintf(suite->scope, "sequence/%s/after-%s", row.id, steps[0].op->name);
    row.op = op;
    row.prompt = row.prompt ? row.prompt : PROMPT;
    row.earlier = steps;
    tiny_add_runs(suite, format, profile, &row, 1);
}

static void add(cf_suite *suite, cf_format format, tiny_profile profile, const sequence *all, size_t count)
{
    const cf_operation *const ops[] = {&cf_operation_forward, &cf_operation_generate};

    for (const sequence *s = all; s < all + count; s++) {
        if (s->row.op)
            add_case(suite, format, profile, s, s->row.op, s->row.op);
        for (size_t i = 0; !s->row.op && i < CF_COUNT(ops); i++) {
            add_case(suite, format, profile, s, ops[i], ops[i]);
            if (!s->steps[0].op && !s->steps[0].model)
                add_case(suite, format, profile, s, ops[i], ops[1 - i]);
        }
    }
}

void cf_family_sequences(cf_suite *suite)
{
    const tiny_profile usual = {"sequences", "No answer depends on the requests that came before it.", false};
    const tiny_profile extended = {"extended-sequences", "Windows and recurrent states start afresh.", true};

    add(suite, CF_P64, usual, both_formats, CF_COUNT(both_formats));
    add(suite, CF_P64, usual, p64_sequences, CF_COUNT(p64_sequences));
    add(suite, CF_CMF, usual, both_formats, CF_COUNT(both_formats));
    add(suite, CF_CMF, usual, cmf_sequences, CF_COUNT(cmf_sequences));
    add(suite, CF_CMF, extended, cmf_extensions, CF_COUNT(cmf_extensions));
}
