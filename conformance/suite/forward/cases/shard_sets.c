/* A model in three files (CMF §10). */
#include "conformance/suite/forward/tiny/tiny.h"

#define OPEN_SET .op = (&cf_operation_open_set)
#define REFUSED OPEN_SET, .expect = CF_EXPECT_REJECT, .twin = "cmf/shard-set/whole"

static const tiny_case sets[] = {
    {"cmf/shard-set/whole", "all three shards are there", CMF_RUNTIME_SHARD_SET, .sharding = TINY_SHARDS,
     OPEN_SET},
    {"cmf/shard-set/by-last-name",
     "the set is opened by its last shard, which the spec both allows and forbids", CMF_RUNTIME_SHARD_SET,
     .sharding = TINY_SHARDS_BY_LAST_NAME, OPEN_SET, .expect = CF_EXPECT_EITHER},
    {"cmf/shard-set/middle-absent", "the second shard is missing", CMF_SHARD_MISSING,
     .sharding = TINY_SHARDS_LESS_MIDDLE, REFUSED},
    {"cmf/shard-set/last-absent", "the third shard is missing", CMF_SHARD_MISSING,
     .sharding = TINY_SHARDS_LESS_LAST, REFUSED},
    {"cmf/shard-set/count-differs", "the third shard says that there are four", CMF_SHARD_NUMBERING,
     .sharding = TINY_SHARDS_MISCOUNTED, REFUSED},
    {"cmf/shard-set/number-differs", "the second shard says that it is the third", CMF_SHARD_NUMBERING,
     .sharding = TINY_SHARDS_MISNUMBERED, OPEN_SET, .expect = CF_EXPECT_EITHER},
};

static const tiny_case runs[] = {
    {"cmf/shard-set/forward", "the layers are spread over three shards", CMF_RUNTIME_SHARD_SET,
     .sharding = TINY_SHARDS},
    {"cmf/shard-set/forward-skill",
     "the first shard has the mask and the registry, and the last the skill's tensors", CMF_RUNTIME_SHARD_SET,
     TINY_SKILLS | TINY_MASK_NEURONS, .request = "'skill':'wide','task':'chosen'", .sharding = TINY_SHARDS},
    {"cmf/shard-set/forward-incomplete", "the third shard is missing", CMF_SHARD_MISSING,
     .sharding = TINY_SHARDS_LESS_LAST, .expect = CF_EXPECT_REJECT, .twin = "cmf/shard-set/forward"},
};

void cf_family_shard_sets(cf_suite *suite)
{
    TINY_ADD_CASES(suite, sets, "cmf.shard-sets",
                   "Opens a sharded model by its first shard, as §10 describes.", false);
    /* A reader that knows nothing of shards sees the first as an incomplete model, and rightly refuses it. */
    TINY_ADD_CASES(suite, runs, "cmf.forward.shards", "Running a model that is in several files.", true);
}
