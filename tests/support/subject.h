/* The writers' tiny model, as a file for tests. */
#ifndef CF_TESTS_SUPPORT_SUBJECT_H
#define CF_TESTS_SUPPORT_SUBJECT_H

#include "conformance/suite/writers/fixture.h"
#include "producer/edit/edit.h"
#include "tests/support/sources.h"

/* Gives it a tokenizer unless it has one, and writes it to a folder of its own. */
const char *test_subject_file(cf_scope *scope, cf_fixture subject);
/* The file again, once change has been at its draft. */
const char *test_redraft(cf_scope *scope, const char *path, void (*change)(cf_scope *, cf_new_file *));

const cf_container *test_load(cf_scope *scope, const char *path);
/* Fails the test unless `check --strict` passes. */
void test_assert_clean(cf_scope *scope, const char *path);
/* The greatest difference between two models' logits. option and value go to the first, and may be NULL. */
float test_logit_gap(cf_scope *scope, const char *path, const char *option, const char *value,
                     const char *other);

#endif
