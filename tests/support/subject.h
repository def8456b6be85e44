/* The writers' tiny model, as a file for tests. */
#ifndef CF_TESTS_SUPPORT_SUBJECT_H
#define CF_TESTS_SUPPORT_SUBJECT_H

#include "conformance/suite/text/golden.h"
#include "conformance/suite/writers/fixture.h"
#include "producer/edit/edit.h"
#include "producer/write/cmf.h"
#include "tests/support/sources.h"

/* One of golden/tokenize.json's, as text or as read. */
#define test_tokenizer(scope, name) cf_golden_tokenizer(scope, cf_tokenize_golden(scope), name)
#define test_vocabulary(scope, name) cf_vocabulary_from_json(scope, test_tokenizer(scope, name))

/* Gives it a tokenizer unless it has one, and writes it to a folder of its own. */
const char *test_subject_file(cf_scope *scope, cf_fixture subject);
/* A copy of a CMF file, with these members put over its arch. */
const char *test_copy_with_arch(cf_scope *scope, const char *path, const char *members);

/* Writes a CMF file in a new temporary folder, and gives its path. */
char *test_write_cmf(cf_scope *scope, const char *name, const cmf_plan *plan);
/* The plan that would write this file again, with these members put into its header. */
cmf_plan test_plan_of(cf_scope *scope, const char *path, const char *header_members);
cf_container *test_load(cf_scope *scope, const char *path);
/* Fails the test unless `check --strict` passes. */
void test_assert_clean(cf_scope *scope, const char *path);
/* What `conform forward` writes for these tokens. option and value may be NULL. */
cf_span test_forward(cf_scope *scope, const char *path, const char *tokens, const char *option,
                     const char *value);
/* The greatest difference between two arrays of floats, which must be finite and of one length. */
double test_gap(cf_span a, cf_span b);
/* The greatest difference between two models' logits. option and value go to the first, and may be NULL. */
float test_logit_gap(cf_scope *scope, const char *path, const char *option, const char *value,
                     const char *other);

#endif
