#include "validator/key.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

/* The digits may be wrapped over lines, and follow "0x". */
static bool parse_digits(cf_scope *scope, const char *text, uint8_t key[CF_ED25519_KEY_SIZE])
{
    char *const digits = CF_NEW(scope, char, strlen(text) + 1);
    size_t count = 0;

    for (; *text; text++)
        if (!strchr(" \t\r\n", *text))
            digits[count++] = *text;
    const char *const after_prefix = cf_after_prefix(digits, "0x");
    return cf_unhex(after_prefix ? after_prefix : digits, key, CF_ED25519_KEY_SIZE);
}

void cf_public_key_read(cf_scope *scope, const char *given, uint8_t key[CF_ED25519_KEY_SIZE])
{
    if (parse_digits(scope, given, key))
        return;
    if (!cf_path_exists(given))
        cf_fail(CF_USAGE, "the key %s is neither 64 hex digits nor a file", given);

    const char *const text = cf_file_read_text(scope, given);
    const char *const signer =
        cf_json_text(cf_json_parse(scope, cf_span_of(text), &(cf_json_fault){0}), "pubkey");

    if (!parse_digits(scope, signer ? signer : text, key))
        cf_fail(CF_USAGE, "%s holds no public key: expected 64 hex digits, or a .sig file", given);
}

void cf_secret_key_read(cf_scope *scope, const char *path, uint8_t seed[CF_ED25519_KEY_SIZE])
{
    if (!parse_digits(scope, cf_file_read_text(scope, path), seed))
        cf_fail(CF_USAGE, "%s holds no signing key: expected 64 hex digits, as `conform edit keygen` writes",
                path);
}
