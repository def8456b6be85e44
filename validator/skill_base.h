/* CMF §9.1: whether a skill file belongs to a base. */
#ifndef CF_VALIDATOR_SKILL_BASE_H
#define CF_VALIDATOR_SKILL_BASE_H

#include "reference/container.h"

/* Both are accepted files. Fails with CF_USAGE unless they are a CMF skill file and a CMF model. */
void cf_check_skill_base(cf_scope *scope, cf_report *report, const cf_ops *ops,
                         const cf_container *skill_file, const cf_container *base);

/* What a skill file that was cut against this base holds as base_dir_hash. */
char *cf_skill_base_key(cf_scope *scope, const cf_ops *ops, const cf_container *base);

#endif
