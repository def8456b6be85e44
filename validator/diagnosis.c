/* The order in which suspects are tried, and the causes that need no search of the bytes. */
#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "reference/cmf/file.h"
#include "reference/p64/file.h"
#include "validator/diagnosis/evidence.h"

#define USE_NEWER_SOFTWARE "Use software as new as the file, or convert the model again without that feature."
#define REPORT_TO_CONVERTER                                                                                  \
    "Downloading again will not help: convert the model again, and report this to the converter's authors."

static bool suspect_version(const cf_evidence *e)
{
    const cf_container *const file = e->file;
    const bool is_p64 = file->format == CF_P64;

    if (!file->raised[P64_HEADER_VERSION_CLAUSE] && !file->raised[CMF_ENVELOPE_VERSION_CLAUSE] &&
        !(file->raised[P64_HEADER_VERSION_3] && !e->has_broken_tables))
        return false;

    const uint32_t version = is_p64 ? file->p64->version : file->cmf->version,
                   ours = is_p64 ? P64_VERSION : CMF_VERSION;
    if (version == (is_p64 ? ours << 8 : ours << 24))
        return cf_conclude(e, "byte-order", CF_BLAME_WRITER,
                           "Convert the model again with a writer that stores little-endian fields.",
                           "The version field looks byte-swapped: the file was written big-endian, and the "
                           "format is little-endian only.");
    if (version > 0 && version < ours)
        return cf_conclude(e, "old-version", CF_BLAME_WRITER,
                           "Convert the source model again with a current converter.",
                           "The file is of version %" PRIu32 ", which is obsolete.", version);
    if (version > ours && version < 4 * ours)
        return cf_conclude(e, "newer", CF_BLAME_AGE, USE_NEWER_SOFTWARE,
                           "The file claims version %" PRIu32
                           ", so it is probably newer than this spec; nothing more was checked.",
                           version);
    return cf_conclude(e, "damaged", CF_BLAME_TRANSFER, CF_DOWNLOAD_AGAIN,
                       "The header is damaged: no writer uses version %" PRIu32 ".", version);
}

static bool suspect_newer(const cf_evidence *e)
{
    const cf_container *const file = e->file;
    size_t unknown = 0;

    for (size_t i = 0; i < file->tensors.count; i++)
        unknown += !file->tensors.items[i].payload.dtype;
    if (file->raised[CMF_TENSOR_DTYPE])
        return cf_conclude(e, "newer", CF_BLAME_AGE, USE_NEWER_SOFTWARE,
                           "The file is newer than this spec, not damaged: %zu of its %zu tensors have a "
                           "dtype that the spec lacks. "
                           "Their bounds and hashes were still checked.",
                           unknown, file->tensors.count);
    return (file->raised[CMF_FEATURES_UNKNOWN] || file->raised[CMF_FEATURES_RESERVED] ||
            file->raised[P64_HEADER_RESERVED_FLAGS]) &&
           cf_conclude(e, "newer", CF_BLAME_AGE, USE_NEWER_SOFTWARE,
                       "The file is probably newer than this spec: it needs a feature that the spec lacks. "
                       "Its checksums were "
                       "still checked, and match.");
}

