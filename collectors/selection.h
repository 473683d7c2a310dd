/* Choosing the candidates for mixed pauses. */
#ifndef LULL_COLLECTORS_SELECTION_H
#define LULL_COLLECTORS_SELECTION_H

#include "collectors/collector.h"

/* After a sweep, with the world's lock but not in a pause. */
void selection_choose(collector *gc);

#endif
