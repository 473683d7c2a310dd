/* Making old regions eden again, if they hold a few pinned objects and little else (see heap_is_pin_fragmented). */
#pragma once

#include "collectors/parts/parts.h"

/* At the end of a full pause. If it finds such a region, it reads every reference in the heap once. */
void rejuvenate_pinned_regions(const parts *parts);
