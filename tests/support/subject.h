/* The writers' tiny model, as a file for tests. */
#ifndef CF_TESTS_SUPPORT_SUBJECT_H
#define CF_TESTS_SUPPORT_SUBJECT_H

#include "conformance/suite/writers/fixture.h"
#include "producer/edit/edit.h"
#include "producer/write/cmf.h"
#include "tests/support/sources.h"

/* Gives it a tokenizer unless it has one, and writes it to a folder of its own. */
const char *test_subject_file(cf_scope *scope, cf_fixture subject);
/* The file again, once change has been at its draft. */
const char *test_redraft(cf_scope *scope, const char *path, void (*change)(cf_scope *, cf_new_file *));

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
/* The greatest difference between two models' logits. option and value go to the first, and may be NULL. */
float test_logit_gap(cf_scope *scope, const char *path, const char *option, const char *value,
                     const char *other);

#endif
