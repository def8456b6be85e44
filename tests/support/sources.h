/* Tiny models as converters meet them: a Hugging Face folder, or GGUF. */
#ifndef CF_TESTS_SUPPORT_SOURCES_H
#define CF_TESTS_SUPPORT_SOURCES_H

#include "base/random.h"
#include "sources/source.h"
#include "tests/support/test.h"

typedef struct {
    cf_scope *scope;
    cJSON *config;
    cf_tensors tensors; /* F32, and not indexed */
    cf_random random;
} test_checkpoint;

/* Two layers, 64 wide, with four query heads and two KV heads of 16. */
test_checkpoint *test_llama(cf_scope *scope);
/* Adds seeded values: near 1 for a vector, which has cols 0, and near 0 for a matrix. */
float *test_add_tensor(test_checkpoint *model, const char *name, uint64_t rows, uint64_t cols);
cf_tensor *test_tensor(const cf_tensors *tensors, const char *name);
float *test_values(const test_checkpoint *model, const char *name);
void test_encode_as(cf_scope *scope, cf_tensor *tensor, const cf_dtype *dtype);

/* A new folder with the weights, the config and a tokenizer. */
char *test_save_folder(const test_checkpoint *model);
/* The model as llama.cpp's converter writes a Llama, with matrices in this dtype. */
gguf_file *test_gguf_of(const test_checkpoint *model, const cf_dtype *dtype);
/* Takes a key out, so that it is absent or can be added anew. */
void test_drop_key(gguf_file *file, const char *key);
char *test_save_gguf(cf_scope *scope, const gguf_file *file);

/* test_llama, saved in each way. */
char *test_llama_folder(cf_scope *scope);
char *test_llama_gguf(cf_scope *scope, const cf_dtype *dtype);

/* Runs `conform convert`, which must succeed, and gives the new file's path. dtype may be NULL. */
char *test_convert(cf_scope *scope, const char *source, const char *name, const char *dtype);

/* The status and some words of `diff`, and of `check --source`. */
#define assert_diff(scope, a, b, status, words)                                                              \
    assert_prints(test_conform(scope, "diff", a, b), status, words)
#define assert_check(scope, file, source, status, words)                                                     \
    assert_prints(test_conform(scope, "check", file, "--source", source), status, words)
/* As assert_diff, and the status must be the same the other way round. */
void assert_verdict(cf_scope *scope, const char *a, const char *b, int status, const char *words);

#endif
