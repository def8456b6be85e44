/* Files that are legal but unusual, and are then run. Opening one does not show that it was understood. */
#include "conformance/suite/forward/tiny/tiny.h"
#include "conformance/suite/text/spelling.h"

#define AS_LLAMA .twin = "feature/llama"
#define TWELVE_LAYERS "'num_layers':12,'intermediate_size':12"
/* A reader that misses one of these keys falls back on a default that gives other logits. */
#define TELLING                                                                                              \
    .arch = "'rope_theta':25.0,'rms_norm_eps':0.25,'norm_style':'gemma'", .twin = "feature/norm-style"
#define TEN "abcdefghij"
#define HUNDRED TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN
#define LONG_NAME HUNDRED HUNDRED HUNDRED
#define FOREIGN_NAME "\u00e9t\u00e9 \u4ee3\u7801/\U0001f600 code"
#define NAMED(text)                                                                                          \
    .features = TINY_MASK_NEURONS, .skill = "mlp", .name = (text), .decoys = 6,                              \
    .request = "'skill':'" text "','task':'" text "'", .twin = "feature/skill-masked"

static const tiny_case both_formats[] = {
    {"layout/reversed", "the tensors are stored last to first", .layout = TINY_REVERSED,
     .arch = TWELVE_LAYERS, AS_LLAMA},
    {"layout/sorted", "the tensors are sorted by name, so layer 10 comes before layer 2",
     .layout = TINY_SORTED, .arch = TWELVE_LAYERS, AS_LLAMA},
    {"layout/scattered", "there are gaps between the parts of the file", .layout = TINY_SCATTERED, AS_LLAMA},
    {"layout/far", "tensors lie gigabytes into the file", .layout = TINY_FAR, AS_LLAMA},
};

static const tiny_case p64_rows[] = {
    {"layout/packed", "the layers are packed, and have a schedule", .layout = TINY_PACKED,
     .arch = TWELVE_LAYERS, AS_LLAMA},
    {"layout/renamed", "only the roles and layer numbers tell the tensors apart", .layout = TINY_RENAMED,
     AS_LLAMA},
};

static const tiny_case cmf_rows[] = {
    {"layout/escapes", "the header's keys and strings hold escapes", .spellings = CF_SPELL_ESCAPED, TELLING},
    {"layout/exponents", "the header's real numbers have exponents", .layout = TINY_EXPONENTS, TELLING},
    {"layout/spaced", "the header has white space everywhere, and its members last to first",
     .spellings = CF_SPELL_SPACED | CF_SPELL_REVERSED, TELLING},
    {"layout/decoy-keys", "the header's keys are also in unknown blocks and in strings, with other values",
     .spellings = CF_SPELL_DECOYS, TELLING},
    {"layout/nulls", "the optional members of arch are null",
     .arch = "'moe':null,'mtp':null,'yarn':null,'sliding_window':null,'linear_core':null,'query_pre_attn_"
             "scalar':null,"
             "'attn_logit_softcapping':null,'final_logit_softcapping':null,'rope_local_base_freq':null,'"
             "logit_multiplier':null",
     .header = "'tokenizer_config':null,'provenance':null,'shard':null", AS_LLAMA},
    {"layout/expert-nulls", "the optional members of arch.moe are null", CMF_RUNTIME_MOE_TOP_K,
     TINY_HEAD_NORMS,
     .arch = "'moe':{'num_experts':6,'top_k':2,'moe_intermediate_size':12,'norm_topk_prob':true,"
             "'shared_expert_intermediate_size':null,'routed_scaling_factor':null}",
     .twin = "feature/experts"},
    {"layout/lookalikes", "tensors outside the model have names that end in the model's own",
     .layout = TINY_LOOKALIKES, AS_LLAMA},
    {"layout/experts-sorted", "twelve experts are sorted by name, so the tenth comes before the second",
     CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS, .arch = TINY_MOE(12, 3, 12), .layout = TINY_SORTED,
     .twin = "feature/experts"},
    {"layout/skill-first", "a skill's tensors come before the backbone's", CMF_RUNTIME_SKILL_OVERLAY,
     .skill = "mlp", .decoys = 2, .request = TINY_SKILL, .layout = TINY_REVERSED, .twin = "feature/skill"},
    {"layout/skill-first-unasked", "a skill's tensors come before the backbone's, and it is not asked for",
     CMF_RUNTIME_SKILL_OVERLAY, .skill = "mlp", .layout = TINY_REVERSED, .twin = "feature/skill"},
    {"layout/masks-scattered", "the masks are listed last to first, and their blobs come after a gap",
     CMF_RUNTIME_MASK_BITS, TINY_MASK_NEURONS | TINY_MASK_HEADS, .decoys = 3, .request = TINY_TASK,
     .layout = TINY_SCATTERED, .twin = "feature/mask"},
    {"layout/shard-each", "each tensor has a shard of its own, so a bias is apart from its matrix",
     CMF_RUNTIME_SHARD_SET, TINY_BIASES | TINY_HEAD_NORMS, .sharding = TINY_SHARDS, .shards = 999,
     .layout = TINY_SCATTERED},
    {"layout/shard-each-expert", "each tensor of a model with experts has a shard of its own",
     CMF_RUNTIME_SHARD_SET, TINY_BIASES | TINY_SHARED_GATE, .arch = TINY_SHARED_EXPERT,
     .sharding = TINY_SHARDS, .shards = 999},
    {"layout/shards-named", "the set's own name holds what looks like a shard's number",
     CMF_RUNTIME_SHARD_SET, .sharding = TINY_SHARDS, .set_name = "best-00001-of-00002.cmf v1.5",
     .twin = "feature/shards"},
    {"layout/long-names", "the names of skills and masks have 300 letters, and differ in the last",
     CMF_RUNTIME_SKILL_OVERLAY, NAMED(LONG_NAME)},
    {"layout/foreign-names", "the names of skills and masks are not ASCII, and the header escapes them",
     CMF_RUNTIME_SKILL_OVERLAY, NAMED(FOREIGN_NAME), .spellings = CF_SPELL_ESCAPED},
    {"layout/shards-reversed",
     "the first of five shards has the last layer, and each is laid out in its own way",
     CMF_RUNTIME_SHARD_SET, .sharding = TINY_SHARDS, .shards = 5, .layout = TINY_REVERSED | TINY_SCATTERED,
     .twin = "feature/shards"},
    {"layout/shards-far", "in each shard, tensors lie gigabytes into the file", CMF_RUNTIME_SHARD_SET,
     .sharding = TINY_SHARDS, .layout = TINY_FAR, .twin = "feature/shards"},
};

void cf_family_model_layouts(cf_suite *suite)
{
    static const char about[] =
        "Models in files that are laid out, named or spelt in unusual but legal ways.";

    TINY_ADD_RUNS(suite, CF_P64, both_formats, "layouts", about, false);
    TINY_ADD_RUNS(suite, CF_P64, p64_rows, "layouts", about, false);
    TINY_ADD_RUNS(suite, CF_CMF, both_formats, "layouts", about, false);
    TINY_ADD_RUNS(suite, CF_CMF, cmf_rows, "layouts", about, false);
}
