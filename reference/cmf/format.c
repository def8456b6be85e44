/* CMF's row, and its editions. */
#include "reference/cmf/model.h"
#include "reference/cmf/parse.h"

static const cf_edition editions[] = {
    {"0.5.63", .features = CMF_SPEC_FEATURES, .last_dtype = CMF_Q2TP,
     .waived =
         CF_CLAUSE_SET(CMF_RUNTIME_LATER_ATTENTION, CMF_RUNTIME_BOUNDED_ATTENTION, CMF_FEATURES_PAIRED,
                       CMF_GENOME_RECORD, CMF_GENOME_TRUNK_HASH, CMF_LINEAGE_EVENTS, CMF_SEGMENTS_BOUNDS,
                       CMF_SKILL_REGISTRY_STRICT, CMF_SKILL_KIND, CMF_ROUTER_RECORD, CMF_ROUTER_CURRENT,
                       CMF_DECISION_MANIFEST, CMF_RUNTIME_PRISM, CMF_RUNTIME_RESONANCE, CMF_RUNTIME_TUBES,
                       CMF_RUNTIME_SKILL_KINDS, CMF_RUNTIME_ROUTER, CMF_HEADER_ARCH_BLOCKS, CMF_BLR_HEAD)},
    {"0.8.54", .features = CMF_SPEC_FEATURES | CMF_LATER_FEATURES, .last_dtype = CMF_MXFP4},
};

const cf_format_row cmf_format = {
    .title = "CMF",
    .magic = CMF_MAGIC,
    .dtypes = CF_DTYPES_CMF,
    .checksum = CF_HASH64,
    .least_depth = CF_DEPTH_LAYOUT, /* opening checks no hash */
    .editions = editions,
    .edition_count = CF_COUNT(editions),
    .parse = cmf_parse,
    .read_set = cmf_read_set,
    .guard_neighbours = cmf_guard_neighbours,
    .bind = cmf_bind,
};
