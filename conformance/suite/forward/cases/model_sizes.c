/* Models that are large in one way at a time. Each size lies just past what a narrow integer, a fixed buffer,
 * a tile or a batch would hold, and leaves a remainder. */
#include "conformance/suite/forward/tiny/tiny.h"

#include "base/text.h"

enum { MOST_SIZES = 24 };

/* In each text of the row, '$' stands for the size, and '%' for the size times `factor`. */
typedef struct {
    tiny_case row;
    uint32_t sizes[MOST_SIZES];
    uint32_t factor;
    bool sets_prompt, sets_decoys, sets_shards, sets_stop_id;
} series;

#define AS_LLAMA .twin = "feature/llama"
#define TAILS .features = TINY_HEAVY_TAILS
/* With little from attention, the text keeps moving to new tokens. */
#define LIKELY_LAST .features = TINY_LIKELY_LAST, .gains = "'o_proj':0.3"
#define GENERATE .op = (&cf_operation_generate)
#define ONE_LAYER "'num_layers':1,"
#define SLIM "'hidden_size':8,'num_attention_heads':1,'num_kv_heads':1,'intermediate_size':12,"
#define TWO_HEADS "'hidden_size':16,'num_attention_heads':2,'num_kv_heads':1,'intermediate_size':12,"
#define HALVES .dtypes = "'weight':'f16'"
/* Among many keys, only sharp attention depends on where each one stands. */
#define SHARP .gains = "'q_proj':2.5,'o_proj':2"

static const series both_formats[] = {
    {{"vocab", "the vocabulary has $ tokens", LIKELY_LAST, .arch = "'vocab_size':$", AS_LLAMA},
     .sizes = {5, 259, 4133}},
    {{"vocab", "the vocabulary has $ tokens", LIKELY_LAST, .arch = ONE_LAYER SLIM "'vocab_size':$", HALVES,
      .prompt = 3, .request = "'max_tokens':10", AS_LLAMA},
     .sizes = {100003, 300007}},
    {{"hidden-heads", "the stream has % channels", TAILS,
      .arch = ONE_LAYER "'hidden_size':%,'num_attention_heads':$,'num_kv_heads':1,'head_dim':30", HALVES,
      AS_LLAMA},
     .sizes = {1, 9, 35},
     .factor = 30},
    {{"neurons", "an FFN has $ neurons", TAILS, .arch = TWO_HEADS "'intermediate_size':$", AS_LLAMA},
     .sizes = {1, 67, 259, 1031, 4139}},
    {{"neurons", "an FFN has $ neurons", TAILS, .arch = ONE_LAYER SLIM "'intermediate_size':$", HALVES,
      .prompt = 5, .request = "'max_tokens':20", .gains = "'down_proj':2", AS_LLAMA},
     .sizes = {16411, 66063}},
    {{"heads", "$ query heads share one KV head", TAILS,
      .arch = "'hidden_size':%,'num_attention_heads':$,'num_kv_heads':1,'head_dim':2", AS_LLAMA},
     .sizes = {7, 9, 17, 35, 67, 131, 259},
     .factor = 2},
    {{"kv-heads", "there are $ KV heads, with a query head each", TAILS,
      .arch = ONE_LAYER "'hidden_size':%,'num_attention_heads':$,'num_kv_heads':$,'head_dim':2", AS_LLAMA},
     .sizes = {3, 11, 35, 67, 259},
     .factor = 2},
    {{"kv-groups", "three KV heads have $ query heads each", TAILS,
      .arch = "'hidden_size':%0,'num_attention_heads':%,'num_kv_heads':3,'head_dim':10", AS_LLAMA},
     .sizes = {3, 5, 7},
     .factor = 3},
    {{"head-width", "a head has $ channels", TAILS,
      .arch =
          ONE_LAYER "'hidden_size':%,'num_attention_heads':2,'num_kv_heads':1,'head_dim':$,'rope_theta':25.0",
      HALVES, AS_LLAMA},
     .sizes = {6, 36, 64, 80, 128, 138, 266, 522},
     .factor = 2},
    {{"layers", "there are $ layers", .arch = SLIM "'num_layers':$", .gains = "'q_proj':0.4",
      .request = "'max_tokens':12", AS_LLAMA},
     .sizes = {12, 35, 131, 270}},
    {{"prompt", "the prompt has $ tokens", .arch = "'num_kv_heads':2", SHARP, AS_LLAMA},
     .sizes = {1, 2, 3, 4, 8, 16, 17, 32, 33, 60, 64, 65, 120, 128, 129, 250, 256, 257, 505, 512, 513},
     .sets_prompt = true},
    {{"prompt", "the prompt has $ tokens", .arch = TWO_HEADS "'vocab_size':67", SHARP, AS_LLAMA},
     .sizes = {1020, 1067, 2040},
     .sets_prompt = true},
    {{"prompt", "the prompt has $ tokens", .arch = ONE_LAYER SLIM "'vocab_size':67", SHARP, AS_LLAMA},
     .sizes = {4139, 8185},
     .sets_prompt = true},
    {{"new-tokens", "$ tokens are generated", .arch = "'num_kv_heads':2", SHARP, .request = "'max_tokens':$",
      GENERATE, AS_LLAMA},
     .sizes = {1, 2, 70, 300, 1100}},
    {{"stop-id", "the stop id, which comes up, is the last of $ tokens", LIKELY_LAST,
      .arch = ONE_LAYER SLIM "'vocab_size':$", HALVES, .prompt = 5, .request = "'max_tokens':30", GENERATE,
      AS_LLAMA},
     .sizes = {203, 301, 66063},
     .sets_stop_id = true},
};

