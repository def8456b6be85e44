#include "base/sort.h"

#include <stdlib.h>
#include <string.h>

int cf_compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int cf_compare_numbers(const void *a, const void *b)
{
    return CF_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int compare_items(const void *a, const void *b, void *argument)
{
    const cf_sort_key *const key = argument;

    return key->compare((const char *)a + key->offset, (const char *)b + key->offset);
}

void cf_sort_by(void *items, size_t count, cf_sort_key key)
{
    if (count > 1)
        qsort_r(items, count, key.item_size, compare_items, &key);
}

const void *cf_search_by(const void *items, size_t count, cf_sort_key key, const void *wanted)
{
    const char *const member =
        count > 0 ? bsearch(wanted, (const char *)items + key.offset, count, key.item_size, key.compare)
                  : NULL;

    return member ? member - key.offset : NULL;
}
