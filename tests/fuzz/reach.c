#include "conformance/fuzz/oracle.h"
#include "conformance/fuzz/variant.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

/* About what ten minutes give against a quick reader. */
enum { MOST_FILES = 60000 };

/* The files are those of `conform fuzz --seed 1`. To save time, only some bases are taken: those whose ids
 * have `part`. */
static bool is_reached(cf_scope *scope, const cf_base_files *bases, cf_clause_id clause, const char *part)
{
    for (uint64_t index = 0; index < MOST_FILES; index++) {
        const cf_variant variant = cf_variant_draw(bases, 1, index);

        if (!strstr(variant.base.test->id, part))
            continue;

        CF_SCRATCH(own, scope);
        const cf_oracle oracle = cf_oracle_of(own, &test_fast_ops, variant.base.test->format, NULL,
                                              cf_variant_make(own, variant).bytes);
        if (oracle.reason && oracle.reason->clause == clause)
            return true;
    }
    return false;
}

TEST(a_campaign_breaks_each_rule_of_the_later_editions)
{
    static const struct {
        cf_clause_id clause;
        const char *part;
    } rows[] = {{P64_EXTENSION_FIELDS, "extension"},
                {P64_EXTENSION_AGREES, "extension"},
                {CMF_FEATURES_PAIRED, "genome"},
                {CMF_GENOME_RECORD, "genome"},
                {CMF_GENOME_TRUNK_HASH, "genome"},
                {CMF_LINEAGE_EVENTS, "lineage"},
                {CMF_SEGMENTS_BOUNDS, "segments"},
                {CMF_SKILL_KIND, "skill.kind"},
                {CMF_SKILL_REGISTRY_STRICT, "cmf/skill."},
                {CMF_ROUTER_RECORD, "router"},
                {CMF_ROUTER_CURRENT, "router"},
                {CMF_DECISION_MANIFEST, "decision"},
                {CMF_HEADER_ARCH_BLOCKS, "arch-blocks"},
                {CMF_BLR_HEAD, "blr"}};
    const cf_implementation reader = {.reads = {[CF_P64] = true, [CF_CMF] = true}};
    const cf_base_files bases = cf_base_files_load(scope, test_suite(), &reader);

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        if (!is_reached(scope, &bases, rows[i].clause, rows[i].part))
            test_fail("no file breaks %s", cf_clauses[rows[i].clause].id);
}
