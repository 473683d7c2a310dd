/* What lull's own threads take from the process. support/os.h has the calls that start and join them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* From now on they get the calling thread's affinity, policy and nice value, whichever thread starts them. */
void os_thread_adopt_scheduling(void);
/* Whether the host has no thread left, so that exit has begun. */
bool os_last_thread_has_ended(void);
/* glibc's count of the host's threads. It has a thread from before its start until its destructors have run. While one
 * of lull's own starts or ends, it is too high. */
size_t os_host_threads(void);
/* Whether one of the host's has begun to exit, and so may have left that count. */
bool os_thread_may_be_uncounted(pthread_t thread);
/* Whether one of lull's threads may exist that has not yet set `os_is_own_thread`. */
bool os_own_thread_is_starting(void);
void os_thread_after_fork(void);
/* How much of each new thread's stack glibc takes for thread-local storage, or a little more. */
size_t os_thread_local_bytes(void);
