/* CF_WIDE has the compiler build a static function of plain C for each vector width, and choose among them
 * when the program starts. Each gives the same bits, since floating-point sums are never reordered or fused.
 */
#ifndef CF_BASE_WIDE_H
#define CF_BASE_WIDE_H

/* clang 14 gives static clones clashing global names, and gcov would count each clone's branches apart. */
#if defined __x86_64__ && !defined __clang__ && !defined CF_COUNT_LINES
#define CF_WIDE __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CF_WIDE
#endif

#endif
