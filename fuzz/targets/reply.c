/* An adapter's output: whatever it says, what we pass on of it is text. */
#include "base/escape.h"
#include "base/text.h"
#include "conformance/runner/driver/adapter.h"
#include "fuzz/target.h"

static void assert_plain(cf_scope *scope, const char *text)
{
    const cf_span shown = cf_span_of(cf_escape_terminal(scope, text));

    FUZZ_ASSERT(cf_utf8_prefix(shown) == shown.size);
    for (size_t i = 0; i < shown.size; i++)
        FUZZ_ASSERT(shown.data[i] >= ' ');
}

static void run(cf_scope *scope, cf_span input)
{
    cf_transcript transcript = {0};
    cf_reply reply;
    cf_json_fault fault;

    cf_transcript_add(&transcript, cf_slice(input, 0, input.size / 3));
    cf_transcript_add(&transcript, cf_slice(input, input.size / 3, input.size - input.size / 3));
    assert_plain(scope, cf_transcript_text(scope, &transcript));
    if (!cf_reply_parse(scope, input, 1, &reply))
        return;
    FUZZ_ASSERT(reply.status <= CF_REPLY_CRASH);
    assert_plain(scope, reply.summary);
    assert_plain(scope, reply.message);
    if (reply.body)
        FUZZ_ASSERT(cf_json_check(cf_span_of(cf_json_print(scope, reply.body)), &fault));
}

const fuzz_target fuzz_target_reply = {"reply", .run = run, .mutate = fuzz_mutate_json};
