/* A scope owns memory, child scopes and other resources, and releases them together.
 * Allocation never returns NULL: it fails the job. One thread uses a scope at a time. */
#ifndef CF_BASE_SCOPE_H
#define CF_BASE_SCOPE_H

#include "base/error.h"

#include <stddef.h>

/* Freed with its parent, or earlier by cf_scope_free. Without a parent it is the caller's to free. */
cf_scope *cf_scope_new(cf_scope *parent);
void cf_scope_free(cf_scope *scope);

/* Declares a child scope that is freed when its block is left. */
/* NOLINTBEGIN(bugprone-macro-parentheses): name is being declared */
#define CF_SCRATCH(name, parent)                                                                             \
    cf_scope *const name __attribute__((cleanup(cf_scope_leave))) = cf_scope_new(parent)
/* NOLINTEND(bugprone-macro-parentheses) */
void cf_scope_leave(cf_scope *const *scope);

/* Calls release(resource) when the scope ends, newest first; or at once, if that cannot be recorded. */
void cf_defer(cf_scope *scope, void (*release)(void *), void *resource);

/* For a program that does many jobs in a row: what one frees is kept for the next, whose pages are then not
 * faulted in anew. */
void cf_keep_freed_memory(void);

enum { CF_HUGE_PAGE = 2 << 20 };

/* Zeroed. */
void *cf_alloc(cf_scope *scope, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed, and on a 64-byte boundary. Cannot grow. */
void *cf_alloc_aligned(cf_scope *scope, size_t count, size_t size) __attribute__((returns_nonnull));
/* An empty array that can grow to count items without moving. Large ones get huge pages. */
void *cf_reserve(cf_scope *scope, size_t count, size_t size) __attribute__((returns_nonnull));
/* Aligned, and not zeroed: for what is written before it is read. Large ones get huge pages. Cannot grow. */
void *cf_alloc_unset(cf_scope *scope, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed by writing, for a table that is read first: a fresh page that is read and then written faults twice,
 * and interrupts every thread. Aligned, and cannot grow. */
void *cf_alloc_touched(cf_scope *scope, size_t count, size_t size) __attribute__((returns_nonnull));
/* Lengthens an array (NULL, or from this scope) from used to used + more items, which are zeroed. */
void *cf_grow(cf_scope *scope, void *items, size_t used, size_t more, size_t size)
    __attribute__((returns_nonnull));
/* The same, to so many bytes in all, of which the new ones are not zeroed. */
void *cf_make_room(cf_scope *scope, void *items, size_t bytes) __attribute__((returns_nonnull));

#define CF_NEW(scope, type, count) ((type *)cf_alloc(scope, count, sizeof(type)))
/* A copy of the one item that the pointer, which may be to a compound literal, points to. */
#define CF_COPY(scope, ...) cf_copy(scope, __VA_ARGS__, sizeof *(__VA_ARGS__))
void *cf_copy(cf_scope *scope, const void *bytes, size_t size) __attribute__((returns_nonnull));
/* Appends a zeroed item to a growing array, and gives its address. Earlier items may move. */
#define CF_PUSH(scope, items, count)                                                                         \
    ((items) = cf_grow(scope, items, count, 1, sizeof *(items)), &(items)[(count)++])

#endif
