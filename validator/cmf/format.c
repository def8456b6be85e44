/* CMF's row, and what `check` asks of it. */
#include "base/file.h"
#include "base/text.h"
#include "validator/cmf/rows.h"

static bool has_unhashed_section(const cf_verdict *v)
{
    const cmf_file *const cmf = v->container->cmf;

    for (cmf_section section = CMF_MASKS; section < CMF_SECTION_COUNT; section++)
        if (cmf->sections[section].size > 0 &&
            !cf_json_get(cf_json_get(cmf->header, "section_hashes"), cmf_section_names[section]))
            return true;
    return v->report->raised[CMF_HASH_ABSENT] || v->report->raised[CMF_HASH_SECTION_ZERO];
}

static void list_unchecked(cf_verdict *v, const cf_check_options *options)
{
    const cf_container *const c = v->container;

    cf_verdict_leave_unchecked(v, c->cmf->shard_count > 1 && c->shard_count == 0, "the other shards");
    cf_verdict_leave_unchecked(v, c->shard_count > 1 && !c->cmf->shard_set,
                               "that the shards are of one build (a swap of the same shape cannot be seen)");
    cf_verdict_leave_unchecked(v, c->cmf->is_skill_file && !options->base, "that it fits its base (--base)");
    cf_verdict_leave_unchecked(v, c->cmf->features & CMF_FEATURE_DECISION,
                               "the decision manifests, beyond their digests");
    cf_verdict_leave_unchecked(v, c->edition != cf_newest_edition(CF_CMF),
                               "the records that later editions define");
}

static void check_signature(cf_scope *scope, cf_report *report, const cf_container *file, const uint8_t *key)
{
    const char *const path = cf_sprintf(scope, "%s.sig", file->path);

    if (cf_path_exists(path))
        cmf_signature_check(scope, report, file->bytes, cf_file_map(scope, path), key);
    else
        CF_CHECK(report, CMF_SIGNATURE_KEY, cf_at(CF_NOWHERE, ".sig"), !key,
                 "a key is pinned, but there is no %s", cf_path_name(path));
}

static cf_model_claims claims_of(const cf_container *file)
{
    const cmf_file *const cmf = file->cmf;
    const cf_tensors *const tensors = &file->tensors;
    const size_t first = cf_tensors_lower_bound(tensors, "model.");
    const cf_tensor *const embedding =
        cf_tensors_find(tensors, cmf->is_pipeline ? "te.embed_tokens.weight" : "model.embed_tokens.weight");

    return (cf_model_claims){
        .layers = cmf->sizes.layers,
        .vocab_size = cmf->sizes.vocab,
        .embedding_rows = embedding ? embedding->payload.rows : 0,
        .tokenizer_offset = cmf->sections[CMF_VOCAB].offset,
        .has_model_tensors =
            cmf->is_skill_file || cmf->is_pipeline || cmf->shard_count ||
            (first < tensors->count && cf_after_prefix(tensors->by_name[first]->name, "model.")),
        .is_other_kind = cmf->is_pipeline || cmf->features & CMF_FEATURE_DECISION,
        .is_later_shard = cmf->shard_no > 1,
    };
}

static bool check_tokenizer_syntax(cf_report *report, const cf_container *file)
{
    const cf_span text = file->cmf->contents[CMF_VOCAB];
    cf_json_fault fault = {0, "it is not an object"};
    const bool is_object = cf_json_check(text, &fault) && cf_json_opens_object(text);

    return CF_CHECK(report, CMF_VOCAB_JSON,
                    cf_at(file->cmf->sections[CMF_VOCAB].offset + fault.offset, "vocab"), is_object,
                    "the tokenizer is not a tokenizer.json: %s", fault.reason);
}

static void check_chat(cf_report *report, const cf_container *file, bool has_tokenizer, size_t stop_count)
{
    const cmf_file *const cmf = file->cmf;
    const char *const template = cf_json_text(cf_json_get(cmf->header, "tokenizer_config"), "chat_template");
    const cf_place place = cf_at(cmf->sections[CMF_HEADER].offset, "tokenizer_config");

    CF_CHECK(report, CMF_CHAT_HAS_TEMPLATE, place, template || !has_tokenizer || cmf->is_pipeline,
             "there is no chat template, so runtimes will prompt this model in ChatML");
    CF_CHECK(report, CMF_CHAT_STOP_IDS, place, !template || stop_count > 0,
             "there is a chat template, but eos_token_ids names no token that ends a reply");
}

const cf_validator_row cmf_validator = {
    .out_of_bounds = CF_CLAUSE_SET(CMF_SECTION_BOUNDS, CMF_TENSOR_BOUNDS),
    .has_unhashed_section = has_unhashed_section,
    .list_unchecked = list_unchecked,
    .find_oldest_release = cmf_find_oldest_release,
    .check_signature = check_signature,
    .claims = claims_of,
    .tokenizer_faults = CF_CLAUSE_SET(CMF_VOCAB_JSON),
    .check_tokenizer_syntax = check_tokenizer_syntax,
    .check_chat = check_chat,
    .outline = &cmf_outline,
    .comparison = &cmf_comparison,
    .diagnosis = &cmf_diagnosis,
};
