/* The bounds of the stack that a thread was born on. The process's first stack has no fixed end: it grows as far as a
 * limit that the program may raise at any time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For the calling thread. On failure sets the last error. */
bool own_stack_find(uintptr_t *low, uintptr_t *high);
/* The new low end, if this is the first stack and has grown down to `frame`; otherwise `low`. Works in a handler. */
uintptr_t own_stack_follow(uintptr_t low, uintptr_t high, const void *frame);
