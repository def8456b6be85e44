/* An open file, as the parts of the public interface share it. */
#ifndef CF_API_FILE_H
#define CF_API_FILE_H

#include "api/bridge.h"
#include "sources/tokenizer/tokenizer.h"

#include <pthread.h>

/* Loaded at its first use, and used by one thread at a time. */
typedef struct {
    pthread_mutex_t lock;
    cf_scope *scope;
    const cf_tokenizer *tokenizer; /* NULL until then */
    cf_frame frame;
} cf_api_tokenizer;

struct conform_file {
    cf_scope *scope;
    cf_ops ops;
    const cf_container *container;
    conform_tensor *tensors; /* parallel to the container's */
    cf_api_tokenizer *text;
};

#endif
