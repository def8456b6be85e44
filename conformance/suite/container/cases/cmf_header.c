/* CMF's JSON header, its tokenizer section, and pipeline containers. */
#include "conformance/suite/container/recipe.h"

#define SIZES                                                                                                \
    "<hidden_size|intermediate_size|num_layers|num_attention_heads|num_kv_heads|head_dim|vocab_size>"
#define SPELLINGS "<escaped|spaced|reversed|decoys>"
/* Puts raw text in as the header's first member. */
#define FIRST "replace header { {"

static const cf_recipe syntax[] = {
    {CMF_HEADER_PRESENT, "not-json", REJECT,
     "plain; text header <empty=|blank=( *8)|words=not JSON|zeros=%00%00%00%00>"},
    {CMF_HEADER_PRESENT, "cut", REJECT, "plain; header.size <brace=-= 1|half== 200|one== 1>"},
    {CMF_HEADER_JSON, "followed", EITHER, "plain; append header <nul=%00|text=x|object={}>"},
    {CMF_HEADER_JSON, "lax", EITHER,
     "plain; " FIRST "<comment=/**/|nan='x':NaN,|stray-byte='x':'%ff',|control='x':'%09',|comma=,>"},
    {CMF_HEADER_JSON, "marked", EITHER, "plain; replace header { %ef%bb%bf{"},
    {CMF_HEADER_JSON, "in-a-list", EITHER, "plain; replace header { [{; append header ]"},
    {CMF_HEADER_JSON, "white-space", ACCEPT,
     "plain; <indented=indent header|before=replace header { %20%0d%0a%09{|after=append header "
     "%20%0d%0a%09>"},
    {CMF_HEADER_JSON, "escaped-key", ACCEPT, "plain; replace header 'arch' '\\u0061rch'"},
    {CMF_HEADER_JSON, "number", ACCEPT, "plain; replace header :10000.0 :<10000|1e4|upper=1.0E+4>"},
    {CMF_HEADER_JSON, "key-order", ACCEPT,
     "plain; json header/version 2; json header/format 'cmf'; json header/arch/hidden_size 32"},
    {CMF_HEADER_JSON, "respelled", ACCEPT, "<full|skilled|moe>; hashes; respell header " SPELLINGS},
    /* A reader that overlooks hashes so spelled takes them for absent. */
    {CMF_HASH_SECTION, "respelled", REJECT,
     "plain; hashes; respell header " SPELLINGS "; seal; find vocab 1.0; u8@(found-1) ^= 1",
     "plain; hashes; respell header $1"},
    {CMF_HEADER_REPEATED_KEY, "key", EITHER, "plain; " FIRST "<known='version':2,|unknown='x':1,'x':2,>"},

    {CMF_HEADER_UNKNOWN_KEYS, "value", ACCEPT,
     "plain; " FIRST "'later':<null|true|number=-1.5e-3|big=123456789012345678901234567890|list=[1,'a',{}]|"
     "object={'version':3,'arch':null}|braces='}]{[\\'\\\\'|utf-8='%c3%a9%f0%9f%98%80'|"
     "escapes='\\u00e9\\ud83d\\ude00\\u0000\\/\\b'|nested=([*40)(]*40)|64k='(x*70000)'|1m='(x*1100000)'>,"},
    {CMF_HEADER_UNKNOWN_KEYS, "key", ACCEPT,
     "plain; " FIRST "'<empty=|case=ARCH|longer=arch2|inner=hidden_size|nul=arch\\u0000>':7,"},
    {CMF_HEADER_UNKNOWN_KEYS, "inside", ACCEPT, "plain; json header/<arch|provenance>/later {'a':[1]}"},
    {CMF_HEADER_UNKNOWN_KEYS, "in-a-block", ACCEPT,
     "<skill=skilled; json header/skills/0|moe=moe; json header/arch/moe|"
     "chat=plain; json header/tokenizer_config {'eos_token_ids':[1]}; json header/tokenizer_config>/later 1"},
    {CMF_HEADER_UNKNOWN_KEYS, "no-provenance", ACCEPT, "plain; json header/provenance"},
    {CMF_HEADER_UNKNOWN_KEYS, "null-block", ACCEPT,
     "plain; json header/<provenance|tokenizer_config|shard|arch/moe|arch/mtp> null"},
};

