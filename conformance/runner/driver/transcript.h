/* What a program printed, in bounded memory: the start, the end, and what was spotted anywhere in it. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_TRANSCRIPT_H
#define CF_CONFORMANCE_RUNNER_DRIVER_TRANSCRIPT_H

#include "base/bytes.h"
#include "base/scope.h"

enum { CF_TRANSCRIPT_PART = 1024 };

/* Starts as all zeros. */
typedef struct {
    uint8_t head[CF_TRANSCRIPT_PART], tail[CF_TRANSCRIPT_PART];
    uint64_t size;
    bool has_sanitizer_report, has_traceback;
} cf_transcript;

void cf_transcript_add(cf_transcript *transcript, cf_span bytes);
/* Without the white space around it, and not yet escaped. */
char *cf_transcript_text(cf_scope *scope, const cf_transcript *transcript);

#endif
