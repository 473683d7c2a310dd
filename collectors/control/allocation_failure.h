/* What a thread does when it cannot go on: the steps from a young pause to out of memory. */
#pragma once

#include "collectors/control/allocation.h"
#include "collectors/phases/pause.h"

/* For safe_call, with an allocation whose last try failed: one step toward room. It may serve it, or give it up. */
void *allocation_make_room(void *wanted);
/* For safe_call, with the collector: makes a young pause if the remembered log is still too long. */
void *allocation_shorten_log(void *context);
/* With the world's lock: a young pause, or a full one if the old generation has no room for that. */
pause_outcome allocation_collect_young(collector *gc, young_reason reason, allocation *waiting, bool starts_cycle);
