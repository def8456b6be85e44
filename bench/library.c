/* Times libconform's calls on a model that has a tokenizer, and prints their seconds as JSON:
 * measure-library MODEL */
#include "api/conform.h"
#include "base/bytes.h"
#include "bench/limits.h"

#include <stdio.h>
#include <stdlib.h>

enum { SENTENCES = 1500, PROMPT = 64 };

static const char sentence[] = "The capital of France is Paris, and the reader reads the tensors. ";

typedef struct {
    const char *path;
    conform_file *file;
    conform_model *model;
    char text[SENTENCES][sizeof sentence - 1];
    uint32_t prompt[PROMPT];
    float *floats; /* room for any tensor, or for the logits */
    conform_error error;
} subject;

static void require(const subject *s, conform_status status)
{
    if (status == CONFORM_OK)
        return;
    fprintf(stderr, "measure-library: %s\n", s->error.message);
    exit(2);
}

static float *new_floats(const subject *s)
{
    size_t count, most = PROMPT * conform_vocab_size(s->model);
    const conform_tensor *const tensors = conform_tensors(s->file, &count);

    for (size_t i = 0; i < count; i++)
        most = cf_max(most, tensors[i].elements);

    float *const floats = calloc(most, sizeof *floats);
    if (!floats)
        abort();
    return floats;
}

static void check(void *arg)
{
    subject *const s = arg;
    conform_report *report;

    require(s, conform_check(s->path, 0, &report, &s->error));
    conform_report_free(report);
}

static void open_and_verify(void *arg)
{
    subject *const s = arg;
    conform_file *file;

    require(s, conform_open(s->path, CONFORM_VERIFY, &file, &s->error));
    conform_close(file);
}

static void decode(void *arg)
{
    subject *const s = arg;
    size_t count;
    const conform_tensor *const tensors = conform_tensors(s->file, &count);

    for (const conform_tensor *t = tensors; t < tensors + count; t++)
        require(s, conform_decode(s->file, t, 0, t->elements, s->floats, &s->error));
}

static void tokenize(void *arg)
{
    subject *const s = arg;
    uint32_t *ids;
    size_t count;

    require(s, conform_tokenize(s->file, (const char *)s->text, sizeof s->text, 0, &ids, &count, &s->error));
    conform_free(ids);
}

static void forward(void *arg)
{
    subject *const s = arg;

    require(s, conform_forward(s->model, s->prompt, PROMPT, s->floats, &s->error));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bench_work *work;
    } works[] = {{"Check", check},
                 {"Open and verify", open_and_verify},
                 {"Decode every tensor", decode},
                 {"Tokenize 100 kB", tokenize},
                 {"Logits of 64 tokens", forward}};
    static subject s;

    s.path = argc == 2 ? argv[1] : "";
    for (size_t i = 0; i < SENTENCES; i++)
        memcpy(s.text[i], sentence, sizeof s.text[i]);
    for (uint32_t i = 0; i < PROMPT; i++)
        s.prompt[i] = i % 20;
    require(&s, conform_open(s.path, 0, &s.file, &s.error));
    require(&s, conform_model_load(s.file, &(conform_model_options){0}, &s.model, &s.error));
    s.floats = new_floats(&s);
    for (size_t i = 0; i < CF_COUNT(works); i++)
        printf("%c\"%s\":%.4g", i ? ',' : '{', works[i].name, bench_seconds(works[i].work, &s, 0.3));
    puts("}");
    free(s.floats);
    conform_model_free(s.model);
    conform_close(s.file);
    return 0;
}