static const series p64_series[] = {
    {{"hidden-heads", "the stream has % channels, and the matrices are Q4_0", .features = TINY_RANDOM_CODES,
      .arch = ONE_LAYER "'hidden_size':%,'num_attention_heads':$,'num_kv_heads':1,'head_dim':32",
      .dtypes = "'weight':'f16','self_attn':'q4_0'", .prompt = 3, .request = "'max_tokens':6",
      .twin = "product/q4_0/layers"},
     .sizes = {65},
     .factor = 32},
};

static const series cmf_series[] = {
    {{"stream", "the stream has $ channels", TAILS, HALVES, .prompt = 5,
      .arch = ONE_LAYER SLIM "'hidden_size':$,'vocab_size':29", .twin = "feature/wide-heads"},
     .sizes = {4139, 16411}},
    {{"positions", "max_position_embeddings is $", .arch = "'max_position_embeddings':$", AS_LLAMA},
     .sizes = {65539, 1048579}},
    {{"last-position", "the prompt fills all $ of max_position_embeddings", .op = &cf_operation_forward,
      .arch = "'max_position_embeddings':$", AS_LLAMA},
     .sizes = {67},
     .sets_prompt = true},
    {{"experts", "a layer has $ experts", CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS, HALVES, .prompt = 40,
      .arch = ONE_LAYER "'hidden_size':%," TINY_MOE($, 8, 2), .request = "'max_tokens':48",
      .gains = "'mlp.gate.':0.25,'down_proj':3", .twin = "feature/experts"},
     .sizes = {12, 41, 75, 140, 300},
     .factor = 2},
    {{"top-k", "$ of 20 experts are chosen", CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS,
      .arch = "'hidden_size':64," TINY_MOE(20, $, 6), .gains = "'mlp.gate.':0.25,'down_proj':3",
      .twin = "feature/experts"},
     .sizes = {1, 5, 10, 18, 20}},
    {{"expert-neurons", "an expert has $ neurons, more than intermediate_size", CMF_RUNTIME_MOE_TOP_K,
      TINY_HEAD_NORMS | TINY_HEAVY_TAILS, .arch = ONE_LAYER TINY_MOE(3, 2, $), .twin = "feature/experts"},
     .sizes = {259, 4139}},
    {{"mask-neurons", "a mask has rows of $ neurons", CMF_RUNTIME_MASK_BITS, TINY_MASK_NEURONS,
      .arch = SLIM "'intermediate_size':$", HALVES, .request = TINY_TASK, .twin = "feature/mask"},
     .sizes = {8, 64, 75, 300, 2500}},
    {{"mask-neurons", "a mask has rows of $ neurons", CMF_RUNTIME_MASK_BITS, TINY_MASK_NEURONS, HALVES,
      .prompt = 3, .arch = ONE_LAYER SLIM "'intermediate_size':$", .request = TINY_TASK ",'max_tokens':8",
      .twin = "feature/mask"},
     .sizes = {70001}},
    {{"mask-heads", "a mask has rows of $ heads", CMF_RUNTIME_MASK_BITS, TINY_MASK_HEADS,
      .request = TINY_TASK, .arch = "'hidden_size':%,'num_attention_heads':$,'num_kv_heads':1,'head_dim':2",
      HALVES, .twin = "feature/mask-heads"},
     .sizes = {8, 41, 75, 270},
     .factor = 1},
    {{"mask-layers", "a mask has rows for $ layers", CMF_RUNTIME_MASK_BITS,
      TINY_MASK_LAYERS | TINY_MASK_NEURONS, .arch = SLIM "'num_layers':$", .request = TINY_TASK,
      .twin = "feature/mask"},
     .sizes = {8, 41, 75, 300}},
    {{"mask-experts", "a mask has rows of $ experts", CMF_RUNTIME_MASK_EXPERTS,
      TINY_HEAD_NORMS | TINY_MASK_EXPERTS, .arch = "'hidden_size':%," TINY_MOE($, 2, 2), HALVES,
      .request = TINY_TASK, .twin = "feature/mask-experts"},
     .sizes = {16, 41, 75},
     .factor = 2},
    {{"masks", "there are $ other masks, some named much like the chosen one", CMF_RUNTIME_MASK_BITS,
      TINY_MASK_NEURONS, .arch = SLIM "'intermediate_size':1001", .request = TINY_TASK,
      .twin = "feature/mask"},
     .sizes = {6, 300},
     .sets_decoys = true},
    {{"skills", "there are $ other skills, some named much like the chosen one", CMF_RUNTIME_SKILL_OVERLAY,
      .skill = "layers.1.mlp", HALVES, .request = TINY_SKILL, .twin = "feature/skill"},
     .sizes = {6, 300},
     .sets_decoys = true},
    {{"routed-skills", "routing chooses among $ more skills", CMF_RUNTIME_SKILL_ROUTING, TINY_SKILLS,
      .skill = "layers.1.mlp.up", HALVES, .request = "'tokens':[21,20,20,21,20,21]",
      .op = &cf_operation_route},
     .sizes = {300},
     .sets_decoys = true},
    {{"skill-layers", "of $ layers a skill replaces the FFN of the last, and of those whose number ends in 1",
      CMF_RUNTIME_SKILL_OVERLAY, .arch = SLIM "'num_layers':$", .skill = "1.mlp s.13.mlp s.69.mlp s.269.mlp",
      .gains = "'q_proj':0.4", .request = TINY_SKILL, .twin = "feature/skill"},
     .sizes = {14, 70, 270}},
    {{"shards", "the model is in $ shards, each laid out in its own way", CMF_RUNTIME_SHARD_SET,
      .arch = SLIM "'num_layers':30", .sharding = TINY_SHARDS, .layout = TINY_SCATTERED | TINY_SORTED,
      .twin = "feature/shards"},
     .sizes = {2, 12, 261},
     .sets_shards = true},
};

