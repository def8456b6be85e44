/* Where a family's checkpoint holds a tensor otherwise than CMF does: under another name, with its rows in
 * another order, or without a factor for which CMF has no key. The choices are those of cortiq's converter.
 */
#ifndef CF_SOURCES_LAYOUT_H
#define CF_SOURCES_LAYOUT_H

#include "sources/source.h"

/* For stacks of experts, and projections that are stored as one tensor. Adds each part of a fused tensor,
 * which is known by its name and shape; any other is added whole. */
void cf_add_unfused(cf_scope *scope, cf_views *views, cf_view view, const cf_settings *settings);

/* traits are a cf_layout's. */
const char *cf_layout_name(cf_scope *scope, const char *name, unsigned traits);
/* Reorders, scales and adds views, which have their usual names. */
void cf_apply_layout(cf_scope *scope, cf_views *views, const cf_layout *layout, const cf_settings *settings);
/* Whether cf_apply_layout has anything to do. */
bool cf_layout_changes_values(const cf_layout *layout, const cf_settings *settings);

#endif
