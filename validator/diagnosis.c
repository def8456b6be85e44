/* The order in which suspects are tried, and the causes that need no search of the bytes. */
#include "validator/format.h"

#define USE_NEWER_SOFTWARE "Use software as new as the file, or convert the model again without that feature."
#define REPORT_TO_CONVERTER                                                                                  \
    "Downloading again will not help: convert the model again, and report this to the converter's authors."
#define COMPARE_WITH_PUBLISHER                                                                               \
    "Compare the file's SHA-256 with its publisher's. If they agree, the converter is at fault; if not, "    \
    "download it again."

static bool suspect_version(const cf_evidence *e)
{
    const cf_diagnosis_row *const row = cf_validator_row_of(e->file->format)->diagnosis;
    const uint32_t version = e->version;
    const uint32_t ours = row->version;

    if (!e->has_wrong_version)
        return false;
    if (version == row->swapped_version)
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
    if (e->has_newer_dtype)
        return cf_conclude(e, "newer", CF_BLAME_AGE, USE_NEWER_SOFTWARE,
                           "The file is newer than this spec, not damaged: %zu of its %zu tensors have a "
                           "dtype that the spec lacks. "
                           "Their bounds and hashes were still checked.",
                           unknown, file->tensors.count);
    return e->has_newer_feature &&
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

static bool suspect_writer(const cf_evidence *e)
{
    if (e->file->is_accepted && e->has_no_checksums)
        return cf_conclude(e, "bad-values", CF_BLAME_WRITER, COMPARE_WITH_PUBLISHER,
                           "No checksum vouches for the bytes, so the bad values were either written that "
                           "way or come from damage.");
    if (e->file->is_accepted)
        return cf_conclude(e, "bad-values", CF_BLAME_WRITER, REPORT_TO_CONVERTER,
                           "Every checksum matches, so the bad values were written that way: the converter "
                           "is at fault, or its source model.");
    if (e->has_unvouched_fault || e->file->tensors.count == 0)
        return cf_conclude(e, "damaged-or-miswritten", CF_BLAME_WRITER, COMPARE_WITH_PUBLISHER,
                           "The fault lies where no checksum vouches for the bytes, so the file was either "
                           "damaged or wrongly written.");
    return cf_conclude(e, "miswritten", CF_BLAME_WRITER, REPORT_TO_CONVERTER,
                       "No checksum fails, so the file was written this way: the converter is at fault.");
}

bool cf_diagnose_file(cf_scope *scope, const cf_ops *ops, const cf_container *file, cf_diagnosis *diagnosis)
{
    /* From the most particular evidence to the most general. */
    static cf_suspect *const suspects[] = {
        cf_suspect_impostor,        cf_suspect_join, suspect_version,  cf_suspect_text_mode, cf_suspect_shift,
        cf_suspect_zeroed_metadata, cf_suspect_cut,  cf_suspect_zeros, cf_suspect_damage,    suspect_newer};
    const bool is_faulty = has_error(file);

    if (!is_faulty && !file->raised[cf_validator_row_of(file->format)->diagnosis->surplus])
        return false;

    cf_evidence e = cf_gather_evidence(scope, ops, file);
    e.diagnosis = diagnosis;
    /* Without checksums, a file that has grown in the middle is accepted. */
    if (file->is_accepted && e.has_no_checksums &&
        file->raised[cf_validator_row_of(file->format)->diagnosis->surplus] &&
        (cf_suspect_join(&e) || cf_suspect_text_mode(&e) || (is_faulty && cf_suspect_insertion(&e))))
        return true;
    if (!is_faulty)
        return cf_suspect_surplus(&e);
    for (size_t i = 0; !file->is_accepted && i < CF_COUNT(suspects); i++)
        if (suspects[i](&e))
            return true;
    return suspect_writer(&e);
}

bool cf_diagnose_set(cf_scope *scope, const cf_report *report, const cf_container *set,
                     cf_diagnosis *diagnosis)
{
    if (!cf_format_is_tested(set->format))
        return false;

    const cf_diagnosis_row *const row = cf_validator_row_of(set->format)->diagnosis;
    return row->diagnose_set &&
           row->diagnose_set(&(cf_evidence){.scope = scope, .file = set, .diagnosis = diagnosis}, report);
}
