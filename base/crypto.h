/* SHA-256, Ed25519 and base64, from libcrypto. */
#ifndef CF_BASE_CRYPTO_H
#define CF_BASE_CRYPTO_H

#include "base/bytes.h"
#include "base/scope.h"

enum { CF_SHA256_SIZE = 32, CF_ED25519_KEY_SIZE = 32, CF_ED25519_SIGNATURE_SIZE = 64 };

void cf_sha256(cf_span bytes, uint8_t digest[CF_SHA256_SIZE]);
char *cf_sha256_hex(cf_scope *scope, cf_span bytes);

void cf_ed25519_public_key(cf_scope *scope, const uint8_t seed[CF_ED25519_KEY_SIZE],
                           uint8_t public_key[CF_ED25519_KEY_SIZE]);
void cf_ed25519_sign(cf_scope *scope, const uint8_t seed[CF_ED25519_KEY_SIZE], cf_span message,
                     uint8_t signature[CF_ED25519_SIGNATURE_SIZE]);
bool cf_ed25519_verify(cf_scope *scope, const uint8_t public_key[CF_ED25519_KEY_SIZE], cf_span message,
                       const uint8_t signature[CF_ED25519_SIGNATURE_SIZE]);

/* The standard alphabet, padded. */
char *cf_base64(cf_scope *scope, cf_span bytes);
bool cf_unbase64(cf_scope *scope, const char *text, cf_span *bytes);

#endif
