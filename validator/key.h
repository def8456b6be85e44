/* Ed25519 keys as people hand them to us. Both fail with CF_USAGE, and say what was expected. */
#ifndef CF_VALIDATOR_KEY_H
#define CF_VALIDATOR_KEY_H

#include "base/crypto.h"

/* given is the key's 64 hex digits, or the path of a file that holds them, or of a .sig file. */
void cf_public_key_read(cf_scope *scope, const char *given, uint8_t key[CF_ED25519_KEY_SIZE]);
/* CMF §8.2's seed file. */
void cf_secret_key_read(cf_scope *scope, const char *path, uint8_t seed[CF_ED25519_KEY_SIZE]);

#endif
