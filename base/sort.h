/* Sorting and searching an array of structures by one member, which is a text or a uint64_t. */
#ifndef CF_BASE_SORT_H
#define CF_BASE_SORT_H

#include <stddef.h>
#include <stdint.h>

/* -1, 0 or 1, for two numbers or two pointers. */
#define CF_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort and bsearch over an array of texts, and of uint64_t. */
int cf_compare_texts(const void *a, const void *b);
int cf_compare_numbers(const void *a, const void *b);

#define CF_SORT_BY(items, count, member) cf_sort_by(items, count, CF_SORT_KEY(items, member))
/* In items that are so sorted: one whose member equals what wanted points to, or NULL. */
#define CF_SEARCH_BY(items, count, member, wanted)                                                           \
    cf_search_by(items, count, CF_SORT_KEY(items, member), wanted)

typedef struct {
    size_t item_size, offset;
    int (*compare)(const void *a, const void *b);
} cf_sort_key;

#define CF_SORT_KEY(items, member)                                                                           \
    ((cf_sort_key){sizeof *(items), offsetof(__typeof__(*(items)), member), _Generic((items)->member, const char *: cf_compare_texts, uint64_t: cf_compare_numbers)})
void cf_sort_by(void *items, size_t count, cf_sort_key key);
const void *cf_search_by(const void *items, size_t count, cf_sort_key key, const void *wanted);

#endif
