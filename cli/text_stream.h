/* Prints a model's text as it comes, in pieces that may end within a character. */
#ifndef CF_CLI_TEXT_STREAM_H
#define CF_CLI_TEXT_STREAM_H

#include "base/buffer.h"

/* Start as {.line.scope = scope}. */
typedef struct {
    cf_buffer line; /* the last line so far */
    size_t printed; /* how many of its bytes */
} cli_text_stream;

/* All the pieces print what cf_escape_terminal would make of each whole line. */
void cli_text_stream_add(cli_text_stream *stream, cf_span piece);
void cli_text_stream_end_line(cli_text_stream *stream);

#endif
