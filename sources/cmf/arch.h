/* Settings from anywhere, as CMF's header spells them. */
#ifndef CF_SOURCES_CMF_ARCH_H
#define CF_SOURCES_CMF_ARCH_H

#include "reference/cmf/model.h"

/* The object holds every key that upstream requires. */
cJSON *cf_settings_to_arch(cf_scope *scope, const cf_settings *settings);

/* The same maths, spelt so that cortiq runs it too. Its engine drops YaRN's frequencies beside latent
 * attention, cuts short a ramp that should go on past the last pair, and leaves the amplitude out of sliding
 * layers. */
void cf_respell_yarn(cf_scope *scope, cf_settings *settings);

#endif
