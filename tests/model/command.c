/* `conform forward`. */
#include "base/file.h"
#include "base/npy.h"
#include "base/text.h"
#include "tests/support/test.h"
#include "tests/support/tiny.h"

#include <math.h>

#define TOKENS "--tokens", "5,47,0,19,33,5,26,12,41,8"
enum { COUNT = 10, VOCAB = 48 };

/* Runs the command on a case's file, and compares its logits with those of the case's own request. */
#define expect_as_case(scope, id, ...)                                                                       \
    expect_logits(test_case(scope, id), (const char *const[]){__VA_ARGS__, NULL})

static test_result expect_logits(const cf_trial *trial, const char *const *options)
{
    const cf_model_request *const r = test_tiny_request(trial);
    const bool is_draft = trial->test->op == &cf_operation_mtp;
    const char *argv[20] = {test_conform_path(), "forward",   trial->file, is_draft ? "--mtp" : "-o",
                            trial->out,          "--threads", "1"};

    for (size_t i = 0; options[i]; i++)
        argv[7 + i] = options[i];

    const test_result result = test_run(r->scope, argv);
    const size_t count = (r->count - is_draft) * r->model->settings.vocab;
    assert_status(result, 0);
    assert_within(test_logits(trial, r, &r->math), cf_trial_read_floats(trial, count), count, 1e-3,
                  trial->test->id);
    return result;
}

TEST(options_choose_the_mask_and_the_skills)
{
    assert_string_equal(expect_as_case(scope, "cmf/forward/plain", "--tokens",
                                       "[5, 47, 0, 19, 33,\r\n5 26,12,41,8]", "--engine", "reference")
                            .out,
                        "");
    assert_contains(expect_as_case(scope, "cmf/masked/neurons", TOKENS, "--task", "chosen").err,
                    "the mask chosen is unmeasured");
    assert_contains(expect_as_case(scope, "cmf/skills/input-mask-off", TOKENS, "--skill", "code").err,
                    "--skill-mask");
    expect_as_case(scope, "cmf/skills/input-mask-on", TOKENS, "--skill", "code", "--skill-mask");
    expect_as_case(scope, "cmf/blend/two", TOKENS, "--blend", "prose : 3, code:5");
    expect_as_case(scope, "cmf/mtp/draft", TOKENS);
    expect_as_case(scope, "cmf/shard-set/forward", TOKENS);
}

TEST(p64_says_what_it_assumed_and_takes_what_it_is_told)
{
    const test_result plain = expect_as_case(scope, "p64/forward/plain", TOKENS);
    const char *const config =
        test_write_text(scope, "config.json",
                        "\xef\xbb\xbf{\"hidden_size\": 32,\r\n\"num_hidden_layers\": 2, \"vocab_size\": 48,"
                        "\"num_attention_heads\": 4, \"rope_theta\": 25, \"rms_norm_eps\": 1e-5}\r\n");
    const char *const raw = test_case(scope, "p64/forward/raw-without-hparams")->file;

    assert_contains(plain.err, "epsilon is 1e-05");
    assert_contains(plain.err, "pairing is adjacent");
    assert_string_equal(
        expect_as_case(scope, "p64/forward/rope-half", TOKENS, "--rope", "half", "--rms-eps", "1e-5").err,
        "");
    expect_as_case(scope, "p64/forward/epsilon", TOKENS, "--rms-eps", "1");
    expect_as_case(scope, "p64/forward/rope-base", TOKENS, "--config", config);
    assert_contains(test_conform(scope, "forward", raw, TOKENS, "--config", config).err, "pairing is half");
    assert_contains(test_conform(scope, "forward", test_case(scope, "p64/forward/grouped-heads")->file,
                                 TOKENS, "--config", config)
                        .err,
                    "another model's");
}

TEST(routing_prints_each_fit_and_blends_the_best_two)
{
    const char *const file = test_case(scope, "cmf/route/first")->file;
    const cJSON *const blend =
        test_parse_json(scope, test_conform(scope, "forward", file, "--tokens", "10,11,10,11,11,10",
                                            "--blend", "auto", "--json")
                                   .out);
    const cJSON *const fits = cf_json_get(blend, "routing");
    const cJSON *const skills = cf_json_get(blend, "skills");
    const double lead =
        cf_json_number(fits->child->next, "error", NAN) - cf_json_number(fits->child, "error", NAN);

    assert_contains(test_conform(scope, "forward", file, "--tokens", "10,11,10,11,11,10", "--route").out,
                    "skill prose: E = 0.8284");
    assert_int_equal(cJSON_GetArraySize(skills), 2);
    assert_true(fabs(cf_json_number(skills->child, "weight", NAN) - 1 / (1 + exp(-lead / 0.4))) < 1e-6);
}

TEST(continues_until_a_stop_id)
{
    const char *const file = test_case(scope, "cmf/generate/stop-id")->file;
    const char *const drafting = test_case(scope, "cmf/generate/speculation")->file;

    assert_contains(test_conform(scope, "forward", file, TOKENS, "--generate", "9").out,
                    ": 27,42,35,3,33,3,21\n");
    assert_contains(
        test_conform(scope, "forward", file, TOKENS, "--generate", "9", "--no-stop", "--json").out,
        "[27,42,35,3,33,3,21,9,21]");
    assert_contains(
        test_conform(scope, "forward", drafting, "--tokens", "1,4,2", "--generate", "9", "--speculate").out,
        "drafted");
}

