/* Our side of the adapter protocol, with one process. */
#ifndef CF_CONFORMANCE_RUNNER_DRIVER_ADAPTER_H
#define CF_CONFORMANCE_RUNNER_DRIVER_ADAPTER_H

#include "base/buffer.h"
#include "conformance/runner/driver/process.h"

enum { CF_PROTOCOL = 1 };

/* Start one as {.scope, .argv}. One thread uses it, and its scope, at a time. */
typedef struct {
    cf_scope *scope;
    char *const *argv;
    uint64_t memory_cap; /* that each process starts with */
    cf_scope *life;      /* of the process; NULL while there is none */
    cf_process *process;
    cf_buffer lines;
    uint64_t next_id;
    uint64_t starts; /* how many processes it has had */
} cf_adapter;

cJSON *cf_hello_request(cf_scope *scope);
/* Kills any process, starts a new one, and gives its answer to hello. */
cf_reply cf_adapter_restart(cf_scope *scope, cf_adapter *adapter, double timeout);
/* request is a printed object, without "id". Needs a process, and leaves none if no reply came or a
 * sanitizer spoke. */
cf_reply cf_adapter_ask(cf_scope *scope, cf_adapter *adapter, const char *request, double timeout);
/* Ends its input, and gives it so long to finish. */
void cf_adapter_close(cf_adapter *adapter, double seconds);

/* Whether this line of an adapter's output is the reply with that id. Any other is a stray line. */
bool cf_reply_parse(cf_scope *scope, cf_span line, uint64_t id, cf_reply *reply);

#endif
