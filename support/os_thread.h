/* What lull's own threads take from the process. support/os.h has the calls that start and join them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* From now on they get the calling thread's affinity, policy and nice value, whichever thread starts them. */
void os_thread_adopt_scheduling(void);
/* Whether the host has no thread left, so that exit has begun. */
bool os_last_thread_has_ended(void);
/* How much of each new thread's stack glibc takes for thread-local storage, or a little more. */
size_t os_thread_local_bytes(void);
