/* Other readings of CMF §8, which leaves hash64's formula open (ruling C37). */
#include "conformance/formats/cmf/parts.h"

#define SALT UINT64_C(0x9e3779b97f4a7c15)

typedef enum { XOR_AFTER, XOR_BEFORE, ADDED_BEFORE } salting;

static uint64_t misread_hash(cf_span bytes, salting how, uint64_t first_position)
{
    uint64_t fold = 0;

    for (size_t at = 0; at < bytes.size; at += 8) {
        const uint64_t salt = (first_position + at / 8) * SALT;
        uint8_t padded[8] = {0};

        memcpy(padded, bytes.data + at, cf_min(8, bytes.size - at));

        const uint64_t word = cf_load_u64(padded);
        fold ^= how == XOR_AFTER ? cf_fmix64(word) ^ salt
                                 : cf_fmix64(how == XOR_BEFORE ? word ^ salt : word + salt);
    }
    return cf_fmix64(fold ^ bytes.size);
}

static uint64_t salted_first(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return misread_hash(bytes, XOR_BEFORE, 0);
}

static uint64_t salt_added_first(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return misread_hash(bytes, ADDED_BEFORE, 0);
}

static uint64_t counted_from_one(const cf_ops *ops, cf_span bytes)
{
    (void)ops;
    return misread_hash(bytes, XOR_AFTER, 1);
}

const cf_checksum_mistake cmf_hash_mistakes[] = {
    {salted_first, "hash64 XORs the salt into each word before fmix64, and must do so after (ruling C37)"},
    {salt_added_first,
     "hash64 adds the salt to each word before fmix64, and must XOR it in after (ruling C37)"},
    {counted_from_one, "hash64 counts its words from 1, and must count from 0 (ruling C37)"},
    {0},
};