static bool has_error(const cf_container *file)
{
    for (size_t clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        if (file->raised[clause] && cf_clauses[clause].severity == CF_ERROR)
            return true;
    return false;
}

/* Faults in bytes that no checksum covers, or that kept the checksums from being read. */
static bool may_be_unseen_damage(const cf_container *file)
{
    static const cf_clause_id clauses[] = {
        CMF_ENVELOPE_FLAGS_CLAUSE, CMF_FEATURES_TENSOR_DIR, CMF_FEATURES_MASKS,       CMF_FEATURES_SKILL_FILE,
        CMF_FEATURES_LOOP_MASKS,   CMF_SECTION_BOUNDS,      CMF_SECTION_DATA_ALIGNED, CMF_SECTION_OFFSET_ZERO,
        CMF_TENSOR_BOUNDS,         CMF_HASH_ABSENT,         P64_FILE_PADDING,         P64_FILE_SIZE};

    for (size_t i = 0; i < CF_COUNT(clauses); i++)
        if (file->raised[clauses[i]])
            return true;
    return file->tensors.count == 0;
}

static bool suspect_writer(const cf_evidence *e)
{
    if (e->file->is_accepted)
        return cf_conclude(e, "bad-values", CF_BLAME_WRITER, REPORT_TO_CONVERTER,
                           "Every checksum matches, so the bad values were written that way: the converter "
                           "is at fault, or its source model.");
    if (may_be_unseen_damage(e->file))
        return cf_conclude(e, "damaged-or-miswritten", CF_BLAME_WRITER,
                           "Compare the file's SHA-256 with its publisher's. If they agree, the converter is "
                           "at fault; if not, download it again.",
                           "The fault lies where no checksum vouches for the bytes, so the file was either "
                           "damaged or wrongly written.");
    return cf_conclude(e, "miswritten", CF_BLAME_WRITER, REPORT_TO_CONVERTER,
                       "No checksum fails, so the file was written this way: the converter is at fault.");
}

bool cf_diagnose_file(cf_scope *scope, const cf_ops *ops, const cf_container *file, cf_diagnosis *diagnosis)
{
    /* From the most particular evidence to the most general. */
    static cf_suspect *const suspects[] = {cf_suspect_impostor,  cf_suspect_join,   suspect_version,
                                           cf_suspect_text_mode, cf_suspect_shift,  cf_suspect_cut,
                                           cf_suspect_zeros,     cf_suspect_damage, suspect_newer};
    const bool is_faulty = has_error(file);

    if (!is_faulty && !file->raised[P64_FILE_END] && !file->raised[CMF_SECTION_DEAD_BYTES])
        return false;

    cf_evidence e = cf_gather_evidence(scope, ops, file);
    e.diagnosis = diagnosis;
    if (!is_faulty)
        return cf_suspect_surplus(&e);
    for (size_t i = 0; !file->is_accepted && i < CF_COUNT(suspects); i++)
        if (suspects[i](&e))
            return true;
    return suspect_writer(&e);
}

static bool conclude_missing(const cf_evidence *e, const cf_report *report)
{
    const uint64_t missing = report->raised[CMF_SHARD_MISSING];
    cf_buffer names = {.scope = e->scope};

    for (size_t i = 0; i < report->finding_count; i++)
        if (report->findings[i].clause == CMF_SHARD_MISSING)
            cf_buffer_printf(&names, "%s%s", names.size ? ", " : "", cf_path_name(report->findings[i].path));
    return cf_conclude(
        e, "missing-shards", CF_BLAME_TRANSFER,
        "Download the missing files into the same folder. To check this file by itself, use --alone.",
        "%" PRIu64 " of the model's %" PRIu64 " shards %s missing: %s%s.", missing, e->file->cmf->shard_count,
        missing == 1 ? "is" : "are", cf_buffer_text(&names), missing > CF_FINDINGS_PER_CLAUSE ? ", ..." : "");
}

bool cf_diagnose_set(cf_scope *scope, const cf_report *report, const cf_container *set,
                     cf_diagnosis *diagnosis)
{
    const cf_evidence e = {.scope = scope, .file = set, .diagnosis = diagnosis};
    const uint64_t *const raised = report->raised;

    if (raised[CMF_SHARD_MISSING])
        return conclude_missing(&e, report);
    if (raised[CMF_SHARD_NAME])
        return cf_conclude(&e, "renamed-shard", CF_BLAME_MISTAKE,
                           "Give it its name back, beside the others, or check it with --alone.",
                           "The file is one shard of a model, under another name.");
    if (raised[CMF_SHARD_NUMBERING] || raised[CMF_SHARD_SAME_MODEL] || raised[CMF_SHARD_UNIQUE_NAMES])
        return cf_conclude(
            &e, "mixed-shards", CF_BLAME_MISTAKE,
            "Remove the set, and download all its shards from one revision.",
            "The shards are not all of one set: some are probably left over from another build.");
    if (raised[CMF_SIGNATURE_DIGEST])
        return cf_conclude(
            &e, "changed-since-signing", CF_BLAME_TRANSFER,
            "Do not trust it: fetch the model and its .sig again, or sign it again if you edited it.",
            "The file is not the one that was signed, though its own checksums match.");
    return (raised[CMF_SIGNATURE_SYNTAX] || raised[CMF_SIGNATURE_ALGORITHM_CLAUSE] ||
            raised[CMF_SIGNATURE_VALID] || raised[CMF_SIGNATURE_KEY]) &&
           cf_conclude(&e, "bad-signature", CF_BLAME_MISTAKE,
                       "Do not trust it until its publisher gives you a .sig that verifies.",
                       "Nothing proves who made this file.");
}
