/* The tokens that llama.cpp knows by name, whatever type a file gives them. */
#ifndef CF_SOURCES_TOKENIZER_NAMES_H
#define CF_SOURCES_TOKENIZER_NAMES_H

#include "base/bytes.h"

typedef enum {
    CF_UNKNOWN_NAME,
    CF_MARKUP, /* always a token of its own */
    /* Each of these six is a role that one token has, unless a key gives it to another. */
    CF_FILL_PREFIX,
    CF_FILL_SUFFIX,
    CF_FILL_MIDDLE,
    CF_FILL_PAD, /* generation stops at this, and at all that follow */
    CF_FILL_REPOSITORY,
    CF_FILL_FILE,
    CF_ENDS_TEXT,
    CF_ENDS_TURN,
} cf_name_use;

cf_name_use cf_use_of_name(cf_span name);

#endif
