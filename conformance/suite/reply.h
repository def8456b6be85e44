/* How an implementation answered one request, in file mode or adapter mode. */
#ifndef CF_CONFORMANCE_SUITE_REPLY_H
#define CF_CONFORMANCE_SUITE_REPLY_H

#include "base/json.h"

typedef enum {
    CF_REPLY_OK,
    CF_REPLY_REJECT,
    CF_REPLY_UNSUPPORTED,
    CF_REPLY_CRASH, /* the status "error" too, and a sanitizer's report */
    CF_REPLY_TIMEOUT,
} cf_reply_status;

/* Of activations. It selects the tolerance. */
typedef enum { CF_ARITHMETIC_F32, CF_ARITHMETIC_F16, CF_ARITHMETIC_BF16, CF_ARITHMETIC_INT8 } cf_arithmetic;
enum { CF_ARITHMETIC_COUNT = CF_ARITHMETIC_INT8 + 1 };

extern const char *const cf_arithmetic_names[CF_ARITHMETIC_COUNT];

typedef struct {
    cf_reply_status status;
    const char *summary;     /* in our words: "rejected (exit status 1)", "killed by SIGSEGV" */
    const char *message;     /* in its words, not yet escaped; may be "" */
    const char *error_class; /* or NULL */
    const cJSON *body;       /* the whole reply; NULL in file mode, or if none came */
    cf_arithmetic arithmetic;
    bool has_traceback;
} cf_reply;

#endif
