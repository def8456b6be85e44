#include "tests/support/plain_file.h"

#include "base/json_literal.h"
#include "base/random.h"
#include "base/text.h"
#include "producer/write/cmf.h"
#include "producer/write/p64.h"
#include "tests/support/test.h"

static const char header[] =
    "'format':'cmf','version':2,'quant_type':'F32','arch':{'arch_name':'plain','hidden_size':256,"
    "'intermediate_size':256,'num_layers':0,'num_attention_heads':1,'num_kv_heads':1,'head_dim':256,"
    "'vocab_size':1,'layer_types':[],'rms_norm_eps':1e-5,'norm_style':'qwen','max_position_embeddings':8}";

cf_buffer test_plain_file(cf_scope *scope, cf_format format, size_t tensor_count, uint64_t rows)
{
    cf_tensor *const tensors = CF_NEW(scope, cf_tensor, tensor_count);
    p64_entry *const entries = CF_NEW(scope, p64_entry, tensor_count);
    cf_buffer file = {.scope = scope};
    cf_random random = {7};

    for (size_t i = 0; i < tensor_count; i++) {
        float *const values = CF_NEW(scope, float, rows * 256);

        for (size_t k = 0; k < rows * 256; k++)
            values[k] = cf_random_unit(&random) / 3;
        tensors[i] = (cf_tensor){.name = cf_sprintf(scope, "t%zu", i),
                                 .rank = 2,
                                 .dims = {rows, 256},
                                 .payload = cf_payload_of_floats(values, rows, 256)};
        entries[i] =
            (p64_entry){.role = P64_ROLE_UNKNOWN, .name_hash = cf_fnv1a(cf_span_of(tensors[i].name))};
    }
    if (format == CF_CMF)
        cmf_write(scope, &test_fast_ops, cf_output_memory(&file),
                  &(cmf_plan){.header = cf_json_put_literal(scope, cf_json_new_object(scope), header),
                              .tensors = tensors,
                              .count = tensor_count});
    else
        p64_write(scope, &test_fast_ops, cf_output_memory(&file),
                  &(p64_plan){.flags = P64_FLAG_LITTLE_ENDIAN | P64_FLAG_RAW,
                              .page_size = 4096,
                              .tensors = tensors,
                              .entries = entries,
                              .count = tensor_count});
    return file;
}
