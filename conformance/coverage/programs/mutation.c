/* Tests the suite: changes each check in turn, and looks for a case of its clause that notices.
 *
 *   mutation OUT.json [CLAUSE_GLOB]
 *
 * Where readers are scored on a clause, a verdict must change; elsewhere its golden report must. Each mutant
 * runs in a process of its own, and a crash or a hang kills it too. Exits 1 if one survives, and 2 if an
 * unmutated control fails, or the machine's trouble could be taken for a mutant's. */
#include "conformance/coverage/programs/mutant.h"

#include "base/file.h"
#include "base/text.h"
#include "conformance/coverage/coverage.h"
#include "conformance/coverage/golden.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS_PER_MUTANT = 10, BYTES_PER_MUTANT = 1 << 30 };
enum { UNNOTICED, BY_CRASH, BY_REPORT, BY_VERDICT, TROUBLE };
enum { EXIT_BASE = 40 }; /* a child exits with this plus one of those, so that no other exit looks like one */

static const char *const change_names[CF_MUTANT_KINDS] = {"", "off", "loosened", "lowered", "tightened"};

static const struct {
    cf_clause_id clause;
    size_t check;
    cf_mutant_kind change;
    const char *reason;
} equivalents[] = {
#define CF_EQUIVALENT(clause, check, change, reason) {clause, check, CF_##change, reason},
#include "conformance/coverage/programs/equivalent.def"
#undef CF_EQUIVALENT
    {0}};

typedef struct {
    cf_trial *trial;
    bool is_refused;
    const char *entry;
} baseline;

typedef struct {
    cf_clause_id clause;
    baseline *cases;
    size_t count;
    int noticed;
} examination;

static bool is_scored(cf_clause_id clause)
{
    return cf_clauses[clause].readers >= CF_READERS_REJECT_ON_VERIFY;
}

/* The verdict is that of a reader with only the checks that readers are scored on. Our stricter ones, on
 * padding and the like, would hide a case that such a reader gets past. */
static bool is_refused(const cf_trial *trial)
{
    const cf_report *const report = cf_trial_parse(trial, trial->test->edition, CF_DEPTH_VERIFY);

    return cf_report_readers(report) >= CF_READERS_REJECT_ON_VERIFY;
}

static baseline observe(cf_trial *trial, cf_clause_id clause)
{
    return (baseline){trial, is_scored(clause) && is_refused(trial),
                      cf_golden_entry(trial, cf_case_findings(trial), clause)};
}

static void compare(cf_scope *scope, void *arg)
{
    examination *const e = arg;
    const int enough = is_scored(e->clause) ? BY_VERDICT : BY_REPORT;

    (void)scope;
    for (const baseline *before = e->cases; before < e->cases + e->count && e->noticed < enough; before++) {
        const baseline after = observe(before->trial, e->clause);

        if (after.is_refused != before->is_refused && before->trial->test->expect != CF_EXPECT_EITHER)
            e->noticed = BY_VERDICT;
        else if (strcmp(after.entry, before->entry) != 0)
            e->noticed = BY_REPORT;
    }
}

/* A mutant that runs out of memory is to blame only if it had plenty. */
static bool has_room(void)
{
    const size_t size = BYTES_PER_MUTANT / 2;
    void *const room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return room != MAP_FAILED && munmap(room, size) == 0;
}

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;

    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most)
        setrlimit(resource, &(struct rlimit){most, limit.rlim_max});
}

/* The time is the processor's, so that a busy machine kills nothing. */
static int live_as_mutant(examination *e, cf_mutant_site *site, cf_mutant_kind change)
{
    cf_error error;

    lower_limit(RLIMIT_DATA, BYTES_PER_MUTANT);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_CPU, SECONDS_PER_MUTANT);
    if (!has_room())
        return TROUBLE;
    site->change = change;
    return cf_try(&error, compare, e) == CF_OK ? e->noticed : BY_CRASH;
}

/* A signal from outside, such as the kernel's when memory is short, is not the mutant's doing. */
static int fate_of(int status)
{
    static const int own_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU};
    const int fate = WIFEXITED(status) ? WEXITSTATUS(status) - EXIT_BASE : TROUBLE;

    for (size_t i = 0; i < CF_COUNT(own_signals); i++)
        if (WIFSIGNALED(status) && WTERMSIG(status) == own_signals[i])
            return BY_CRASH;
    return fate >= UNNOTICED && fate < TROUBLE ? fate : TROUBLE;
}

/* The child leaves by _exit, so that it removes none of its parent's folders. */
static int run_child(examination *e, cf_mutant_site *site, cf_mutant_kind change)
{
    const pid_t child = fork();
    int status;

    if (child == 0)
        _exit(EXIT_BASE + live_as_mutant(e, site, change));
    if (child < 0 || waitpid(child, &status, 0) < 0)
        cf_fail_errno("run", "a mutant");
    if (fate_of(status) == TROUBLE)
        cf_fail(CF_IO, "no verdict on %s: a child lacked memory, or was ended from outside",
                cf_clauses[e->clause].id);
    return fate_of(status);
}

static void require_control(examination *e, cf_mutant_site *site)
{
    if (run_child(e, site, CF_UNCHANGED) != UNNOTICED)
        cf_fail(CF_IO, "no verdict on %s: its cases fail even with no mutation", cf_clauses[e->clause].id);
}

