#include "base/scope.h"

#include "base/bytes.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

/* Small allocations are cut from slabs, except under a sanitizer, which would not see their overruns. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define IS_SANITIZED
#endif
#endif
#if defined __SANITIZE_ADDRESS__ || defined IS_SANITIZED
enum { LARGEST_CUT = 0 };
#else
enum { LARGEST_CUT = 512 };
#endif
enum { FIRST_SLAB = 960, LARGEST_SLAB = 32 << 10 };

typedef struct block {
    _Alignas(max_align_t) LIST_ENTRY(block) link; /* unless it is cut from a slab */
    size_t capacity;
    bool is_cut;
} block;

typedef struct cleanup {
    struct cleanup *next;
    void (*release)(void *);
    void *resource;
} cleanup;

struct cf_scope {
    LIST_HEAD(, block) blocks;
    LIST_HEAD(, cf_scope) children;
    LIST_ENTRY(cf_scope) siblings;
    cleanup *cleanups;
    char *spare; /* what is left of the newest slab */
    size_t spare_size, slab_size;
    bool has_parent;
};

cf_scope *cf_scope_new(cf_scope *parent)
{
    cf_scope *const scope = malloc(sizeof *scope);

    if (!scope)
        cf_fail_memory();
    *scope = (cf_scope){.has_parent = parent != NULL};
    if (parent)
        LIST_INSERT_HEAD(&parent->children, scope, siblings);
    return scope;
}

static void release_scope(cf_scope *scope)
{
    for (cf_scope *child = LIST_FIRST(&scope->children), *next; child; child = next) {
        next = LIST_NEXT(child, siblings);
        release_scope(child);
    }
    for (cleanup *c = scope->cleanups, *next; c; c = next) {
        next = c->next;
        c->release(c->resource);
        free(c);
    }
    for (block *b = LIST_FIRST(&scope->blocks), *next; b; b = next) {
        next = LIST_NEXT(b, link);
        free(b);
    }
    free(scope);
}

void cf_scope_free(cf_scope *scope)
{
    if (!scope)
        return;
    if (scope->has_parent)
        LIST_REMOVE(scope, siblings);
    release_scope(scope);
}

void cf_defer(cf_scope *scope, void (*release)(void *), void *resource)
{
    cleanup *const c = malloc(sizeof *c);

    if (!c) {
        release(resource);
        cf_fail_memory();
    }
    *c = (cleanup){scope->cleanups, release, resource};
    scope->cleanups = c;
}

void cf_keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

static size_t array_bytes(size_t count, size_t size)
{
    const uint64_t bytes = cf_mul(count, size);

    if (bytes > SIZE_MAX / 4)
        cf_fail_memory();
    return bytes;
}

static void *adopt(cf_scope *scope, block *b, size_t bytes)
{
    if (!b)
        cf_fail_memory();
    *b = (block){.capacity = bytes};
    LIST_INSERT_HEAD(&scope->blocks, b, link);
    return b + 1;
}

static void *take(cf_scope *scope, size_t bytes)
{
    const size_t whole = cf_round_up(sizeof(block) + bytes, _Alignof(block));

    if (whole > LARGEST_CUT)
        return adopt(scope, malloc(sizeof(block) + bytes), bytes);
    if (whole > scope->spare_size) {
        const size_t size = cf_min(cf_max(2 * scope->slab_size, FIRST_SLAB), LARGEST_SLAB);

        scope->spare = adopt(scope, malloc(sizeof(block) + size), size);
        scope->spare_size = scope->slab_size = size;
    }

    block *const b = (block *)(void *)scope->spare;
    *b = (block){.capacity = whole - sizeof *b, .is_cut = true};
    scope->spare += whole;
    scope->spare_size -= whole;
    return b + 1;
}

void *cf_alloc(cf_scope *scope, size_t count, size_t size)
{
    enum { CACHED_BY_THREAD = 1024 }; /* by glibc's malloc, but not by its calloc */
    const size_t bytes = array_bytes(count, size);

    if (sizeof(block) + bytes <= CACHED_BY_THREAD)
        return memset(take(scope, bytes), 0, bytes);
    return adopt(scope, calloc(1, sizeof(block) + bytes), bytes);
}

static void *aligned(char *start)
{
    return start + (cf_round_up((uintptr_t)start, 64) - (uintptr_t)start);
}

void *cf_alloc_aligned(cf_scope *scope, size_t count, size_t size)
{
    return aligned(cf_alloc(scope, array_bytes(count, size) + 63, 1));
}

void *cf_reserve(cf_scope *scope, size_t count, size_t size)
{
    enum { WORTH_A_HUGE_PAGE = CF_HUGE_PAGE / 4 }; /* which costs less than so many bytes of small ones */
    const size_t bytes = array_bytes(count, size), whole = cf_round_up(sizeof(block) + bytes, CF_HUGE_PAGE);

    if (bytes < WORTH_A_HUGE_PAGE)
        return take(scope, bytes);

    block *const b = aligned_alloc(CF_HUGE_PAGE, whole);
    if (b)
        madvise(b, cf_round_up(bytes - WORTH_A_HUGE_PAGE + 1, CF_HUGE_PAGE), MADV_HUGEPAGE);
    return adopt(scope, b, whole - sizeof(block));
}

void *cf_alloc_unset(cf_scope *scope, size_t count, size_t size)
{
    return aligned(cf_reserve(scope, array_bytes(count, size) + 63, 1));
}

void *cf_alloc_touched(cf_scope *scope, size_t count, size_t size)
{
    return memset(cf_alloc_unset(scope, count, size), 0, count * size);
}

void *cf_make_room(cf_scope *scope, void *items, size_t bytes)
{
    if (!items)
        return take(scope, array_bytes(bytes, 1));

    block *const b = (block *)items - 1;
    if (bytes <= b->capacity)
        return items;

    const size_t capacity = cf_max(array_bytes(bytes, 1), b->capacity + b->capacity / 2 + 64);
    if (b->is_cut)
        return memcpy(take(scope, capacity), items, b->capacity);
    LIST_REMOVE(b, link);

    block *const moved = realloc(b, sizeof *b + capacity);
    if (!moved)
        LIST_INSERT_HEAD(&scope->blocks, b, link);
    return adopt(scope, moved, capacity);
}

void *cf_grow(cf_scope *scope, void *items, size_t used, size_t more, size_t size)
{
    if (!items)
        return cf_alloc(scope, more, size);

    char *const grown = cf_make_room(scope, items, array_bytes(cf_add(used, more), size));
    memset(grown + used * size, 0, more * size);
    return grown;
}

void cf_scope_leave(cf_scope *const *scope)
{
    cf_scope_free(*scope);
}

void *cf_copy(cf_scope *scope, const void *bytes, size_t size)
{
    void *const copy = cf_make_room(scope, NULL, size);

    return size > 0 ? memcpy(copy, bytes, size) : copy;
}
