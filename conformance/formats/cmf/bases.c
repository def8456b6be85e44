/* The valid files that recipes start from. Each is a case too. */
#include "conformance/formats/cmf/parts.h"

#define HEADER                                                                                               \
    "{'format':'cmf','version':2,'arch':{'arch_name':'llama','hidden_size':32,'intermediate_size':36,"       \
    "'num_layers':2,'num_attention_heads':2,'num_kv_heads':1,'head_dim':16,'vocab_size':8,"                  \
    "'layer_types':['FullAttention','FullAttention'],'rms_norm_eps':1e-05,'norm_style':'qwen',"              \
    "'rope_theta':10000.0,'tie_word_embeddings':false,'max_position_embeddings':64},'quant_type':'F16',"     \
    "'provenance':{'tool':'conform'},'section_hashes':{'vocab':'0000000000000000'}}"

#define BYTE_LEVEL "{'type':'ByteLevel','add_prefix_space':false,'trim_offsets':true,'use_regex':true}"
#define VOCAB                                                                                                \
    "{'version':'1.0','added_tokens':[],'normalizer':null,'pre_tokenizer':" BYTE_LEVEL                       \
    ",'post_processor':null,'decoder':" BYTE_LEVEL ",'model':{'type':'BPE','vocab':"                         \
    "{'a':0,'b':1,'c':2,'d':3,'e':4,'f':5,'ab':6,'cd':7},'merges':['a b','c d']}}"

#define EXPERT(number, role, dims)                                                                           \
    "add model.layers.1.mlp.experts." number "." role "_proj.weight f16 " dims "; "
#define EXPERTS(role, dims) EXPERT("0", role, dims) EXPERT("1", role, dims) EXPERT("2", role, dims)

/* 32 values in base64 f16: all zero, and one followed by zeros. */
#define ZEROS "(A*86)=="
#define UNIT "ADw(A*83)=="

const cf_base cmf_bases[] = {
    {"plain", CMF_DIRECTORY_AUTHORITY, "a small f16 llama with a tokenizer, and nothing else optional",
     "text header " HEADER "; text vocab " VOCAB "; add model.embed_tokens.weight f16 8,32; "
     "block model.layers.0.; block model.layers.1.; add model.norm.weight f16 32; add lm_head.weight f16 "
     "8,32"},
    {"tight", CMF_VOCAB_ABSENT, "the plain model without its tokenizer",
     "plain; text vocab; json header/section_hashes"},
    {"spare", CMF_DIRECTORY_AUTHORITY,
     "tensors that the model does not use come first, in the middle and last",
     "plain; add extra.a f16 12; place first; add extra.b f16 13; place middle; add extra.c f16 15"},
    {"masked", CMF_MASK_SECTION, "three task masks", "plain; masks"},
    {"full", CMF_INDEX_DEPRECATED, "all six sections", "plain; masks index"},
    {"unhashed", CMF_HASH_ABSENT, "all six sections, and only the tensors have hashes",
     "full; json header/section_hashes; header_hash = 0; directory_hash = 0"},
    {"moe", CMF_DEFRAG_ROUTER_ROWS, "the second layer is a mixture of three experts",
     "plain; json header/arch/moe "
     "{'num_experts':3,'top_k':2,'moe_intermediate_size':4,'norm_topk_prob':true}; "
     "drop layers.1.mlp; add model.layers.1.mlp.gate.weight f16 3,32; " EXPERTS("gate", "4,32")
         EXPERTS("up", "4,32") EXPERTS("down", "32,4")},
    {"defragged", CMF_DEFRAG_FFN_SHAPES, "the second layer's FFN was cut down to 20 neurons",
     "plain; drop layers.1.mlp; ffn model.layers.1.mlp. 20; json header/provenance/defrag "
     "{'source_skill':'code','pre_intermediate':64,'post_intermediate_max':36,'kept_per_layer':[36,20],"
     "'pruned_ratio':0.5625}"},
    {"skilled", CMF_SKILL_REGISTRY, "a skill that replaces one tensor, and can be routed to",
     "plain; add skill.sql.model.layers.1.mlp.up_proj.weight f16 36,32; json header/skills "
     "[{'id':'sql','name':'SQL','layers':[1],'input_mask_task':null,"
     "'selection':{'metric':'mse','phi_layer':0,'rank':1,'mean':'" ZEROS "','basis':'" UNIT "'}}]"},
    {"bulky", CMF_HASH_TENSOR, "a tensor of over 1 MiB", "plain; add extra.bulk f16 2^19+2051"},
    {"crowded", CMF_DIRECTORY_AUTHORITY, "over a thousand tensors, and a directory of over 64 KiB",
     "plain; many 1100"},
    {0},
};
