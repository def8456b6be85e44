/* Bytes of codes that decode to something, but that no writer should store. */
#ifndef CF_VALIDATOR_STRAY_CODES_H
#define CF_VALIDATOR_STRAY_CODES_H

#include "reference/tensor.h"

/* Among the bytes for elements [first, first + count) of a decodable payload. Parts that meet share no byte.
 */
cf_occurrences cf_find_stray_codes(const cf_payload *payload, uint64_t first, uint64_t count);
/* Given what was found in the whole tensor. */
void cf_report_stray_codes(cf_report *report, const cf_tensor *tensor, cf_occurrences strays);

#endif
