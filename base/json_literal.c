#include "base/json_literal.h"

#include "base/text.h"

cJSON *cf_json_put_literal(cf_scope *scope, cJSON *object, const char *members)
{
    char *const text = cf_sprintf(scope, "{%s}", members ? members : "");
    cf_json_fault fault;

    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';

    const cJSON *const parsed = cf_json_parse(scope, cf_span_of(text), &fault);
    if (!parsed)
        cf_fail(CF_USAGE, "%s is not JSON: %s", text, fault.reason);
    for (const cJSON *member = parsed->child; member; member = member->next)
        cf_json_put_copy(object, member->string, member);
    return object;
}
