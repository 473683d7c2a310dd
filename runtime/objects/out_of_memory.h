/* Running out: asking the program for help, and failing. */
#pragma once

#include "runtime/core/instance.h"

/* For a running thread whose collection has found no room. Says whether it should try again. `*tries` starts at 0. */
bool shortage_ask_for_help(lull_shortage kind, size_t bytes, unsigned *tries);
/* Reports a failed allocation, and returns null. */
void *shortage_fail(lull_shortage kind, size_t bytes, const char *reason);

/* When lull stops. */
void shortage_forget(void);
void shortage_after_fork(void);

/* lull's own handler, which is asked before the program's. It returns whether it has dropped something. */
typedef bool shortage_relief(void);
void shortage_set_first_resort(shortage_relief *relief);
