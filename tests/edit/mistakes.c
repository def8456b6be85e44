/* The catalogue of writers' and tokenizers' mistakes. Each is made of the reference's answer to one case,
 * which must then fail, and say why. */
#include "base/file.h"
#include "base/json_literal.h"
#include "base/text.h"
#include "conformance/coverage/coverage.h"
#include "conformance/formats/repair.h"
#include "conformance/runner/judge.h"
#include "conformance/runner/serve.h"
#include "conformance/suite/dtypes/answer.h"
#include "conformance/suite/text/ids.h"
#include "producer/write/cmf.h"
#include "sources/hf/safetensors.h"
#include "tests/support/cases.h"
#include "tests/support/subject.h"

#include <stdio.h>

#define UP "model.layers.1.mlp.up_proj.weight"

typedef struct {
    cf_scope *scope;
    cf_trial *trial;
    const cf_container *output; /* the reference's */
    cf_new_file draft;          /* of a CMF output: rewritten, unless the mistake sets bytes */
    cf_buffer bytes;
} bench;

static cf_new_tensor *tensor_named(bench *b, const char *name)
{
    return &b->draft.tensors[cf_tensors_find(&b->output->tensors, name) - b->output->tensors.items];
}

static const cf_container *given(bench *b, const char *key)
{
    return test_load(b->scope, cf_json_text(b->trial->request, key));
}

/* The output's bytes, for a change in place. Its checksums are made good afterwards. */
static uint8_t *raw(bench *b, uint64_t offset)
{
    if (b->bytes.size == 0)
        cf_buffer_append(&b->bytes, b->output->bytes);
    return b->bytes.data + offset;
}

static const uint64_t *permutation(bench *b, uint64_t count, uint64_t flipped_bits)
{
    uint64_t *const map = CF_NEW(b->scope, uint64_t, count);

    for (uint64_t i = 0; i < count; i++)
        map[i] = i ^ flipped_bits;
    return map;
}

static void permute_rows(bench *b)
{
    cf_view *const view = &tensor_named(b, "model.layers.0.self_attn.k_proj.weight")->view;
    *view = cf_view_rows(*view, permutation(b, view->rows, 1), view->rows);
}

static void lose_bias(bench *b)
{
    *tensor_named(b, "model.layers.1.self_attn.v_proj.bias") = b->draft.tensors[--b->draft.count];
}

static void lose_tokenizer(bench *b)
{
    b->draft.vocab = (cf_span){0};
}

static void reprint_tokenizer(bench *b)
{
    b->draft.vocab = cf_span_of(
        cf_json_print_indented(b->scope, cf_json_parse(b->scope, b->draft.vocab, &(cf_json_fault){0})));
}

static void swap_nibbles(bench *b)
{
    const cf_tensor *const up = cf_tensors_find(&b->output->tensors, UP);

    for (uint8_t *byte = raw(b, up->offset); byte < raw(b, up->offset + cf_tensor_elements(up) / 2); byte++)
        *byte = (uint8_t)(*byte << 4 | *byte >> 4);
}

static void truncate_codes(bench *b)
{
    const cf_tensor *const up = cf_tensors_find(&b->output->tensors, UP);

    for (uint64_t i = 0; i < cf_tensor_elements(up); i += 2)
        *raw(b, up->offset + i) &= 0xfe;
}

/* Rounding q4tp's lo afterwards moves the scale by about this much from the one that chose the nibbles. */
static void round_scales_last(bench *b)
{
    const cf_tensors source = safetensors_open(b->scope, b->trial->file);
    cf_tensor *const scaled = CF_COPY(b->scope, cf_tensors_find(&source, UP));
    float *const values = cf_decode_all(b->scope, &scaled->payload);

    for (uint64_t i = 0; i < cf_tensor_elements(scaled); i++)
        values[i] *= 0.999f;
    scaled->payload = cf_payload_of_floats(values, scaled->payload.rows, scaled->payload.cols);
    tensor_named(b, UP)->view = cf_view_of(scaled);
}

static void misalign_data(bench *b)
{
    cf_store_u64(raw(b, CMF_ENVELOPE_OFFSET(CMF_DATA)), b->output->cmf->sections[CMF_DATA].offset - 64);
}

