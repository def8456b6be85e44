/* What a file is, when it does not start as a tested format does. */
#include "base/file.h"
#include "base/text.h"
#include "validator/format.h"

#include <ctype.h>

enum { HEAD = 4096, PREFIX_SEARCHED = 1 << 20 };

#define CONVERT "Convert it: conform convert FILE -o model.cmf (or model.p64)."
#define UNPACK "Unpack it, and check what comes out."
#define FIND_THE_MODEL "Look for the .p64, .cmf or .gguf file that goes with it."
#define FETCH_THE_FILE "Check the address, and any login that it needs, and download the file itself."

/* clang-format off */
#define SIGNATURE(offset, magic, kind, what, remedy) \
    {offset, magic, sizeof(magic) - 1, kind, what, remedy, CF_BLAME_MISTAKE}
#define DISGUISE(magic, how) \
    {0, magic, sizeof(magic) - 1, "re-encoded", "a model " how, "Fetch it again as plain binary data.", CF_BLAME_TRANSFER}
/* clang-format on */

static const struct {
    size_t offset;
    const char *magic;
    size_t size;
    const char *kind, *what, *remedy;
    cf_blame blame;
} signatures[] = {
    SIGNATURE(0, "Q42\0", "other-format", "a Q42 semantic volume, which holds no weights", FIND_THE_MODEL),
    SIGNATURE(0, "Q42W", "other-format", "in the old Q42W weight format, which P64 replaced",
              "Convert the source model again, to P64."),
    SIGNATURE(0, "PK\3\4", "archive", "a zip archive, or a PyTorch checkpoint", UNPACK),
    SIGNATURE(0, "\x1f\x8b\x08", "archive", "compressed with gzip", UNPACK),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "archive", "compressed with zstd", UNPACK),
    SIGNATURE(0, "\3757zXZ", "archive", "compressed with xz", UNPACK),
    SIGNATURE(0, "BZh", "archive", "compressed with bzip2", UNPACK),
    SIGNATURE(0, "7z\xbc\xaf", "archive", "a 7-Zip archive", UNPACK),
    SIGNATURE(0, "Rar!", "archive", "a RAR archive", UNPACK),
    SIGNATURE(257, "ustar", "archive", "a tar archive", UNPACK),
    SIGNATURE(0, "\x93NUMPY", "other-format", "a NumPy array", FIND_THE_MODEL),
    SIGNATURE(0, "\x89HDF", "other-format", "an HDF5 file", FIND_THE_MODEL),
    SIGNATURE(0, "tjgg", "other-format", "a GGML model from before GGUF", FIND_THE_MODEL),
    SIGNATURE(0, "\0\5\x16\7", "other-format", "macOS's metadata for another file", FIND_THE_MODEL),
    SIGNATURE(0, "/annex/", "annex-pointer", "a git-annex pointer, not the model",
              "Run `git annex get` in the repository."),
    SIGNATURE(0, "../../blobs/", "flattened-link", "the text of a symbolic link into a Hugging Face cache",
              "Copy the cache again, following links (cp -L)."),
    DISGUISE("\xff\xfep\0006\0004\0", "re-encoded as UTF-16 text, as PowerShell's > does"),
    DISGUISE("\xff\xfe"
             "C\0M\0F\0",
             "re-encoded as UTF-16 text, as PowerShell's > does"),
    DISGUISE("\xff\xfeG\0G\0U\0", "re-encoded as UTF-16 text, as PowerShell's > does"),
    DISGUISE("R0dVR", "encoded as base64"),
    DISGUISE("FUGG", "with its bytes swapped, in the other byte order"),
    DISGUISE("GGFU", "with its bytes swapped in pairs"),
    DISGUISE("cDY0A", "encoded as base64"),
    DISGUISE("Q01GA", "encoded as base64"),
    DISGUISE("\00046p", "with its bytes swapped, in the other byte order"),
    DISGUISE("\1FMC", "with its bytes swapped, in the other byte order"),
    DISGUISE("6p\0004", "with its bytes swapped in pairs"),
    DISGUISE("MC\1F", "with its bytes swapped in pairs"),
};

static bool is_known_by_signature(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;

    for (size_t i = 0; i < CF_COUNT(signatures); i++)
        if (bytes.size >= signatures[i].offset + signatures[i].size &&
            memcmp(bytes.data + signatures[i].offset, signatures[i].magic, signatures[i].size) == 0)
            return cf_conclude(e, signatures[i].kind, signatures[i].blame, signatures[i].remedy,
                               "The file is %s.", signatures[i].what);
    return e->file->format == CF_SAFETENSORS &&
           cf_conclude(e, "other-format", CF_BLAME_MISTAKE, CONVERT, "The file is a safetensors model.");
}

