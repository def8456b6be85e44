#include "conformance/runner/driver/transcript.h"

#include "base/buffer.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

enum { LONGEST_SIGN = 64 };

static const char *const sanitizer_signs[] = {
    "AddressSanitizer:", "LeakSanitizer:", "MemorySanitizer:", "ThreadSanitizer:", "BehaviorSanitizer:",
};

static const char *const traceback_signs[] = {
    "Traceback (most recent call last)", /* Python */
    " panicked at ",                     /* Rust */
    "Exception in thread \"",            /* Java */
    "\n    at ",                         /* JavaScript */
    "Unhandled exception",               /* .NET */
    " [running]:\n",                     /* Go */
    "\n\tfrom ",                         /* Ruby */
};

static bool holds_any(cf_span bytes, const char *const *signs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (memmem(bytes.data, bytes.size, signs[i], strlen(signs[i])))
            return true;
    return false;
}

/* UBSan may print only "FILE:LINE:COLUMN: runtime error: ...". The digit tells it from a reader's own words.
 */
static bool holds_runtime_error(cf_span bytes)
{
    static const char sign[] = ": runtime error: ";
    const uint8_t *const end = bytes.data + bytes.size;

    for (const uint8_t *at = bytes.data; (at = memmem(at, (size_t)(end - at), sign, sizeof sign - 1)); at++)
        if (at > bytes.data && isdigit(at[-1]))
            return true;
    return false;
}

static void look_for_signs(cf_transcript *transcript, cf_span bytes)
{
    transcript->has_sanitizer_report |=
        holds_any(bytes, sanitizer_signs, CF_COUNT(sanitizer_signs)) || holds_runtime_error(bytes);
    transcript->has_traceback |= holds_any(bytes, traceback_signs, CF_COUNT(traceback_signs));
}

void cf_transcript_add(cf_transcript *transcript, cf_span bytes)
{
    uint8_t *const tail_end = transcript->tail + CF_TRANSCRIPT_PART;
    const size_t joined = cf_min(bytes.size, LONGEST_SIGN);
    const size_t kept = cf_min(bytes.size, CF_TRANSCRIPT_PART);
    uint8_t seam[2 * LONGEST_SIGN];

    memcpy(seam, tail_end - LONGEST_SIGN, LONGEST_SIGN);
    memcpy(seam + LONGEST_SIGN, bytes.data, joined);
    look_for_signs(transcript, (cf_span){seam, LONGEST_SIGN + joined});
    look_for_signs(transcript, bytes);

    if (transcript->size < CF_TRANSCRIPT_PART)
        memcpy(transcript->head + transcript->size, bytes.data,
               cf_min(bytes.size, CF_TRANSCRIPT_PART - transcript->size));
    memmove(transcript->tail, transcript->tail + kept, CF_TRANSCRIPT_PART - kept);
    memcpy(tail_end - kept, bytes.data + bytes.size - kept, kept);
    transcript->size += bytes.size;
}

char *cf_transcript_text(cf_scope *scope, const cf_transcript *transcript)
{
    const size_t head = cf_min(transcript->size, CF_TRANSCRIPT_PART);
    const size_t tail = cf_min(transcript->size - head, CF_TRANSCRIPT_PART);
    size_t start = 0;

    cf_buffer text = cf_buffer_of(scope, (cf_span){transcript->head, head});
    if (transcript->size > head + tail)
        cf_buffer_printf(&text, "\n[%" PRIu64 " bytes left out]\n", transcript->size - head - tail);
    cf_buffer_append(&text, (cf_span){transcript->tail + CF_TRANSCRIPT_PART - tail, tail});
    while (text.size > 0 && isspace(text.data[text.size - 1]))
        text.size--;
    while (start < text.size && isspace(text.data[start]))
        start++;
    return cf_text_from_bytes(scope, cf_slice(cf_buffer_span(&text), start, text.size - start));
}
