/* Mixtures of experts (CMF §2.2, §11.1). */
#include "conformance/suite/forward/tiny/tiny.h"

#define MOE(members) "'moe':{'moe_intermediate_size':12," members "}"
#define TOP_TWO "'num_experts':6,'top_k':2,"
#define RENORMALISED "'norm_topk_prob':true"
#define AS_THEY_ARE "'norm_topk_prob':false"
#define SHARED ",'shared_expert_intermediate_size':20"
#define AS_PLAIN .twin = "cmf/moe/plain"
#define TEN "'num_experts':10,'top_k':3,"

static const tiny_case mixtures[] = {
    {"cmf/moe/plain", "two of six experts, with the weights that the softmax gives them",
     CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS, .arch = MOE(TOP_TWO AS_THEY_ARE)},
    {"cmf/moe/renormalised", "two of six experts, whose weights are made to sum to one",
     CMF_RUNTIME_MOE_TOP_K, TINY_HEAD_NORMS, .arch = MOE(TOP_TWO RENORMALISED), AS_PLAIN},
    {"cmf/moe/ties", "experts tie in pairs, and top_k of 3 cuts a pair in two", CMF_RUNTIME_MOE_TOP_K,
     TINY_HEAD_NORMS | TINY_TIED_EXPERTS, .arch = MOE("'num_experts':6,'top_k':3," RENORMALISED), AS_PLAIN},
    {"cmf/moe/shared-expert", "there is a gated shared expert", CMF_RUNTIME_MOE_SHARED,
     TINY_BIASES | TINY_SHARED_GATE, .arch = MOE(TOP_TWO AS_THEY_ARE SHARED)},
    {"cmf/moe/dense-layer", "the first layer is dense", CMF_RUNTIME_MOE_LAYERS,
     TINY_HEAD_NORMS | TINY_DENSE_FIRST, .arch = MOE(TOP_TWO RENORMALISED), AS_PLAIN},
    {"cmf/moe/defragged", "of ten experts the layers keep eight and two, and top_k is 3",
     CMF_RUNTIME_EXPERT_COUNT, TINY_HEAD_NORMS | TINY_NARROWED, .arch = MOE(TEN AS_THEY_ARE), AS_PLAIN},
    {"cmf/moe/router-rows", "a router has a row fewer than its layer has experts", CMF_DEFRAG_ROUTER_ROWS,
     TINY_HEAD_NORMS, .arch = MOE(TOP_TWO AS_THEY_ARE), .fault = TINY_SHORTEN,
     .tensor = "model.layers.1.mlp.gate.weight", .expect = CF_EXPECT_REJECT, AS_PLAIN},
};

static const tiny_case masked[] = {
    {"cmf/moe/mask", "a mask leaves some of ten experts routable", CMF_RUNTIME_MASK_EXPERTS,
     TINY_HEAD_NORMS | TINY_MASK_EXPERTS, .arch = MOE(TEN RENORMALISED), .request = "'task':'chosen'"},
    {"cmf/moe/mask-softmax",
     "a mask on experts that are not renormalised, where upstream keeps the softmax over all of them",
     CMF_RUNTIME_MASK_EXPERTS, TINY_HEAD_NORMS | TINY_MASK_EXPERTS, .arch = MOE(TEN AS_THEY_ARE),
     .request = "'task':'chosen'", .expect = CF_EXPECT_EITHER},
    {"cmf/moe/mask-without-experts",
     "a mask has no rows of experts, and its neurons are the dense layer's alone", CMF_RUNTIME_MASK_EXPERTS,
     TINY_HEAD_NORMS | TINY_DENSE_FIRST | TINY_MASK_NEURONS, .arch = MOE(TOP_TWO RENORMALISED),
     .request = "'task':'chosen'"},
};

static const tiny_case extended[] = {
    {"cmf/extended/sigmoid-router",
     "the router is a sigmoid with a bias and a scale, and the shared expert has no gate",
     CMF_RUNTIME_EXTENSIONS, TINY_HEAD_NORMS | TINY_HEAD_GATE | TINY_EXPERT_BIAS | TINY_DENSE_FIRST,
     .arch = MOE(TOP_TWO RENORMALISED SHARED ",'router_sigmoid':true,'routed_scaling_factor':2.5")},
};

void cf_family_experts(cf_suite *suite)
{
    TINY_ADD_CASES(suite, mixtures, "cmf.forward.moe", "Mixtures of experts, whole and defragmented.", false);
    TINY_ADD_CASES(suite, masked, "cmf.forward.moe-masks", "Task masks on mixtures of experts.", false);
    TINY_ADD_CASES(suite, extended, "cmf.forward.moe-sigmoid",
                   "Sigmoid routers, which only the English edition has.", true);
}
