#include "conformance/suite/profiles.h"

#include "base/text.h"

const cf_profile *cf_list_profile(cf_suite *suite, cf_format format)
{
    return cf_suite_profile(suite, cf_sprintf(suite->scope, "%s.list", cf_format_names[format]),
                            "Lists tensors with their names, dtypes and shapes as stored.");
}

const cf_profile *cf_cmf_tokenizer_profile(cf_suite *suite, const char *kind)
{
    return cf_suite_profile(
        suite, cf_sprintf(suite->scope, "cmf.tokenize.%s", kind),
        strcmp(kind, "steps") == 0
            ? "the normalizers, pre-tokenizers and token flags that few models use"
            : cf_sprintf(suite->scope, "%s BPE, as the file's tokenizer.json describes it", kind));
}

const cf_profile *cf_sizes_profile(cf_suite *suite, cf_format format, cf_sizes_topic topic)
{
    static const char *const topics[][2] = {
        [CF_SIZES_OF_FILES] = {"", "Reads files whose counts, offsets and lengths are large."},
        [CF_SIZES_OF_TENSORS] = {".dtypes", "Decodes large tensors of every dtype that the spec lists."},
        [CF_SIZES_OF_TOKENIZERS] = {".tokenize", "Tokenizes with large vocabularies, tokens and texts."},
    };

    return cf_suite_profile(suite,
                            cf_sprintf(suite->scope, "%s.sizes%s", cf_format_names[format], topics[topic][0]),
                            topics[topic][1]);
}

bool cf_is_sizes_profile(const cf_profile *profile)
{
    return strstr(profile->name, ".sizes") != NULL;
}
