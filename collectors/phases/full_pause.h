/* Full pauses: the only old collection of some plans, and the last resort of the others. */
#pragma once

#include "collectors/phases/pause.h"

typedef struct full_order {
    const char *cause;
    bool may_only_sweep; /* if the plan allows that */
    /* Optional: tries a waiting allocation before the world resumes. PAUSE_OUT_OF_ROOM says that it never fitted. */
    bool (*serve)(void *waiting, bool is_last_try);
    void *waiting;
} full_order;

pause_outcome pause_full(collector *gc, full_order order);
