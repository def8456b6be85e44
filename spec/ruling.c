#include "spec/ruling.h"

#include <strings.h>

static const cf_ruling built_in[] = {
#define CF_RULING(...) {__VA_ARGS__},
#include "rulings.inc"
#undef CF_RULING
};

const cf_ruling *cf_rulings = built_in;
size_t cf_ruling_count = sizeof built_in / sizeof built_in[0];

const cf_ruling *cf_ruling_find(const char *id)
{
    for (size_t i = 0; i < cf_ruling_count; i++)
        if (strcasecmp(cf_rulings[i].id, id) == 0)
            return &cf_rulings[i];
    return NULL;
}
