#include "cli/paths.h"

#include "base/destination.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

typedef enum { NO_PATH, TEXT, MODEL, NO_STREAM } path_kind;

/* An argument's kind follows from its placeholder in the help text. */
static const struct {
    const char *word;
    path_kind as_operand, as_value;
} kinds[] = {
    {"FILE", MODEL, TEXT},           {"MODEL", MODEL, MODEL},       {"SOURCE", MODEL, MODEL},
    {"A", MODEL, NO_PATH},           {"B", MODEL, NO_PATH},         {"BASE", MODEL, MODEL},
    {"SKILL", MODEL, MODEL},         {"SPECIALIST", MODEL, MODEL},  {"REPORT", TEXT, TEXT},
    {"SPEC.md", TEXT, TEXT},         {"OLD.md", TEXT, TEXT},        {"KEY", NO_STREAM, TEXT},
    {"PUBKEY", TEXT, TEXT},          {"DIR", NO_STREAM, NO_STREAM}, {"FOLDER", NO_STREAM, NO_STREAM},
    {"SHARD", NO_STREAM, NO_STREAM},
};

static const char standard_input[] = "/dev/stdin";

static path_kind kind_of(const char *word, bool is_operand)
{
    for (size_t i = 0; word && i < CF_COUNT(kinds); i++)
        if (strcmp(word, kinds[i].word) == 0)
            return is_operand ? kinds[i].as_operand : kinds[i].as_value;
    return NO_PATH;
}

/* Gives a read-only descriptor of a nameless file that holds all that the stream had to give. */
static int save_stream(cf_scope *scope, int stream, const char *path, path_kind kind)
{
    enum { PIECE = 1 << 20 };
    uint8_t *const piece = cf_alloc_unset(scope, PIECE, 1);
    const int file = cf_file_nameless(scope);
    struct statvfs disk = {0};
    uint64_t saved = 0;

    fstatvfs(file, &disk);
    for (ssize_t size; (size = read(stream, piece, PIECE)) != 0; saved += (uint64_t)size) {
        if (size < 0)
            cf_fail_errno("read", path);
        if (kind == TEXT)
            cf_limit(saved, CF_MAX_TOKENIZER_BYTES, "bytes from a pipe");
        errno = ENOSPC; /* the cause of a short write; and an endless stream must not fill the disk */
        if ((disk.f_blocks > 0 && saved > disk.f_bavail * disk.f_frsize / 4 * 3) ||
            write(file, piece, (size_t)size) != size)
            cf_fail_errno("keep in TMPDIR a copy of", path);
    }

    const int readable = open(cf_sprintf(scope, "/proc/self/fd/%d", file), O_RDONLY | O_CLOEXEC);
    if (readable < 0)
        cf_fail_errno("read the copy of", path);
    close(file);
    return readable;
}

/* A model is not read from a terminal, a device or a named pipe, on which `check *` would wait for ever. */
static const char *regular_file_for(cf_scope *scope, const char *path, path_kind kind)
{
    struct stat info;

    if (stat(path, &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))
        return path;

    const int inherited = cf_descriptor_named(scope, path);
    if (kind == MODEL && (inherited < 0 || !(S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))))
        return path;

    const int stream = inherited >= 0 ? inherited : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (stream < 0)
        cf_fail_errno("open", path);

    const int saved = save_stream(scope, stream, path, kind);
    if (dup2(saved, stream) < 0)
        cf_fail_errno("read the copy of", path);
    close(saved);
    return inherited >= 0 ? path : cf_sprintf(scope, "/dev/fd/%d", stream);
}

static const char *input_path(cf_scope *scope, const char *given, const char *name, path_kind kind)
{
    static bool is_input_taken;

    if (kind == NO_PATH)
        return given;
    if (strcmp(given, "-") != 0)
        return kind == NO_STREAM ? given : regular_file_for(scope, given, kind);
    if (kind == NO_STREAM)
        cf_fail(CF_USAGE, "%s must be a path, and cannot be a stream (for one that is named -, write ./-)",
                name);
    if (is_input_taken)
        cf_fail(CF_USAGE, "- is given twice, and standard input can be read only once");
    is_input_taken = true;
    return regular_file_for(scope, standard_input, kind);
}

void cli_prepare_inputs(cf_scope *scope, const cli_args *args)
{
    size_t count;
    char **const words = cf_split(scope, args->command->operands, " ", &count);

    for (size_t i = 0; count > 0 && i < args->operand_count; i++) {
        char *const word = words[cf_min(i, count - 1)];

        if (cf_ends_with(word, "..."))
            word[strlen(word) - 3] = '\0';
        args->operands[i] = (char *)input_path(scope, args->operands[i], word, kind_of(word, true));
    }
    for (size_t i = 0; i < args->setting_count; i++) {
        cli_setting *const given = &args->settings[i];

        if (!cli_is_output_file(given->option))
            given->value =
                input_path(scope, given->value, given->option->name, kind_of(given->option->value, false));
    }
}

const char *cli_value_or_input(cf_scope *scope, const cli_args *args, const char *name)
{
    const char *const value = cli_value(args, name);

    return value && strcmp(value, "-") == 0 ? cf_file_read_text(scope, input_path(scope, value, name, TEXT))
                                            : value;
}
