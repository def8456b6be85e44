/* The fuzz targets without an engine, for any compiler. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/fuzz/samples.h"
#include "fuzz/harness.h"
#include "fuzz/properties.h"
#include "kernels/ops.h"

#include <stdio.h>

enum { LARGEST_SAMPLE = 1 << 20, MUTATIONS_IN_A_TEST = 400, STACKED = 4 };

static const char usage[] =
    "usage: replay test CORPUS           run CORPUS/TARGET/*, and seeded mutations of those files\n"
    "       replay run TARGET FILE...    run files, and print the clauses that each raises\n"
    "       replay clauses CORPUS        print the clauses that CORPUS/TARGET/* raise\n"
    "       replay seeds CORPUS          write seeds from the generated cases to CORPUS/TARGET/\n"
    "       replay valid-seeds CORPUS    the same, from the valid cases only";

static void print_reached(const char *separator)
{
    for (cf_clause_id clause = 0; clause < CF_CLAUSE_COUNT; clause++)
        if (fuzz_reached[clause])
            printf("%s%s", cf_clauses[clause].id, separator);
}

static void run_mutations(cf_scope *scope, const fuzz_target *target, cf_span input, size_t count)
{
    const size_t room = 2 * input.size + 4096;
    uint8_t *const bytes = CF_NEW(scope, uint8_t, room);
    cf_random random = {input.size};

    for (size_t i = 0, size = 0; i < count; i++) {
        if (i % STACKED == 0)
            memcpy(bytes, input.data, size = input.size);
        size = fuzz_mutate(target, bytes, size, room, cf_random_next(&random), NULL);
        fuzz_run(target, (cf_span){bytes, size});
    }
}

static void run_corpus(cf_scope *scope, const char *corpus, size_t mutations)
{
    for (const fuzz_target *const *target = fuzz_targets; *target; target++) {
        size_t count;
        char **const paths =
            cf_folder_list(scope, cf_sprintf(scope, "%s/%s", corpus, (*target)->name), &count);

        if (mutations > 0)
            fprintf(stderr, "replay: %s, %zu files\n", (*target)->name, count);
        for (size_t i = 0; i < count; i++) {
            CF_SCRATCH(turn, scope);
            const cf_span input = cf_file_map(turn, paths[i]);

            fuzz_run(*target, input);
            run_mutations(turn, *target, input, cf_ceil_div(mutations, count));
        }
    }
}

static void run_files(cf_scope *scope, const fuzz_target *target, char **paths)
{
    for (; *paths; paths++) {
        CF_SCRATCH(turn, scope);

        memset(fuzz_reached, 0, sizeof fuzz_reached);
        fuzz_run(target, cf_file_map(turn, *paths));
        printf("%s ", *paths);
        print_reached(" ");
        putchar('\n');
    }
}

typedef struct {
    const char *corpus;
    bool is_valid_only;
} seeding;

static void draw_seeds(cf_scope *scope, void *job, const cf_case *test, const char *path)
{
    const cf_ops ops = cf_fast_ops(1);
    fuzz_sample sample = {path, cf_file_map(scope, path), NULL};
    const cf_format format = cf_format_of(sample.bytes);

    (void)test;
    if (sample.bytes.size > LARGEST_SAMPLE)
        return;
    if (cf_format_is_tested(format))
        sample.container = cf_container_read(scope, cf_report_new(scope, path), format, sample.bytes,
                                             &(cf_reading){.ops = &ops, .depth = CF_DEPTH_OPEN});
    for (const fuzz_target *const *target = fuzz_targets; *target; target++) {
        fuzz_seeds to = {scope, cf_sprintf(scope, "%s/%s", ((seeding *)job)->corpus, (*target)->name),
                         fuzz_largest_input(*target)};

        if ((*target)->formats >> format & 1)
            fuzz_add_seed(&to, sample.bytes.size > to.largest ? fuzz_excerpt(scope, &sample) : sample.bytes);
        if ((*target)->seed)
            (*target)->seed(scope, &sample, &to);
    }
}

static bool is_wanted(const void *arg, const cf_case *test)
{
    return test->expect == CF_EXPECT_ACCEPT || !((const seeding *)arg)->is_valid_only;
}

static void write_seeds(cf_scope *scope, seeding job)
{
    for (const fuzz_target *const *target = fuzz_targets; *target; target++)
        cf_folder_make(scope, cf_sprintf(scope, "%s/%s", job.corpus, (*target)->name));
    cf_visit_case_files(scope, cf_suite_load(scope), is_wanted, draw_seeds, &job);
}

static void dispatch(cf_scope *scope, void *arg)
{
    char **const words = arg;
    const char *const verb = words[0] && words[1] ? words[0] : "";

    if (strcmp(verb, "test") == 0) {
        run_corpus(scope, words[1], MUTATIONS_IN_A_TEST);
    } else if (strcmp(verb, "run") == 0) {
        run_files(scope, fuzz_target_named(words[1]), words + 2);
    } else if (strcmp(verb, "clauses") == 0) {
        run_corpus(scope, words[1], 0);
        print_reached("\n");
    } else if (strcmp(verb, "seeds") == 0 || strcmp(verb, "valid-seeds") == 0) {
        write_seeds(scope, (seeding){words[1], strcmp(verb, "seeds") != 0});
    } else {
        cf_fail(CF_USAGE, "%s", usage);
    }
}

int main(int argc, char **argv)
{
    cf_error error;

    (void)argc;
    if (cf_try(&error, dispatch, argv + 1) == CF_OK)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 2;
}
