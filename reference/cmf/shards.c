/* §10: a model in several files, named BASE-00001-of-0000N.cmf and so on. Each is a valid CMF file with
 * its own tensors and hashes, and the model's directory is all of theirs together. */
#include "base/destination.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/parse.h"
#include "reference/shard_name.h"

static bool is_blank(const cJSON *value)
{
    return !value || (cJSON_IsArray(value) && !value->child);
}

/* The header's "shard": {"no", "count"}, where no counts from 1. Without it, the file is a whole model. */
void cmf_read_shard_block(cf_parser *p, cmf_file *file)
{
    cf_report *const r = p->report;
    const cJSON *const block = cf_json_get(file->header, "shard");
    const uint64_t no = cf_json_uint(block, "no", 0), count = cf_json_uint(block, "count", 0);

    if (!block || !CF_REQUIRE(r, CMF_SHARD_BLOCK, cmf_in(file, CMF_HEADER, "shard.no"), no, CF_AT_LEAST, 1) ||
        !CF_REQUIRE(r, CMF_SHARD_BLOCK, cmf_in(file, CMF_HEADER, "shard.count"), count, CF_AT_LEAST, no))
        return;
    file->shard_no = no;
    file->shard_count = count;
    file->shard_set = cf_json_text(block, "set");
    if (no == 1)
        return;
    /* What belongs to the model as a whole is in the first shard alone. */
    for (cmf_section section = CMF_MASKS; section < CMF_SECTION_COUNT; section++)
        CF_CHECK(r, CMF_SHARD_FIRST_ONLY, cf_at(CMF_ENVELOPE_LENGTH(section), cmf_section_names[section]),
                 file->sections[section].size == 0,
                 "shard %" PRIu64 " has a %s section, which only shard 1 may", no,
                 cmf_section_names[section]);
    CF_CHECK(r, CMF_SHARD_FIRST_ONLY, cmf_in(file, CMF_HEADER, "header"),
             is_blank(cf_json_get(file->header, "skills")) && !cf_json_get(file->header, "tokenizer_config"),
             "shard %" PRIu64 " has skills or a tokenizer_config, which only shard 1 may", no);
}

/* Other writers name no set, but one that does names it in every shard. */
static bool are_one_set(const cmf_file *a, const cmf_file *b)
{
    return strcmp(a->shard_set ? a->shard_set : "", b->shard_set ? b->shard_set : "") == 0;
}

/* §10 makes errors of a shard that is missing, and of counts that differ. */
static bool is_there(cf_report *r, const cf_container *given, uint64_t no)
{
    return CF_CHECK(r, CMF_SHARD_MISSING, cf_at(CF_NOWHERE, "shard"), cf_path_exists(r->path),
                    "shard %" PRIu64 " of %" PRIu64 " is missing: %s", no, given->cmf->shard_count,
                    cf_path_name(r->path));
}

/* One from another model is an error too. */
static bool belongs(cf_scope *scope, cf_report *r, const cf_container *given, const cf_container *shard,
                    uint64_t no)
{
    const cmf_file *const own = shard->cmf;
    const uint64_t count = given->cmf->shard_count;
    const bool has_same_arch = own && given->is_accepted && cf_json_equal(scope, own->arch, given->cmf->arch);
    return CF_CHECK(r, CMF_SHARD_NUMBERING, cf_at(CF_NOWHERE, "shard"),
                    own && own->shard_no == no && own->shard_count == count,
                    "%s does not call itself shard %" PRIu64 " of %" PRIu64, cf_path_name(r->path), no,
                    count) &&
           CF_CHECK(r, CMF_SHARD_SAME_MODEL, cmf_in(own, CMF_HEADER, "arch"),
                    !given->is_accepted || (has_same_arch && are_one_set(own, given->cmf)), "%s and %s %s",
                    cf_path_name(r->path), cf_path_name(given->path),
                    has_same_arch ? "were written as parts of different sets" : "have different arch blocks");
}

/* What no shard can show alone: that names are unique across the set (C10), and the checks on a whole
 * model. */
