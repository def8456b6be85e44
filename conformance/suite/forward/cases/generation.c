/* The MTP head (CMF §2.1) and greedy generation (§6.1). */
#include "conformance/suite/forward/tiny/tiny.h"

#define GENERATE .op = (&cf_operation_generate)

/* The spec does not say whether the head reads the hidden state before the final norm, as upstream's does,
 * or after it. With that norm's weights at one, both give the same drafts. */
static const tiny_case drafts[] = {
    {"cmf/mtp/draft", "the head's draft logits", CMF_RUNTIME_MTP_DRAFT, TINY_UNIT_FINAL_NORM,
     .arch = TINY_MTP, .op = &cf_operation_mtp},
    {"cmf/mtp/norm-style", "the head's norms are in the gemma style too", CMF_RUNTIME_MTP_DRAFT,
     TINY_UNIT_FINAL_NORM, .arch = TINY_MTP ",'norm_style':'gemma'", .op = &cf_operation_mtp},
    {"cmf/mtp/before-final-norm", "the drafts depend on whether the hidden state has had the final norm",
     CMF_RUNTIME_MTP_DRAFT, .arch = TINY_MTP, .op = &cf_operation_mtp, .expect = CF_EXPECT_EITHER},
};

static const tiny_case unused_heads[] = {
    {"cmf/mtp/main-logits", "the model has an MTP head, and the request does not need it",
     CMF_RUNTIME_MTP_OPTIONAL, .arch = TINY_MTP},
};

static const tiny_case continuations[] = {
    {"cmf/generate/greedy", "twenty tokens, each from the cache of those before", CMF_RUNTIME_FORWARD,
     .request = "'max_tokens':20", GENERATE},
    {"cmf/generate/stop-id", "the last of several stop ids comes up", CMF_RUNTIME_STOP_IDS,
     .request = "'max_tokens':20", .header = "'tokenizer_config':{'eos_token_ids':[40,9,21]}", GENERATE},
    {"cmf/generate/speculation", "the vocabulary is so small that some drafts are kept and some rejected",
     CMF_RUNTIME_SPECULATION, .arch = TINY_MTP ",'vocab_size':6",
     .request = "'tokens':[1,4,2],'max_tokens':24", GENERATE},
};

void cf_family_generation(cf_suite *suite)
{
    TINY_ADD_CASES(suite, drafts, "cmf.mtp", "Draft logits from the MTP head.", false);
    TINY_ADD_CASES(suite, unused_heads, "cmf.forward.unused-mtp",
                   "Running a model without running its MTP head.", false);
    TINY_ADD_CASES(suite, continuations, "cmf.generation", "Greedy decoding, with or without speculation.",
                   false);
}
