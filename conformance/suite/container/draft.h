/* A file in the making. It is a plan for a writer until some step asks for its bytes. */
#ifndef CF_CONFORMANCE_SUITE_CONTAINER_DRAFT_H
#define CF_CONFORMANCE_SUITE_CONTAINER_DRAFT_H

#include "base/random.h"
#include "conformance/suite/container/recipe.h"

enum { CF_MAX_DRAFT_SIZE = 16 << 20, CF_MAX_DRAFT_TENSORS = 1 << 17, CF_MAX_STEP_LISTS = 7 };

/* Parts that steps edit as text. */
typedef enum { CF_TEXT_HEADER, CF_TEXT_META, CF_TEXT_VOCAB, CF_TEXT_SIGNATURE, CF_TEXT_COUNT } cf_text_part;

typedef struct {
    cf_tensor tensor;
    void *entry;  /* what else the format records of it, if anything */
    uint64_t gap; /* before its payload, if the format allows one */
} cf_draft_tensor;

typedef struct cf_suite_format cf_suite_format;

typedef struct {
    cf_scope *scope;
    cf_trial *trial;
    cf_format format;
    const cf_suite_format *row;
    const char *file_name;
    cf_random random;
    cf_draft_tensor *tensors;
    size_t count;
    uint64_t picked, found; /* by the steps `pick` and `find` */
    cf_buffer texts[CF_TEXT_COUNT];
    void *plan; /* the format's own settings */
    cf_dim_order dim_order;
    cf_buffer bytes;
    bool is_written, is_sealed, is_saved;
} cf_draft;

/* The last argument takes the rest of the step, and those that are left out are "".
 *
 * The phrase puts the step into words: $N is the Nth argument, #N the same as an expression, @N as a place in
 * the file, and "N as text. A row without `run` only words one form of a step. The first row that has a
 * phrase, and whose arguments are all there, is used. */
typedef struct {
    const char *name;
    size_t argument_count;
    const char *phrase;
    void (*run)(cf_draft *draft, char *const *arguments);
    bool edits_plan;
} cf_recipe_step;

typedef struct {
    const char *name, *meaning; /* an expression */
} cf_name;

typedef struct {
    const char *name;
    cf_clause_id clause; /* what a reader that refuses it is shown */
    const char *description, *recipe;
} cf_base;

extern const cf_recipe_step cf_file_steps[], cf_tensor_steps[], cf_text_steps[], cf_byte_steps[];
#define CF_COMMON_STEPS cf_file_steps, cf_tensor_steps, cf_text_steps, cf_byte_steps

/* "shards COUNT [ABSENT]": the whole set but for that number, by the format's own step `shard`. */
void cf_step_shards(cf_draft *draft, char *const *arguments);
/* For that step: keeps the share of the tensors that belongs to shard `no`, from 1, and names the file. */
void cf_draft_keep_share(cf_draft *draft, uint64_t no, uint64_t count);

/* NULL if the format has none of this name. */
const cf_base *cf_base_named(const cf_suite_format *format, const char *name);

cf_draft *cf_draft_new(cf_trial *trial);
/* Puts the file in the trial, unless a step has. */
void cf_draft_save(cf_draft *draft);
/* Saves it, and tells the judge what `list` or `dequantize` must answer. The latter gets the picked tensor.
 */
void cf_draft_finish(cf_draft *draft);
void cf_draft_follow(cf_draft *draft, const char *recipe);
/* A mistake in a recipe. */
_Noreturn void cf_draft_fail(const cf_draft *draft, const char *problem, const char *subject);
/* The word's index among the names. */
size_t cf_draft_choice(const cf_draft *draft, const char *word, const char *const *names, size_t count);

/* These bytes of the file, which grows to hold them. */
uint8_t *cf_draft_bytes(cf_draft *draft, uint64_t offset, uint64_t size);
void cf_draft_seal(cf_draft *draft);

/* Adds a tensor of seeded values at the end, and picks it. dims is "4,3", in the format's own order. */
cf_draft_tensor *cf_draft_add(cf_draft *draft, const char *name, const char *dtype, const char *dims);
/* The layers of a llama that is 16 wide, with GGUF's names and order of dimensions. */
void cf_draft_add_llama_layers(cf_draft *draft, uint64_t layers);
cf_draft_tensor *cf_draft_picked(cf_draft *draft);

/* Text in a recipe: ' stands for ", %XX for a byte, and (c*N) for N copies of c. */
cf_span cf_draft_unescape(const cf_draft *draft, const char *text);
/* The same, as the name of a tensor or a key. */
const char *cf_draft_name(const cf_draft *draft, const char *name);
cJSON *cf_draft_json(const cf_draft *draft, cf_text_part part);
void cf_draft_set_text(cf_draft *draft, cf_text_part part, cf_span text);

/* Numbers, names, u32@ADDRESS and the like, + - * / ^ and brackets, modulo 2^64. */
uint64_t cf_draft_value(cf_draft *draft, const char *expression);
/* Changes the last field of the expression's sum so that the whole has this value. */
void cf_draft_assign(cf_draft *draft, const char *expression, uint64_t number);
cf_range cf_draft_region(cf_draft *draft, const char *name);

#endif
