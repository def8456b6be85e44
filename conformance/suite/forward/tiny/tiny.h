/* Tiny models with seeded weights, for the cases that run one. A case is a row that says how its model
 * differs from a two-layer llama. */
#ifndef CF_CONFORMANCE_SUITE_FORWARD_TINY_TINY_H
#define CF_CONFORMANCE_SUITE_FORWARD_TINY_TINY_H

#include "conformance/suite/case.h"
#include "reference/model/settings.h"

enum {
    TINY_BIASES = 1 << 0,
    TINY_HEAD_NORMS = 1 << 1,
    TINY_OUTPUT_GATE = 1 << 2,
    TINY_HEAD_GATE = 1 << 3, /* g_proj, with a row for each head or for each channel */
    TINY_CHANNEL_GATE = 1 << 4,
    TINY_FOUR_NORMS = 1 << 5,
    TINY_NO_HEAD = 1 << 6,
    TINY_NARROWED = 1 << 7,    /* later layers have fewer neurons, or fewer experts */
    TINY_DENSE_FIRST = 1 << 8, /* layer 0 has no experts */
    TINY_TIED_EXPERTS = 1 << 9,
    TINY_SHARED_GATE = 1 << 10,
    TINY_EXPERT_BIAS = 1 << 11,
    TINY_UNIT_FINAL_NORM = 1 << 12,
    TINY_SKILLS = 1 << 13, /* "prose", "code" and "wide" */

    /* A CMF file with any of these has the masks "general" and "chosen". The second restricts just these. */
    TINY_MASK_NEURONS = 1 << 14,
    TINY_MASK_HEADS = 1 << 15,
    TINY_MASK_LAYERS = 1 << 16,
    TINY_MASK_EXPERTS = 1 << 17,
    TINY_MASKS = 15 << 14,

    /* Parts that a runtime of plain llamas lacks. Every model with experts has one of them too. */
    TINY_OPTIONAL = TINY_BIASES | TINY_HEAD_NORMS | TINY_OUTPUT_GATE | TINY_SKILLS | TINY_MASKS,

    TINY_SKILL_FILE = 1 << 18,
    TINY_RAW = 1 << 19, /* P64, as transcoded from safetensors */
    TINY_NO_HPARAMS = 1 << 20,
    TINY_NORMS_OF_OTHER_STYLE = 1 << 21,

    /* The last column of each wide matrix counts for far more than its share, so that a dropped remainder
       shows. */
    TINY_HEAVY_TAILS = 1 << 22,
    TINY_RANDOM_CODES = 1 << 23, /* quantised payloads use every code, as no encoder's do */
    TINY_ZEROS = 1 << 24,        /* token 0's embedding is zero, and so are the first 32 neurons */
    TINY_MASSIVE = 1 << 25,      /* one channel of token 0 is thousands of times the rest */
    TINY_LIKELY_LAST = 1 << 26,  /* the last tokens of the vocabulary are often the likeliest */
    TINY_WIDENED = 1 << 27,      /* the first layer has the fewest neurons, or the fewest experts */
    TINY_SINKS = 1 << 28,        /* in the sliding layers or, if there is no window, in all */
    TINY_LAYER_SCALES = 1 << 29,
    TINY_FFN_BESIDE_EXPERTS = 1 << 30, /* as in Gemma 4 */
};

/* What only CMF's edition 0.8.54 can hold. */
enum {
    TINY_TUBES = 1 << 0,     /* each FFN has two, of 5 and 9 neurons, within its intermediate_size */
    TINY_REPLACING = 1 << 1, /* a genome, and four ffn_replace skills: see kinds.c */
    TINY_APPENDING = 1 << 2, /* a genome, and three expert_append skills */
};

