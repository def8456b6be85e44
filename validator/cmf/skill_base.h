/* CMF §9.1: whether a skill file belongs to a base. */
#ifndef CF_VALIDATOR_CMF_SKILL_BASE_H
#define CF_VALIDATOR_CMF_SKILL_BASE_H

#include "reference/cmf/file.h"

/* Both are accepted files. Fails with CF_USAGE unless they are a CMF skill file and a CMF model. */
void cf_check_skill_base(cf_scope *scope, cf_report *report, const cf_ops *ops,
                         const cf_container *skill_file, const cf_container *base);

/* The record that binds a skill file to its base. Fails with CF_USAGE if there is none. */
const cmf_skill *cf_skill_file_record(const cf_container *skill_file);
/* The name that a skill file's tensor has in the base. §9.1 does not say whether it has the skill's prefix.
 */
const char *cf_skill_file_target(const cmf_skill *skill, const char *name);
/* What a skill file that was cut against this base holds as base_dir_hash. */
char *cf_skill_base_key(cf_scope *scope, const cf_ops *ops, const cf_container *base);

#endif
