/* What CMF's edition 0.8.54 does with weights: Prism, resonance, tubes, skills with a kind, and new dtypes.
 */
#include "conformance/suite/forward/tiny/tiny.h"

#include "base/text.h"

#define PRISM(members)                                                                                       \
    "'arch_name':'prism_hadamard_qwen35','intermediate_size':64,'prism_hadamard':{'block_size':16" members "}"
#define EVERY_MATRIX(dtype) "'proj':'" dtype "','embed':'" dtype "','lm_head':'" dtype "'"
#define AS_PRISM .twin = "cmf/prism/plain"

static const tiny_case prism[] = {
    {"cmf/prism/plain", "the embedding and all matrices but one are rotated, in blocks of 16",
     CMF_RUNTIME_PRISM, .arch = PRISM(""), .dtypes = EVERY_MATRIX("q4tp")},
    {"cmf/prism/affine", "the rotated matrices in q2tp have codes that count from -1", CMF_RUNTIME_PRISM,
     .arch = PRISM(",'affine':{}"), .dtypes = EVERY_MATRIX("q2tp") ",'k_proj':'q4tp'"},
    {"cmf/prism/f16", "rotated activations are rounded to f16", CMF_RUNTIME_PRISM,
     .arch = PRISM(",'activation_f16':true"), .dtypes = EVERY_MATRIX("q4tp"), AS_PRISM},
};

#define RESONANCE(experts, top_k)                                                                            \
    "'moe':{'num_experts':" #experts                                                                         \
    ",'moe_intermediate_size':12,'norm_topk_prob':false,'router_resonance':"                                 \
    "true,'top_k':" #top_k "}"
#define AS_NEAREST .twin = "cmf/resonance/nearest"

static const tiny_case resonance[] = {
    {"cmf/resonance/nearest", "each token goes to the one expert whose subspace is nearest, with no router",
     CMF_RUNTIME_RESONANCE, TINY_HEAD_NORMS, .arch = RESONANCE(4, 1)},
    {"cmf/resonance/two", "the scores of resonance go through the softmax, and two experts are chosen",
     CMF_RUNTIME_RESONANCE, TINY_HEAD_NORMS, .arch = RESONANCE(4, 2), AS_NEAREST},
};

static const tiny_case appended[] = {
    {"cmf/resonance/appended",
     "three skills append an expert each: one is in quarantine, and one has a narrow shell",
     CMF_RUNTIME_SKILL_KINDS, TINY_HEAD_NORMS, .arch = RESONANCE(4, 1), .dtypes = "'desc':'f32'",
     .later = TINY_APPENDING},
};

static const tiny_case tubes[] = {
    {"cmf/tubes/plain", "each FFN has two tubes", CMF_RUNTIME_TUBES, .later = TINY_TUBES},
    {"cmf/tubes/masked", "a mask clears about half of the neurons, some of which are the first of a tube",
     CMF_RUNTIME_TUBES, TINY_MASK_NEURONS, .request = TINY_TASK, .later = TINY_TUBES},
};

static const tiny_case replacing[] = {
    {"cmf/ffn-replace/asked", "an ffn_replace skill is named", CMF_RUNTIME_SKILL_KINDS,
     .request = "'skill':'code'", .later = TINY_REPLACING},
    {"cmf/ffn-replace/none-asked", "ffn_replace skills are active, but the request names none",
     CMF_RUNTIME_SKILL_KINDS, .twin = "cmf/ffn-replace/asked", .later = TINY_REPLACING},
};

#define ROUTER(phi, members)                                                                                 \
    "'router':{'phi':{'layer':0,'pool':'span_mean','norm':'unit'" phi "}," members "}"
#define ROUTING(theta)                                                                                       \
    ",'routing':{'temperature':0.25,'novelty_theta':" #theta ",'samples':24,'target_fpr':0.05}"
#define USUAL ROUTER("", "'margin':0.05") ROUTING(0.75)
#define ROUTE(first, second)                                                                                 \
    CMF_RUNTIME_ROUTER,                                                                                      \
        .op = &cf_operation_route, .later = TINY_REPLACING,                                                  \
        .request = "'tokens':[" #first "," #second "," #second "," #first "," #first "," #second "]"

