/* GGUF's row, and its editions. */
#include "reference/gguf/parse.h"

static const cf_edition editions[] = {
    {"3", .last_dtype = GGUF_LAST_DTYPE},
};

const cf_format_row gguf_format = {
    .title = "GGUF",
    .magic = GGUF_MAGIC,
    .dtypes = CF_DTYPES_P64,
    .checksum = CF_NO_CHECKSUM,
    .least_depth = CF_DEPTH_OPEN,
    .editions = editions,
    .edition_count = CF_COUNT(editions),
    .parse = gguf_parse,
    .read_set = gguf_read_set,
    .guard_neighbours = gguf_guard_neighbours,
    .bind = gguf_bind,
};
