/* Stacks of experts, and projections that are stored as one tensor. */
#ifndef CF_SOURCES_FUSION_H
#define CF_SOURCES_FUSION_H

#include "sources/source.h"

/* Adds each part of a fused tensor, which is known by its name and shape; any other is added whole. */
void cf_add_unfused(cf_scope *scope, cf_views *views, cf_view view, const cf_settings *settings);

#endif
