#include "base/scope.h"

#include "base/bytes.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>

/* Each allocation is its own malloc, so that sanitizers see every overrun. */
typedef struct block {
    _Alignas(max_align_t) LIST_ENTRY(block) link;
    size_t capacity;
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
    b->capacity = bytes;
    LIST_INSERT_HEAD(&scope->blocks, b, link);
    return b + 1;
}

void *cf_alloc(cf_scope *scope, size_t count, size_t size)
{
    enum { CACHED_BY_THREAD = 1024 }; /* by glibc's malloc, but not by its calloc */
    const size_t bytes = array_bytes(count, size);

    if (sizeof(block) + bytes <= CACHED_BY_THREAD)
        return memset(adopt(scope, malloc(sizeof(block) + bytes), bytes), 0, bytes);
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
        return adopt(scope, malloc(sizeof(block) + bytes), bytes);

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

void *cf_grow(cf_scope *scope, void *items, size_t used, size_t more, size_t size)
{
    if (!items)
        return cf_alloc(scope, more, size);

    const size_t needed = array_bytes(cf_add(used, more), size);
    block *b = (block *)items - 1;

    if (needed > b->capacity) {
        const size_t capacity = cf_max(needed, b->capacity + b->capacity / 2 + 64);

        LIST_REMOVE(b, link);
        block *const moved = realloc(b, sizeof *b + capacity);
        if (moved)
            b = moved;
        LIST_INSERT_HEAD(&scope->blocks, b, link);
        if (!moved)
            cf_fail_memory();
        b->capacity = capacity;
    }
    memset((char *)(b + 1) + used * size, 0, more * size);
    return b + 1;
}

void cf_scope_leave(cf_scope *const *scope)
{
    cf_scope_free(*scope);
}

void *cf_copy(cf_scope *scope, const void *bytes, size_t size)
{
    void *const copy = cf_alloc(scope, size, 1);

    return size > 0 ? memcpy(copy, bytes, size) : copy;
}
