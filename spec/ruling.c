#include "spec/ruling.h"

#include <strings.h>

const cf_ruling cf_rulings[] = {
#define CF_RULING(...) {__VA_ARGS__},
#include "spec/rulings.def"
#undef CF_RULING
};

const size_t cf_ruling_count = sizeof cf_rulings / sizeof cf_rulings[0];

const cf_ruling *cf_ruling_find(const char *id)
{
    for (size_t i = 0; i < cf_ruling_count; i++)
        if (strcasecmp(cf_rulings[i].id, id) == 0)
            return &cf_rulings[i];
    return NULL;
}
