#include "conformance/runner/driver/implementation.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/format.h"
#include "conformance/runner/driver/adapter.h"
#include "conformance/runner/driver/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

static const char placeholder[] = "{file}";
static const double time_to_finish = 1;
enum { QUOTED_OUTPUT = 380 }; /* the program's words for two formats must fit one cf_error */

struct cf_worker {
    struct cf_pool *pool;
    cf_adapter adapter;
    bool is_taken;
};

struct cf_pool {
    pthread_mutex_t lock;
    pthread_cond_t freed;
    cf_worker *workers;
    size_t count;
};

static uint64_t memory_cap(const cf_command *command, const cJSON *request)
{
    return command->memory ? command->memory : cf_default_memory_cap(cf_json_text(request, "file"));
}

static struct cf_pool *new_pool(cf_scope *scope, const cf_command *command)
{
    const size_t most = cf_max(command->jobs, command->parallel_jobs);
    struct cf_pool *const pool =
        CF_COPY(scope, &(struct cf_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                         CF_NEW(scope, cf_worker, most), most});

    for (size_t i = 0; i < pool->count; i++)
        pool->workers[i] = (cf_worker){
            pool,
            {.scope = cf_scope_new(NULL), .argv = command->argv, .memory_cap = memory_cap(command, NULL)},
            false};
    return pool;
}

static void close_pool(void *arg)
{
    const struct cf_pool *const pool = arg;
    const double deadline = cf_seconds() + time_to_finish;

    for (size_t i = 0; i < pool->count; i++) {
        cf_adapter_close(&pool->workers[i].adapter, deadline - cf_seconds());
        cf_scope_free(pool->workers[i].adapter.scope);
    }
}

static void give_back(void *arg)
{
    cf_worker *const taken = arg;

    pthread_mutex_lock(&taken->pool->lock);
    taken->is_taken = false;
    pthread_cond_signal(&taken->pool->freed);
    pthread_mutex_unlock(&taken->pool->lock);
}

cf_worker *cf_worker_take(cf_scope *scope, cf_implementation *implementation)
{
    struct cf_pool *const pool = implementation->pool;
    size_t i = 0;

    pthread_mutex_lock(&pool->lock);
    while (pool->workers[i].is_taken)
        if (++i == implementation->command.jobs) {
            pthread_cond_wait(&pool->freed, &pool->lock);
            i = 0;
        }
    pool->workers[i].is_taken = true;
    pthread_mutex_unlock(&pool->lock);
    cf_defer(scope, give_back, &pool->workers[i]);
    return &pool->workers[i];
}

static char **arguments_for(cf_scope *scope, char *const *argv, const char *file)
{
    char **words = NULL;
    size_t count = 0;
    bool has_place = false;

    for (; *argv; argv++) {
        has_place |= strstr(*argv, placeholder) != NULL;
        *CF_PUSH(scope, words, count) = cf_replace_all(scope, *argv, placeholder, file);
    }
    if (!has_place)
        *CF_PUSH(scope, words, count) = cf_sprintf(scope, "%s", file);
    return cf_grow(scope, words, count, 1, sizeof *words);
}

char *cf_command_text(cf_scope *scope, const cf_command *command, const char *file)
{
    cf_buffer text = {.scope = scope};

    for (char *const *word = file ? arguments_for(scope, command->argv, file) : command->argv; *word; word++)
        cf_buffer_printf(&text, "%s%s", text.size ? " " : "", cf_escape_shell(scope, *word));
    return cf_buffer_text(&text);
}

/* "cortiq verify", without the folders. */
static char *name_from_command(cf_scope *scope, const cf_command *command)
{
    cf_buffer name = {.scope = scope};

    for (char *const *word = command->argv; *word; word++)
        cf_buffer_printf(&name, "%s%s", name.size ? " " : "", cf_path_name(*word));
    return cf_buffer_text(&name);
}

