#include "reference/checksum.h"

/* P64 §11. Bits enter least significant first. The register starts as all ones, and is inverted at the end.
 */
uint32_t cf_reference_crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? CF_CRC32C_POLYNOMIAL : 0);
    }
    return ~crc;
}

/* CMF §8. The bytes are taken as little-endian words, the last padded with zeros. Each word is mixed, and
 * only then salted with its position. The XOR of all those and the length in bytes is mixed once more. */
uint64_t cf_reference_hash64(cf_span bytes)
{
    uint64_t fold = 0;

    for (uint64_t i = 0; 8 * i < bytes.size; i++) {
        uint8_t word[8] = {0};

        memcpy(word, bytes.data + 8 * i, cf_min(8, bytes.size - 8 * i));
        fold ^= cf_fmix64(cf_load_u64(word)) ^ i * CF_HASH64_SALT;
    }
    return cf_fmix64(fold ^ bytes.size);
}

uint64_t cf_fnv1a(cf_span bytes)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < bytes.size; i++)
        hash = (hash ^ bytes.data[i]) * 0x100000001b3;
    return hash;
}

bool cf_may_be_blank(cf_span file, cf_range range)
{
    for (uint64_t at = cf_round_up(cf_max(range.offset, 1), CF_BLANK_STEP); at < cf_range_end(range);
         at += CF_BLANK_STEP)
        if (file.data[at] == 0 && (cf_load_u64(file.data + at - 7) == 0 ||
                                   (file.size - at >= 8 && cf_load_u64(file.data + at) == 0)))
            return true;
    return false;
}
