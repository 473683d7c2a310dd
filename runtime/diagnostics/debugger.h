/* What tools/gdb/lull-gdb.py reads, also from a library that is stripped. */
#pragma once

#include "lull.h"

/* The stop signal, once lull has started. */
LULL_API extern volatile int lull_debugger_signal_;
/* For a breakpoint: it is called when that has changed. */
LULL_API void lull_debugger_hook_(void);

void debugger_announce(int stop_signal);
