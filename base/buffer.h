/* Bytes or text that grow at the end. Start one as `cf_buffer b = {.scope = scope}`. */
#ifndef CF_BASE_BUFFER_H
#define CF_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/scope.h"

#include <stdarg.h>

typedef struct {
    cf_scope *scope;
    uint8_t *data;
    size_t size; /* may be lowered, to cut the end off */
} cf_buffer;

/* One that starts as a copy of these bytes. */
cf_buffer cf_buffer_of(cf_scope *scope, cf_span bytes);
/* Appends size zero bytes, and gives their address. Earlier bytes may move. */
uint8_t *cf_buffer_extend(cf_buffer *buffer, size_t size);
void cf_buffer_append(cf_buffer *buffer, cf_span bytes);
/* With each `old` replaced, unless that is empty. */
void cf_buffer_append_replaced(cf_buffer *buffer, cf_span bytes, cf_span old, cf_span with);
/* The low `width` bytes of value, little-endian. */
void cf_buffer_append_uint(cf_buffer *buffer, uint64_t value, size_t width);
void cf_buffer_printf(cf_buffer *buffer, const char *format, ...) CF_PRINTF(2);
void cf_buffer_vprintf(cf_buffer *buffer, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));
/* The contents, with a NUL after them. */
char *cf_buffer_text(cf_buffer *buffer);
cf_span cf_buffer_span(cf_buffer *buffer);

#endif
