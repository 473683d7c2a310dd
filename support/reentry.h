/* Whether a signal handler has interrupted its own thread where that holds, or waits for, something of lull's. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

extern __thread volatile unsigned reentry_depth;
/* In the child of a fork from such a handler. It lacks the threads that lull's state counts on: see runtime/fork.c. */
extern bool reentry_is_stranded;
_Noreturn void reentry_fail(void);

/* Before waiting for another of lull's threads, or starting work that needs its state whole. */
static inline void reentry_require_whole_state(void)
{
    if (__builtin_expect(reentry_is_stranded, 0))
        reentry_fail();
}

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
