#ifndef CF_REFERENCE_MODEL_YARN_H
#define CF_REFERENCE_MODEL_YARN_H

#include "reference/model/settings.h"

/* What YaRN multiplies the frequency of a head's pair j by. */
double cf_yarn_slowing(const cf_settings *settings, size_t pairs, size_t j);

#endif
