/* Young and mixed pauses: planning one, running it, and learning from it. */
#pragma once

#include "collectors/phases/pause.h"

/* With `starts_cycle`, an idle collector starts a cycle in it or right after it. */
pause_outcome pause_young(collector *gc, young_reason reason, bool starts_cycle);
