/* transformers takes a layer's operators from the config, and CMF takes them from the tensors. */
#ifndef CF_SOURCES_OPERATORS_H
#define CF_SOURCES_OPERATORS_H

#include "sources/hf/config.h"
#include "sources/source.h"

/* Reports a tensor that transformers would ignore, and an absent one that it would make up. */
void cf_check_operators(const cf_config *config, const cf_views *views);

#endif
