/* The model that a P64 file holds: its hyperparameters (§6), and what its tensors stand for (§7.1). */
#ifndef CF_REFERENCE_P64_MODEL_H
#define CF_REFERENCE_P64_MODEL_H

#include "reference/model/settings.h"
#include "reference/p64/file.h"

/* The values of the architecture field for which the record says all that the maths needs. */
enum { P64_ARCHITECTURE_UNKNOWN = 0, P64_ARCHITECTURE_LLAMA = 1, P64_ARCHITECTURE_QWEN = 6 };

static inline bool p64_is_plain_architecture(uint32_t architecture)
{
    return architecture <= P64_ARCHITECTURE_LLAMA || architecture == P64_ARCHITECTURE_QWEN;
}

/* With the reference profile's epsilon and pairing. The FFN width stays 0. */
cf_settings cf_settings_from_hparams(cf_report *report, const p64_hparams *hparams);

/* "blk.3.attn_q.weight"; NULL for a role that the spec lacks. */
char *p64_name_of_role(cf_scope *scope, const p64_entry *entry);
/* A GGUF tensor that has no role is stored under the hash of its name. This gives each tensor's source name,
 * where that is in cf_name_pairs or is rope_freqs.weight, and otherwise its stored name. */
const char **p64_source_names(cf_scope *scope, const cf_container *file);
/* The tensors in stored order, as transformers would list them: named by role or by source name where either
 * is known, and with the dimension that varies fastest last. Rows are not reordered. */
cf_tensors p64_hf_tensors(cf_scope *scope, const cf_container *file);

bool p64_bind(cf_binder *binder);

#endif
