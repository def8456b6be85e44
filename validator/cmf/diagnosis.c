/* What a CMF file's findings say of what happened to it, or to its set. */
#include "base/buffer.h"
#include "validator/cmf/rows.h"

static bool resembles(const uint8_t *start)
{
    return cf_load_u64(start + CMF_ENVELOPE_VERSION) == CMF_VERSION &&
           cf_load_u64(start + CMF_ENVELOPE_OFFSET(CMF_DATA)) % CMF_DATA_ALIGNMENT == 0;
}

static bool has_coherent_layout(const cf_evidence *e)
{
    const cf_range *const sections = e->file->cmf->sections;

    for (cmf_section a = 0; a < CMF_SECTION_COUNT; a++)
        for (cmf_section b = 0; b < a; b++)
            if (a != CMF_DATA && b != CMF_DATA && cf_ranges_overlap(sections[a], sections[b]))
                return false;
    return cf_range_end(sections[CMF_DATA]) <= e->file->bytes.size || e->lost > 0 ||
           e->file->tensors.count == 0;
}

static const char *damaged_metadata(const cf_evidence *e)
{
    cf_buffer text = {.scope = e->scope};

    for (size_t i = 0; i < e->file->section_count; i++)
        if (e->file->sections[i].is_damaged && strcmp(e->file->sections[i].name, "data") != 0)
            cf_buffer_printf(&text, "%sthe %s", text.size ? " and " : "", e->file->sections[i].name);
    return cf_buffer_text(&text);
}

static void gather(cf_evidence *e)
{
    const cf_clause_set unvouched = CF_CLAUSE_SET(
        CMF_ENVELOPE_FLAGS_CLAUSE, CMF_FEATURES_TENSOR_DIR, CMF_FEATURES_MASKS, CMF_FEATURES_PAIRED,
        CMF_FEATURES_SKILL_FILE, CMF_FEATURES_LOOP_MASKS, CMF_SECTION_BOUNDS, CMF_SECTION_DATA_ALIGNED,
        CMF_SECTION_OFFSET_ZERO, CMF_TENSOR_BOUNDS, CMF_HASH_ABSENT);
    const bool *const raised = e->file->raised;

    e->needed = e->written_size = e->longest_size = cf_max(e->needed, CMF_ENVELOPE_SIZE);
    e->knows_its_size = e->file->bytes.size >= CMF_ENVELOPE_SIZE;

    e->has_broken_tables = raised[CMF_HASH_HEADER] || raised[CMF_HASH_DIRECTORY];
    e->damaged_metadata = damaged_metadata(e);
    e->version = e->file->cmf->version;
    e->has_wrong_version = raised[CMF_ENVELOPE_VERSION_CLAUSE];
    e->has_newer_dtype = raised[CMF_TENSOR_DTYPE];
    e->has_newer_feature = raised[CMF_FEATURES_UNKNOWN] || raised[CMF_FEATURES_RESERVED];
    e->has_unvouched_fault = cf_has_raised_any(e->file, unvouched);
    e->has_coherent_layout = has_coherent_layout(e);
}

static bool diagnose_set(const cf_evidence *e, const cf_report *report)
{
    const cf_clause_set mixed =
        CF_CLAUSE_SET(CMF_SHARD_NUMBERING, CMF_SHARD_SAME_MODEL, CMF_SHARD_UNIQUE_NAMES);
    const uint64_t *const raised = report->raised;

    if (cf_suspect_shards(e, report, e->file->cmf->shard_count, CMF_SHARD_MISSING, CMF_SHARD_NAME, mixed))
        return true;
    if (raised[CMF_SIGNATURE_DIGEST])
        return cf_conclude(
            e, "changed-since-signing", CF_BLAME_TRANSFER,
            "Do not trust it: fetch the model and its .sig again, or sign it again if you edited it.",
            "The file is not the one that was signed, though its own checksums match.");
    return (raised[CMF_SIGNATURE_SYNTAX] || raised[CMF_SIGNATURE_ALGORITHM_CLAUSE] ||
            raised[CMF_SIGNATURE_VALID] || raised[CMF_SIGNATURE_KEY]) &&
           cf_conclude(e, "bad-signature", CF_BLAME_MISTAKE,
                       "Do not trust it until its publisher gives you a .sig that verifies.",
                       "Nothing proves who made this file.");
}

const cf_diagnosis_row cmf_diagnosis = {
    .opening = CMF_MAGIC "\2\0",
    .version = CMF_VERSION,
    .swapped_version = CMF_VERSION << 24,
    .surplus = CMF_SECTION_DEAD_BYTES,
    .resembles = resembles,
    .gather = gather,
    .diagnose_set = diagnose_set,
};
