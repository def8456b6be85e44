#include "fuzz/harness.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/output.h"
#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

/* Far above what honest work takes, and far below what one unchecked 32-bit count would. */
static const double base_seconds = 2, seconds_per_byte = 50e-6;
enum { BASE_BYTES = 32 << 20, BYTES_PER_BYTE = 1024 };

const fuzz_target *const fuzz_targets[] = {
#define CF_ITEM(name) &fuzz_target_##name,
#include "targets.inc"
#undef CF_ITEM
    NULL};

bool fuzz_reached[CF_CLAUSE_COUNT];

const fuzz_target *fuzz_target_named(const char *name)
{
    for (const fuzz_target *const *target = fuzz_targets; *target; target++)
        if (strcmp((*target)->name, name) == 0)
            return *target;
    fprintf(stderr, "there is no fuzz target \"%s\": see fuzz/targets/\n", name);
    exit(2);
}

const fuzz_target *fuzz_chosen_target(void)
{
    const char *const name = getenv("FUZZ_TARGET");

    return fuzz_target_named(name ? name : "$FUZZ_TARGET");
}

void fuzz_broken(const char *file, const char *property)
{
    fprintf(stderr, "BROKEN PROPERTY: %s: %s\n", file, property);
    abort();
}

void fuzz_add_seed(const fuzz_seeds *seeds, cf_span seed)
{
    if (seed.size > 0 && seed.size <= seeds->largest)
        cf_file_write_unsynced(
            seeds->scope,
            cf_sprintf(seeds->scope, "%s/%.16s", seeds->folder, cf_sha256_hex(seeds->scope, seed)), seed);
}

void fuzz_note_clauses(const cf_report *report)
{
    for (size_t i = 0; i < report->finding_count; i++)
        fuzz_reached[report->findings[i].clause] = true;
}

static _Thread_local uint64_t allocated;

/* AddressSanitizer calls this, if it is there. */
void count_allocation(const volatile void *address, size_t size) __asm__("__sanitizer_malloc_hook");
__attribute__((visibility("default"))) void count_allocation(const volatile void *address, size_t size)
{
    (void)address;
    allocated += size;
}

typedef struct {
    const fuzz_target *target;
    cf_span input;
} execution;

static void execute(cf_scope *scope, void *arg)
{
    const execution *const e = arg;
    uint8_t *const exact = malloc(e->input.size);

    if (!exact)
        cf_fail_memory();
    cf_defer(scope, free, exact);
    if (e->input.size > 0)
        memcpy(exact, e->input.data, e->input.size);
    e->target->run(scope, (cf_span){exact, e->input.size});
}

static void run_once(const fuzz_target *target, cf_span input)
{
    cf_error error;
    const cf_status status = cf_try(&error, execute, &(execution){target, input});
    const bool is_refusal = status == CF_INVALID || status == CF_UNSUPPORTED || status == CF_USAGE;

    if (status != CF_OK && status != CF_LIMIT && !(is_refusal && target->may_refuse))
        fuzz_broken(target->name, error.message);
}

void fuzz_run(const fuzz_target *target, cf_span input)
{
    const double allowed_seconds = base_seconds + seconds_per_byte * (double)input.size;
    const double started = cf_seconds();

    allocated = 0;
    run_once(target, input);
    FUZZ_ASSERT(allocated <= BASE_BYTES + BYTES_PER_BYTE * input.size);
    if (cf_seconds() - started <= allowed_seconds)
        return;

    /* The machine may only have been busy. */
    const clock_t before = clock();
    run_once(target, input);
    FUZZ_ASSERT((double)(clock() - before) / CLOCKS_PER_SEC <= allowed_seconds);
}