/* Legal ways to store the same model. */
enum {
    TINY_REVERSED = 1 << 0, /* tensors come last to first */
    TINY_SORTED = 1 << 1,   /* by name, so layer 10 comes before layer 2 */
    TINY_SCATTERED =
        1 << 2,            /* gaps; in CMF, masks and sections in another order, and another in each shard */
    TINY_FAR = 1 << 3,     /* tensors lie beyond a hole: of 2 GiB in P64, and 4 GiB in CMF */
    TINY_PACKED = 1 << 4,  /* P64: layer by layer, with a schedule */
    TINY_RENAMED = 1 << 5, /* P64: names that say nothing of the roles */
    TINY_LOOKALIKES = 1 << 6, /* CMF: tensors outside the model, whose names end in the model's own */
    TINY_EXPONENTS = 1 << 7,  /* CMF: the header's real numbers have exponents */
};

typedef enum {
    TINY_SOUND,
    TINY_DROP,
    TINY_TRANSPOSE,
    TINY_SHORTEN,
    TINY_HALVE_ROWS,
    TINY_HALVE_COLUMNS,
    TINY_AS_BYTES,
    TINY_ADD
} tiny_fault;

typedef enum {
    TINY_ONE_FILE,
    TINY_SHARDS,
    TINY_SHARDS_BY_LAST_NAME,
    TINY_SHARDS_LESS_MIDDLE,
    TINY_SHARDS_LESS_LAST,
    TINY_SHARDS_MISCOUNTED,
    TINY_SHARDS_MISNUMBERED,
} tiny_sharding;

typedef struct tiny_case tiny_case;

/* A request that comes before the case's own, and how it differs from that. */
typedef struct {
    const cf_operation *op; /* NULL ends a list */
    const char *request;    /* in place of the case's own members */
    uint32_t prompt;        /* its length, or 0 for the same */
    uint32_t from, until;   /* the tokens between these positions are others */
    const tiny_case *model; /* how its file differs, or NULL for the same file */
    uint32_t shift;         /* the prompt starts so many tokens into the case's */
    bool is_backwards;
    bool is_continued; /* the case's prompt is this one, then the tokens that answer it, then more */
} tiny_earlier;

/* JSON is written as for cf_json_put_literal. */
struct tiny_case {
    const char *id, *description; /* the id starts with the format */
    cf_clause_id clause;
    unsigned features;
    const char *arch;    /* members that take the place of the usual ones */
    const char *request; /* likewise; "tokens" has a default */
    const char *header;
    const cf_operation *op; /* NULL for forward */
    const char *twin;
    cf_expectation expect;
    tiny_fault fault;
    const char *tensor; /* that has the fault */
    const char *stated; /* members of `arch` that the file states, whatever its tensors are */
    tiny_sharding sharding;
    float rope_scale; /* P64's; 0 for 1 */

    /* Each of these three has members for the tensors whose names hold the key. */
    const char *dtypes;   /* 'proj':'q4_block'. The last that suits a tensor's shape counts */
    const char *gains;    /* 'q_proj':8 multiplies the values */
    const char *offsets;  /* 'lm_head':-30 adds about that to each of the matrix's outputs */
    const char *skill;    /* "up_proj norm": a skill replaces the tensors whose names hold one of these */
    const char *name;     /* of that skill, and of the second mask; NULL for "chosen" */
    uint32_t decoys;      /* so many more masks or skills, some with names like that one */
    uint32_t shards;      /* 0 for three */
    const char *set_name; /* what the shards' names start with; NULL for "model" */
    unsigned layout;
    unsigned later;
    unsigned spellings; /* of the header: see cf_json_respell */
    uint32_t stop_id;   /* P64's EOS, and the last of twenty ids in CMF; 0 for none that comes up */
    uint32_t seed;      /* of the weights and the prompt */
    uint32_t prompt;    /* so many seeded tokens, in place of the usual ten */
    const tiny_earlier *earlier;
    bool is_stress; /* see cf_case */
};

