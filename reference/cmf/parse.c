/* Reads a CMF file. "§" is a section of the CMF v2 specification. Rulings (C1 and so on) settle what the
 * text leaves open: see docs/rulings.md.
 *   envelope, JSON header, directory, data, [masks], [vocab], [index]
 * That is the usual order, but only the envelope says where a section is (§1). §1.2 lists the few faults
 * that every reader has to refuse; the other checks hold the writer to the rest of the text. */
#include "reference/cmf/parse.h"

#include "base/limits.h"

#include <stdio.h>

const cf_tensor *cmf_layer_tensor(const cf_tensors *tensors, uint64_t layer, const char *suffix)
{
    char name[96];

    snprintf(name, sizeof name, "model.layers.%" PRIu64 ".%s", layer, suffix);
    return cf_tensors_find(tensors, name);
}

/* §6. The section is opaque until its tokenizer is wanted (ruling C35). */
static void check_vocab(const cf_parser *p, const cmf_file *file)
{
    CF_CHECK(p->report, CMF_VOCAB_ABSENT, cf_at(CMF_ENVELOPE_LENGTH(CMF_VOCAB), "vocab_len"),
             file->sections[CMF_VOCAB].size > 0 || file->shard_no > 1 || file->is_skill_file ||
                 file->features & CMF_FEATURE_DECISION,
             "the file holds no tokenizer");
    cf_limit(file->contents[CMF_VOCAB].size, CF_MAX_TOKENIZER_BYTES, "bytes of tokenizer");
}

/* The rules that relate one tensor to another (§9, §11, §12), and so need all of a model's shards. */
void cmf_check_whole_model(cf_scope *scope, cf_report *report, const cf_container *model)
{
    CF_SCRATCH(scratch, scope);

    cmf_check_skill_tensors(scratch, report, model);
    cmf_check_skill_kinds(scratch, report, model);
    cmf_check_arch_blocks(scratch, report, model);
    cmf_check_defrag(scratch, report, model);
    if (model->cmf->is_pipeline)
        cmf_check_pipeline(scratch, report, model);
}

/* The header comes before the masks, whose layout needs its sizes (§5), and they before the index (§7) and
 * the skills (§9), which refer to them. */
void cmf_parse(cf_parser *p)
{
    cmf_file *const file = p->container->cmf = CF_NEW(p->scope, cmf_file, 1);

    if (!cmf_read_envelope(p, file))
        return;
    cmf_read_header(p, file);
    cmf_read_directory(p, file);
    cmf_check_placement(p, file);
    cmf_read_masks(p, file);
    cmf_check_index(p, file);
    cmf_read_skills(p, file);
    cmf_read_shard_block(p, file);
    check_vocab(p, file);
    cmf_check_later_features(p, file);
    cmf_read_router(p, file);
    cmf_check_history(p, file);
    /* A shard has only some of the tensors, so these checks wait for its set (§10). */
    if (cf_parser_is_clean(p) && file->shard_count <= 1)
        cmf_check_whole_model(p->scope, p->report, p->container);
    /* §1.2, C34: opening a file checks no hash. */
    if (p->reading->depth != CF_DEPTH_VERIFY)
        return;
    cmf_check_hashes(p, file);
    if (cf_parser_is_clean(p))
        cmf_check_dead_bytes(p, file);
    if (cf_parser_is_clean(p))
        cmf_check_decision(p, file);
}
