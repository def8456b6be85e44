/* All that the suite and the fuzzers know of a format. Its row is in formats/NAME/row.c. */
#ifndef CF_CONFORMANCE_FORMATS_FORMAT_H
#define CF_CONFORMANCE_FORMATS_FORMAT_H

#include "conformance/formats/repair.h"
#include "conformance/fuzz/mutator.h"
#include "conformance/suite/container/draft.h"
#include "conformance/suite/forward/tiny/parts.h"
#include "conformance/suite/writers/fixture.h"

/* An accepted file, to be written anew in the usual layout and with the least padding. */
typedef struct {
    const cf_container *file;
    cf_tensor *tensors; /* `kept` of the file's own, from `first` on, and then any new ones */
    size_t count;
    size_t first;
    size_t kept;
    bool drops_extras;  /* whatever is neither a tensor nor a setting, such as the tokenizer */
    uint64_t gap;       /* zeros somewhere before the last payload */
    unsigned spellings; /* of a JSON header: see cf_json_respell */
} cf_remake;

/* A wrong way to compute the format's checksums. */
typedef struct {
    cf_hash_formula *hash;
    const char *phrase;
} cf_checksum_mistake;

/* Each list ends with {0}. start_with_tokenizer, write_tiny and write_fixture may be NULL until a table of
 * cases names the format. */
struct cf_suite_format {
    /* What the cases that every format gets are shown under. */
    struct {
        cf_clause_id list, decode, payload_size, no_guess, forward, tokenize, parity_values;
    } clauses;
    cf_dim_order dim_order;
    const cf_dtype *const *unlisted_dtypes; /* we decode them, but the spec does not list them for weights */
    size_t longest_name;                    /* of a tensor, that every reader must take; 0 for no limit */
    bool has_json_header;
    bool derives_head_dim; /* from the hidden size, so a model must have heads that fill it */

    /* Recipes. */
    const cf_base *bases;
    const cf_recipe_step *steps[CF_MAX_STEP_LISTS]; /* CF_COMMON_STEPS, then its own lists, then NULL */
    const cf_name *names;
    /* Gives the value of a name that only the plan can tell, if it is one. May be NULL. */
    bool (*locate)(cf_draft *draft, const char *name, uint64_t *value);
    size_t plan_size;       /* of a draft's plan, which starts as zeros */
    uint64_t end_alignment; /* of the file's length */
    /* Brings the tensor's entry up to date with its name, or makes one. May be NULL. */
    void (*update_entry)(cf_draft *draft, cf_draft_tensor *tensor);
    void (*write_draft)(cf_draft *draft, cf_output *out, const cf_tensor *tensors);
    const char *probe_base; /* the recipe of a small model, to which probes are added */
    /* Sets whatever a file needs in order to hold a tensor of this dtype. May be NULL. */
    void (*admit_dtype)(cf_draft *draft, const cf_dtype *dtype);
    /* Lays out one file of the step `shards` in a way of its own. May be NULL. */
    void (*vary_shard)(cf_draft *shard, uint64_t no);
    /* Starts the draft as a small model with this tokenizer.json and no head, and picks its embedding. */
    void (*start_with_tokenizer)(cf_draft *draft, cf_span tokenizer, uint32_t id_count);

    /* Models to run, and the writers' fixture. */
    const char *(*write_tiny)(cf_trial *trial, const tiny_model *model); /* gives the path to ask about */
    const char *params; /* a tiny model's settings that a file cannot hold, for its request; or NULL */
    void (*write_fixture)(cf_scope *scope, const cf_ops *ops, const cf_fixture *fixture, cf_output *out);

    /* Changing a finished file. */
    void (*repair)(cf_repair *repair);            /* NULL if it has no checksums */
    const cf_checksum_mistake *checksum_mistakes; /* or NULL */
    const cf_mutation_kind *mutations;
    void (*remake)(cf_scope *scope, const cf_ops *ops, const cf_remake *remake, cf_output *out);
};

const cf_suite_format *cf_suite_format_of(cf_format format);

/* The tested format that has this name or, in the second, whose name starts a case's or a clause's id.
 * CF_NO_FORMAT if there is none. */
cf_format cf_format_named(const char *name);
cf_format cf_format_of_id(const char *id);
/* NULL if the format has none of this name. */
const cf_dtype *cf_format_dtype(cf_format format, const char *name);
/* Whether its spec lists the dtype as one that holds weights, and we decode it. */
bool cf_format_lists_dtype(cf_format format, const cf_dtype *dtype);
/* "model.p64". */
const char *cf_model_file_name(cf_scope *scope, cf_format format);

/* With `count` of the file's tensors, from `first` on. */
cf_remake cf_remake_of(cf_scope *scope, const cf_container *file, size_t first, size_t count);
cf_span cf_remake_bytes(cf_scope *scope, const cf_ops *ops, const cf_remake *remake);

#endif