static void ignore_replacement(bench *b)
{
    *tensor_named(b, UP) = cf_copy_of(cf_tensors_find(&given(b, "base")->tensors, UP));
}

static void lose_masks(bench *b)
{
    b->draft.masks = (cf_span){0};
}

static void keep_base_key(bench *b)
{
    cf_json_put_text(cf_array_member(b->draft.header, "skills")->child, "base_dir_hash", "1234");
}

static void trust_hashes(bench *b)
{
    *tensor_named(b, UP) = b->draft.tensors[--b->draft.count];
}

static void export_everything(bench *b)
{
    const cf_new_file whole = cf_new_file_of(b->scope, given(b, "file"));

    b->draft.tensors = whole.tensors;
    b->draft.count = whole.count;
}

static void copy_input(bench *b)
{
    cf_buffer_append(&b->bytes, given(b, "file")->bytes);
}

static void gather_other_columns(bench *b)
{
    cf_view *const view = &tensor_named(b, "model.layers.1.mlp.down_proj.weight")->view;
    *view = cf_view_cols(*view, permutation(b, view->cols, 4), view->cols);
}

static void slice_router(bench *b)
{
    const char *const router = "model.layers.0.mlp.gate.weight";
    tensor_named(b, router)->view =
        cf_view_row_range(cf_view_of(cf_tensors_find(&given(b, "file")->tensors, router)), 0, 3);
}

static void keep_expert_numbers(bench *b)
{
    tensor_named(b, "model.layers.1.mlp.experts.0.gate_proj.weight")->view.name =
        "model.layers.1.mlp.experts.4.gate_proj.weight";
}

static void lose_source_offset(bench *b)
{
    cf_store_u64(raw(b, b->output->tensors.items[4].record + P64_ENTRY_SOURCE_OFFSET), 0);
}

static void shorten_name_hashes(bench *b)
{
    for (size_t i = 0; i < b->output->tensors.count; i++)
        *raw(b, b->output->tensors.items[i].record + P64_ENTRY_NAME_HASH + 7) &= 0x0f;
}

static void reverse_dimensions(bench *b)
{
    const cf_tensor *const matrix = cf_tensors_find(&b->output->tensors, "blk.0.ffn_up.weight");

    cf_store_u64(raw(b, matrix->record + P64_ENTRY_DIMS), matrix->dims[0] << 32 | matrix->dims[1]);
}

static void shift_bytes(bench *b)
{
    const cf_tensor *const matrix = &b->output->tensors.items[1];

    memcpy(raw(b, matrix->offset), b->output->bytes.data + matrix->offset + 32, matrix->payload.size);
}

static void default_p64_rope_base(bench *b)
{
    cf_store_f32(raw(b, cf_load_u32(b->output->bytes.data + P64_HEADER_HPARAMS) +
                            offsetof(p64_hparams, rope_freq_base)),
                 10000);
}

/* A mistake is a function, or else what it puts into the header or its arch, or a tensor's new dtype. One
 * with none of these only rewrites the file. */
