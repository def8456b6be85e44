#include "base/buffer.h"

#include <stdio.h>

uint8_t *cf_buffer_extend(cf_buffer *buffer, size_t size)
{
    /* The spare byte keeps the contents terminated. */
    buffer->data = cf_grow(buffer->scope, buffer->data, buffer->size, cf_add(size, 1), 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void cf_buffer_append(cf_buffer *buffer, cf_span bytes)
{
    if (bytes.size == 0)
        return;
    buffer->data = cf_make_room(buffer->scope, buffer->data, cf_add(buffer->size + 1, bytes.size));
    *(char *)mempcpy(buffer->data + buffer->size, bytes.data, bytes.size) = '\0';
    buffer->size += bytes.size;
}

cf_buffer cf_buffer_of(cf_scope *scope, cf_span bytes)
{
    cf_buffer buffer = {.scope = scope};

    cf_buffer_append(&buffer, bytes);
    return buffer;
}

void cf_buffer_append_replaced(cf_buffer *buffer, cf_span bytes, cf_span old, cf_span with)
{
    const uint8_t *found;

    while (old.size > 0 && bytes.size > 0 && (found = memmem(bytes.data, bytes.size, old.data, old.size))) {
        const size_t before = (size_t)(found - bytes.data);

        cf_buffer_append(buffer, cf_slice(bytes, 0, before));
        cf_buffer_append(buffer, with);
        bytes = cf_slice(bytes, before + old.size, bytes.size - before - old.size);
    }
    cf_buffer_append(buffer, bytes);
}

void cf_buffer_append_uint(cf_buffer *buffer, uint64_t value, size_t width)
{
    cf_buffer_append(buffer, (cf_span){(const uint8_t *)&value, width});
}

void cf_buffer_vprintf(cf_buffer *buffer, const char *format, va_list args)
{
    char small[256];
    va_list first_try;

    va_copy(first_try, args);
    const int size = vsnprintf(small, sizeof small, format, first_try);
    va_end(first_try);
    if (size < 0)
        cf_fail_memory();
    if ((size_t)size < sizeof small)
        cf_buffer_append(buffer, (cf_span){(const uint8_t *)small, (size_t)size});
    else
        vsnprintf((char *)cf_buffer_extend(buffer, (size_t)size), (size_t)size + 1, format, args);
}

void cf_buffer_printf(cf_buffer *buffer, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    cf_buffer_vprintf(buffer, format, args);
    va_end(args);
}

char *cf_buffer_text(cf_buffer *buffer)
{
    cf_buffer_extend(buffer, 0);
    return (char *)buffer->data;
}

cf_span cf_buffer_span(cf_buffer *buffer)
{
    return (cf_span){(const uint8_t *)cf_buffer_text(buffer), buffer->size};
}
