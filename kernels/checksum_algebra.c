#include "kernels/checksum_algebra.h"

#include "reference/checksum.h"

/* Polynomials over GF(2), reflected as CRC-32C holds them: bit 31 is x^0. */
uint32_t cf_crc_multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;

    for (uint32_t term = 1u << 31; term != 0; term >>= 1) {
        product ^= a & term ? b : 0;
        b = b >> 1 ^ (b & 1 ? CF_CRC32C_POLYNOMIAL : 0);
    }
    return product;
}

/* x^(8 * bytes), by squaring. */
uint32_t cf_crc_shift(uint64_t bytes)
{
    uint32_t shift = 1u << 31;

    for (uint32_t square = 1u << 23; bytes != 0; bytes >>= 1, square = cf_crc_multiply(square, square))
        if (bytes & 1)
            shift = cf_crc_multiply(shift, square);
    return shift;
}

/* The parity of the sum of floor((slope * i + start) / divisor) for i below count. Like Euclid's algorithm,
 * each turn takes out the whole parts, then counts the remaining lattice points with the axes swapped. */
static uint64_t floor_sum_parity(uint64_t count, uint64_t divisor, uint64_t slope)
{
    uint64_t sum = 0;

    for (uint64_t start = 0;;) {
        sum += (count * (count - 1) >> 1) * (slope / divisor) + count * (start / divisor);

        const uint64_t remainder = slope % divisor;
        const unsigned __int128 top = (unsigned __int128)remainder * count + start % divisor;
        if (top < divisor)
            return sum & 1;
        count = (uint64_t)(top / divisor);
        start = (uint64_t)(top % divisor);
        slope = divisor;
        divisor = remainder;
    }
}

uint64_t cf_hash64_salts(uint64_t words)
{
    uint64_t fold = 0;

    if (words < 8192) {
        for (uint64_t i = 0; i < words; i++)
            fold ^= i * CF_HASH64_SALT;
        return fold;
    }
    /* Bit b of the XOR is the parity of the sum of floor(i * CF_HASH64_SALT / 2^b). */
    for (int bit = 0; bit < 64; bit++)
        fold |= floor_sum_parity(words, (uint64_t)1 << bit, CF_HASH64_SALT) << bit;
    return fold;
}
