/* fuzz/merge, as the nightly workflow uses it: each part starts from the same cache, and fuzzes one target.
 */
#include "base/file.h"
#include "tests/support/test.h"

TEST(a_corpus_that_was_minimised_does_not_come_back)
{
    static const char script[] = "set -e; merge=$PWD/fuzz/merge; cd \"$0\"\n"
                                 "turn() { rm -rf $1/corpus/$2; mkdir -p $1/corpus/$2; touch $1/corpus/$2/$4;"
                                 "  printf '%s\\t%s\\t%s\\n' $3 $2 $4 >>$1/history.tsv; }\n"
                                 "turn cache a 1 old; turn cache b 1 old; turn cache c 1 kept\n"
                                 "for part in 1 2 3; do cp -R cache $part; done\n"
                                 "turn 1 a 2 new; turn 2 b 2 one; turn 3 b 3 other\n"
                                 "mkdir -p cut-short/crashes/a; touch cut-short/crashes/a/crash\n"
                                 "\"$merge\" cache 1 2 3 cut-short\n"
                                 "cd cache; find . -type f | LC_ALL=C sort; wc -l <history.tsv";
    const test_result merged = test_shell(scope, script, cf_folder_temporary(scope));

    assert_status(merged, 0);
    assert_string_equal(merged.out, "./corpus/a/new\n./corpus/b/one\n./corpus/b/other\n./corpus/c/kept\n"
                                    "./crashes/a/crash\n./history.tsv\n6\n");
}