TEST(a_prompt_goes_through_the_files_tokenizer)
{
    const char *const file = test_case(scope, "p64/forward/plain")->file;
    const test_result result =
        test_conform(scope, "forward", file, "--prompt", "FAT", "--json", "--top", "2");
    const cJSON *const best = test_printed(scope, result, "top")->child;

    assert_contains(result.out, "\"tokens\":[5,0,19]");
    assert_int_equal(*cf_json_text(best, "text"), 'A' + cf_json_uint(best, "id", 0));
    assert_contains(test_conform(scope, "forward", file, "--prompt", "FAT", "--generate", "2").out,
                    "After 3 tokens");
}

TEST(a_trace_has_each_step_in_order_and_replaces_an_earlier_one)
{
    const cf_trial *const trial = test_case(scope, "cmf/forward/plain");
    const char *const notes = test_write_text(scope, "layer-0000.notes.npy", "mine");
    const char *const folder = cf_path_folder(scope, notes);
    const char *const out = cf_sprintf(scope, "%s/logits.npy", trial->folder);
    size_t count;

    assert_status(test_conform(scope, "forward", test_case(scope, "cmf/linear/two-states")->file, TOKENS,
                               "--trace", folder),
                  0);
    assert_status(test_conform(scope, "forward", trial->file, TOKENS, "--trace", folder, "-o", out), 0);

    char **const paths = cf_folder_list(scope, folder, &count);
    const cf_npy logits = cf_npy_parse(scope, out, cf_file_map(scope, out));
    assert_int_equal(count, 1 + 2 * 13 + 2 + 1);
    assert_true(cf_path_exists(notes));
    assert_string_equal(cf_path_name(paths[0]), "embed.npy");
    assert_string_equal(cf_path_name(paths[5]), "layer-0000.07-q_rope.npy");
    assert_true(logits.rank == 2 && logits.shape[0] == COUNT && logits.shape[1] == VOCAB);
    assert_true(cf_span_equal(cf_file_map(scope, out), cf_file_map(scope, paths[count - 1])));

    const cf_model_request *const r = test_tiny_request(trial);
    const float *const embedded =
        (const float *)cf_npy_parse(scope, paths[0], cf_file_map(scope, paths[0])).values.data;
    assert_memory_equal(embedded + 32, r->model->embedding.tensor->payload.data + 47 * 32 * sizeof(float),
                        32 * sizeof(float));
}

TEST(refusals_name_their_cause_and_write_nothing)
{
    static const struct {
        const char *id, *option, *value;
        int status;
        const char *words;
    } rows[] = {
        {"cmf/forward/plain", "--tokens", "1,48", 2, "token id 48, at position 1"},
        {"cmf/forward/plain", "--tokens", "1,-2", 2, "\"-2\" is not a token id"},
        {"cmf/forward/plain", "--tokens", ",", 2, "no tokens"},
        {"cmf/forward/plain", "--prompt", "hello", 2, "either --tokens"},
        {"cmf/forward/plain", "--speculate", "--no-stop", 2, "no MTP head"},
        {"cmf/forward/plain", "--route", "--no-stop", 2, "no skill with a selection"},
        {"cmf/forward/plain", "--skill-mask", "--no-stop", 2, "goes with --skill"},
        {"cmf/masked/neurons", "--task", "chosne", 2, "did you mean chosen"},
        {"cmf/skills/overlay", "--skill", "cod", 2, "did you mean code"},
        {"cmf/skills/overlay", "--blend", "code", 2, "ID:WEIGHT"},
        {"cmf/skills/overlay", "--blend", "code:0", 2, "positive"},
        {"cmf/skills/overlay", "--route", "--skill=code", 2, "only one of"},
        {"p64/forward/plain", "--task", "any", 2, "no mask named"},
        {"p64/forward/raw-without-hparams", "--top", "1", 2, "--config"},
        {"cmf/forward/skill-file", "--top", "1", 1, "apply"},
        {"cmf/model/tensor-absent", "--top", "1", 1, "k_proj"},
        {"cmf/model/tensor-unused", "--top", "1", 2, "o_proj.bias"},
        {"cmf/model/newer-maths", "--top", "1", 2, "head_clusters"},
        {"cmf/shard-set/forward-incomplete", "--top", "1", 1, "00003-of-00003"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        const cf_trial *const trial = test_case(scope, rows[i].id);
        const char *const out = cf_sprintf(scope, "%s/out", trial->folder);
        assert_complains(test_conform(scope, "forward", trial->file, "-o", out, "--tokens", "1",
                                      rows[i].option, rows[i].value),
                         rows[i].status, rows[i].words);
        assert_false(cf_path_exists(out));
    }
    assert_contains(test_conform(scope, "forward", test_case(scope, "cmf/model/tensor-unused")->file, TOKENS,
                                 "--ignore-unused")
                        .err,
                    "ignored as asked");
}

static test_result run_with_arch(cf_scope *scope, const char *id, const char *members, const char *option)
{
    return test_conform(scope, "forward", test_with_settings(test_case(scope, id), members), TOKENS, option);
}

TEST(an_mtp_head_that_we_cannot_run_stops_only_speculation)
{
    assert_status(run_with_arch(scope, "cmf/mtp/draft", "'mtp':{'num_layers':2}", "--json"), 0);
    assert_contains(run_with_arch(scope, "cmf/mtp/draft", "'mtp':{'num_layers':2}", "--speculate").err,
                    "mtp.num_layers");
}

TEST(overflow_and_an_overlong_input_are_not_passed_over)
{
    assert_complains(run_with_arch(scope, "cmf/forward/plain", "'logit_multiplier':3e38", "--json"), 1,
                     "not finite");
    assert_contains(run_with_arch(scope, "cmf/forward/plain", "'max_position_embeddings':9", "--json").err,
                    "max_position_embeddings is 9");
}
