/* Source parity: a sound file and its source, where the converter got one thing wrong. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/suite/case.h"
#include "conformance/suite/tensors.h"
#include "conformance/suite/text/golden.h"
#include "conformance/suite/writers/fixture.h"
#include "producer/convert.h"
#include "reference/gguf/file.h"
#include "reference/model/names.h"
#include "reference/p64/file.h"

typedef enum {
    NO_MISTAKE,
    DROPS_TENSOR,
    SHIFTS_OFFSET,
    SHORTENS_OFFSET,
    MASKS_HASH,
    FORGETS_ROLE,
    REVERSES_SHAPE,
    FLIPS_BIT,
    SWAPS_ROWS,
    CHANGES_ROPE_BASE,
    CHANGES_STOP,
    REPRINTS_TOKENIZER,
    CLEARS_RAW_FLAG,
    ADDS_MASK,
} mistake;

typedef struct {
    cf_clause_id clause;
    const char *name, *description;
    mistake mistake;
    bool is_raw;
    const char *dtype;
} row;

typedef struct {
    const row *row;
    const cJSON *tokenizers;
} parity_case;

/* An honest conversion, taken apart so that it can be written again with a mistake. */
static cf_container *convert(cf_trial *trial, const cf_fixture *fixture, const char *source, const char *path,
                             const char *dtype)
{
    CF_SCRATCH(reading, trial->scope);
    cf_buffer copy = {.scope = trial->scope};

    if (trial->test->format == CF_GGUF) { /* which we do not convert to */
        cf_buffer_append(&copy, cf_fixture_gguf(reading, trial->ops, fixture,
                                                cf_format_dtype(CF_GGUF, dtype ? dtype : "f16")));
    } else {
        cf_convert(reading, trial->ops, cf_source_open(reading, trial->ops, source, CF_DEPTH_OPEN),
                   trial->test->format, path, &(cf_conversion){.dtype = dtype, .page_size = P64_MIN_PAGE});
        cf_buffer_append(&copy, cf_file_map(reading, path));
    }
    return cf_container_load_bytes(trial->scope, trial->ops, cf_buffer_span(&copy), CF_DEPTH_OPEN);
}

/* An FFN matrix, which P64 quantises; but its shape has rules of its own, so that of another is reversed. */
static cf_tensor *victim_of(const cf_trial *trial, const cf_container *file, mistake kind)
{
    const char *const name = kind == REVERSES_SHAPE ? "model.layers.1.self_attn.k_proj.weight"
                                                    : "model.layers.1.mlp.up_proj.weight";
    const cf_tensor *const found = cf_tensors_find(&file->tensors, name);

    return (cf_tensor *)(found ? found
                               : cf_tensors_require(trial->scope, &file->tensors,
                                                    cf_gguf_name(trial->scope, name, CF_TWO_NORMS)));
}

/* The mistakes that all formats share. A row's bytes come first in each dtype that is used here. */
static void spoil_tensors(cf_tensors *tensors, cf_tensor *victim, mistake kind)
{
    uint8_t *const bytes = (uint8_t *)victim->payload.data;
    const uint64_t row_size =
        victim->payload.cols / victim->payload.dtype->block_elements * victim->payload.dtype->block_bytes;

    tensors->count -= kind == DROPS_TENSOR;
    bytes[0] ^= kind == FLIPS_BIT;
    if (kind == REVERSES_SHAPE)
        cf_reverse_dims(victim);
    if (kind == SWAPS_ROWS)
        cf_swap(bytes, bytes + row_size, row_size);
}

static void spoil_p64(cf_trial *trial, cf_container *file, mistake kind)
{
    p64_entry *const entry = &file->p64->entries[victim_of(trial, file, kind) - file->tensors.items];
    q42t_tokenizer *const tokenizer = CF_COPY(trial->scope, file->p64->tokenizer);

    entry->source_offset += (kind == SHIFTS_OFFSET) - (kind == SHORTENS_OFFSET);
    entry->name_hash &= kind == MASKS_HASH ? P64_SHORT_HASH_MASK : UINT64_MAX;
    if (kind == FORGETS_ROLE)
        file->p64->entries[file->tensors.count - 1].role = P64_ROLE_UNKNOWN;
    if (kind == CLEARS_RAW_FLAG)
        file->p64->flags &= ~P64_FLAG_RAW;
    file->p64->hparams.rope_freq_base *= kind == CHANGES_ROPE_BASE ? 10 : 1;
    tokenizer->eos = tokenizer->stops[0] -= kind == CHANGES_STOP;
    file->p64->tokenizer = tokenizer;
}

