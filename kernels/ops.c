#include "kernels/ops.h"

#include "kernels/isa.h"

#include <isa-l/crc.h>

/* ISA-L chooses its own instructions, and takes an int for the size. */
static uint32_t crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    crc = ~crc;
    for (size_t done = 0; done < size; done += 1 << 30)
        crc = crc32_iscsi((unsigned char *)data + done, (int)cf_min(size - done, 1 << 30), crc);
    return ~crc;
}

cf_ops cf_fast_ops(int threads)
{
    cf_ops ops = cf_isa_math(cf_isa_chosen(), threads).ops;

    ops.crc32c = crc32c;
    return ops;
}