static cf_reply ask_command(cf_scope *scope, const cf_command *command, cf_question *question)
{
    CF_SCRATCH(life, scope);
    const double started = cf_seconds();
    cf_process *const process =
        cf_process_start(life, arguments_for(life, command->argv, cf_request_text(question->request, "file")),
                         memory_cap(command, question->request));
    cf_span output;

    cf_process_close_input(process);
    cf_process_allow(process, question->timeout);
    while (cf_process_wait(process, &output) == CF_PROCESS_WROTE)
        cf_transcript_add(&process->transcript, output);
    question->seconds = cf_seconds() - started;

    cf_reply reply = cf_process_failure(scope, process, question->timeout);
    const int code = !process->pid && WIFEXITED(process->status) ? WEXITSTATUS(process->status) : -1;
    if (code == 0)
        reply = (cf_reply){.status = CF_REPLY_OK, .summary = "accepted (exit status 0)"};
    else if (code > 0 && command->rejects_with[code])
        reply = (cf_reply){.status = CF_REPLY_REJECT,
                           .summary = cf_sprintf(scope, "rejected (exit status %d)", code)};
    else if (code > 0)
        reply.summary = cf_sprintf(scope, "%s, which is no rejection (see --reject-exit)", reply.summary);
    cf_process_annotate(scope, process, &reply);
    return reply;
}

static bool is_listed(const cf_implementation *implementation, const cJSON *request)
{
    const cf_format format = cf_format_named(cf_request_text(request, "format"));

    return format != CF_NO_FORMAT && implementation->reads[format] &&
           cf_json_lists(implementation->ops, cf_request_text(request, "op"));
}

/* The earlier requests that an adapter takes, and then the question's own. NULL ends them. */
static const char **print_requests(cf_scope *scope, const cf_implementation *implementation,
                                   const cf_question *question)
{
    const char **const texts = CF_NEW(scope, const char *, (size_t)cJSON_GetArraySize(question->earlier) + 2);
    size_t count = 0;

    CF_EACH_JSON (request, question->earlier)
        if (is_listed(implementation, request))
            texts[count++] = cf_json_print(scope, request);
    texts[count++] = cf_json_print(scope, question->request);
    for (size_t i = 0; question->sent && i < count; i++)
        cf_buffer_printf(question->sent, ",%s", texts[i]);
    return texts;
}

static void restore_files(cf_question *question)
{
    const char *const altered =
        question->files ? cf_snapshot_altered(question->files, question->folder) : NULL;

    if (altered) {
        question->altered = altered;
        cf_snapshot_write(question->files, question->folder);
    }
}

static cf_reply ask_adapter(cf_scope *scope, const cf_implementation *implementation, cf_adapter *adapter,
                            cf_question *question, const char *const *requests)
{
    if (!adapter->process || question->needs_fresh_process) {
        cf_reply hello = cf_adapter_restart(scope, adapter, question->timeout);

        if (hello.status != CF_REPLY_OK) {
            hello.status = hello.status == CF_REPLY_TIMEOUT ? CF_REPLY_TIMEOUT : CF_REPLY_CRASH;
            hello.summary = cf_sprintf(scope, "did not start again: %s", hello.summary);
            return hello;
        }
    }
    /* The cap only rises, since a process need not give back the memory that a large file took. */
    adapter->process->memory_cap =
        cf_max(adapter->process->memory_cap, memory_cap(&implementation->command, question->request));
    for (; requests[1]; requests++) {
        cf_reply reply = cf_adapter_ask(scope, adapter, *requests, question->timeout);

        /* An earlier request may rightly be refused, so only a crash or a hang counts. */
        if (!reply.body && (reply.status == CF_REPLY_CRASH || reply.status == CF_REPLY_TIMEOUT)) {
            reply.summary = cf_sprintf(scope, "%s, on an earlier request of the case", reply.summary);
            return reply;
        }
        restore_files(question);
    }

    const double started = cf_seconds();
    const cf_reply reply = cf_adapter_ask(scope, adapter, *requests, question->timeout);
    question->seconds = cf_seconds() - started;
    return reply;
}

