/* No command destroys what it read, or what it did not write. */
#include "base/file.h"
#include "base/text.h"
#include "tests/support/subject.h"

#include <stdlib.h>

/* Runs a script that stops at its first failure, in a new folder with m.cmf, tuned.cmf and the folder hf.
 * `refused WORDS FILE COMMAND...` holds the command to status 2, to its message, and to leaving FILE alone.
 */
static void assert_script(cf_scope *scope, const char *script)
{
    static const char prelude[] =
        "set -e; program=$1; cd \"$2\"; cp \"$3\" m.cmf; cp \"$4\" tuned.cmf; cp -r \"$5\" hf\n"
        "exec 7>&2 2>.trace; trap 'tail -8 .trace >&7' EXIT\n"
        "conform() { \"$program\" \"$@\"; }\n"
        "ends() { due=$1; shift; got=0; \"$@\" || got=$?; test $got = $due; }\n"
        "refused() { words=$1 file=$2; shift 2; cp \"$file\" .before; ends 2 conform \"$@\" 2>.err\n"
        "    grep \"^conform: .*$words\" .err; cmp .before \"$file\"; rm -f .before; }\n"
        "few='--no-keep --only p64/tensor.rank/*'; set -fx\n";
    char *const program = realpath(test_conform_path(), NULL);

    cf_defer(scope, free, program);
    assert_status(test_shell(scope, cf_sprintf(scope, "%s%s", prelude, script), "sh", program,
                             cf_folder_temporary(scope), test_subject_file(scope, (cf_fixture){0}),
                             test_subject_file(scope, (cf_fixture){.tuning = CF_TUNED}),
                             test_llama_folder(scope)),
                  0);
}

TEST(no_input_is_replaced_under_any_of_its_names)
{
    assert_script(
        scope,
        "echo 'drop head 0' >rules; echo 1,2,3 >held; ln -s rules link; ln rules twin\n"
        "for name in rules link twin hf/../rules; do\n"
        "    refused input rules edit mask m.cmf --name x --rules rules -o $name\n"
        "done\n"
        "refused input held edit mask m.cmf --name x --rules rules --ids --measure held -o held\n"
        "for name in config.json tokenizer.json model.safetensors; do\n"
        "    refused input hf/$name convert hf --format cmf -o hf/$name\n"
        "    refused input hf/$name dump hf model.norm.weight -o hf/$name\n"
        "done\n"
        "conform convert hf -o m.p64\n"
        "refused input hf/config.json forward m.p64 --config hf/config.json --tokens 1 -o hf/config.json\n"
        "conform edit keygen key; refused input key edit sign m.cmf --key key -o key\n"
        "echo 'exit 0' >reader; refused input reader run $few --html reader -- sh reader\n"
        "echo >known; refused input known run $few --known-failures known --junit known -- true\n"
        "ends 1 conform run $few --known-failures known --write-known-failures known -- true\n"
        "conform run $few --known-failures known -- true\n");
}

TEST(a_page_replaces_no_part_of_the_model_that_it_shows)
{
    assert_script(
        scope,
        "conform edit split m.cmf --shards 2 -o s; one=s-00001-of-00002.cmf two=s-00002-of-00002.cmf\n"
        "conform edit keygen key; conform edit sign $one --key key\n"
        "for name in $one $two $one.sig $two.sig; do refused input $name show $one --html $name; done\n"
        "conform convert hf --shards 2 -o s.cmf 2>err; grep $one.sig err; grep $two.sig err\n");
}

TEST(two_outputs_cannot_have_one_name)
{
    assert_script(scope,
                  "ln -s page link\n"
                  "for name in page ./page link; do\n"
                  "    refused twice m.cmf run $few --html page --junit $name -- true; test ! -e page\n"
                  "done\n"
                  "refused twice m.cmf run $few --html page --write-known-failures ./page -- true\n"
                  "refused twice m.cmf forward m.cmf --tokens 1 --trace . -o embed.npy\n"
                  "echo old >log; ends 2 conform run $few --markdown log -- true >>log; grep old log\n");
}

TEST(a_replaced_file_keeps_its_mode_and_its_links_unless_it_is_read_only)
{
    assert_script(
        scope, "umask 077; echo old >out; chmod 664 out; conform edit compact m.cmf -o out\n"
               "test $(stat -c %a out) = 664; chmod 444 out\n"
               "refused read-only out edit compact tuned.cmf -o out\n"
               "refused read-only out edit skill out --id x --from tuned.cmf\n"
               "ln -s ../new hf/link; conform edit compact m.cmf -o hf/link; test -L hf/link; cmp new m.cmf\n"
               "ln -s loop loop; refused 'symbolic links' m.cmf edit compact m.cmf -o loop; test -L loop\n"
               "refused folder m.cmf edit compact m.cmf -o hf\n"
               "refused 'No such' m.cmf edit compact m.cmf -o absent/\n");
}

