/* CMF's skills, shard sets and signatures. */
#include "conformance/suite/container/recipe.h"

#define SELECTION "skilled; json header/skills/0/selection"
#define SKILL_FILE                                                                                           \
    "plain; drop .; text vocab; json header/section_hashes {}; ffn model.layers.1.mlp. 36; json "            \
    "header/skills "                                                                                         \
    "[{'id':'sql','layers':[1],'base_dir_hash':'9f22593eb458bc6f','base_arch':'llama'}]"

static const cf_recipe skills[] = {
    {CMF_SKILL_REGISTRY, "faulty", EITHER,
     "plain; json header/skills <object={}|text=['sql']|no-id=[{'name':'SQL'}]>",
     "plain; json header/skills []"},
    {CMF_SKILL_REGISTRY, "two", ACCEPT,
     "skilled; json header/skills/1 {'id':'prose','layers':[0],'quality':{'metric':'ppl','backbone':21.4,"
     "'overlaid':17.9}}; add skill.prose.model.layers.0.mlp.up_proj.weight f16 36,32"},
    {CMF_SKILL_ID, "odd", EITHER, "skilled; json header/skills/1 {'id':'<repeated=sql|empty=|dotted=a.b>'}"},
    {CMF_SKILL_SHAPE, "other", EITHER, "skilled; remake f16 <35,32|36,33|32,36|1152|36,32,1>",
     "skilled; remake f32 36,32"},
    {CMF_SKILL_ORPHAN, "tensor", EITHER,
     "skilled; add skill.<unregistered=none.model.norm.weight|unmatched=sql.none> f16 32"},
    {CMF_SKILL_SELECTION, "faulty", EITHER,
     SELECTION "/<metric=metric 'cosine'|layer=phi_layer 2|short-mean=mean 'AAA='|not-base64=mean '!'|"
               "infinite=mean 'AHw(A*83)=='|rank=rank 2|not-unit=basis '(A*86)=='>",
     SELECTION "/phi_layer 1"},
    {CMF_SKILL_SELECTION_RANK, "absent", ACCEPT, SELECTION "/rank", "skilled"},
    {CMF_SKILL_INPUT_MASK, "unknown", EITHER, "skilled; masks; json header/skills/0/input_mask_task 'poetry'",
     "skilled; masks; json header/skills/0/input_mask_task 'code'"},
};

static const cf_recipe skill_files[] = {
    {CMF_FEATURES_SKILL_FILE, "skill-file", ACCEPT, SKILL_FILE "; <alone=order data|masked=masks>"},
    {CMF_SKILL_BASE_HASH, "faulty", EITHER,
     SKILL_FILE "; json header/skills/0/base_dir_hash <words='none'|number=12>", SKILL_FILE},
};

#define SHARD(no) "plain; shard " #no " 3"
#define AND "; then; "
#define SET SHARD(1) AND SHARD(2) AND SHARD(3)

/* The first file of a recipe is the one that the implementation is given. */
static const cf_recipe single_shards[] = {
    {CMF_SHARD_STANDALONE, "alone", ACCEPT, "plain; shard <1|2|3> 3"},
    {CMF_SHARD_STANDALONE, "first-of-its-set", ACCEPT, SET},
    {CMF_SHARD_STANDALONE, "last-of-its-set", ACCEPT, SHARD(3) AND SHARD(1) AND SHARD(2)},
    {CMF_HASH_TENSOR, "of-a-shard", REJECT,
     "plain; shard <1|2> 2; seal; pick last; u8@payload ^= 1" AND "plain; shard 3-$1 2",
     "plain; shard $1 2" AND "plain; shard 3-$1 2"},
    {CMF_SHARD_BLOCK, "faulty", EITHER,
     "plain; json header/shard "
     "<zero={'no':0,'count':1}|over={'no':2,'count':1}|no-count={'no':1}|list=[1,1]>",
     "plain; shard 1 1"},
    {CMF_SHARD_FIRST_ONLY, "later", EITHER,
     SHARD(2) "; <masks|vocab=text vocab {}|chat=json header/tokenizer_config {}|skills=json header/skills "
              "[{'id':'sql'}]>",
     SHARD(2) "; json header/skills []"},
};

