/* One row for each instruction set. The rows drive dispatch, the differential tests and the benchmarks. */
#ifndef CF_KERNELS_ISA_H
#define CF_KERNELS_ISA_H

#include "reference/math.h"

/* In a batch of up to this many, a token gets the same bits as it does alone. In a larger one, its rounding
 * depends on this many before it. */
enum { CF_SMALL_BATCH = 4 };

/* What simd/kernels.h makes of one instruction set's vector layer. */
typedef struct {
    /* Puts its kernels in the place of the reference's entries. */
    void (*install)(cf_math *math);
    bool (*has_kernel)(const cf_dtype *dtype);
    /* For the table's `multiply`: it takes every product as exact. */
    void (*multiply_exactly)(const cf_math *math, cf_scope *scope, const cf_product *products, size_t count);
} cf_kernels;

extern const cf_kernels cf_avx512_kernels, cf_avx2_kernels, cf_neon_kernels;

typedef struct {
    const char *name;
    const cf_kernels *kernels; /* NULL for the scalar row, and where they were not compiled */
    bool runs_here;
} cf_isa;

enum { CF_ISA_COUNT = 4 };

/* Fastest first. The last row is "scalar", which runs anywhere. */
cf_isa cf_isa_at(size_t index);
/* The fastest that runs here and is no faster than the one that $CONFORM_ISA names. */
cf_isa cf_isa_chosen(void);
/* The threaded table of a row that runs here. */
cf_math cf_isa_math(cf_isa isa, int threads);

#endif
