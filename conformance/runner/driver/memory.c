#include "conformance/runner/driver/memory.h"

#include "base/bytes.h"
#include "base/text.h"
#include "conformance/runner/driver/procfs.h"

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum { COPIES_OF_A_FILE = 3, WORTH_SACRIFICING = 256 << 20 };

static uint64_t cap_without_file;

/* A container sees its own limit at the top of the control groups, of version 2 or 1. */
static uint64_t machine_memory(void)
{
    static const char *const limits[] = {"/sys/fs/cgroup/memory.max",
                                         "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);

    for (size_t i = 0; i < CF_COUNT(limits); i++) {
        FILE *const file = fopen(limits[i], "re");
        const char *rest;
        char line[32];
        uint64_t limit;

        if (!file)
            continue;
        if (fgets(line, sizeof line, file) && cf_take_uint(line, &limit, &rest))
            bytes = cf_min(bytes, limit);
        fclose(file);
    }
    return bytes;
}

/* Java lets garbage fill a quarter of the machine, and Node up to 4 GiB, before they must collect it. */
static void choose_cap(void)
{
    const uint64_t machine = machine_memory();

    cap_without_file = cf_min(cf_max(machine / 3, UINT64_C(5) << 30), machine / 4 * 3);
}

uint64_t cf_default_memory_cap(const char *file)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct stat info;

    pthread_once(&once, choose_cap);
    /* A correct reader may load the file whole, into a buffer that doubles as it grows. */
    return cap_without_file +
           (file && stat(file, &info) == 0 ? COPIES_OF_A_FILE * (uint64_t)info.st_size : 0);
}

typedef struct {
    pid_t session;
    bool shares_out; /* a page among the forked processes that hold it, which is slow */
    uint64_t bytes;
} tally;

/* Several jobs, each under the cap, may still fill the machine. The kernel then ends one of them, and none
 * of the user's other programs. */
static void offer_to_oom_killer(pid_t pid)
{
    FILE *const file = cf_process_file(pid, "oom_score_adj", "we");

    if (file) {
        fputs("1000", file);
        fclose(file);
    }
}

/* Linux gives no share before 5.3, nor of a process that forbids tracing. All its pages then count. */
static uint64_t written_bytes(pid_t pid, bool shares_out)
{
    const uint64_t share =
        shares_out ? cf_process_bytes(pid, "smaps_rollup", (const char *[]){"Pss_Anon:", NULL}) : 0;

    return share ? share + cf_process_bytes(pid, "smaps_rollup", (const char *[]){"SwapPss:", NULL})
                 : cf_process_bytes(pid, "status", (const char *[]){"RssAnon:", "VmSwap:", NULL});
}

static uint64_t session_bytes(pid_t session, bool shares_out);

static void add_process(pid_t pid, void *arg)
{
    tally *const sum = arg;
    const pid_t session = getsid(pid);

    if (session == sum->session) {
        const uint64_t bytes = written_bytes(pid, sum->shares_out);

        if (bytes >= WORTH_SACRIFICING)
            offer_to_oom_killer(pid);
        sum->bytes += bytes;
    } else if (session == pid && getsid(cf_process_parent(pid)) == sum->session) {
        /* An adapter often starts its runtime's server in a session of its own. */
        sum->bytes += session_bytes(session, sum->shares_out);
    }
}

static uint64_t session_bytes(pid_t session, bool shares_out)
{
    tally sum = {session, shares_out, 0};

    cf_each_process(add_process, &sum);
    return sum.bytes;
}

bool cf_session_exceeds(pid_t session, uint64_t cap)
{
    return session_bytes(session, false) > cap && session_bytes(session, true) > cap;
}
