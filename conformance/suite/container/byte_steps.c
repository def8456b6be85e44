/* Steps that change the written file. */
#include "conformance/formats/format.h"

static void write_at(cf_draft *draft, uint64_t offset, cf_span bytes)
{
    memcpy(cf_draft_bytes(draft, offset, bytes.size), bytes.data, bytes.size);
}

static void step_put(cf_draft *draft, char *const *arguments)
{
    write_at(draft, cf_draft_value(draft, arguments[0]), cf_draft_unescape(draft, arguments[1]));
}

static void step_fill(cf_draft *draft, char *const *arguments)
{
    const uint64_t offset = cf_draft_value(draft, arguments[0]);
    const uint64_t size = cf_draft_value(draft, arguments[1]);

    memset(cf_draft_bytes(draft, offset, size), (int)cf_draft_value(draft, arguments[2]), size);
}

/* Takes the region's bytes along, and leaves zeros, so that nothing but its place is wrong. */
static void step_move(cf_draft *draft, char *const *arguments)
{
    const cf_range old = cf_draft_region(draft, arguments[0]);
    const uint64_t offset = cf_draft_value(draft, arguments[2]);
    uint8_t *const bytes = cf_draft_bytes(draft, old.offset, old.size);
    cf_buffer carried = cf_buffer_of(draft->scope, (cf_span){bytes, old.size});

    memset(bytes, 0, old.size);
    write_at(draft, offset, cf_buffer_span(&carried));
    cf_draft_assign(draft, arguments[0], offset);
    cf_draft_bytes(draft, cf_round_up(draft->bytes.size, draft->row->end_alignment), 0);
}

static void step_find(cf_draft *draft, char *const *arguments)
{
    const cf_range range = cf_draft_region(draft, arguments[0]);
    const cf_span text = cf_draft_unescape(draft, arguments[1]);
    const uint8_t *const found =
        memmem(cf_draft_bytes(draft, range.offset, range.size), range.size, text.data, text.size);

    if (!found)
        cf_draft_fail(draft, "does not find", arguments[1]);
    draft->found = (uint64_t)(found - draft->bytes.data) + text.size;
}

static void step_length(cf_draft *draft, char *const *arguments)
{
    const uint64_t size = cf_draft_value(draft, arguments[0]);

    cf_draft_bytes(draft, 0, size);
    draft->bytes.size = size;
}

static void step_seal(cf_draft *draft, char *const *arguments)
{
    (void)arguments;
    cf_draft_seal(draft);
}

const cf_recipe_step cf_byte_steps[] = {
    {"put", 2, "the bytes at @1 are \"2", step_put, false},
    {"fill", 3, "the bytes from @1 are all $3, over a length of #2", step_fill, false},
    {"move", 3, "the $1 is moved to @3", step_move, false},
    {"find", 2, "after \"2 in the $1", step_find, false},
    {"length", 1, "the file's length is #1", step_length, false},
    {"seal", 0, NULL, step_seal, false},
    {0},
};