/* A crash counts only if the control still passes, and the crash then comes again. */
static int try_mutant(examination *e, cf_mutant_site *site, cf_mutant_kind change)
{
    const int fate = run_child(e, site, change);

    if (fate != BY_CRASH)
        return fate;
    require_control(e, site);
    return run_child(e, site, change);
}

static bool applies(const cf_mutant_site *site, cf_mutant_kind change)
{
    return change == CF_LOOSENED  ? site->is_bound
           : change == CF_LOWERED ? site->can_be_lowered
                                  : change == CF_SWITCHED_OFF || !site->is_constant;
}

static const char *equivalence(cf_clause_id clause, size_t check, cf_mutant_kind change)
{
    size_t i = 0;

    while (equivalents[i].reason && (equivalents[i].clause != clause || equivalents[i].check != check ||
                                     equivalents[i].change != change))
        i++;
    return equivalents[i].reason;
}

/* Gives whether the mutant is accounted for. */
static bool record(cf_scope *scope, cJSON *entry, const cf_mutant_site *site, size_t check,
                   cf_mutant_kind change, int noticed)
{
    static const char *const whys[] = {"no case noticed", "the reference crashed",
                                       "the golden report changed", "a case failed"};
    const bool is_killed = noticed != UNNOTICED && (noticed != BY_REPORT || !is_scored(site->clause));
    const char *const reason = is_killed ? NULL : equivalence(site->clause, check, change);
    const char *const at = cf_sprintf(scope, "%s:%u", site->file, site->line);

    cf_json_put_text(entry, "at", at);
    cf_json_put_text(entry, "change", change_names[change]);
    cf_json_put_text(entry, "fate", is_killed ? "killed" : reason ? "equivalent" : "survived");
    cf_json_put_text(entry, "why", reason ? reason : whys[noticed]);
    if (!is_killed && !reason)
        printf("%s: check %zu of %s survives being %s: %s\n", at, check, cf_clauses[site->clause].id,
               change_names[change], noticed == BY_REPORT ? "only the golden report changed" : whys[noticed]);
    return is_killed || reason;
}

/* The sites are all of one clause. Gives the number of survivors. */
static size_t examine(cf_scope *scope, const cf_suite *suite, cf_mutant_site *const *sites, size_t count,
                      cJSON *entries)
{
    examination e = {.clause = sites[0]->clause};
    const bool *const is_its = cf_golden_cases(scope, suite, e.clause);
    const char *const folder = cf_folder_temporary(scope);
    size_t survivors = 0;

    for (size_t i = 0; i < suite->count; i++)
        if (is_its[i]) {
            cf_trial *const trial =
                cf_trial_build(scope, &suite->cases[i], cf_sprintf(scope, "%s/%zu", folder, i));
            *CF_PUSH(scope, e.cases, e.count) = observe(trial, e.clause);
        }
    require_control(&e, sites[0]);
    for (size_t i = 0; i < count; i++)
        for (cf_mutant_kind change = CF_SWITCHED_OFF; change < CF_MUTANT_KINDS; change++)
            if (applies(sites[i], change))
                survivors += !record(scope, cf_json_put_object(entries, NULL), sites[i], i + 1, change,
                                     try_mutant(&e, sites[i], change));
    return survivors;
}

static int compare_sites(const void *left, const void *right)
{
    const cf_mutant_site *const a = *(cf_mutant_site *const *)left;
    const cf_mutant_site *const b = *(cf_mutant_site *const *)right;
    const int by_file = strcmp(a->file, b->file);

    if (a->clause != b->clause)
        return (int)a->clause - (int)b->clause;
    return by_file != 0 ? by_file : (int)a->serial - (int)b->serial;
}

static void run(cf_scope *scope, void *arg)
{
    char **const operands = arg;
    const cf_suite *const suite = cf_suite_load(scope);
    cJSON *const document = cf_json_new_object(scope);
    cJSON *const mutants = cf_json_put_object(document, "mutants");
    size_t count;
    size_t survivors = 0;
    cf_mutant_site *const *const linked = cf_mutant_sites(&count);
    cf_mutant_site **const sites = cf_copy(scope, linked, count * sizeof *sites);

    qsort(sites, count, sizeof *sites, compare_sites);
    for (size_t first = 0, end = 0; first < count; first = end) {
        const char *const id = cf_clauses[sites[first]->clause].id;
        CF_SCRATCH(scratch, scope);

        while (end < count && sites[end]->clause == sites[first]->clause)
            end++;
        if (!cf_why_untestable[sites[first]->clause] && (!operands[1] || fnmatch(operands[1], id, 0) == 0))
            survivors += examine(scratch, suite, sites + first, end - first, cf_json_put_array(mutants, id));
    }
    cf_file_write(scope, operands[0], cf_span_of(cf_json_print_indented(scope, document)));
    if (survivors > 0)
        cf_fail(
            CF_INVALID,
            "%zu mutants survived: add a case, or a reason to conformance/coverage/programs/equivalent.def",
            survivors);
}

int main(int argc, char **argv)
{
    cf_error error = {CF_USAGE, "usage: mutation OUT.json [CLAUSE_GLOB]"};

    if (argc > 1 && cf_try(&error, run, argv + 1) == CF_OK)
        return 0;
    fflush(stdout);
    fprintf(stderr, "%s\n", error.message);
    return error.status == CF_INVALID ? 1 : 2;
}
