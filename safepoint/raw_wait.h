/* System calls that the stop signal has interrupted. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

/* Whether a system call of this number can wait, and does the same when it is made from a signal handler. */
bool raw_wait_is_known(long number);
/* In the stop signal's handler: if that has interrupted such a call, finishes it as a wait and puts its result into
 * the context. So the program sees no interruption, and later pauses need no signal. */
void raw_wait_finish(ucontext_t *context);
