#include "cli/text_stream.h"

#include "base/escape.h"
#include "base/text.h"

#include <stdio.h>

/* Enough of the earlier text for the escaping to recognise a CI log's command. */
enum { CONTEXT = 64 };

static const char *escaped(cf_scope *scope, cli_text_stream *stream, size_t end)
{
    const size_t start = stream->printed - cf_min(stream->printed, CONTEXT);

    return cf_escape_terminal(
        scope, cf_text_from_bytes(scope, cf_slice(cf_buffer_span(&stream->line), start, end - start)));
}

static void print_up_to(cli_text_stream *stream, size_t end)
{
    if (end == stream->printed)
        return;

    CF_SCRATCH(scratch, stream->line.scope);
    fputs(escaped(scratch, stream, end) + strlen(escaped(scratch, stream, stream->printed)), stdout);
    stream->printed = end;
}

/* Where the line ends, less a character that has begun and may yet be finished. */
static size_t whole_part(const cli_text_stream *stream)
{
    const cf_buffer *const line = &stream->line;

    for (size_t back = 1; back <= cf_min(3, line->size - stream->printed); back++) {
        const uint8_t byte = line->data[line->size - back];

        if (byte >= 0xc0)
            return line->size - (back < (byte >= 0xf0 ? 4u : byte >= 0xe0 ? 3u : 2u) ? back : 0);
    }
    return line->size;
}

void cli_text_stream_add(cli_text_stream *stream, cf_span piece)
{
    for (size_t i = 0; i < piece.size; i++)
        if (piece.data[i] == '\n')
            cli_text_stream_end_line(stream);
        else
            cf_buffer_append(&stream->line, cf_slice(piece, i, 1));
    print_up_to(stream, whole_part(stream));
}

void cli_text_stream_end_line(cli_text_stream *stream)
{
    print_up_to(stream, stream->line.size);
    putchar('\n');
    stream->line.size = stream->printed = 0;
}