cf_reply cf_worker_ask(cf_scope *scope, cf_implementation *implementation, cf_worker *worker,
                       cf_question *question)
{
    cf_require_uninterrupted();

    const char *const *const requests = print_requests(scope, implementation, question);
    cf_reply reply = implementation->command.is_adapter
                         ? ask_adapter(scope, implementation, &worker->adapter, question, requests)
                         : ask_command(scope, &implementation->command, question);
    cf_sweep_strays();
    restore_files(question);
    reply.arithmetic = implementation->arithmetic;
    return reply;
}

uint64_t cf_worker_process(const cf_worker *worker)
{
    return worker->adapter.starts
               ? worker->adapter.starts * CF_MAX_JOBS + (uint64_t)(worker - worker->pool->workers)
               : 0;
}

cf_reply cf_implementation_ask(cf_scope *scope, cf_implementation *implementation, cf_question *question)
{
    CF_SCRATCH(lease, scope);

    return cf_worker_ask(scope, implementation, cf_worker_take(lease, implementation), question);
}

bool cf_implementation_has(const cf_implementation *implementation, const cf_operation *op)
{
    return implementation->command.is_adapter ? cf_json_lists(implementation->ops, op->name)
                                              : op == implementation->command.op;
}

/* A usage message says most at its start, and a traceback at its end. */
static const char *reply_text(cf_scope *scope, const cf_reply *reply)
{
    const char *said = cf_replace_all(scope, reply->message, "\n", " | ");
    const size_t size = strlen(said);

    if (size > QUOTED_OUTPUT)
        said = cf_sprintf(scope, "%.*s ... %s", QUOTED_OUTPUT / 2, said, said + size - QUOTED_OUTPUT / 2);
    return cf_sprintf(scope, "%s%s%s", reply->summary, size ? ": " : "", said);
}

static cf_arithmetic stated_arithmetic(const cJSON *hello)
{
    const char *const name = cf_json_text(hello, "arithmetic");

    for (size_t i = 0; i < CF_COUNT(cf_arithmetic_names); i++)
        if (!name || strcmp(name, cf_arithmetic_names[i]) == 0)
            return (cf_arithmetic)i;
    cf_fail(CF_USAGE, "the adapter's \"arithmetic\" is \"%s\", and must be f32, f16, bf16 or int8", name);
}

/* Starts the adapter, and gives its reply to "hello". */
static const cJSON *greet(cf_scope *scope, cf_implementation *implementation)
{
    const cf_reply hello =
        cf_adapter_restart(scope, &implementation->pool->workers[0].adapter, implementation->command.timeout);
    const cJSON *const formats = cf_json_get(hello.body, "formats");
    const char *const name = cf_json_text(hello.body, "name");

    if (hello.status != CF_REPLY_OK)
        cf_fail(CF_IO, "the adapter did not answer hello with \"ok\": %s%s", reply_text(scope, &hello),
                hello.status == CF_REPLY_TIMEOUT ? " (does it flush each line, and echo \"id\"?)" : "");
    implementation->ops = cf_json_get(hello.body, "ops");
    if (!cJSON_IsArray(formats) || !cJSON_IsArray(implementation->ops))
        cf_fail(CF_USAGE, "the adapter's answer to hello needs the arrays \"formats\" and \"ops\"");
    if (name && *name)
        implementation->name = name;
    implementation->version = cf_json_text(hello.body, "version");
    implementation->arithmetic = stated_arithmetic(hello.body);
    if (cJSON_IsTrue(cf_json_get(hello.body, "parallel")) && implementation->command.parallel_jobs)
        implementation->command.jobs = implementation->command.parallel_jobs;
    return hello.body;
}

/* Why the command does not read the format, or NULL. */
static const char *probe(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                         cf_format format)
{
    const cf_trial *const trial = cf_trial_build(
        scope, suite->plain[format], cf_sprintf(scope, "%s/%d", implementation->folder, (int)format));
    const cf_reply reply = cf_implementation_ask(
        scope, implementation,
        &(cf_question){.request = trial->request, .timeout = implementation->command.timeout});
    if (reply.status == CF_REPLY_OK)
        return NULL;
    return cf_replace_all(scope, cf_sprintf(scope, "given a plain valid file, %s", reply_text(scope, &reply)),
                          cf_trial_path(trial, ""), "");
}

