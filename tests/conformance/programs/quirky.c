/* The reference with one quirk, for the runner's tests: quirky QUIRK LOG [FILE]. Without FILE it is
 * an adapter.
 * It adds its process id, and that of any child it leaves behind, to LOG. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/formats/repair.h"
#include "conformance/runner/serve.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static const char *quirk, *log_path;
static bool is_first_start;

static bool has(const char *name)
{
    return strcmp(quirk, name) == 0;
}

static void log_process(pid_t pid)
{
    FILE *const log = fopen(log_path, "ae");

    fprintf(log, "%d\n", pid);
    fclose(log);
}

static _Noreturn void hang(void)
{
    alarm(60); /* in case the runner fails to end us */
    for (;;)
        pause();
}

/* The child leaves our process group, and keeps our pipes open. */
static void leave_a_child(void)
{
    const pid_t child = fork();

    if (child == 0) {
        setsid();
        hang();
    }
    log_process(child);
    while (getsid(child) == getsid(0))
        usleep(100);
}

static void flood(FILE *stream, size_t lines)
{
    for (size_t i = 0; i < lines; i++)
        fprintf(stream, "%999zu\n", i);
}

static void take_memory(size_t reserved, size_t written)
{
    void *const start =
        mmap(NULL, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (start == MAP_FAILED)
        abort();
    memset(start, 1, written);
}

/* Much address space, and 64 MiB that four processes share, for long enough to be weighed. */
static void look_large(void)
{
    take_memory((size_t)1 << 36, 64 << 20);
    for (int i = 0; i < 3; i++)
        if (fork() == 0)
            hang();
    usleep(250000);
}

static void misbehave_on_invalid_file(void)
{
    if (has("crashes") || (has("crashes-once") && is_first_start))
        raise(SIGKILL);
    if (has("exits-3"))
        _exit(3);
    if (has("looks-large"))
        look_large();
    if (has("interrupts"))
        kill(getppid(), SIGINT);
    if (has("untraceable-hogs"))
        prctl(PR_SET_DUMPABLE, 0);
    if (has("hogs") || has("untraceable-hogs") || (has("child-hogs") && fork() == 0) ||
        (has("server-hogs") && fork() == 0 && setsid() > 0))
        take_memory(256 << 20, 256 << 20);
    if (has("hangs") || has("interrupts") || cf_ends_with(quirk, "hogs"))
        hang();
    if (has("floods-forever"))
        flood(stdout, SIZE_MAX);
    if (has("asan")) {
        flood(stderr, 200);
        fputs("==7==ERROR: AddressSanitizer: heap-buffer-overflow\n", stderr);
        flood(stderr, 200);
    }
    if (has("ubsan"))
        fputs("reader.c:7:9: runtime error: signed integer overflow\n", stderr);
    if (has("says-runtime-error"))
        fputs("reader: runtime error: bad file\n", stderr);
    if (has("traceback"))
        fputs("Traceback (most recent call last):\nIndexError\n", stderr);
}

static void change_hello(cJSON *reply)
{
    const char *const only_op = cf_after_prefix(quirk, "lists-");

    if (only_op)
        cf_json_put_text(cf_json_put_array(reply, "ops"), NULL, only_op);
    if (has("wraps-at-128"))
        cf_json_put_text(cf_json_put_array(reply, "ops"), NULL, "forward");
    if (has("parallel"))
        cf_json_put_bool(reply, "parallel", true);
    if (has("p64-only"))
        cf_json_put_text(cf_json_put_array(reply, "formats"), NULL, "p64");
    if (has("hostile-text"))
        cf_json_put_text(reply, "name", "<script>\033[2J|");
}

static void fill_with_zeros(const char *path, off_t from)
{
    struct stat info;

    if (stat(path, &info) != 0 || truncate(path, from) != 0 || truncate(path, info.st_size) != 0)
        abort();
}

/* What shows only in a large file, or once a faulty one is decoded. */
static void change_use(const cJSON *request, cJSON *reply, bool is_invalid)
{
    const char *const out = cf_json_get(request, "tensor") ? cf_json_text(request, "out") : NULL;
    struct stat info;

    if (has("decodes-64k") && out && stat(out, &info) == 0 && info.st_size > 4 << 16)
        fill_with_zeros(out, 4 << 16);
    if (has("finds-short-names") && out && strlen(cf_json_text(request, "tensor")) > 255)
        cf_json_put_text(reply, "status", "reject");
    if (has("decodes-blindly") && is_invalid)
        cf_json_put_text(reply, "status", out ? "error" : "ok");
}

static bool asks(const cJSON *request, const char *op)
{
    return cf_json_says(request, "op", op);
}

/* The end of a file holds weights. */
static void damage_input(const cJSON *request)
{
    const char *const path = cf_json_text(request, "file");
    struct stat info;

    if (has("damages-input") && path && stat(path, &info) == 0)
        fill_with_zeros(path, info.st_size - 512);
}

static void remember(const cJSON *request, cJSON *reply)
{
    static bool has_listed, has_tokenized;
    static unsigned count;

    count++;
    if ((has("crashes-on-5th") && count == 5) || (has("crashes-on-30th") && count == 30))
        _exit(3);
    if (has("crashes-after-list") && has_listed && asks(request, "dequantize"))
        _exit(3);
    if ((has("leaks-state") && has_listed) || (has("leaks-two-states") && has_listed && has_tokenized))
        if (asks(request, "open") && cf_json_says(reply, "status", "reject"))
            cf_json_put_text(reply, "status", "ok");
    has_listed |= asks(request, "list");
    has_tokenized |= asks(request, "tokenize");
}

/* Slips in a model's logits, made by changing the request. */
static void misread(cJSON *request)
{
    static bool has_had_task;
    cJSON *const tokens = cJSON_GetObjectItem(request, "tokens");

    if (has("wraps-at-128") && cJSON_GetArraySize(tokens) > 128)
        cJSON_SetNumberValue(cJSON_GetArrayItem(tokens, 128), cJSON_GetArrayItem(tokens, 128)->valueint == 0);
    if (has("keeps-task") && has_had_task && !cf_json_get(request, "task"))
        cf_json_put_text(request, "task", "chosen");
    has_had_task = cf_json_get(request, "task");
    if (has("generates-without-task") && asks(request, "generate"))
        cJSON_DeleteItemFromObject(request, "task");
}

/* Leaves each `out` file in a buffer until the next request. */
static void flush_late(const cJSON *request)
{
    static char buffer[1 << 20];
    static FILE *unflushed;
    const char *const out = cf_json_text(request, "out");
    CF_SCRATCH(scope, NULL);

    if (unflushed)
        fclose(unflushed);
    unflushed = NULL;
    if (!out)
        return;

    const cf_span bytes = cf_file_map(scope, out);
    unlink(out);
    unflushed = fopen(out, "wb");
    setvbuf(unflushed, buffer, _IOFBF, sizeof buffer);
    fwrite(bytes.data, 1, bytes.size, unflushed);
}

static void change_answer(const cJSON *request, cJSON *reply)
{
    const bool is_invalid = cf_json_says(reply, "status", "reject");
    const bool is_verify = cf_json_says(request, "op", "verify");

    if (has("forks") || has("forks-and-hangs"))
        leave_a_child();
    if (has("hangs-always") || has("forks-and-hangs"))
        hang();
    if (has("parallel")) /* for long enough that a second case finds this process busy */
        usleep(50000);
    if (has("floods")) {
        flood(stdout, 3000);
        flood(stderr, 3000);
    }
    if (is_invalid)
        misbehave_on_invalid_file();
    if (has("accepts") || has("hostile-text") || (has("verify-accepts") && is_verify))
        cf_json_put_text(reply, "status", "ok");
    if (has("hostile-text"))
        cf_json_put_text(reply, "message", "</pre><script>\033[2J]]>&|");
    if (has("rejects") || (has("p64-only") && !cf_ends_with(cf_json_text(request, "file"), ".p64")))
        cf_json_put_text(reply, "status", "reject");
    if (has("unsupported") || (has("unsupported-if-invalid") && is_invalid))
        cf_json_put_text(reply, "status", "unsupported");
    if (has("only-opens") && !cf_json_says(request, "op", "open"))
        cf_json_put_text(reply, "status", "reject");
    if (has("writes-nothing") && cf_json_get(request, "out"))
        remove(cf_json_text(request, "out"));
    if (has("forgets-a-tensor") && cJSON_GetArraySize(cf_json_get(reply, "tensors")) > 3)
        cJSON_DeleteItemFromArray(cJSON_GetObjectItem(reply, "tensors"), 3);
    if (has("rejects-long-prompts") && cJSON_GetArraySize(cf_json_get(request, "tokens")) > 128)
        cf_json_put_text(reply, "status", "reject");
    if (has("lacks-long-prompts") && cJSON_GetArraySize(cf_json_get(request, "tokens")) > 128)
        cf_json_put_text(reply, "status", "unsupported");
    change_use(request, reply, is_invalid);
    if (has("zeroes-input") && cf_json_get(request, "out")) {
        fill_with_zeros(cf_json_text(request, "file"), 4096);
        fill_with_zeros(cf_json_text(request, "out"), 0);
    }
    if (has("flushes-late"))
        flush_late(request);
    if (has("removes-input"))
        remove(cf_json_text(request, "file"));
    if (has("refuses-to-decode") && asks(request, "dequantize"))
        cf_json_put_text(reply, "status", "reject");
    remember(request, reply);
    if (has("stale-ids"))
        cf_json_put_uint(reply, "id", cf_json_uint(request, "id", 0) - 1);
    if (has("errs") && is_invalid)
        cf_json_put_text(reply, "status", "error");
    if (has("wrong-class") || has("no-class"))
        cf_json_put_text(reply, "class", has("no-class") ? NULL : "Whatever");
}

static uint64_t salted_first(const cf_ops *ops, cf_span bytes)
{
    uint64_t fold = 0;

    (void)ops;
    for (size_t at = 0; at < bytes.size; at += 8) {
        uint64_t word = 0;

        memcpy(&word, bytes.data + at, cf_min(8, bytes.size - at));
        fold ^= cf_fmix64(word ^ at / 8 * 0x9e3779b97f4a7c15);
    }
    return cf_fmix64(fold ^ bytes.size);
}

static bool has_hashes_salted_first(cf_scope *scope, const cf_ops *ops, const char *path)
{
    const cf_span file = cf_file_map(scope, path);
    uint8_t *const bytes = cf_copy(scope, file.data, file.size);

    cf_repair_checksums_by(ops, salted_first, CF_CMF, bytes, file.size);
    return cf_span_equal(file, (cf_span){bytes, file.size});
}

static cJSON *answer(cf_scope *scope, const cJSON *request)
{
    const cf_ops ops = cf_reference_ops();
    const char *const path = cf_json_text(request, "file");
    cJSON *const changed = cf_json_copy(scope, request);

    damage_input(request);
    if (has("pairs-by-half"))
        cf_json_put_text(cf_json_put_object(changed, "params"), "rope", "half");

    cJSON *const reply = cf_serve_request(scope, &ops, changed);
    if (has("salts-first") && asks(request, "verify") && cf_ends_with(path, ".cmf"))
        cf_json_put_text(reply, "status", has_hashes_salted_first(scope, &ops, path) ? "ok" : "reject");
    return reply;
}

static void run_as_command(cf_scope *scope, void *file)
{
    cJSON *const request = cf_json_new_object(scope);

    cf_json_put_text(request, "op", has("skips-hashes") ? "open" : "verify");
    cf_json_put_text(request, "file", cf_after_prefix(file, "--in=") ? (char *)file + 5 : file);

    cJSON *const reply = answer(scope, request);
    change_answer(request, reply);
    if (!cf_json_says(reply, "status", "ok"))
        cf_fail(CF_INVALID, "refused");
}

static void run_as_adapter(cf_scope *scope, void *unused)
{
    char *line = NULL;
    size_t capacity = 0;

    (void)unused;
    while (getline(&line, &capacity, stdin) > 0) {
        CF_SCRATCH(turn, scope);
        cJSON *const request = cf_json_parse(turn, cf_span_of(line), &(cf_json_fault){0});

        misread(request);

        cJSON *const reply = answer(turn, request);
        if (cf_json_uint(request, "id", 0) == 0)
            change_hello(reply);
        else
            change_answer(request, reply);
        if (has("chatters"))
            printf("loading\n\n%s[1]\n{\"id\":999999,\"status\":\"error\"}\n{\xff\n50%%\r", line);
        printf("%s\r\n", cf_json_print(turn, reply));
        fflush(stdout);
    }
    free(line);
}

int main(int argc, char **argv)
{
    cf_error error;

    quirk = argv[1];
    log_path = argv[2];
    is_first_start = !cf_path_exists(log_path);
    log_process(getpid());
    if (cf_try(&error, argc > 3 ? run_as_command : run_as_adapter, argv[3]) == CF_OK)
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
