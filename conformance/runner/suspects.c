#include "conformance/runner/suspects.h"

#include "base/file.h"
#include "base/text.h"

#include <ctype.h>

/* A larger file may hold a legal tensor that a correct reader lacks the time or the memory to decode. */
enum { MOST_SUSPECTS = 6, LARGEST_FILE = 16 << 20 };

typedef struct {
    cf_scope *scope;
    const cf_trial *trial;
    const cJSON *listed;
    const char **names;
    size_t count;
} search;

/* Readers differ in what they make of other bytes, so such a name might not find its tensor. */
static bool is_plain(const char *name)
{
    const char *at = name;

    while (isalnum((unsigned char)*at) || (*at && strchr("._-", *at)))
        at++;
    return at > name && !*at;
}

static void offer(search *s, const char *name)
{
    if (!name || s->count == MOST_SUSPECTS || !is_plain(name) ||
        (s->listed && !cf_json_find(s->listed, "name", name)))
        return;
    if (cf_texts_index(s->names, s->count, name) == s->count)
        s->names[s->count++] = cf_sprintf(s->scope, "%s", name);
}

static void find_suspects(cf_scope *scope, void *arg)
{
    search *const s = arg;
    const cf_span bytes = cf_file_map(scope, s->trial->file);
    cf_report *const report = cf_report_new(scope, s->trial->file);

    if (bytes.size > LARGEST_FILE)
        return;

    cf_tensors tensors = cf_container_read(scope, report, s->trial->test->format, bytes,
                                           &(cf_reading){.ops = s->trial->ops, .depth = CF_DEPTH_OPEN})
                             ->tensors;
    const char **const ours = CF_NEW(scope, const char *, tensors.count);
    size_t named = 0;

    for (size_t i = 0; i < report->finding_count; i++)
        offer(s, report->findings[i].place.tensor);
    for (size_t i = 0; i < tensors.count; i++)
        if (tensors.items[i].name)
            ours[named++] = tensors.items[i].name;
    if (named > 0)
        offer(s, ours[named - 1]);
    if ((size_t)cJSON_GetArraySize(s->listed) <= named) /* so any other name is only another spelling */
        return;
    cf_texts_sort(ours, named);
    CF_EACH_JSON (entry, s->listed) {
        const char *const name = cf_json_text(entry, "name");

        if (name && !cf_texts_contain(ours, named, name))
            offer(s, name);
    }
}

const char **cf_suspect_tensors(cf_scope *scope, const cf_trial *trial, const cJSON *listed, size_t *count)
{
    search s = {scope, trial, listed, CF_NEW(scope, const char *, MOST_SUSPECTS), 0};
    cf_error error;

    if (cf_try(&error, find_suspects, &s) != CF_OK && error.status != CF_LIMIT)
        cf_rethrow(&error);
    *count = s.count;
    return s.names;
}
