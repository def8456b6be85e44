/* Runs the trials on the fastest instruction set, for a CPU that has no build of the test library. */
#include "tests/support/trial.h"

#include <stdio.h>

static void run(cf_scope *scope, void *unused)
{
    const cf_isa isa = cf_isa_chosen();

    (void)unused;
    if (!isa.kernels)
        cf_fail(CF_UNSUPPORTED, "not run: this CPU has no kernels");
    trial_everything(scope, isa);
    printf("%s matches the reference\n", isa.name);
}

int main(void)
{
    cf_error error;

    if (cf_try(&error, run, NULL) == CF_OK)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