static const cf_recipe members[] = {
    {CMF_HEADER_ARCH, "block", EITHER, "plain; json header/arch <absent=|null=null|list=[]>"},
    {CMF_HEADER_ARCH, "absent", EITHER, "plain; json header/arch/" SIZES},
    {CMF_HEADER_ARCH, "not-whole", EITHER, "masked; json header/arch/num_layers <negative=-1|1.5|text='2'>"},
    /* No rule bounds these, but a reader that divides by one, or allocates by one, must not fall over. */
    {CMF_HEADER_ARCH, "extreme", EITHER, "plain; json header/arch/" SIZES " <0|4294967296|1e18>",
     .also = "cmf.defrag.ffn-shapes"},
    {CMF_HEADER_KEYS, "absent", EITHER,
     "plain; json header/<version|quant_type|arch/arch_name|arch/layer_types|arch/rms_norm_eps|"
     "arch/max_position_embeddings>"},
    {CMF_HEADER_KEYS, "absent-from-a-block", EITHER, "moe; json header/arch/moe/top_k"},
    {CMF_HEADER_TYPES, "wrong", EITHER,
     "plain; json header/<text=format 1|number=arch/rope_theta '1'|truth=arch/tie_word_embeddings 0|"
     "object=arch/mtp []|list=arch/layer_types {}|whole=arch/num_loops 1.5|"
     "wholes=tokenizer_config {'eos_token_ids':[1,-1]}>"},
    {CMF_HEADER_TYPES, "chat-bundle", ACCEPT,
     "plain; json header/tokenizer_config {'chat_template':'{{ messages[0].content }}','eos_token_ids':[1,2],"
     "'bos_token_id':<null|0>,'pad_token_id':3}"},
    {CMF_HEADER_IDENTITY, "other", EITHER,
     "plain; json header/<format=format 'gguf'|older=version 1|newer=version 3>"},
    {CMF_HEADER_NORM_STYLE, "other", EITHER,
     "plain; json header/arch/norm_style <name='llama'|case='Qwen'|number=1>"},
    {CMF_HEADER_NORM_STYLE, "gemma", ACCEPT, "plain; json header/arch/norm_style 'gemma'"},
    {CMF_HEADER_NORM_STYLE_ABSENT, "absent", EITHER, "plain; json header/arch/norm_style"},
    {CMF_HEADER_QUANT_TYPE, "other", EITHER, "plain; json header/quant_type 'Q4_TILED'"},
    {CMF_HEADER_QUANT_TYPE, "not-the-truth", ACCEPT, "plain; json header/quant_type '<Q4_BLOCK|F32>'"},
    {CMF_HEADER_LAYER_TYPES, "list", EITHER,
     "plain; json header/arch/layer_types ['FullAttention'<short=|long=,'FullAttention','FullAttention'|"
     "unknown=,'Mamba'|number=,7>]"},

    {CMF_VOCAB_JSON, "other", EITHER,
     "plain; text vocab <words=not JSON|list=[]|cut={'model':|stray-byte=%ff>"},
    {CMF_VOCAB_JSON, "indented", ACCEPT, "plain; indent vocab"},
    {CMF_VOCAB_JSON, "respelled", ACCEPT, "plain; respell vocab escaped,spaced,reversed"},
    {CMF_VOCAB_ABSENT, "absent", ACCEPT, "<plain|full>; text vocab; json header/section_hashes/vocab"},
};

#define CONFIG(component) "add " component ".config_json 6 2; hold {}; "
#define PIPELINE                                                                                             \
    "plain; drop .; json header/arch/arch_name 'lumina2-image'; json header/provenance/pipeline 'lumina2'; " \
    "json header/provenance/components {'te':'gemma2','dit':'next-dit','vae':'flux'}; " CONFIG("te")         \
        CONFIG("dit")                                                                                        \
            CONFIG("vae") "add te.embed_tokens.weight f16 8,32; block te.layers.0.; "                        \
                          "block te.layers.1.; add te.norm.weight f16 32; "                                  \
                          "add dit.x_embedder.weight f16 32,16; add vae.conv_in.weight f16 4,4,3,3"

static const cf_recipe pipelines[] = {
    {CMF_PIPELINE_INSPECTABLE, "lumina", ACCEPT, PIPELINE},
    {CMF_HASH_TENSOR, "of-a-pipeline", REJECT, PIPELINE "; seal; pick first; put payload []"},
    {CMF_PIPELINE_NAMESPACES, "other", EITHER, PIPELINE "; add unet.weight f16 4"},
    {CMF_PIPELINE_CONFIGS, "faulty", EITHER,
     PIPELINE "; <absent=drop dit.config|not-json=pick first; hold {]|not-u8=pick first; remake f16 1>"},
    {CMF_PIPELINE_RECIPE, "lacks", EITHER,
     PIPELINE
     "; <name=json header/provenance/pipeline|parts=json header/provenance/components|tokenizer=text vocab>",
     PIPELINE},
};

void cf_family_cmf_header(cf_suite *suite)
{
    const cf_recipe_kind container = {.format = CF_CMF};

    cf_recipes_add(suite, container, syntax, CF_COUNT(syntax));
    cf_recipes_add(suite, container, members, CF_COUNT(members));
    cf_recipes_add(suite, container, pipelines, CF_COUNT(pipelines));
}
