#include "kernels/ops.h"

#include "kernels/checksum.h"
#include "kernels/isa.h"
#include "kernels/prefetch.h"

#include <isa-l/crc.h>

/* ISA-L chooses its own instructions, but does not ask for memory far enough ahead. */
static uint32_t crc32c(uint32_t crc, const uint8_t *data, size_t size)
{
    enum { STEP = 2048 };

    crc = ~crc;
    for (size_t done = 0; done < size; done += STEP) {
        const size_t length = cf_min(size - done, STEP);

        read_ahead(data + done, length);
        crc = crc32_iscsi((unsigned char *)data + done, (int)length, crc);
    }
    return ~crc;
}

cf_ops cf_fast_ops(int threads)
{
    cf_ops ops = cf_isa_math(cf_isa_chosen(), threads).ops;

    ops.crc32c = crc32c;
    ops.hash64 = cf_fast_hash64;
    ops.tensor_checksums = cf_fast_tensor_checksums;
    return ops;
}
