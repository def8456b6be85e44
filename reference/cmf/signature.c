/* §8.2: the detached signature. MODEL.sig is a JSON object of four strings:
 *   alg      "ed25519-sha256"
 *   pubkey   the signer's Ed25519 key
 *   sha256   the digest of the whole model file
 *   sig      the signature of that digest's 32 bytes
 * The last three are in hexadecimal. */
#include "base/limits.h"
#include "base/text.h"
#include "reference/cmf/file.h"

static bool read_hex(const cJSON *record, const char *key, uint8_t *bytes, size_t size)
{
    const char *const text = cf_json_text(record, key);
    return text && cf_unhex(text, bytes, size);
}

/* §8.2, in four steps that each need the one before: the record, the digest, the signature, and whose key it
 * is. */
void cmf_signature_check(cf_scope *scope, cf_report *report, cf_span model, cf_span signature,
                         const uint8_t *pinned_key)
{
    uint8_t key[CF_ED25519_KEY_SIZE], claimed[CF_SHA256_SIZE], digest[CF_SHA256_SIZE],
        proof[CF_ED25519_SIGNATURE_SIZE];
    cf_json_fault fault = {0, "it needs alg, and pubkey, sha256 and sig in 64, 64 and 128 hex digits"};

    cf_limit(signature.size, CF_MAX_JSON_BYTES, "bytes of signature");

    const cJSON *const record = cf_json_parse(scope, signature, &fault);
    const char *const algorithm = cf_json_text(record, "alg");
    if (!CF_CHECK(report, CMF_SIGNATURE_SYNTAX, cf_at(CF_NOWHERE, ".sig"),
                  algorithm && read_hex(record, "pubkey", key, sizeof key) &&
                      read_hex(record, "sha256", claimed, sizeof claimed) &&
                      read_hex(record, "sig", proof, sizeof proof),
                  "the .sig file is unreadable: %s", fault.reason) ||
        !CF_CHECK(report, CMF_SIGNATURE_ALGORITHM_CLAUSE, cf_at(CF_NOWHERE, "alg"),
                  strcmp(algorithm, CMF_SIGNATURE_ALGORITHM) == 0,
                  "the signature's algorithm is \"%.80s\", but must be " CMF_SIGNATURE_ALGORITHM, algorithm))
        return;

    const cf_span message = {digest, sizeof digest};
    const char *const signer = cf_json_text(record, "pubkey");
    /* The digest is compared first, to tell a changed file from a bad signature. */
    cf_sha256(model, digest);
    if (!CF_CHECK(report, CMF_SIGNATURE_DIGEST, cf_at(CF_NOWHERE, "sha256"),
                  memcmp(digest, claimed, sizeof digest) == 0,
                  "the file's SHA-256 is %s, but the signature is for %s", cf_hex(scope, message),
                  cf_json_text(record, "sha256")) ||
        !CF_CHECK(report, CMF_SIGNATURE_VALID, cf_at(CF_NOWHERE, "sig"),
                  cf_ed25519_verify(scope, key, message, proof), "the signature was not made by its key, %s",
                  signer))
        return;
    /* Anyone can sign with a key of their own, so only a key that the user names shows who did. */
    if (pinned_key)
        CF_CHECK(report, CMF_SIGNATURE_KEY, cf_at(CF_NOWHERE, "pubkey"),
                 memcmp(key, pinned_key, sizeof key) == 0, "the file is signed by %s, not by the pinned key",
                 signer);
    else
        CF_RAISE(report, CMF_SIGNATURE_UNPINNED, cf_at(CF_NOWHERE, "pubkey"),
                 "the signature is valid for the key %s; --key would check whose that is", signer);
}