static void check_merged(cf_scope *scope, cf_report *r, const cf_container *model)
{
    const uint64_t errors = r->totals[CF_ERROR];
    const size_t first_finding = r->finding_count;

    for (size_t i = 1; i < model->tensors.count; i++) {
        const cf_tensor *const tensor = model->tensors.by_name[i];

        CF_CHECK(r, CMF_SHARD_UNIQUE_NAMES, cf_tensor_field(tensor, CMF_RECORD_NAME, "name"),
                 strcmp(tensor->name, model->tensors.by_name[i - 1]->name) != 0,
                 "an earlier shard has this tensor too");
    }
    if (r->totals[CF_ERROR] == errors)
        cmf_check_whole_model(scope, r, model);
    cf_container_attribute(model, r, first_finding);
}

/* Shards fill layer by layer, and within a layer by name, so a first shard seldom has these. */
static bool holds_the_last_layer(const cf_container *file)
{
    const uint64_t last = file->cmf->sizes.layers - 1;

    return cmf_layer_tensor(&file->tensors, last, "post_attention_layernorm.weight") &&
           (cmf_layer_tensor(&file->tensors, last, "self_attn.v_proj.weight") ||
            cmf_layer_tensor(&file->tensors, last, "linear_attn.out_proj.weight"));
}

/* A set's other shards (§10) and their signatures (§8.2) are inputs too, so no output may replace them. */
void cmf_guard_neighbours(cf_scope *scope, const cf_container *file)
{
    const char *const base =
        cf_shard_base(scope, CF_CMF, file->path, file->cmf->shard_no, file->cmf->shard_count);
    const uint64_t count = base ? cf_min(file->cmf->shard_count, CF_MAX_RECORDS) : 0;

    for (uint64_t no = 0; no <= count; no++) {
        const char *const path =
            no ? cf_shard_path(scope, CF_CMF, base, no, file->cmf->shard_count) : file->path;

        cf_guard_input(path);
        cf_guard_input(cf_sprintf(scope, "%s.sig", path));
    }
}

/* Upstream's rewrites of a set merge it into one file, but keep the first shard's block. */
static cf_container *read_under_another_name(cf_scope *scope, cf_report *report, cf_container *given)
{
    cmf_file *const file = given->cmf;
    const uint64_t errors = report->totals[CF_ERROR];
    const bool is_merged =
        file->shard_no == 1 && !strstr(cf_path_name(given->path), "00001-of-") && holds_the_last_layer(given);

    if (!is_merged && cf_descriptor_named(scope, given->path) >= 0) /* it may be rightly named elsewhere */
        cf_fail(CF_USAGE, "%s is a shard, and the others are found by its name: give that instead",
                given->path);
    if (CF_CHECK(report, CMF_SHARD_NAME, cf_at(CF_NOWHERE, "shard"), is_merged,
                 "this is shard %" PRIu64 " of %" PRIu64
                 ", but its name does not end in %s, so the others cannot be found",
                 file->shard_no, file->shard_count,
                 cf_shard_path(scope, CF_CMF, "", file->shard_no, file->shard_count)) &&
        given->is_accepted) {
        CF_RAISE(report, CMF_SHARD_MERGED, cmf_in(file, CMF_HEADER, "shard"),
                 "the header calls this shard 1 of %" PRIu64
                 ", but it holds the last layer and has no shard's name: it was read as a whole model",
                 file->shard_count);
        file->shard_no = file->shard_count = 0;
        cmf_check_whole_model(scope, report, given);
    }
    if (report->totals[CF_ERROR] > errors)
        cf_container_withhold(given);
    return given;
}

/* Any shard may be given (C2). The model has the header and sections of the first, and the tensors of all. */
cf_container *cmf_read_set(cf_scope *scope, cf_report *report, cf_container *given, const cf_reading *reading)
{
    const cmf_file *const file = given->cmf;

    if (file->shard_count <= 1)
        return given;

    const char *const base = cf_shard_base(scope, CF_CMF, given->path, file->shard_no, file->shard_count);

    if (!base)
        return read_under_another_name(scope, report, given);
    cf_limit(file->shard_count, CF_MAX_RECORDS, "shards");
    return cf_read_shards(scope, report, reading, given, base, file->shard_no, file->shard_count,
                          &(cf_shard_checks){is_there, belongs, check_merged});
}
