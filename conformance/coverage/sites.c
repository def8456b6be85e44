#include "conformance/coverage/sites.h"

const cf_site cf_sites[] = {
#include "sites.inc"
    {0}};
