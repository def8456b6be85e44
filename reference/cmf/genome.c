/* C38: the records of a file's history. A genome seals the backbone, the lineage lists what was done to the
 * file, and segments say which bytes each append brought. */
#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

/* A genome names the backbone that its skills were made for. Gives the first rule that it breaks, or
 * NULL. */
static const char *genome_fault(cf_scope *scope, const cmf_file *file, const cJSON *genome)
{
    static const cmf_member members[] = {{"generation", WHOLE32, true}, {"moe_experts", WHOLE, false}, {0}};
    static const cmf_member parent_members[] = {
        {"id", TEXT, true}, {"generation", WHOLE32, true}, {"master_trunk_hash", TEXT, true}, {0}};
    const cJSON *const parent = cf_json_get(genome, "parent");
    const char *const fault = cmf_member_fault(scope, genome, members);
    uint64_t trunk = 0;
    uint64_t master = 0;
    const bool has_hashes = cmf_parse_hash(cf_json_text(genome, "trunk_hash"), &trunk) &&
                            cmf_parse_hash(cf_json_text(genome, "master_trunk_hash"), &master);
    const cmf_rule rules[] = {
        {!fault, fault},
        {cmf_has_text(genome, "id") && cmf_has_text(genome, "encoding"), "it needs an id and an encoding"},
        {CMF_SAYS(genome, "status", "pre_chat", "sealed", "candidate", "rejected"),
         "status must be pre_chat, sealed, candidate or rejected"},
        {has_hashes, "trunk_hash and master_trunk_hash must be hashes in hexadecimal"},
        {trunk == master || !CMF_SAYS(genome, "encoding", "f32"),
         "with the encoding f32, its two hashes must be equal"},
        {!parent || !cmf_member_fault(scope, parent, parent_members),
         "parent needs an id, a generation and a master_trunk_hash"},
        {!cf_json_get(genome, "moe_experts") ||
             (cf_json_get(file->arch, "moe") &&
              cf_json_uint(genome, "moe_experts", 0) == file->sizes.experts),
         "moe_experts must equal arch.moe.num_experts"},
        {file->sections[CMF_VOCAB].size > 0, "the file must hold a tokenizer"},
        {!cf_json_get(file->header, "shard"), "the file must not be a shard"},
        {!cf_json_get(cf_json_get(file->header, "provenance"), "o1_attn"),
         "the file must not have provenance.o1_attn"},
    };

    return cmf_first_fault(rules, CF_COUNT(rules));
}

/* The trunk's hash is worked out only in a file that is sound so far, as it reads the other sections. */
static void check_genome(const cf_parser *p, const cmf_file *file, const cJSON *genome)
{
    const char *const fault = genome_fault(p->scope, file, genome);
    uint64_t stated = 0;

    if (!CF_CHECK(p->report, CMF_GENOME_RECORD, cmf_in(file, CMF_HEADER, "genome"), !fault,
                  "the genome is unsound: %s", fault) ||
        !cf_parser_is_clean(p))
        return;
    cmf_parse_hash(cf_json_text(genome, "trunk_hash"), &stated);

    const uint64_t found =
        cmf_trunk_hash(p->scope, p->reading->ops, file->header, &p->container->tensors, file->contents);
    CF_CHECK(p->report, CMF_GENOME_TRUNK_HASH, cmf_in(file, CMF_HEADER, "trunk_hash"), found == stated,
             "the trunk's hash is %016" PRIx64 ", not %016" PRIx64
             ": a tensor, arch, the tokenizer or a mask changed after the genome was sealed",
             found, stated);
}

/* Events are numbered in the order in which they happened. */
static const char *lineage_fault(cf_scope *scope, const cJSON *lineage)
{
    static const cmf_member members[] = {{"seq", WHOLE32, true}, {"ts", TEXT, true}, {0}};
    uint64_t next = 0;

    if (lineage && !cJSON_IsArray(lineage))
        return "it must be an array";
    CF_EACH_JSON (event, lineage) {
        const char *const fault = cmf_member_fault(scope, event, members);

        if (fault)
            return fault;
        if (!cmf_has_text(event, "event"))
            return "each entry must name its event";
        if (cf_json_uint(event, "seq", 0) < next)
            return "seq must rise";
        next = cf_add(cf_json_uint(event, "seq", 0), 1);
    }
    return NULL;
}

/* A segment's offsets count from data_off, as a tensor's do (§3). */
static const char *segments_fault(cf_scope *scope, const cJSON *segments, uint64_t data_size)
{
    static const cmf_member members[] = {
        {"id", TEXT, true}, {"data_start", WHOLE, true}, {"data_end", WHOLE, true}, {0}};

    if (segments && !cJSON_IsArray(segments))
        return "they must be an array";
    CF_EACH_JSON (segment, segments) {
        const char *const fault = cmf_member_fault(scope, segment, members);
        const uint64_t end = cf_json_uint(segment, "data_end", 0);

        if (fault)
            return fault;
        if (!CMF_SAYS(segment, "kind", "genome", "base", "skill"))
            return "kind must be genome, base or skill";
        if (cf_json_uint(segment, "data_start", 0) > end || end > data_size)
            return "each must lie within the data section";
    }
    return NULL;
}

void cmf_check_history(const cf_parser *p, const cmf_file *file)
{
    const cJSON *const genome = cf_json_get(file->header, "genome");
    const char *const lineage = lineage_fault(p->scope, cf_json_get(file->header, "lineage"));
    const char *const segments =
        segments_fault(p->scope, cf_json_get(file->header, "segments"), file->sections[CMF_DATA].size);

    if (genome)
        check_genome(p, file, genome);
    CF_CHECK(p->report, CMF_LINEAGE_EVENTS, cmf_in(file, CMF_HEADER, "lineage"), !lineage,
             "the lineage is unsound: %s", lineage);
    CF_CHECK(p->report, CMF_SEGMENTS_BOUNDS, cmf_in(file, CMF_HEADER, "segments"), !segments,
             "the segments are unsound: %s", segments);
}
