/* Pipes and `-`, odd files in folders, and text that a terminal or a CI would obey. */
#include "base/escape.h"
#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "tests/support/test.h"

/* Runs in a new folder that has the source `llama`, its conversion m.cmf, and `conform` on the path. */
static test_result in_folder(cf_scope *scope, const char *script)
{
    return test_shell(
        scope,
        cf_sprintf(scope,
                   "PATH=$(realpath \"$(dirname \"$1\")\"):$PATH; cp -R corpus/writers/llama \"$0\";"
                   "cd \"$0\"; conform convert llama -o m.cmf >/dev/null || exit 99; %s",
                   script),
        cf_folder_temporary(scope), test_conform_path());
}

TEST(a_pipe_gives_what_a_file_gives)
{
    assert_status(
        in_folder(
            scope,
            "set -ex; printf 'read the tensor' >text; conform tokenize m.cmf --from text >ids\n"
            "for from in - /dev/stdin; do cat text | conform tokenize m.cmf --from $from | cmp - ids; done\n"
            "mkfifo fifo; cat text >fifo & conform tokenize m.cmf --from fifo | cmp - ids\n"
            "conform forward m.cmf --tokens $(cat ids) -o logits\n"
            "cat ids | conform forward m.cmf --tokens - -o - | cmp - logits\n"
            "conform dump m.cmf model.norm.weight -o norm\n"
            "cat m.cmf | conform dump - model.norm.weight -o - | cmp - norm\n"
            "conform convert llama --format cmf -o - | cmp - m.cmf\n"
            "cat m.cmf | conform check -; cat m.cmf | conform diff llama -\n"
            "conform run --only p64/plain --json true | conform report - --junit - | head -c 5 | grep "
            "'<?xml'\n"
            "test ! -e ./-"),
        0);
    assert_prints(in_folder(scope, "head -c -9 m.cmf | conform check -"), 1, "FAILED");
}

TEST(what_needs_a_real_file_says_so)
{
    static const char *const rows[][2] = {
        {"conform export -", "cannot be a stream"},
        {"conform forward m.cmf --tokens 1 --trace -", "cannot be a stream"},
        {"conform edit keygen -", "cannot be a stream"},
        {"conform diff - - <m.cmf", "given twice"},
        {"conform run --html - --junit - true", "named twice"},
        {"conform edit split m.cmf --shards 2 -o -", "a real file"},
        {"conform edit keygen k; cat m.cmf | conform edit sign - --key k", "a real file"},
        {"conform convert llama -o -", "give --format"},
        {"conform edit split m.cmf --shards 3 -o s.cmf; conform check - <s-00002-of-00003.cmf",
         "by its name"},
        {"mkfifo s-00002-of-00002.cmf; conform edit split m.cmf --shards 2 -o s.cmf", "pipe or a device"},
        {"conform run --adapter --keep \"$(printf '\\351')\" true", "not UTF-8"},
        {"conform check /dev/zero", "pipe or a device"},
    };

    for (size_t i = 0; i < CF_COUNT(rows); i++)
        assert_complains(in_folder(scope, rows[i][0]), 2, rows[i][1]);
}

TEST(a_pipe_or_a_device_in_a_folder_is_refused_and_not_waited_for)
{
    assert_status(in_folder(scope,
                            "for name in config.json generation_config.json tokenizer.json"
                            "  tokenizer_config.json chat_template.jinja model.safetensors"
                            "; do\n"
                            "  for make in mkfifo 'ln -s /dev/zero'; do\n"
                            "    rm -rf odd; cp -R llama odd; rm -f odd/$name; $make odd/$name\n"
                            "    timeout 20 conform convert odd -o odd.cmf 2>&1 |"
                            "      grep \"$name is a pipe or a device\" || { echo $name >&2; exit 1; }\n"
                            "  done\n"
                            "done"),
                  0);
}

