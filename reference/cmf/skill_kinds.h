/* C38: skills whose record has a kind. Each kind gives the fault of a record, or NULL. */
#ifndef CF_REFERENCE_CMF_SKILL_KINDS_H
#define CF_REFERENCE_CMF_SKILL_KINDS_H

#include "reference/cmf/members.h"
#include "reference/cmf/parse.h"

/* How far the records so far have grown one layer's experts. */
typedef struct {
    uint64_t experts;
    bool has_retired;
} cmf_growth;

typedef struct {
    cf_scope *scope;
    const cf_container *model;
    const cJSON *record, *layers, *effect;
    const char *prefix;  /* "skill.ID." */
    size_t tensor_count; /* under that prefix */
    cmf_growth *growth;  /* by the index of a layer's first expert's gate_proj */
} cmf_kind_check;

/* NULL if the skill has no tensor of this name. */
const cf_tensor *cmf_own_tensor(const cmf_kind_check *skill, const char *name);

const char *cmf_appended_experts_fault(const cmf_kind_check *skill);
const char *cmf_lookup_fault(const cmf_kind_check *skill);

#endif
