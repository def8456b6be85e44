/* The cap on an implementation's memory. It counts pages that were written to, and neither mapped files nor
 * address space: Go, Java, Node, CUDA and the sanitizers reserve terabytes, and could not start under
 * setrlimit. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_MEMORY_H
#define CF_CONFORMANCE_RUNNER_DRIVER_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For a program that is given this file, which may be NULL. */
uint64_t cf_default_memory_cap(const char *file);
/* Whether the processes of this session, and of the sessions that they started, together hold more. */
bool cf_session_exceeds(pid_t session, uint64_t cap);

#endif
