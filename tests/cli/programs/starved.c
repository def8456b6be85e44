/* conform, run again and again with one allocation after another failing: starved STRIDE ARGUMENT...
 * Each run must end with status 2, and must free all that it took. */
#include <cjson/cJSON.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NO_VERDICT = 2, LEAKED = 64, NEVER_FAILED = 32 };

/* The linker's --wrap gives these their names. */
int real_main(int argc, char **argv) __asm__("__real_main");
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void *real_aligned_alloc(size_t alignment, size_t size) __asm__("__real_aligned_alloc");
void real_free(void *block) __asm__("__real_free");
int starved_main(int argc, char **argv) __asm__("__wrap_main");
void *starved_malloc(size_t size) __asm__("__wrap_malloc");
void *starved_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *starved_realloc(void *block, size_t size) __asm__("__wrap_realloc");
void *starved_aligned_alloc(size_t alignment, size_t size) __asm__("__wrap_aligned_alloc");
void starved_free(void *block) __asm__("__wrap_free");

static atomic_long until_failure, held;

static bool fails(void)
{
    return until_failure-- == 0;
}

static void *counted(void *block)
{
    held += block != NULL;
    return block;
}

void *starved_malloc(size_t size)
{
    return fails() ? NULL : counted(real_malloc(size));
}

void *starved_calloc(size_t count, size_t size)
{
    return fails() ? NULL : counted(real_calloc(count, size));
}

void *starved_realloc(void *block, size_t size)
{
    return fails() ? NULL : real_realloc(block, size);
}

void *starved_aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : counted(real_aligned_alloc(alignment, size));
}

void starved_free(void *block)
{
    held -= block != NULL;
    real_free(block);
}

static int run_failing_at(long allocation, int argc, char **argv)
{
    const pid_t child = fork();
    int status = -1;

    if (child == 0) {
        const int nowhere = open("/dev/null", O_WRONLY);

        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        until_failure = allocation;
        status = real_main(argc, argv);
        _exit(held > 0 ? LEAKED : until_failure >= 0 ? NEVER_FAILED + status : status);
    }
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int starved_main(int argc, char **argv)
{
    const long stride = strtol(argv[1], NULL, 10);

    cJSON_InitHooks(&(cJSON_Hooks){starved_malloc, starved_free});
    for (long allocation = 0, runs = 0;; allocation += stride, runs++) {
        const int status = run_failing_at(allocation, argc - 1, argv + 1);

        if (status >= NEVER_FAILED && status < LEAKED) {
            printf("%ld runs; unhindered, the status is %d\n", runs, status - NEVER_FAILED);
            return 0;
        }
        if (status != NO_VERDICT) {
            printf("with allocation %ld failing, the status is %d (%d is a leak)\n", allocation, status,
                   LEAKED);
            return 1;
        }
    }
}
