#include "conformance/runner/driver/procfs.h"

#include "base/text.h"

#include <dirent.h>
#include <stdlib.h>

void cf_each_process(void (*visit)(pid_t pid, void *arg), void *arg)
{
    DIR *const all = opendir("/proc");
    uint64_t pid;

    if (!all)
        return;
    for (const struct dirent *entry; (entry = readdir(all));)
        if (cf_parse_uint(entry->d_name, &pid))
            visit((pid_t)pid, arg);
    closedir(all);
}

FILE *cf_process_file(pid_t pid, const char *name, const char *mode)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return fopen(path, mode);
}

static uint64_t sum_of_lines(pid_t pid, const char *name, const char *const *labels)
{
    FILE *const file = cf_process_file(pid, name, "re");
    uint64_t sum = 0;
    char line[256];

    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        for (const char *const *label = labels; *label; label++)
            if (cf_after_prefix(line, *label))
                sum += strtoull(line + strlen(*label), NULL, 10);
    fclose(file);
    return sum;
}

uint64_t cf_process_bytes(pid_t pid, const char *name, const char *const *labels)
{
    return sum_of_lines(pid, name, labels) << 10;
}

pid_t cf_process_parent(pid_t pid)
{
    return (pid_t)sum_of_lines(pid, "status", (const char *[]){"PPid:", NULL});
}

bool cf_process_has_variable(pid_t pid, const char *name)
{
    FILE *const file = cf_process_file(pid, "environ", "re");
    char *entry = NULL;
    size_t capacity = 0;
    bool has = false;

    if (!file)
        return false;
    while (!has && getdelim(&entry, &capacity, '\0', file) > 0)
        has = cf_after_prefix(entry, name) && entry[strlen(name)] == '=';
    free(entry);
    fclose(file);
    return has;
}