static void spoil_cmf(cf_trial *trial, cf_container *file, mistake kind)
{
    cf_scope *const scope = trial->scope;
    cJSON *const header = cf_json_copy(scope, file->cmf->header);
    cJSON *const arch = cJSON_GetObjectItem(header, "arch");
    cf_span *const contents = file->cmf->contents;

    file->cmf->header = header;
    if (kind == CHANGES_ROPE_BASE)
        cf_json_put_number(arch, "rope_theta", 10 * cf_json_number(arch, "rope_theta", 0));
    if (kind == CHANGES_STOP)
        cf_json_put_uint(cf_json_put_array(cJSON_GetObjectItem(header, "tokenizer_config"), "eos_token_ids"),
                         NULL, 0);
    if (kind == REPRINTS_TOKENIZER)
        contents[CMF_VOCAB] = cf_span_of(
            cf_json_print_indented(scope, cf_json_parse(scope, contents[CMF_VOCAB], &(cf_json_fault){0})));
    if (kind == ADDS_MASK) {
        const cf_span masked = cf_fixture_file(
            scope, trial->ops, &(cf_fixture){.tokenizer = contents[CMF_VOCAB], .has_masks = true}, CF_CMF);

        contents[CMF_MASKS] =
            cf_container_load_bytes(scope, trial->ops, masked, CF_DEPTH_OPEN)->cmf->contents[CMF_MASKS];
    }
}

/* The values lie in our own copy of the file. */
static void spoil_gguf(cf_trial *trial, cf_container *file, mistake kind)
{
    uint8_t *const base = (uint8_t *)gguf_find(file->gguf, "llama.rope.freq_base")->items.data;
    uint8_t *const stop = (uint8_t *)gguf_find(file->gguf, "tokenizer.ggml.eos_token_id")->items.data;

    if (kind == CHANGES_ROPE_BASE)
        cf_store_f32(base, 10 * cf_load_f32(base));
    if (kind == CHANGES_STOP)
        cf_store_u32(stop, 0);
    if (kind == DROPS_TENSOR) /* without its head, which is the last, the model would be a tied one */
        *victim_of(trial, file, kind) = file->tensors.items[file->tensors.count - 1];
}

/* For the formats that have rows below. */
static void (*const spoilers[])(cf_trial *, cf_container *, mistake) = {
    [CF_P64] = spoil_p64, [CF_CMF] = spoil_cmf, [CF_GGUF] = spoil_gguf};

static void build(cf_trial *trial)
{
    const parity_case *const data = trial->test->data;
    const char *const name = cf_model_file_name(trial->scope, trial->test->format);
    const cf_fixture fixture = {.tokenizer = cf_golden_tokenizer(trial->scope, data->tokenizers, "llama3"),
                                .pre_tokenizer = "llama-bpe"};
    const bool is_from_gguf = trial->test->format == CF_P64 && !data->row->is_raw;
    const char *const source =
        cf_fixture_put_source(trial, &fixture, is_from_gguf ? CF_GGUF : CF_SAFETENSORS, &p64_f16);

    trial->file = cf_trial_path(trial, name);
    cf_json_put_text(trial->request, "source", source);

    cf_container *const file = convert(trial, &fixture, source, trial->file, data->row->dtype);
    cf_tensor *const victim = victim_of(trial, file, data->row->mistake);
    spoilers[file->format](trial, file, data->row->mistake);
    spoil_tensors(&file->tensors, victim, data->row->mistake);

    const cf_remake spoilt = cf_remake_of(trial->scope, file, 0, file->tensors.count);
    cf_trial_put_file(trial, name, cf_remake_bytes(trial->scope, trial->ops, &spoilt));
}

