/* Tiny models around the tokenizers of golden/tokenize.json. */
#ifndef CF_TESTS_SUPPORT_TEXT_SOURCES_H
#define CF_TESTS_SUPPORT_TEXT_SOURCES_H

#include "tests/support/sources.h"

/* The path of the folder or GGUF file that a row describes: see `folder` and `file` in
 * golden/sweep_tokenizers.py. The weights are always the same. */
const char *test_text_source(cf_scope *scope, const cJSON *row);

#endif
