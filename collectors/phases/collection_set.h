/* Choosing the old regions that mixed pauses evacuate. */
#pragma once

#include "collectors/collector.h"

/* After a sweep, with the world's lock but not in a pause. */
void collection_set_choose_candidates(collector *gc);
