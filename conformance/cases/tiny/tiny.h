/* Tiny models with seeded f32 weights, for the cases that run one. A case is a row that says how its model
 * differs from a two-layer llama. */
#ifndef CF_CONFORMANCE_CASES_TINY_TINY_H
#define CF_CONFORMANCE_CASES_TINY_TINY_H

#include "conformance/case.h"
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
};

typedef enum { TINY_SOUND, TINY_DROP, TINY_TRANSPOSE, TINY_SHORTEN, TINY_AS_BYTES, TINY_ADD } tiny_fault;

typedef enum {
    TINY_ONE_FILE,
    TINY_SHARDS,
    TINY_SHARDS_BY_LAST_NAME,
    TINY_SHARDS_LESS_MIDDLE,
    TINY_SHARDS_LESS_LAST,
    TINY_SHARDS_MISCOUNTED,
    TINY_SHARDS_MISNUMBERED,
} tiny_sharding;

/* JSON is written as for cf_json_put_literal. */
typedef struct {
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
    tiny_sharding sharding;
    float rope_scale; /* P64's; 0 for 1 */
} tiny_case;

typedef struct {
    const char *name, *description; /* a NULL name for the container's profile */
    bool may_refuse;                /* see cf_case */
} tiny_profile;

void tiny_add_cases(cf_suite *suite, tiny_profile profile, const tiny_case *rows, size_t count);
#define TINY_ADD_CASES(suite, rows, ...)                                                                     \
    tiny_add_cases(suite, (tiny_profile){__VA_ARGS__}, rows, CF_COUNT(rows))

#endif