#define WINDOWED_POSITIONS                                                                                   \
    "windowed-positions", "the prompt has $ tokens, and each sees 19", CMF_RUNTIME_EXTENSIONS, TINY_BIASES,  \
        .arch = ONE_LAYER SLIM "'vocab_size':19,'layer_types':['SlidingAttention'],'sliding_window':19,"     \
                               "'max_position_embeddings':131072",                                           \
        .gains = "'o_proj':2"

static const series cmf_windows[] = {
    {{"window", "a window of $ positions fills up while tokens are generated", CMF_RUNTIME_EXTENSIONS,
      TINY_BIASES, .arch = TINY_WINDOW($), SHARP, .prompt = 3, .request = "'max_tokens':300", GENERATE},
     .sizes = {2, 16, 67, 259}},
    {{"window-prompt", "a prompt of 600 tokens passes a window of $", CMF_RUNTIME_EXTENSIONS, TINY_BIASES,
      .arch = TINY_WINDOW($), SHARP, .prompt = 600},
     .sizes = {2, 32, 67, 128, 259, 523, 65539}},
    {{WINDOWED_POSITIONS, GENERATE}, .sizes = {65530}, .sets_prompt = true},
    {{WINDOWED_POSITIONS, .op = &cf_operation_forward}, .sizes = {65600}, .sets_prompt = true},
};

static const char *filled(cf_scope *scope, const char *text, const series *s, uint32_t size)
{
    if (!text)
        return NULL;
    return cf_replace_all(scope, cf_replace_all(scope, text, "$", cf_sprintf(scope, "%" PRIu32, size)), "%",
                          cf_sprintf(scope, "%" PRIu32, size * s->factor));
}

static void add(cf_suite *suite, cf_format format, tiny_profile profile, const series *all, size_t count)
{
    for (const series *s = all; s < all + count; s++)
        for (const uint32_t *size = s->sizes; *size; size++) {
            tiny_case row = s->row;

            row.id = cf_sprintf(suite->scope, "model-size/%s/%" PRIu32, row.id, *size);
            row.description = filled(suite->scope, row.description, s, *size);
            row.arch = filled(suite->scope, row.arch, s, *size);
            row.request = filled(suite->scope, row.request, s, *size);
            row.prompt = s->sets_prompt ? *size : row.prompt;
            row.decoys = s->sets_decoys ? *size : 0;
            row.shards = s->sets_shards ? *size : 0;
            row.stop_id = s->sets_stop_id ? *size - 1 : 0;
            tiny_add_runs(suite, format, profile, &row, 1);
        }
}

void cf_family_model_sizes(cf_suite *suite)
{
    const tiny_profile sizes = {"sizes", "Models and prompts that are large in one way at a time.", false};
    const tiny_profile windows = {"window-sizes", "Sliding windows of many sizes, and late positions.", true};

    add(suite, CF_P64, sizes, both_formats, CF_COUNT(both_formats));
    add(suite, CF_P64, sizes, p64_series, CF_COUNT(p64_series));
    add(suite, CF_CMF, sizes, both_formats, CF_COUNT(both_formats));
    add(suite, CF_CMF, sizes, cmf_series, CF_COUNT(cmf_series));
    add(suite, CF_CMF, windows, cmf_windows, CF_COUNT(cmf_windows));
}