/* Whether it accepts a valid file that every older edition has to refuse. */
static bool opens_edition(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                          cf_format format, const cf_edition *edition)
{
    const cf_case *const test =
        cf_suite_find(suite, cf_sprintf(scope, "%s/edition/%s", cf_format_names[format], edition->name));
    const cf_operation *const op =
        cf_implementation_has(implementation, &cf_operation_open) ? &cf_operation_open : &cf_operation_verify;

    if (!test || !cf_implementation_has(implementation, op))
        return false;

    const cf_trial *const trial = cf_trial_build(
        scope, test, cf_sprintf(scope, "%s/edition-%s", implementation->folder, edition->name));
    cf_json_put_text(trial->request, "op", op->name);
    return cf_implementation_ask(
               scope, implementation,
               &(cf_question){.request = trial->request, .timeout = implementation->command.timeout})
               .status == CF_REPLY_OK;
}

static const cf_edition *edition_of(cf_scope *scope, const cf_suite *suite, cf_implementation *implementation,
                                    cf_format format, const cJSON *hello)
{
    const cf_edition *const chosen = cf_edition_named(format, implementation->command.edition);
    const cf_edition *const stated =
        cf_edition_named(format, cf_json_text(cf_json_get(hello, "editions"), cf_format_names[format]));
    const cf_edition *edition = cf_newest_edition(format);

    if (chosen || stated)
        return chosen ? chosen : stated;
    while (edition > cf_format_row_of(format)->editions &&
           !opens_edition(scope, suite, implementation, format, edition))
        edition--;
    return edition;
}

cf_implementation *cf_implementation_start(cf_scope *scope, const cf_suite *suite, const cf_command *command)
{
    cf_implementation *const implementation = CF_NEW(scope, cf_implementation, 1);

    /* Under RUST_BACKTRACE=1, a Rust program would spend most of the run on a trace for each rejection. */
    setenv("RUST_LIB_BACKTRACE", "0", false);
    implementation->command = *command;
    implementation->name = name_from_command(scope, command);
    implementation->folder = cf_supervise(scope);
    implementation->pool = new_pool(scope, command);
    cf_defer(scope, close_pool, implementation->pool);

    const cJSON *const hello = command->is_adapter ? greet(scope, implementation) : NULL;
    const cJSON *const listed = cf_json_get(hello, "formats");
    CF_EACH_TESTED_FORMAT (format) {
        if (command->format != CF_NO_FORMAT && command->format != format)
            continue;

        const char *const why_not = !listed ? probe(scope, suite, implementation, format)
                                    : cf_json_lists(listed, cf_format_names[format])
                                        ? NULL
                                        : "the adapter does not list it";
        implementation->reads[format] = !why_not;
        implementation->why_not_read[format] = why_not;
        if (!why_not)
            implementation->editions[format] = edition_of(scope, suite, implementation, format, hello);
    }

    /* A state bug is found by sending a process its cases again, so it must have been asked nothing else. */
    cf_adapter *const probed = &implementation->pool->workers[0].adapter;
    if (probed->next_id > 0)
        cf_adapter_close(probed, time_to_finish);
    return implementation;
}

bool cf_implementation_reads_any(const cf_implementation *implementation)
{
    bool reads = false;

    CF_EACH_TESTED_FORMAT (format)
        reads |= implementation->reads[format];
    return reads;
}

void cf_require_some_format(cf_scope *scope, const cf_implementation *implementation)
{
    cf_buffer reasons = {.scope = scope};
    const char *previous = "";

    if (cf_implementation_reads_any(implementation))
        return;
    CF_EACH_TESTED_FORMAT (format) {
        const char *const why = implementation->why_not_read[format];

        if (!why)
            continue;
        cf_buffer_printf(&reasons, " [%s: %s]", cf_format_names[format],
                         strcmp(why, previous) == 0 ? "the same" : why);
        previous = why;
    }
    cf_fail(CF_IO, "%s reads no format that was tried:%s", implementation->command.argv[0],
            cf_buffer_text(&reasons));
}
