#include "base/crypto.h"

#include "base/text.h"

#include <openssl/evp.h>

/* Given sound arguments, libcrypto fails only when memory runs out. */
static void require(bool succeeded)
{
    if (!succeeded)
        cf_fail_memory();
}

void cf_sha256(cf_span bytes, uint8_t digest[CF_SHA256_SIZE])
{
    require(EVP_Digest(bytes.data, bytes.size, digest, NULL, EVP_sha256(), NULL) == 1);
}

char *cf_sha256_hex(cf_scope *scope, cf_span bytes)
{
    uint8_t digest[CF_SHA256_SIZE];

    cf_sha256(bytes, digest);
    return cf_hex(scope, (cf_span){digest, sizeof digest});
}

static void free_key(void *key)
{
    EVP_PKEY_free(key);
}

static void free_context(void *context)
{
    EVP_MD_CTX_free(context);
}

static void *own(cf_scope *scope, void (*release)(void *), void *object)
{
    require(object != NULL);
    cf_defer(scope, release, object);
    return object;
}

static EVP_PKEY *private_key(cf_scope *scope, const uint8_t *seed)
{
    return own(scope, free_key,
               EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, CF_ED25519_KEY_SIZE));
}

void cf_ed25519_public_key(cf_scope *scope, const uint8_t seed[CF_ED25519_KEY_SIZE],
                           uint8_t public_key[CF_ED25519_KEY_SIZE])
{
    size_t size = CF_ED25519_KEY_SIZE;
    require(EVP_PKEY_get_raw_public_key(private_key(scope, seed), public_key, &size) == 1);
}

void cf_ed25519_sign(cf_scope *scope, const uint8_t seed[CF_ED25519_KEY_SIZE], cf_span message,
                     uint8_t signature[CF_ED25519_SIGNATURE_SIZE])
{
    EVP_MD_CTX *const context = own(scope, free_context, EVP_MD_CTX_new());
    size_t size = CF_ED25519_SIGNATURE_SIZE;

    require(EVP_DigestSignInit(context, NULL, NULL, NULL, private_key(scope, seed)) == 1);
    require(EVP_DigestSign(context, signature, &size, message.data, message.size) == 1);
}

bool cf_ed25519_verify(cf_scope *scope, const uint8_t public_key[CF_ED25519_KEY_SIZE], cf_span message,
                       const uint8_t signature[CF_ED25519_SIGNATURE_SIZE])
{
    EVP_MD_CTX *const context = own(scope, free_context, EVP_MD_CTX_new());
    EVP_PKEY *const key =
        own(scope, free_key,
            EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, public_key, CF_ED25519_KEY_SIZE));

    require(EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1);
    return EVP_DigestVerify(context, signature, CF_ED25519_SIGNATURE_SIZE, message.data, message.size) == 1;
}

char *cf_base64(cf_scope *scope, cf_span bytes)
{
    char *const text = CF_NEW(scope, char, 4 * cf_ceil_div(bytes.size, 3) + 1);

    EVP_EncodeBlock((unsigned char *)text, bytes.data, (int)bytes.size);
    return text;
}

bool cf_unbase64(cf_scope *scope, const char *text, cf_span *bytes)
{
    const size_t digits = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/");
    const size_t padding = strspn(text + digits, "="), length = digits + padding;

    if (text[length] != '\0' || padding > 2 || length % 4 != 0)
        return false;

    uint8_t *const decoded = CF_NEW(scope, uint8_t, length / 4 * 3);
    EVP_DecodeBlock(decoded, (const unsigned char *)text, (int)length);
    *bytes = (cf_span){decoded, length / 4 * 3 - padding};
    return true;
}