static const struct {
    const char *case_id, *complaint;
    void (*commit)(bench *);
    const char *header, *arch, *tensor;
    const cf_dtype *dtype;
} catalogue[] = {
    {"cmf/convert/gguf-llama", "rows", .commit = permute_rows},
    {"cmf/convert/biases", "cmf.parity.tensors", .commit = lose_bias},
    {"cmf/convert/llama", "cmf.parity.arch", .arch = "'rms_norm_eps':1e-6"},
    {"cmf/convert/gguf-biases", "cmf.parity.arch", .arch = "'rope_theta':10000"},
    {"cmf/convert/llama", "cmf.parity.arch", .arch = "'norm_style':'gemma'"},
    {"cmf/convert/llama", "cmf.parity.tokenizer", .header = "'tokenizer_config':null"},
    {"cmf/convert/llama", "cmf.parity.tokenizer", .commit = lose_tokenizer},
    {"cmf/convert/llama", "cmf.parity.verbatim", .commit = reprint_tokenizer},
    {"cmf/convert/dtype-q4_block", "cmf.parity.values", .commit = swap_nibbles},
    {"cmf/convert/dtype-q8_row", "cmf.parity.values", .commit = truncate_codes},
    {"cmf/convert/dtype-q4tp", "cmf.q4tp.round-first", .commit = round_scales_last},
    {"cmf/convert/experts", "4096", .commit = misalign_data},
    {"cmf/apply/plain", UP, .commit = ignore_replacement},
    {"cmf/apply/same-hash", "rows", .commit = ignore_replacement},
    {"cmf/apply/other-dtype", "quantised again", .tensor = UP, .dtype = &cmf_q8_row},
    {"cmf/apply/masks", "masks", .commit = lose_masks},
    {"cmf/apply/plain", "tokenizer", .commit = lose_tokenizer},
    {"cmf/apply/plain", "marked as a skill file", .commit = keep_base_key},
    {"cmf/export-skill/same-hash", UP, .commit = trust_hashes},
    {"cmf/export-skill/plain", "did not change", .commit = export_everything},
    {"cmf/export-skill/plain", "was cut against", .commit = keep_base_key},
    {"cmf/export-skill/masks", "masks", .commit = lose_masks},
    {"cmf/append/dead-space", "rewritten, not grown", .commit = NULL},
    {"cmf/compact/everything", "no record", .header = "'skills':[]"},
    {"cmf/compact/everything", "masks", .commit = lose_masks},
    {"cmf/compact/plain", "dead space", .commit = copy_input},
    {"cmf/defrag/plain", "down_proj", .commit = gather_other_columns},
    {"cmf/defrag/plain", "quantised again", .tensor = "model.embed_tokens.weight", .dtype = &cmf_q8_2f},
    {"cmf/defrag/plain", "96", .arch = "'intermediate_size':96"},
    {"cmf/expert-defrag/plain", "mlp.gate.weight", .commit = slice_router},
    {"cmf/expert-defrag/plain", "cmf.defrag", .commit = keep_expert_numbers},
    {"cmf/expert-defrag/plain", "quantised again", .tensor = "model.layers.0.mlp.experts.1.up_proj.weight",
     .dtype = &cmf_q8_row},
    {"p64/convert/gguf", "p64.parity.identity", .commit = lose_source_offset},
    {"p64/convert/gguf-unknown-roles", "p64.parity", .commit = shorten_name_hashes},
    {"p64/convert/gguf", "p64.parity.shape", .commit = reverse_dimensions},
    {"p64/convert/gguf-alignment", "p64.parity.bytes", .commit = shift_bytes},
    {"p64/convert/dtype-ternary", "p64.parity.hparams", .commit = default_p64_rope_base},
};

static cf_trial *served(cf_scope *scope, const char *id)
{
    cf_trial *const trial = test_case(scope, id);

    assert_string_equal(cf_json_text(cf_serve_request(scope, trial->ops, trial->request), "status"), "ok");
    return trial;
}

static cf_result judged(cf_trial *trial, const cJSON *body)
{
    return cf_judge(trial, trial->test->op, &(cf_reply){.summary = "ok", .message = "", .body = body});
}

static void assert_fails(cf_trial *trial, const char *complaint)
{
    const cf_result result = judged(trial, NULL);

    if (result.outcome != CF_OUTCOME_FAIL)
        test_fail("%s did not fail with \"%s\"", trial->test->id, complaint);
    assert_contains(result.happened, complaint);
    if (strstr(complaint, ".parity"))
        assert_contains(cf_clauses[cf_result_clause(&result)].id, complaint);
}

TEST(each_writer_mistake_fails_its_case)
{
    for (size_t i = 0; i < CF_COUNT(catalogue); i++) {
        CF_SCRATCH(scratch, scope);
        bench b = {scratch, served(scratch, catalogue[i].case_id), .bytes = {.scope = scratch}};
        cf_edit edit = {.scope = scratch, .ops = b.trial->ops, .out = test_fresh_path(scratch, "wrong")};

        b.output = test_load(scratch, b.trial->out);
        if (b.output->cmf)
            b.draft = cf_new_file_of(scratch, b.output);
        if (catalogue[i].commit)
            catalogue[i].commit(&b);
        if (catalogue[i].tensor)
            tensor_named(&b, catalogue[i].tensor)->dtype = catalogue[i].dtype;
        cf_json_put_literal(scratch, b.draft.header, catalogue[i].header);
        cf_json_put_literal(scratch, cJSON_GetObjectItem(b.draft.header, "arch"), catalogue[i].arch);
        cf_repair_checksums(edit.ops, b.output->format, b.bytes.data, b.bytes.size);
        if (b.bytes.size > 0)
            cf_file_write(scratch, edit.out, cf_buffer_span(&b.bytes));
        else
            cf_edit_write(&edit, &b.draft);
        b.trial->out = edit.out;
        assert_fails(b.trial, catalogue[i].complaint);
    }
}

