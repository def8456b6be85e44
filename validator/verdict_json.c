#include "validator/check.h"

static void put_offset(cJSON *object, uint64_t offset)
{
    if (offset == CF_NOWHERE)
        cf_json_put_text(object, "offset", NULL);
    else
        cf_json_put_uint(object, "offset", offset);
}

static void put_range(cJSON *object, cf_range range)
{
    cf_json_put_uint(object, "offset", range.offset);
    cf_json_put_uint(object, "size", range.size);
}

static void describe_finding(const cf_verdict *v, const cf_finding *finding, cJSON *entry)
{
    static const char *const relations[] = {"equal to", "at least", "at most", "below", "multiple of"};
    const cf_clause *const clause = &cf_clauses[finding->clause];

    cf_json_put_text(entry, "clause", clause->id);
    cf_json_put_text(entry, "severity", cf_severity_names[cf_verdict_severity(v, finding->clause)]);
    cf_json_put_text(entry, "class", *clause->error_class ? clause->error_class : NULL);
    put_offset(entry, finding->place.offset);
    cf_json_put_text(entry, "tensor", finding->place.tensor);
    cf_json_put_text(entry, "message", finding->message);
    cf_json_put_text(entry, "section", clause->section);
    cf_json_put_text(entry, "field", finding->place.field);
    cf_json_put_text(entry, "path", finding->path);
    cf_json_put_uint(entry, "count", v->report->raised[finding->clause]);
    if (!finding->has_values)
        return;
    cf_json_put_uint(entry, "found", finding->found);
    cf_json_put_text(entry, "relation", relations[finding->relation]);
    cf_json_put_uint(entry, "allowed", finding->allowed);
}

static void describe_diagnosis(const cf_diagnosis *diagnosis, cJSON *entry)
{
    cf_json_put_text(entry, "kind", diagnosis->kind);
    cf_json_put_text(entry, "path", diagnosis->path);
    cf_json_put_text(entry, "cause", diagnosis->cause);
    cf_json_put_text(entry, "remedy", diagnosis->remedy);

    cJSON *const ranges = cf_json_put_array(entry, "ranges");
    for (size_t i = 0; i < diagnosis->range_count; i++)
        put_range(cf_json_put_object(ranges, NULL), diagnosis->ranges[i]);
}

static void describe_files(const cf_container *set, cJSON *entry)
{
    cJSON *const damaged = cf_json_put_array(entry, "damaged");
    cJSON *const shards = set->shard_count > 0 ? cf_json_put_array(entry, "shards") : NULL;

    for (size_t f = 0; f < cf_container_file_count(set); f++) {
        const cf_container *const file = cf_container_file(set, f);

        if (shards) {
            cJSON *const shard = cf_json_put_object(shards, NULL);

            cf_json_put_text(shard, "path", file->path);
            cf_json_put_bool(shard, "accepted", file->is_accepted);
        }
        for (size_t i = 0; i < file->tensors.count; i++) {
            if (!file->tensors.items[i].is_damaged)
                continue;

            cJSON *const tensor = cf_json_put_object(damaged, NULL);
            cf_json_put_text(tensor, "tensor", file->tensors.items[i].name);
            put_range(tensor, cf_tensor_range(&file->tensors.items[i]));
            if (shards)
                cf_json_put_text(tensor, "path", file->path);
        }
    }
}

void cf_verdict_describe(const cf_verdict *v, cJSON *entry)
{
    static const char *const keys[] = {"intact", "conforming", "values_sane", "runnable"};

    cf_json_put_text(entry, "path", v->path);
    cf_json_put_text(entry, "format", cf_format_names[v->container->format]);
    cf_json_put_text(entry, "verdict", v->has_passed ? "pass" : v->has_failed ? "fail" : "none");
    cf_json_put_text(entry, "edition", v->container->edition ? v->container->edition->name : NULL);
    cf_json_put_text(entry, "oldest_release", v->oldest_release);
    cf_json_put_text(entry, "release_reason", v->release_reason);
    cf_json_put_text(entry, "running_release", v->running_release);
    cf_json_put_text(entry, "running_reason", v->running_reason);

    cJSON *const diagnoses = cf_json_put_array(entry, "diagnoses");
    cJSON *const answers = cf_json_put_object(entry, "answers");
    cJSON *const findings = cf_json_put_array(entry, "findings");
    cf_json_put_texts(entry, "unchecked", v->unchecked, v->unchecked_count);

    for (size_t i = 0; i < v->diagnosis_count; i++)
        describe_diagnosis(&v->diagnoses[i], cf_json_put_object(diagnoses, NULL));
    for (cf_trait q = 0; q < CF_TRAIT_COUNT; q++)
        cf_json_put_text(answers, keys[q], cf_answer_names[v->answers[q]]);
    for (cf_severity severity = CF_ERROR; severity > CF_SILENT; severity--)
        for (size_t i = 0; i < v->report->finding_count; i++)
            if (cf_clauses[v->report->findings[i].clause].severity == severity)
                describe_finding(v, &v->report->findings[i], cf_json_put_object(findings, NULL));
    describe_files(v->container, entry);
}
