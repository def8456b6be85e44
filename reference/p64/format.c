/* P64's row, and its editions. */
#include "reference/p64/model.h"
#include "reference/p64/parse.h"

static const cf_edition editions[] = {
    {"0.2", .features = P64_KNOWN_FLAGS, .last_dtype = UINT16_MAX,
     .waived = CF_CLAUSE_SET(P64_EXTENSION_PRESENT, P64_EXTENSION_LATER, P64_EXTENSION_FIELDS,
                             P64_EXTENSION_AGREES, P64_TENSOR_ALTERNATE_UNCHECKED)},
    /* Revision 2. It gives meanings to bytes that 0.2 reserves. */
    {"r2", .features = P64_KNOWN_FLAGS, .last_dtype = UINT16_MAX,
     .waived = CF_CLAUSE_SET(P64_HEADER_EXTENSION, P64_TENSOR_ALTERNATE_VIEW)},
};

const cf_format_row p64_format = {
    .title = "P64",
    .magic = P64_MAGIC,
    .dtypes = CF_DTYPES_P64,
    .checksum = CF_CRC32C,
    .least_depth = CF_DEPTH_OPEN, /* §14: every CRC is checked before a tensor is exposed */
    .editions = editions,
    .edition_count = CF_COUNT(editions),
    .parse = p64_parse,
    .bind = p64_bind,
};
