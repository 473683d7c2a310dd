/* Making old regions eden again, if they hold a few pinned objects and little else (see heap_is_pitted). */
#ifndef LULL_COLLECTORS_PARTS_REJUVENATE_H
#define LULL_COLLECTORS_PARTS_REJUVENATE_H

#include "collectors/parts/parts.h"

/* At the end of a full pause. If it finds such a region, it reads every reference in the heap once. */
void rejuvenate_pinned_regions(const parts *parts);

#endif