static bool is_blank_at_the_start(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;
    const size_t zeros = cf_file_first_nonzero(bytes);

    if (bytes.size == 0)
        return cf_conclude(e, "empty", CF_BLAME_TRANSFER,
                           "Check that the disk has room, and download or write it again.",
                           "The file is empty.");
    if (zeros == bytes.size)
        return cf_conclude(
            e, "never-written", CF_BLAME_TRANSFER, CF_DOWNLOAD_AGAIN,
            "All %zu bytes are zero: space was set aside, but the download or write is unfinished.", zeros);
    return zeros >= CF_SHORTEST_HEADER &&
           cf_conclude(e, "unfinished-write", CF_BLAME_WRITER,
                       "Convert the model again, on a disk with room. Downloading again helps only if the "
                       "server's copy is whole.",
                       "The first %zu bytes are zero and data follows: probably an unfinished write, as "
                       "writers fill in "
                       "the header last.",
                       zeros);
}

static bool is_a_model_with_a_bad_start(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;
    const cf_span head = cf_slice(bytes, 0, cf_min(bytes.size, PREFIX_SEARCHED));
    const size_t start = cf_find_container(head, 1);

    CF_EACH_TESTED_FORMAT (format)
        if (bytes.size < CF_MAGIC_SIZE &&
            memcmp(bytes.data, cf_format_row_of(format)->magic, bytes.size) == 0)
            return cf_conclude(e, "cut-short", CF_BLAME_TRANSFER, CF_DOWNLOAD_AGAIN,
                               "The file is cut short (truncated) after %zu bytes.", bytes.size);
    if (start < head.size)
        return cf_conclude(
            e, "prefixed", CF_BLAME_TRANSFER,
            cf_sprintf(e->scope, "Cut them off (tail -c +%zu FILE > NEW), and check the result.", start + 1),
            "A model starts at byte %zu, after bytes that do not belong to it, such as HTTP headers or a "
            "byte order mark.",
            start);
    CF_EACH_TESTED_FORMAT (format)
        if (bytes.size >= CF_LONGEST_HEADER && cf_validator_row_of(format)->diagnosis->resembles(bytes.data))
            return cf_conclude(e, "damaged", CF_BLAME_TRANSFER, "Fetch bytes 0-3 again, or the whole file.",
                               "The file is laid out as %s, but its magic is damaged: it is %s.",
                               cf_format_row_of(format)->title,
                               cf_hex(e->scope, cf_slice(bytes, 0, CF_MAGIC_SIZE)));
    return false;
}

/* The start of the file, from its first visible character, if it is text. */
static const char *opening_text(const cf_evidence *e)
{
    const cf_span head = cf_slice(e->file->bytes, 0, cf_min(e->file->bytes.size, HEAD));

    for (size_t i = 0; i < head.size; i++)
        if (head.data[i] < ' ' && !isspace(head.data[i]))
            return NULL;

    const char *text = cf_text_from_bytes(e->scope, head);
    text += cf_after_prefix(text, "\xef\xbb\xbf") ? 3 : 0;
    return text + strspn(text, " \t\r\n");
}

static bool is_a_pointer(const cf_evidence *e, const char *text)
{
    const char *const size_line = strstr(text, "\nsize ");
    const char *rest;
    uint64_t size;

    if (!cf_after_prefix(text, "version https://git-lfs.") &&
        !cf_after_prefix(text, "version https://hawser."))
        return false;
    return cf_conclude(
        e, "lfs-pointer", CF_BLAME_MISTAKE,
        "Run `git lfs pull` in the repository, or download the file by its resolve/ address, not raw/.",
        "The file is a Git LFS pointer that stands in for the real one%s.",
        size_line && cf_take_uint(size_line + strlen("\nsize "), &size, &rest)
            ? cf_sprintf(e->scope, ", of %" PRIu64 " bytes (%s)", size, cf_size_text(e->scope, size))
            : "");
}

static bool is_text(const cf_evidence *e)
{
    const char *const text = opening_text(e);

    if (!text)
        return false;
    if (is_a_pointer(e, text))
        return true;
    if (*text == '<') {
        const char *const tag = strcasestr(text, "<title>");
        const char *const title = tag ? tag + strlen("<title>") : "";

        return cf_conclude(
            e, "web-page", CF_BLAME_MISTAKE, FETCH_THE_FILE,
            "The file is %s%s, saved under the model's name.",
            cf_after_prefix(text, "<?xml") && !strcasestr(text, "<html") ? "a server's XML message"
                                                                         : "an HTML web page",
            tag ? cf_sprintf(e->scope, " titled \"%.*s\"", (int)cf_min(80, strcspn(title, "<\r\n")), title)
                : "");
    }
    return cf_conclude(
        e, "text", CF_BLAME_MISTAKE, FETCH_THE_FILE, "The file is %s, perhaps a server's message: \"%.*s\".",
        *text == '{' ? "JSON text" : "plain text", (int)cf_min(80, strcspn(text, "\r\n")), text);
}

bool cf_suspect_impostor(const cf_evidence *e)
{
    const cf_span bytes = e->file->bytes;

    return e->file->raised[FILE_FORMAT] &&
           (is_known_by_signature(e) || is_blank_at_the_start(e) || is_a_model_with_a_bad_start(e) ||
            is_text(e) ||
            cf_conclude(e, "unknown", CF_BLAME_MISTAKE,
                        "Check that it is the right file, and that its download began at byte 0.",
                        "The file starts with %s, as no format that we know does. It may be only the later "
                        "part of a model.",
                        cf_hex(e->scope, cf_slice(bytes, 0, cf_min(bytes.size, 8)))));
}