TEST(a_stream_is_written_to_and_never_replaced)
{
    assert_script(
        scope, "echo old >log; ends 1 conform run $few --markdown /dev/stdout -- true >>log\n"
               "ends 1 conform run $few --junit /dev/fd/3 -- true 3>>log\n"
               "test $(head -1 log) = old; grep '^#' log; grep '<testsuite' log\n"
               "conform edit compact m.cmf -o /dev/stdout | cmp - m.cmf\n"
               "conform edit compact m.cmf -o /dev/stdout >copy; cmp copy m.cmf\n"
               "conform convert hf -o m.p64; conform convert hf --format p64 -o /dev/stdout | cmp - m.p64\n"
               "mkfifo pipe; conform edit compact m.cmf -o pipe & cmp pipe m.cmf; wait $!; test -p pipe\n"
               "ends 2 conform dump copy model.norm.weight -o /dev/stdout >>copy; cmp copy m.cmf\n"
               "refused 'not open' m.cmf edit compact m.cmf -o /dev/fd/9\n");
}

TEST(files_are_written_though_nobody_reads_standard_output)
{
    assert_script(
        scope,
        "mkfifo pipe; exec 4<>pipe 5>pipe 4<&-\n"
        "ends 141 conform run $few --verbose --markdown /dev/stdout --junit x --html h -- true >&5\n"
        "ends 141 conform run --no-keep --json --only 'p64/tensor.*' --write-known-failures k -- true >&5\n"
        "test -s x; test -s h; test -s k\n"
        "ends 2 conform edit skill m.cmf --id x --from tuned.cmf >&- 2>&-; conform check --strict m.cmf\n");
}

TEST(a_second_export_removes_only_the_files_of_the_first)
{
    assert_script(
        scope, "first() { conform export --only 'cmf/shard.*' out; }\n"
               "second() { conform export --only 'p64/tensor.rank/*' out; }\n"
               "first; shard=$(find out -name '*-00002-of-0000*' | head -1)\n"
               "mine=$(dirname $shard)/notes\n"
               "echo a >$mine; echo b >out/cases/notes; second\n"
               "test ! -e $shard; test -s $mine; test -s out/cases/notes\n"
               "test -z \"$(find out -name '*.cmf' -o -name 'conform-*')\"\n"
               "echo mine >$shard; refused 'not from' $shard export --only 'cmf/shard.*' out; rm $shard\n"
               "first; sed -i 's/\"files\"/\"unknown\"/' out/manifest.json; second\n" /* as 0.1.0 wrote it */
               "test ! -e $shard; test -s $mine\n");
}

TEST(shards_of_two_builds_are_no_set)
{
    static const cf_fixture others[] = {{.tuning = CF_TUNED}, {.tuning = CF_ROWS_SWAPPED}};

    for (size_t i = 0; i < CF_COUNT(others); i++)
        assert_script(
            scope, cf_sprintf(scope,
                              "split() { conform edit split $1 --shards 2 -o $2; }\n"
                              "split m.cmf a; split m.cmf again; split %s b\n"
                              "cp again-00002-of-00002.cmf a-00002-of-00002.cmf\n"
                              "cmp again-00001-of-00002.cmf a-00001-of-00002.cmf\n"
                              "conform check --strict a-00001-of-00002.cmf\n"
                              "cp b-00002-of-00002.cmf a-00002-of-00002.cmf\n"
                              "ends 1 conform check a-00001-of-00002.cmf >said; grep 'different sets' said\n"
                              "ends 1 conform forward a-00002-of-00002.cmf --tokens 1\n",
                              test_subject_file(scope, others[i])));
}

/* The samples come through a pipe, which holds the edit up while its file is changed. */
TEST(a_skill_is_not_added_to_a_file_that_was_replaced_meanwhile)
{
    assert_script(scope,
                  "conform edit mask m.cmf --name x --rule 'drop head 0' -o other.cmf\n"
                  "for put in mv cp; do\n"
                  "    cp m.cmf grown.cmf; cp other.cmf new.cmf\n"
                  "    export MEANWHILE=\"$put new.cmf grown.cmf\"\n"
                  "    ends 2 \"${program%/*}/faulty\" edit skill grown.cmf --id x --from tuned.cmf 2>err\n"
                  "    grep replaced err; cmp grown.cmf other.cmf\n"
                  "done\n");
}
