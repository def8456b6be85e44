#include "conformance/suite/forward/generation.h"

#include "sources/tokenizer/tokenizer.h"

enum { MAX_TOKENS = 1 << 20 };

cf_inference cf_generation_of(const cf_model_request *r, const cJSON *request)
{
    const cf_special_ids special = cf_special_ids_of(r->scope, r->file, NULL);
    const uint64_t most = cf_json_uint(request, "max_tokens", UINT64_MAX);

    if (most > MAX_TOKENS)
        cf_fail(CF_USAGE, "the request needs \"max_tokens\", of at most %d", MAX_TOKENS);
    return (cf_inference){.tokens = r->tokens,
                          .count = r->count,
                          .max_new = most,
                          .stops = special.stops,
                          .stop_count = special.stop_count,
                          .speculates = r->model->mtp};
}

void cf_put_generated_ids(cJSON *reply, const cf_model_request *r, const cf_math *math, const cJSON *request)
{
    const cf_inference job = cf_generation_of(r, request);
    const cf_inferred result = cf_infer(r->scope, math, r->model, &job);
    cJSON *const ids = cf_json_put_array(reply, "ids");

    for (size_t i = 0; i < result.added_count; i++)
        cf_json_put_uint(ids, NULL, result.added[i]);
}
