#include "support/os.h"

#include "support/reentry.h"
#include "support/system_call.h"

#include <linux/futex.h>
#include <sched.h>
#include <time.h>

static struct timespec timespec_of(uint64_t nanoseconds)
{
    return (struct timespec){(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
}

uint64_t os_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t os_processor_time(pthread_t thread)
{
    KEEP_ERRNO;
    clockid_t clock;
    struct timespec used = {0};
    if (pthread_getcpuclockid(thread, &clock) == 0)
        clock_gettime(clock, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout)
{
    reentry_require_whole_state();
    struct timespec limit = timespec_of(timeout);
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, timeout == OS_FOREVER ? NULL : &limit);
}

void os_wake(_Atomic uint32_t *word, int count)
{
    SYSTEM_CALL(SYS_futex, word, FUTEX_WAKE_PRIVATE, count);
}

void os_sleep(uint64_t nanoseconds)
{
    _Atomic uint32_t never_changes = 0;
    os_wait(&never_changes, 0, nanoseconds);
}

void os_yield(void)
{
    sched_yield();
}
