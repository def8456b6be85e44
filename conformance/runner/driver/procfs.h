/* What /proc tells of other processes. One that has gone, or is not ours to read, gives nothing. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_PROCFS_H
#define CF_CONFORMANCE_RUNNER_DRIVER_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

void cf_each_process(void (*visit)(pid_t pid, void *arg), void *arg);
/* /proc/PID/NAME, or NULL. */
FILE *cf_process_file(pid_t pid, const char *name, const char *mode);
/* Adds up, in bytes, the lines of /proc/PID/NAME that start with one of the labels, which end with NULL. */
uint64_t cf_process_bytes(pid_t pid, const char *name, const char *const *labels);
/* 0 if that is not known. */
pid_t cf_process_parent(pid_t pid);
/* Whether it was started with a variable of this name. */
bool cf_process_has_variable(pid_t pid, const char *name);

#endif
