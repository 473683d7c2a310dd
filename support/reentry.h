/* Whether a signal handler has interrupted its own thread where that holds, or waits for, something of lull's. */
#pragma once

#include <stdatomic.h>

extern __thread volatile unsigned reentry_depth;

/* Before the thing is taken, and after it is given up. The fences keep that order as a handler sees it. */
static inline void reentry_forbid(void)
{
    reentry_depth = reentry_depth + 1;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void reentry_allow(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    reentry_depth = reentry_depth - 1;
}

static inline void reentry_allow_at_end(__attribute__((unused)) const int *unused)
{
    reentry_allow();
}

/* Until the enclosing block ends. */
#define NOT_REENTRANT \
    __attribute__((cleanup(reentry_allow_at_end), unused)) const int reentry_scope = (reentry_forbid(), 0)
