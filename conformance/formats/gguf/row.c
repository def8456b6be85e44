#include "conformance/formats/format.h"
#include "sources/gguf/file.h"

static cf_span file_of(cf_scope *scope, const cf_tensor *tensors, size_t count)
{
    gguf_file file = {.version = GGUF_VERSION, .tensors = {(cf_tensor *)tensors, count, NULL}};

    gguf_add_text(scope, &file, "general.architecture", "test");
    gguf_add_u32(scope, &file, "general.quantization_version", 2);
    return gguf_write(scope, &file, GGUF_DEFAULT_ALIGNMENT);
}

static void write_draft(cf_draft *draft, cf_output *out, const cf_tensor *tensors)
{
    cf_output_write(out, 0, file_of(draft->scope, tensors, draft->count));
}

static void remake(cf_scope *scope, const cf_ops *unused, const cf_remake *r, cf_output *out)
{
    (void)unused;
    cf_output_write(out, 0, file_of(scope, r->tensors, r->count));
}

static const char *probe_base(const cf_dtype *unused)
{
    (void)unused;
    return "plain";
}

static void repair(cf_repair *unused)
{
    (void)unused; /* there are no checksums */
}

const cf_suite_format gguf_suite_format = {
    .clauses = {.list = GGUF_PAYLOAD_LIST,
                .decode = GGUF_PAYLOAD_DECODE,
                .payload_size = GGUF_TENSOR_IN_FILE,
                .no_guess = GGUF_PAYLOAD_NO_GUESS,
                .forward = GGUF_RUNTIME_FORWARD,
                .tokenize = GGUF_TOKENIZER_ENCODE,
                .parity_values = GGUF_PARITY_VALUES},
    .dim_order = CF_FIRST_DIM_FASTEST,
    .unlisted_dtypes = (const cf_dtype *const[]){NULL},
    .bases = (const cf_base[]){{"plain", GGUF_HEADER_MAGIC, "two tensors", "add a f32 8; add b f16 8,4"},
                               {"tight", GGUF_HEADER_MAGIC, "two tensors", "plain"},
                               {0}},
    .steps = (const cf_recipe_step[]){{0}},
    .names = (const cf_name[]){{0}},
    .end_alignment = GGUF_DEFAULT_ALIGNMENT,
    .write_draft = write_draft,
    .probe_base = probe_base,
    .repair = repair,
    .mutations = (const cf_mutation_kind[]){{0}},
    .remake = remake,
};
