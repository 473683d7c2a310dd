/* Ways round the libc calls that lull exports, for lull itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The kernel's sigprocmask, with one bit for each signal. */
void os_mask_signals(int how, const uint64_t *mask, uint64_t *before);

/* While this is set, pthread_create and pthread_sigmask are just libc's. */
extern __thread volatile bool os_creates_plain_thread;
/* Set on the threads that os_thread_start has made. */
extern __thread bool os_is_own_thread;