TEST(shards_may_outnumber_descriptors)
{
    assert_status(in_folder(scope,
                            "set -e; mkdir few many; conform edit split m.cmf --shards 12 -o many/s.cmf\n"
                            "(ulimit -n 10; conform edit split m.cmf --shards 12 -o few/s.cmf\n"
                            " conform edit keygen k; conform edit sign few/s-00001-* --key k\n"
                            " conform check few)\n"
                            "rm few/*.sig; diff -r few many"),
                  0);
}

static const char override[] = {'\xe2', '\x80', '\xae', 0}; /* U+202E, which a string may not hold */

static void assert_harmless(const char *text)
{
    static const char *const signs[] = {"##[", "##vso[", "##teamcity[", "\033", "\xc2\x9b", override};

    for (size_t i = 0; i < CF_COUNT(signs); i++)
        if (strstr(text, signs[i]))
            test_fail("sign %zu is in: %s", i, text);
    for (const char *line = text; line; line = strchr(line + 1, '\n'))
        if (cf_after_prefix(line + strspn(line, " \n"), "::"))
            test_fail("a line is a command in: %s", text);
}

TEST(no_output_passes_on_a_command)
{
    const test_result ran = in_folder(
        scope, "text=$(printf 'x\\n ::error::A ##[error] ##vso[task] \\033[2J \\302\\233 \\342\\200\\256')\n"
               "printf '%s\\n' \"$text\" >said; exec 2>&1\n"
               "for how in --verbose --json '--markdown -' '--junit -'; do\n"
               "  conform run --only 'p64/header.magic/*' --no-keep $how sh -c 'cat said' \"$text\"\n"
               "done\n"
               "conform fuzz --count 30 --format p64 sh -c 'cat said'\n"
               "conform edit mask m.cmf --name \"$text\" --rule 'drop layer 1' -o \"$text.cmf\"\n"
               "cp m.cmf ::error::.cmf\n"
               "for how in show 'show --json' check 'check --json'; do\n"
               "  conform $how \"$text.cmf\"; conform $how ::error::.cmf\n"
               "done");

    assert_contains(ran.out, ":\\x3aerror::A ##\\x5berror]");
    assert_contains(ran.out, "\\u009b \\u202e");
    assert_status(ran, 0);
    assert_harmless(ran.out);
}

TEST(escaped_json_is_harmless_and_has_the_same_value)
{
    static const char *const pieces[] = {"#",  "##", "[",    "vso",      ":",      " ",       "\n",
                                         "\\", "\"", "\x7f", "\xc2\x9b", override, "\xc3\xa9"};
    cf_random random = {1};

    for (int trial = 0; trial < 2000; trial++) {
        cJSON *const document = cf_json_new_object(scope);
        const char *text = "";

        for (int i = 0; i < 6; i++)
            text = cf_sprintf(scope, "%s%s", text, pieces[cf_random_below(&random, CF_COUNT(pieces))]);
        cf_json_put_text(document, "text", text);

        const char *const json = cf_escape_json(scope, cf_json_print(scope, document));
        assert_string_equal(cf_json_text(test_parse_json(scope, json), "text"), text);
        assert_harmless(json);
        assert_harmless(cf_escape_terminal(scope, text));
        assert_harmless(cf_escape_markup(scope, text));
        assert_harmless(cf_escape_shell(scope, text));
    }
}

/* The whole continuation would take hours. */
TEST(tokens_are_printed_as_they_come)
{
    const test_result ran = in_folder(
        scope, "conform forward m.cmf --prompt read --generate 1000000 --no-stop | head -c 400\n"
               "conform forward m.cmf --prompt read --generate 9 --no-stop >text\n"
               "conform forward m.cmf --prompt read --generate 9 --no-stop --json >json\n"
               "grep -F \"\\\"text\\\":\\\"$(grep -A1 'goes on:' text | tail -n 1)\\\",\\\"drafts\" json &&\n"
               "grep -F \"[$(sed -n 's/Greedy continuation: //p' text)]\" json");

    assert_prints(ran, 0, "The text goes on:\n");
}