static const cf_recipe shard_sets[] = {
    {CMF_SHARD_MISSING, "every-sibling", REJECT, SHARD(1), SET},
    {CMF_SHARD_MISSING, "none", ACCEPT, "full; shard 1 2" AND "plain; shard 2 2"},
    {CMF_SHARD_MISSING, "skill-in-a-later-shard", ACCEPT,
     "skilled; shard 1 2" AND "skilled; shard 2 2; json header/skills []"},
    {CMF_SHARD_MISSING, "one-of-twelve", REJECT, "plain; shards 12 <10|12>", "plain; shards 12"},
    {CMF_SHARD_BLOCK, "respelled", ACCEPT,
     SHARD(1) "; hashes; respell header <escaped|spaced|reversed|decoys>" AND SHARD(
         2) "; respell header $1" AND SHARD(3)},
    {CMF_SHARD_NAME, "odd-base", ACCEPT,
     SHARD(1) "; call <dotted=a.cmf.b|numbered=a-00002-of-00003|pattern=a[1]+b>-00001-of-00003.cmf" AND SHARD(
         2) "; call $1-00002-of-00003.cmf" AND SHARD(3) "; call $1-00003-of-00003.cmf"},
    {CMF_SHARD_NAME, "beside-another-set", ACCEPT,
     SET AND "plain; shard 2 2" AND SHARD(2) "; drop .; call model-b-00002-of-00003.cmf"},
    {CMF_SHARD_NUMBERING, "count", REJECT, SET "; json header/shard/count <4|30>", SET},
    {CMF_SHARD_NUMBERING, "count-in-the-middle", REJECT,
     SHARD(1) AND SHARD(3) AND SHARD(2) "; json header/shard/count 2", SET},
    {CMF_SHARD_NUMBERING, "number", EITHER, SET "; json header/shard<other=/no 2|absent=>"},
    {CMF_SHARD_NAME, "renamed", EITHER,
     SHARD(1) "; call <plain=model.cmf|count=model-00001-of-00004.cmf>" AND SHARD(2) AND SHARD(3), SET},
    {CMF_SHARD_MERGED, "block-left", EITHER, "plain; json header/shard {'no':1,'count':3}",
     .also = "cmf.shard.name"},
    {CMF_SHARD_SAME_MODEL, "other-arch", EITHER, SET "; json header/arch/rope_theta 500000", SET},
    {CMF_SHARD_UNIQUE_NAMES, "repeated", EITHER, SET "; add model.embed_tokens.weight f16 8,32", SET},
    {CMF_ENVELOPE_VERSION_CLAUSE, "of-a-sibling", REJECT, SET "; version = 3", SET},
};

#define SIGNED "plain; sign 1"

static const cf_recipe beside_a_signature[] = {
    {CMF_SIGNATURE_UNPINNED, "beside", ACCEPT, SIGNED},
};

static const cf_recipe signatures[] = {
    {CMF_SIGNATURE_OPTIONAL, "absent", ACCEPT, "plain; seal"},
    {CMF_SIGNATURE_SYNTAX, "faulty", EITHER,
     SIGNED "; <words=text sig not JSON|no-alg=json sig/alg|short-key=json sig/pubkey 'abcd'|no-digest=json "
            "sig/sha256>",
     SIGNED},
    {CMF_SIGNATURE_SYNTAX, "no-proof", REJECT, SIGNED "; json sig/sig <absent=|empty=''|not-hex='(z*128)'>",
     SIGNED},
    {CMF_SIGNATURE_SYNTAX, "one-line", ACCEPT, SIGNED "; json sig/alg 'ed25519-sha256'"},
    {CMF_SIGNATURE_ALGORITHM_CLAUSE, "other", EITHER, SIGNED "; json sig/alg '<none|ed25519>'", SIGNED},
    /* No hash of the container covers these bytes, so only the signature can tell. */
    {CMF_SIGNATURE_DIGEST, "changed", REJECT,
     SIGNED "; <padding=u8@(data-1) = 1|appended=put file.size %00|envelope=header_hash = 0>", SIGNED},
    {CMF_SIGNATURE_DIGEST, "other-model", REJECT,
     SIGNED "; pick first; u8@payload ^= 1; hash = payload.hash; directory_hash = directory.hash", SIGNED},
    {CMF_SIGNATURE_DIGEST, "deep", REJECT, "bulky; sign 1; put file.size %00", "bulky; sign 1"},
    {CMF_SIGNATURE_VALID, "forged", REJECT, SIGNED "; json sig/sig '(<0|1>*128)'", SIGNED},
    {CMF_SIGNATURE_VALID, "other-key", REJECT,
     SIGNED "; json sig/pubkey 'd75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a'",
     "plain; sign 2"},
    /* §8.2 has no way to pin a key, so only `check --key` is held to this. */
    {CMF_SIGNATURE_KEY, "pinned", EITHER, "plain; pin 1; <unsigned=seal|other-signer=sign 2>",
     SIGNED "; pin 1"},
};

void cf_family_cmf_skills(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_CMF};
    const cf_recipe_kind skill_file = {
        .format = CF_CMF,
        .profile =
            cf_suite_profile(suite, "cmf.skill-files", "Opens files that set feature bit 6, SKILL_FILE.")};
    const cf_recipe_kind whole_set = {
        CF_CMF, &cf_operation_open_set,
        cf_suite_profile(suite, "cmf.shard-sets",
                         "Opens a sharded model by its first shard, as §10 describes."),
        NULL};
    const cf_recipe_kind signature = {
        CF_CMF, &cf_operation_verify_signature,
        cf_suite_profile(suite, "cmf.signatures", "Checks the detached signature of §8.2."), NULL};

    cf_recipes_add(suite, container, skills, CF_COUNT(skills));
    cf_recipes_add(suite, skill_file, skill_files, CF_COUNT(skill_files));
    cf_recipes_add(suite, container, single_shards, CF_COUNT(single_shards));
    cf_recipes_add(suite, whole_set, shard_sets, CF_COUNT(shard_sets));
    cf_recipes_add(suite, container, beside_a_signature, CF_COUNT(beside_a_signature));
    cf_recipes_add(suite, signature, signatures, CF_COUNT(signatures));
}
