/* What a CMF file holds besides its tensors. */
#ifndef CF_REFERENCE_CMF_FILE_H
#define CF_REFERENCE_CMF_FILE_H

#include "base/crypto.h"
#include "base/json.h"
#include "reference/cmf/layout.h"
#include "reference/container.h"

/* The sizes that the container itself depends on. The rest of `arch` is the model's business. */
typedef struct {
    uint64_t hidden, intermediate, layers, heads, kv_heads, head_dim, vocab;
    uint64_t loops;   /* 1 unless looped */
    uint64_t experts; /* 0 without arch.moe */
} cmf_sizes;

/* Rows of bits, LSB first, each padded to a byte. */
typedef struct {
    const uint8_t *data;
    uint64_t rows, width;
} cmf_bits;

static inline uint64_t cmf_bits_size(cmf_bits bits)
{
    return cf_mul(bits.rows, cf_ceil_div(bits.width, 8));
}

static inline bool cmf_bit(cmf_bits bits, uint64_t row, uint64_t column)
{
    return bits.data[row * cf_ceil_div(bits.width, 8) + column / 8] >> column % 8 & 1;
}

typedef struct {
    const char *name;
    uint64_t task_id;
    const cJSON *meta; /* its record in the section's JSON */
    bool is_measured;
    cmf_bits neurons; /* a row for each layer, or for each visit (pass * layers + layer) */
    cmf_bits heads;
    cmf_bits gates;   /* one row */
    cmf_bits experts; /* no rows if the mask has no such area */
} cmf_mask;

#define CMF_BACKBONE "@backbone"

typedef struct {
    const char *id;
    const cJSON *record;
    const char *input_mask_task, *base_dir_hash; /* or NULL */
    bool is_routable;                            /* by §9, or by the file's router if it has one */
    bool has_descriptor;                         /* its selection is sound: */
    bool scales_phi;                             /* the metric mse_unit */
    uint64_t phi_layer, rank;
    const float *mean, *basis;          /* [hidden], [rank, hidden] */
    double error_mean, error_deviation; /* of E, on the prompts that it was fitted to */
} cmf_skill;

typedef struct cmf_file {
    uint32_t version, flags, features;
    cf_range sections[CMF_SECTION_COUNT];
    cf_span contents[CMF_SECTION_COUNT]; /* empty if absent or out of bounds */
    const cJSON *header, *arch;
    bool has_sizes;
    cmf_sizes sizes;
    const char *default_task; /* or NULL */
    cmf_mask *masks;
    size_t mask_count;
    cmf_skill *skills;
    size_t skill_count;
    cmf_skill *backbone;            /* or NULL: as a router sees it, with its own record */
    bool is_router_stale;           /* it was fitted to other descriptors than the file has */
    uint64_t shard_no, shard_count; /* both 0 in an ordinary file */
    const char *shard_set;          /* what our writer calls the set; or NULL */
    bool is_skill_file, is_pipeline;
} cmf_file;

extern const char *const cmf_section_names[CMF_SECTION_COUNT]; /* also the keys of section_hashes */

typedef struct {
    const char *name;
    const char *release,
        *content; /* the first that knows it, and what it announces; NULL if it is reserved */
} cmf_feature;

/* By bit. Empty for those that the spec defines, and for those that nobody does. */
extern const cmf_feature cmf_later_features[32];
/* Those of these bits that the header calls for. */
uint32_t cmf_later_features_of(const cJSON *header);
/* The newest maths in a model that no bit announces, so that an older release opens the file and then runs
 * another model, or none. Its name is NULL if there is none. */
cmf_feature cmf_unannounced_feature(const cJSON *arch, const cf_tensors *tensors);
/* header is from cf_json_parse_keeping_digits, tensors are indexed, and contents are by cmf_section. */
uint64_t cmf_trunk_hash(cf_scope *scope, const cf_ops *ops, const cJSON *header, const cf_tensors *tensors,
                        const cf_span *contents);

/* What a router's skills_hash must be, given the rest of the header. */
uint64_t cmf_skills_hash(cf_scope *scope, const cf_ops *ops, const cJSON *header);

/* NULL if there is none; of two, the first. */
const cmf_mask *cmf_find_mask(const cmf_file *file, const char *name);
/* For a name that a person typed: fails with the nearest match. */
const cmf_mask *cmf_require_mask(cf_scope *scope, const cf_container *file, const char *name);
const cmf_skill *cmf_find_skill(const cmf_file *file, const char *id);
const cmf_skill *cmf_require_skill(cf_scope *scope, const cf_container *file, const char *id);

/* Makes inputs of the file's signature and of its set's other shards, for a job that does not read them. */
void cmf_guard_neighbours(cf_scope *scope, const cf_container *file);

/* Checks the text of a .sig file against the model's bytes and, unless it is NULL, a pinned key. */
void cmf_signature_check(cf_scope *scope, cf_report *report, cf_span model, cf_span signature,
                         const uint8_t *pinned_key);

#endif
