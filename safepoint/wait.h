/* Waits: the libc calls and system calls in which a thread is safe although the program has declared nothing.
 *
 * INV-WAIT: none of the program's code runs in a wait.
 * Only calls that run no callback become waits, and a signal handler is the one way into them. lull's trampoline
 * suspends the wait round the program's handler, so that may use objects, and may leave by longjmp. It can come at any
 * instruction: `waiting` tells it whether the thread's view is whole, and so whether a pause may be relying on it.
 * While a wait's end waits for a pause, and perhaps works for it, all signals are blocked.
 *
 * INV-OWN-WAITS: lull's own code is safe only in a safe call, or where a signal has interrupted it.
 * It may be in the middle of an inline path, which a pause repairs only for an interrupted thread. So its system calls
 * go round the exports (support/system_call.h), and it takes its locks in a no-safepoint section or with reentry
 * forbidden, where no wait begins. */
#pragma once

#include "safepoint/safe.h"

typedef struct wait_record {
    bool has_begun;
    struct _pthread_cleanup_buffer guard;
} wait_record;

/* Begins a wait if the thread is running and could be stopped here. The caller has saved its registers. */
void wait_begin(wait_record *record, const ucontext_t *interrupted);
void wait_finish(void);

HOT void wait_end(const wait_record *record)
{
    if (record->has_begun)
        wait_finish();
}

/* The rest of the enclosing block is a wait. Its function is not sanitized, so that its locals are on the stack. */
#define WAIT_FROM_HERE(interrupted)                       \
    __builtin_unwind_init();                              \
    __attribute__((cleanup(wait_end))) wait_record wait_; \
    wait_begin(&wait_, interrupted)

/* For lull's entry points: the program's malloc may call them from inside libc. The call goes on running. */
HOT void wait_abandon(const mutator *self)
{
    if (UNLIKELY(self && self->waiting))
        wait_finish();
}

typedef void signal_handler(int number, siginfo_t *information, void *context);

/* Runs one of the program's handlers. */
void wait_run_handler(signal_handler *handler, int number, siginfo_t *information, ucontext_t *context);
/* How many of those this thread has begun. */
extern __thread volatile unsigned wait_handlers_run;