static const row rows[] = {
    {P64_PARITY_UNCHECKED, "faithful", "every tensor is copied", .mistake = NO_MISTAKE},
    {P64_PARITY_RECODED, "quantised", "the FFN is quantised to Q4_0", NO_MISTAKE, .dtype = "q4_0"},
    {P64_PARITY_TENSORS, "tensor-dropped", "the last tensor is missing", .mistake = DROPS_TENSOR},
    {P64_PARITY_IDENTITY, "offset-high", "a source_offset is one too high", .mistake = SHIFTS_OFFSET},
    {P64_PARITY_IDENTITY, "offset-low", "a source_offset is one too low", .mistake = SHORTENS_OFFSET},
    {P64_PARITY_IDENTITY, "short-hash", "a name has the raw profile's 60-bit hash", .mistake = MASKS_HASH},
    {P64_PARITY_ROLE, "role-forgotten", "the final norm has no role", .mistake = FORGETS_ROLE},
    {P64_PARITY_SHAPE, "shape-reversed", "a matrix's dimensions are reversed", .mistake = REVERSES_SHAPE},
    {P64_PARITY_BYTES, "bit-flipped", "the lowest bit of one weight is flipped", .mistake = FLIPS_BIT},
    {P64_PARITY_VALUES, "rows-swapped", "two rows of a quantised matrix are swapped", SWAPS_ROWS,
     .dtype = "q4_0"},
    {P64_PARITY_SETTINGS, "rope-base", "the RoPE base is ten times the source's",
     .mistake = CHANGES_ROPE_BASE},
    {P64_PARITY_TOKENIZER, "stop-token", "the EOS id is another token's", .mistake = CHANGES_STOP},
    {P64_PARITY_RAW_FLAG, "raw", "every tensor is copied from safetensors", NO_MISTAKE, .is_raw = true},
    {P64_PARITY_RAW_FLAG, "raw-flag-clear", "a file from safetensors lacks the raw flag", CLEARS_RAW_FLAG,
     .is_raw = true},

    {CMF_PARITY_VALUES, "faithful", "every tensor is copied", .mistake = NO_MISTAKE},
    {CMF_PARITY_VALUES, "quantised", "the matrices are quantised to q4_tiled", NO_MISTAKE,
     .dtype = "q4_tiled"},
    {CMF_PARITY_UNCHECKED, "masks-added", "task masks were added later", .mistake = ADDS_MASK},
    {CMF_PARITY_TENSORS, "tensor-dropped", "the last tensor is missing", .mistake = DROPS_TENSOR},
    {CMF_PARITY_SHAPE, "shape-reversed", "a matrix's dimensions are reversed", .mistake = REVERSES_SHAPE},
    {CMF_PARITY_VALUES, "bit-flipped", "the lowest bit of one weight is flipped", .mistake = FLIPS_BIT},
    {CMF_PARITY_VALUES, "rows-swapped", "two rows are swapped, which keeps the tensor's hash",
     .mistake = SWAPS_ROWS},
    {CMF_PARITY_SETTINGS, "rope-base", "rope_theta is ten times the source's", .mistake = CHANGES_ROPE_BASE},
    {CMF_PARITY_TOKENIZER, "stop-token", "the stop id is another token's", .mistake = CHANGES_STOP},
    {CMF_PARITY_VERBATIM, "tokenizer-reprinted", "tokenizer.json is indented anew",
     .mistake = REPRINTS_TOKENIZER},

    {GGUF_PARITY_UNCHECKED, "faithful", "every tensor is copied, with the rows of q and k interleaved",
     .mistake = NO_MISTAKE},
    {GGUF_PARITY_VALUES, "quantised", "the matrices are quantised to Q4_0", NO_MISTAKE, .dtype = "q4_0"},
    {GGUF_PARITY_TENSORS, "tensor-dropped", "a matrix is missing", .mistake = DROPS_TENSOR},
    {GGUF_PARITY_TENSORS, "shape-reversed", "a matrix's dimensions are reversed", .mistake = REVERSES_SHAPE},
    {GGUF_PARITY_VALUES, "rows-swapped", "two rows of a quantised matrix are swapped", SWAPS_ROWS,
     .dtype = "q4_0"},
    {GGUF_PARITY_SETTINGS, "rope-base", "rope.freq_base is ten times the source's",
     .mistake = CHANGES_ROPE_BASE},
    {GGUF_PARITY_TOKENIZER, "stop-token", "the EOS id is another token's", .mistake = CHANGES_STOP},
};

void cf_family_parity(cf_suite *suite)
{
    const cJSON *const tokenizers = cf_tokenize_golden(suite->scope);

    for (const row *r = rows; r < rows + CF_COUNT(rows); r++) {
        const cf_format format = cf_format_of_id(cf_clauses[r->clause].id);
        const char *const name = cf_format_names[format];
        const bool is_faithful = r->mistake == NO_MISTAKE || r->mistake == ADDS_MASK;
        cf_suite_add(
            suite, &(cf_case){.id = cf_sprintf(suite->scope, "%s/parity/%s", name, r->name),
                              .description = r->description,
                              .format = format,
                              .op = &cf_operation_verify_source,
                              .needs_disk = true,
                              .profile = cf_suite_profile(suite, cf_sprintf(suite->scope, "%s.parity", name),
                                                          "proves that a file is faithful to its source"),
                              CF_CLAUSES(r->clause),
                              .expect = is_faithful ? CF_EXPECT_ACCEPT : CF_EXPECT_REJECT,
                              .twin_id = is_faithful ? NULL
                                                     : cf_sprintf(suite->scope, "%s/parity/%s", name,
                                                                  r->is_raw  ? "raw"
                                                                  : r->dtype ? "quantised"
                                                                             : "faithful"),
                              .build = build,
                              .data = CF_COPY(suite->scope, &(parity_case){r, tokenizers})});
    }
}
