/* libconform: a fail-closed reader, a validator, a tokenizer and the forward pass, for P64, CMF v2 and GGUF
 * model files.
 *
 *   cc program.c $(pkg-config --cflags --libs conform)
 *
 * Nothing here prints or exits. A call that can fail gives a status, and fills `error` unless that is NULL.
 * Any number of threads may use one file, model or report at once. Files are mapped, so one that is cut short
 * while it is open raises SIGBUS; conform_open_memory has no such risk.
 * Strings may hold text from the file: escape them before you show them. A NUL in one is the bytes C0 80. */
#ifndef CONFORM_H
#define CONFORM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef enum {
    CONFORM_OK,
    CONFORM_INVALID,     /* the file is at fault; every other failure is no verdict on it */
    CONFORM_UNSUPPORTED, /* the file may be sound, but this cannot be done with it */
    CONFORM_USAGE,
    CONFORM_IO,
    CONFORM_LIMIT, /* too large to check */
    CONFORM_NO_MEMORY
} conform_status;

typedef struct {
    const char *clause;      /* of an invalid file: "p64.header.page-size"; otherwise NULL */
    const char *error_class; /* "Bounds"; NULL if the clause has none */
    char message[1024];
} conform_error;

const char *conform_version(void);
/* For what a call gives through a `char **` or a `uint32_t **`. Takes NULL too. */
void conform_free(void *memory);

/* The reader. */

enum {
    CONFORM_VERIFY = 1, /* check CMF's hashes too (P64's checksums always are) */
    CONFORM_ALONE = 2,  /* read one shard only, and not its whole set */
    CONFORM_AS_P64 = 4, /* refuse the other formats; implies CONFORM_ALONE */
    CONFORM_AS_CMF = 8,
    CONFORM_AS_GGUF = 16
};

typedef struct conform_file conform_file;

typedef struct {
    const char *name;
    const char *dtype; /* as the spec spells it; NULL if it is unknown */
    uint32_t dtype_id, rank;
    const uint64_t *dims; /* as stored: P64's fastest is the first, CMF's the last */
    uint64_t elements;
    const void *data; /* as stored */
    uint64_t size;
} conform_tensor;

/* Only a file with no error is opened; otherwise *file is NULL. */
conform_status conform_open(const char *path, unsigned flags, conform_file **file, conform_error *error);
/* One file alone. The bytes must outlive it. */
conform_status conform_open_memory(const void *bytes, size_t size, unsigned flags, conform_file **file,
                                   conform_error *error);
/* Takes NULL too. */
void conform_close(conform_file *file);

/* "p64", "cmf" or "gguf". */
const char *conform_format(const conform_file *file);
/* A JSON object: the "header" of `conform show --json`, with "format", "masks" and "skills" added. */
conform_status conform_metadata(const conform_file *file, char **json, conform_error *error);
/* In stored order. They last until the file is closed. */
const conform_tensor *conform_tensors(const conform_file *file, size_t *count);
/* NULL if there is none. */
const conform_tensor *conform_find_tensor(const conform_file *file, const char *name);
/* Writes elements [first, first + count) of one of the file's tensors, in stored order. */
conform_status conform_decode(const conform_file *file, const conform_tensor *tensor, uint64_t first,
                              uint64_t count, float *out, conform_error *error);

enum { CONFORM_MAX_RANK = 8 };

/* The dimensions with the fastest last, so that a matrix is [out, in] in every format. Gives the rank. */
uint32_t conform_shape(const conform_file *file, const conform_tensor *tensor,
                       uint64_t shape[CONFORM_MAX_RANK]);
/* The values where they lie in the file, if they need no decoding; otherwise NULL. */
const float *conform_stored_floats(const conform_file *file, const conform_tensor *tensor);

/* The file's own tokenizer. Without one, these give CONFORM_UNSUPPORTED. */

enum { CONFORM_ADD_SPECIAL = 32 /* put around the text what the tokenizer calls for, such as BOS */ };

/* The text is UTF-8. Added tokens, such as <|im_start|>, are recognised. */
conform_status conform_tokenize(const conform_file *file, const char *text, size_t size, unsigned flags,
                                uint32_t **ids, size_t *count, conform_error *error);
/* UTF-8, with U+FFFD for stray bytes. It may hold real NULs, and one more follows it. */
conform_status conform_detokenize(const conform_file *file, const uint32_t *ids, size_t count, char **text,
                                  size_t *size, conform_error *error);

/* The forward pass. */

typedef struct conform_model conform_model;

/* All zero for the file as it stands. */
typedef struct {
    const char *task, *skill; /* a CMF file's mask and skill to apply, or NULL */
    const char *config;       /* the path of a config.json, for a P64 file that lacks its settings; or NULL */
    int threads;              /* 0 for every core */
    int is_reference;         /* scalar, in f64, and slow */
} conform_model_options;

/* Reads no weights, so it is quick. options may be NULL. The file must outlive the model. */
conform_status conform_model_load(const conform_file *file, const conform_model_options *options,
                                  conform_model **model, conform_error *error);
/* Takes NULL too. */
void conform_model_free(conform_model *model);
size_t conform_vocab_size(const conform_model *model);
/* A sentence for each setting that the file does not state. Show them: a wrong guess changes the logits. */
const char *const *conform_assumptions(const conform_model *model, size_t *count);
/* Runs the tokens from position 0, and writes logits[count][vocab]. Nothing carries over between calls. */
conform_status conform_forward(const conform_model *model, const uint32_t *tokens, size_t count,
                               float *logits, conform_error *error);

/* The validator. */

enum { CONFORM_STRICT = 64 /* warnings count as errors */ };

typedef enum { CONFORM_NOTE = 1, CONFORM_WARNING, CONFORM_ERROR } conform_severity;

#define CONFORM_NOWHERE UINT64_MAX

typedef struct {
    conform_severity severity;
    const char *clause, *section;
    const char *error_class, *tensor; /* each may be NULL */
    const char *path;                 /* the file, or the shard, that it is in */
    uint64_t offset;                  /* or CONFORM_NOWHERE */
    const char *message;
} conform_finding;

typedef struct conform_report conform_report;

/* All that `conform check` does; of the flags it takes CONFORM_ALONE and CONFORM_STRICT. With CONFORM_OK (no
 * error) and with CONFORM_INVALID there is a report; otherwise *report is NULL. */
conform_status conform_check(const char *path, unsigned flags, conform_report **report, conform_error *error);
/* Also proves parity with the model that the file was converted from, as --source does. If that cannot be
 * decided, it gives CONFORM_UNSUPPORTED and a report. If the source is invalid, there is no report. */
conform_status conform_check_against(const char *path, const char *source, unsigned flags,
                                     conform_report **report, conform_error *error);
/* The file's entry in `conform check --json`, with its diagnoses and what went unchecked. */
conform_status conform_report_json(const conform_report *report, char **json, conform_error *error);
/* At most ten for each clause. They last until the report is freed. */
const conform_finding *conform_findings(const conform_report *report, size_t *count);
/* Takes NULL too. */
void conform_report_free(conform_report *report);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