static const tiny_case routes[] = {
    {"cmf/router/skill", "the tokens suit an active skill, and a retired one", ROUTE(10, 11),
     .header = USUAL},
    {"cmf/router/backbone", "the tokens suit the backbone", ROUTE(40, 41), .header = USUAL},
    {"cmf/router/unmeasured", "the tokens suit a skill whose gate is not measured", ROUTE(20, 21),
     .header = USUAL},
    {"cmf/router/quarantine", "the tokens suit a skill in quarantine", ROUTE(30, 31), .header = USUAL},
    {"cmf/router/margin", "a skill beats the backbone, but not by the margin", ROUTE(10, 11),
     .header = ROUTER("", "'margin':3") ROUTING(0.75)},
    {"cmf/router/novel", "a skill fits best, but the prompt's novelty is over the limit", ROUTE(10, 11),
     .header = ROUTER("", "'margin':0.05") ROUTING(0.05)},
    {"cmf/router/stale", "a skill fits best, but the router was fitted to other descriptors", ROUTE(10, 11),
     .header = ROUTER("", "'margin':0.05,'skills_hash':'1'") ROUTING(0.75)},
    {"cmf/router/uncalibrated", "a skill fits best, but the header has no routing block", ROUTE(10, 11),
     .header = ROUTER("", "'margin':0.05")},
    {"cmf/router/frame", "the prefix and the suffix suit the backbone, but phi is of the message alone",
     ROUTE(10, 11),
     .header = ROUTER(",'prefix_ids':[40,41,40,41,40,41,40,41],'suffix_ids':[41,40,41,40,41,40]",
                      "'margin':0.05") ROUTING(0.75)},
};

#define WIDE "'hidden_size':128,'intermediate_size':256,'num_layers':1,'head_dim':32,'num_kv_heads':2"

/* A dtype is of its edition whatever the clause. */
static const tiny_case dtypes[] = {
    {"cmf/weights/blr", "the layers' matrices are blr", CMF_RUNTIME_FORWARD, .dtypes = "'proj':'blr'",
     .arch = "'intermediate_size':64"},
    {"cmf/weights/mxfp4", "every matrix is mxfp4", CMF_RUNTIME_FORWARD, .dtypes = EVERY_MATRIX("mxfp4"),
     .arch = "'intermediate_size':96"},
    {"cmf/weights/q1g", "every matrix is q1g", CMF_RUNTIME_FORWARD, .dtypes = EVERY_MATRIX("q1g"),
     .arch = WIDE},
};

/* Models that we cannot run. Another runtime may, so any answer will do. */
static const tiny_case unrunnable[] = {
    {"cmf/model/prism-without-signs", "a rotated o_proj has rows of 96, and no signs are for that width",
     MODEL_SETTING, .arch = PRISM("") ",'head_dim':24", .dtypes = EVERY_MATRIX("q4tp")},
    {"cmf/model/prism-tied-head", "the head is tied to a rotated embedding", MODEL_UNSUPPORTED, TINY_NO_HEAD,
     .arch = PRISM("") ",'tie_word_embeddings':true", .dtypes = EVERY_MATRIX("q4tp")},
    {"cmf/model/descriptors-in-one-tensor", "a layer has a desc.mu that is no one expert's",
     MODEL_UNSUPPORTED, .arch = RESONANCE(4, 1), .fault = TINY_ADD, .tensor = "model.layers.1.mlp.desc.mu"},
    {"cmf/model/appended-with-bias", "skills append experts to a layer that has an expert_bias",
     MODEL_UNSUPPORTED, TINY_EXPERT_BIAS, .arch = RESONANCE(6, 1), .dtypes = "'desc':'f32'",
     .later = TINY_APPENDING},
};

static void add_unrunnable(cf_suite *suite, const tiny_case *row)
{
    cf_case test = tiny_case_of(row);

    test.edition = cf_edition_of_clause(CF_CMF, CMF_RUNTIME_PRISM);
    test.op = &cf_operation_open;
    test.expect = CF_EXPECT_EITHER;
    cf_suite_add(suite, &test);
}

static void add_dtype(cf_suite *suite, const tiny_case *row)
{
    const char *const name = strrchr(row->id, '/') + 1;
    cf_case test = tiny_case_of(row);

    test.edition = cf_edition_of_dtype(CF_CMF, cf_dtype_by_name(CF_DTYPES_CMF, name)->id);
    test.needs_feature = true;
    test.profile = cf_suite_profile(suite, cf_sprintf(suite->scope, "cmf.forward.weights.%s", name),
                                    cf_sprintf(suite->scope, "Models whose weights are %s.", name));
    cf_suite_add(suite, &test);
}

void cf_family_later_weights(cf_suite *suite)
{
    TINY_ADD_CASES(suite, prism, "cmf.forward.prism", "Weights in Prism's rotated basis.", false);
    TINY_ADD_CASES(suite, resonance, "cmf.forward.resonance", "Experts that are chosen by resonance.", true);
    TINY_ADD_CASES(suite, appended, "cmf.forward.expert-append", "Experts that skills append.", false);
    TINY_ADD_CASES(suite, tubes, "cmf.forward.tubes", "FFNs with tubes.", true);
    TINY_ADD_CASES(suite, replacing, "cmf.forward.ffn-replace", "Skills of the kind ffn_replace.", false);
    TINY_ADD_CASES(suite, routes, "cmf.routing.router", "A router's choice between the backbone and a skill.",
                   false);
    for (size_t i = 0; i < CF_COUNT(dtypes); i++)
        add_dtype(suite, &dtypes[i]);
    for (size_t i = 0; i < CF_COUNT(unrunnable); i++)
        add_unrunnable(suite, &unrunnable[i]);
}