TEST(each_mistake_that_coverage_counts_for_a_writer_is_made_here)
{
    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++) {
        const char *const id = cf_planted_mistakes[clause].case_id;
        bool is_made = clause == CMF_WRITE_SPLIT || clause == CMF_WRITE_SIGN; /* by the next test */

        if (!id || cf_clauses[clause].binds != CF_BINDS_WRITER)
            continue;
        for (size_t i = 0; i < CF_COUNT(catalogue); i++)
            is_made |= strcmp(catalogue[i].case_id, id) == 0;
        if (!is_made)
            test_fail("the catalogue has no mistake for %s", id);
    }
}

TEST(missing_shards_and_wrong_signatures_fail)
{
    cf_trial *const split = served(scope, cf_planted_mistakes[CMF_WRITE_SPLIT].case_id);
    cf_trial *const sign = test_case(scope, cf_planted_mistakes[CMF_WRITE_SIGN].case_id);

    assert_int_equal(remove(cf_trial_path(split, "out-00003-of-00003.cmf")), 0);
    assert_fails(split, "00003-of-00003");
    assert_fails(test_case(scope, "cmf/apply/plain"), "wrote no file");
    cf_file_write(scope, sign->out,
                  cf_span_of(cmf_write_signature(scope, cf_file_map(scope, sign->file),
                                                 (uint8_t[CF_ED25519_KEY_SIZE]){0})));
    assert_fails(sign, "key");
}

TEST(each_tokenizer_mistake_fails_its_case_and_is_named)
{
    /* A case, the case of the same text under a tokenizer that lacks its feature, and the mistake. */
    static const char *const rows[][3] = {
        {"qwen2/marks", "llama3/marks", "normalizer"},
        {"llama3/whole-word", "qwen2/whole-word", "ignore_merges"},
        {"llama3/digits", "gpt2/digits", "GPT-2's pattern"},
        {"smollm/digits", "gpt2/digits", "GPT-2's pattern"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const cf_text_answer *const other =
            test_case(scope, cf_sprintf(scope, "cmf/tokenize/%s", rows[i][1]))->expected;
        const cf_result result =
            judged(test_case(scope, cf_sprintf(scope, "cmf/tokenize/%s", rows[i][0])), other->golden);

        assert_int_equal(result.outcome, CF_OUTCOME_FAIL);
        assert_contains(result.mistake, rows[i][2]);
    }
    assert_contains(
        judged(test_case(scope, "cmf/tokenize/llama2/empty"), test_parse_json(scope, "{\"ids\":[1]}"))
            .mistake,
        "BOS");
}

TEST(chat_answers_are_held_to_jinja2)
{
    const cf_suite *const suite = test_suite();
    size_t mistakes = 0;

    for (const cf_case *test = suite->cases; test < suite->cases + suite->count; test++) {
        if (test->op != &cf_operation_chat)
            continue;

        cf_trial *const trial = test_case(scope, test->id);
        const cf_text_answer *const answer = trial->expected;
        cJSON *const reply = cf_json_new_object(scope);

        assert_int_equal(judged(trial, reply).outcome, CF_OUTCOME_FAIL);
        assert_int_equal(judged(trial, answer->golden).outcome, CF_OUTCOME_PASS);
        cf_json_put_copy(reply, "ids",
                         cf_ids_of_text(scope, cf_vocabulary_from_json(scope, answer->tokenizer),
                                        cf_json_text(answer->golden, "text")));
        assert_int_equal(judged(trial, reply).outcome, CF_OUTCOME_PASS);
        CF_EACH_JSON (wrong, cf_json_get(answer->golden, "mistakes")) {
            cf_json_put_copy(reply, "text", wrong);
            assert_non_null(judged(trial, reply).mistake);
            mistakes++;
        }
    }
    assert_true(mistakes >= 7);
}
