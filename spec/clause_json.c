#include "spec/clause_json.h"

void cf_clause_describe(const cf_clause *clause, cJSON *entry)
{
    cf_json_put_text(entry, "id", clause->id);
    cf_json_put_text(entry, "section", clause->section);
    cf_json_put_text(entry, "level", cf_level_names[clause->level]);
    cf_json_put_text(entry, "binds", cf_binds_names[clause->binds]);
    cf_json_put_text(entry, "basis", cf_basis_names[clause->basis]);
    cf_json_put_text(entry, "severity", cf_severity_names[clause->severity]);
    cf_json_put_text(entry, "readers", cf_readers_names[clause->readers]);
    cf_json_put_text(entry, "class", *clause->error_class ? clause->error_class : NULL);
    cf_json_put_text(entry, "ruling", *clause->ruling ? clause->ruling : NULL);
    cf_json_put_text(entry, "summary", clause->summary);
}