/* The first row, with whatever the second sets in its place or, for lists and flags, after it. */
tiny_case tiny_merge(cf_scope *scope, tiny_case first, const tiny_case *second);
bool tiny_can_hold_weights(const cf_dtype *dtype, cf_format format);
bool tiny_dtype_suits(const cf_dtype *dtype, uint32_t rank, uint64_t rows, uint64_t cols);
cf_settings tiny_settings_of(cf_scope *scope, const tiny_case *row);
/* The case of a row, with no profile. It points to the row. */
cf_case tiny_case_of(const tiny_case *row);

typedef struct {
    const char *name, *description; /* a NULL name for the container's profile */
    bool may_refuse;                /* see cf_case */
} tiny_profile;

void tiny_add_cases(cf_suite *suite, tiny_profile profile, const tiny_case *rows, size_t count);
#define TINY_ADD_CASES(suite, rows, ...)                                                                     \
    tiny_add_cases(suite, (tiny_profile){__VA_ARGS__}, rows, CF_COUNT(rows))

/* Models that are both run and continued, since prefill and decoding are different code. A row's id and twin
 * name a topic, such as "size/vocab-301". It gives FORMAT/TOPIC/forward in the profile FORMAT.forward.NAME,
 * and FORMAT/TOPIC/generate in FORMAT.generation.NAME. A row that names an operation gives only that one. */
void tiny_add_runs(cf_suite *suite, cf_format format, tiny_profile profile, const tiny_case *rows,
                   size_t count);
#define TINY_ADD_RUNS(suite, format, rows, ...)                                                              \
    tiny_add_runs(suite, format, (tiny_profile){__VA_ARGS__}, rows, CF_COUNT(rows))

/* Members of `arch`, and requests, that several families use. */
#define TINY_DELTA_NET                                                                                       \
    "'norm_style':'gemma','linear_conv_kernel_dim':4,'linear_num_key_heads':2,'linear_num_value_heads':4,"   \
    "'linear_key_head_dim':8,'linear_value_head_dim':6,"                                                     \
    "'linear_core':{'kind':'gated_delta_net','num_heads':4,'value_head_dim':6}"
#define TINY_MTP "'mtp':{'num_layers':1,'share_lm_head':true,'share_embed':true}"
#define TINY_MOE(experts, top_k, width)                                                                      \
    "'moe':{'num_experts':" #experts ",'top_k':" #top_k ",'moe_intermediate_size':" #width                   \
    ",'norm_topk_prob':true}"
#define TINY_SHARED_EXPERT                                                                                   \
    "'moe':{'num_experts':6,'top_k':2,'moe_intermediate_size':12,'norm_topk_prob':false,"                    \
    "'shared_expert_intermediate_size':20}"
#define TINY_GEMMA_BLOCK                                                                                     \
    "'norm_style':'gemma','hidden_act':'gelu_tanh','hidden_size':36,'embed_multiplier':6.0,'num_kv_heads':"  \
    "2,"                                                                                                     \
    "'sliding_window_pattern':2,"
#define TINY_WINDOW(size) "'layer_types':['SlidingAttention','FullAttention'],'sliding_window':" #size
#define TINY_LATENT_WITH(members)                                                                            \
    "'mla':{'kv_lora_rank':14,'qk_rope_head_dim':6,'qk_nope_head_dim':10,'v_head_dim':12" members "}"
#define TINY_LATENT TINY_LATENT_WITH(",'q_lora_rank':20")
#define TINY_BOUNDED(version, sinks, members)                                                                \
    "'layer_types':['BoundedAttention','FullAttention'],'anchor_core':{'kind':'swa_sink_" version            \
    "','window':5,'sink':" #sinks ",'rope':'relative_in_window','sink_scores':'nope'" members "}"
#define TINY_TASK "'task':'chosen'"
#define TINY_SKILL "'skill':'chosen'"
/* Without the change of sign, a tied head would give back the token that came in, whatever the layers did. */
#define TINY_TIED .arch = "'tie_word_embeddings':true", .gains = "'model.norm':-0.25"

#endif
