#include "kernels/opening.h"

/* False if the token is one too many. */
static bool admit(cf_opening *opening, uint32_t token)
{
    for (size_t i = 0; i < opening->count; i++)
        if (opening->firsts[i].token == token)
            return true;
    if (opening->count == CF_OPENING_TOKENS)
        return false;
    opening->firsts[opening->count].token = token;
    opening->firsts[opening->count++].position = opening->length;
    return true;
}

void cf_opening_extend(cf_opening *opening, const uint32_t *tokens, size_t position, size_t count)
{
    if (opening->length < position)
        return;
    while (opening->count > 0 && opening->firsts[opening->count - 1].position >= position)
        opening->count--;
    opening->length = position;
    for (size_t i = 0; i < count && admit(opening, tokens[i]); i++)
        opening->length++;
}
