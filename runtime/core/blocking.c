/* Blocking calls and polls. */
#include "runtime/core/attach.h"
#include "runtime/core/nesting.h"

#include <unistd.h>

void *lull_call_blocking(void *(*call)(void *), void *argument)
{
    return runtime_call_blocking(call, argument);
}

void lull_safepoint_slow_(void)
{
    safe_poll(mutator_current());
}

int lull_mutex_lock(pthread_mutex_t *mutex)
{
    int outcome = pthread_mutex_trylock(mutex);
    return outcome == EBUSY ? LULL_BLOCKING(pthread_mutex_lock, mutex) : outcome;
}

#define DECLARED(result, name, parameters, ...) \
    result name parameters                      \
    {                                           \
        return LULL_BLOCKING(__VA_ARGS__);      \
    }

DECLARED(ssize_t, lull_read, (int file, void *bytes, size_t count), read, file, bytes, count)
DECLARED(ssize_t, lull_write, (int file, const void *bytes, size_t count), write, file, bytes, count)
DECLARED(int, lull_poll, (struct pollfd * files, nfds_t count, int timeout), poll, files, count, timeout)
DECLARED(int, lull_epoll_wait, (int file, struct epoll_event *to, int most, int ms), epoll_wait, file, to, most, ms)
DECLARED(int, lull_nanosleep, (const struct timespec *time, struct timespec *left), nanosleep, time, left)
DECLARED(int, lull_cond_wait, (pthread_cond_t * event, pthread_mutex_t *lock), pthread_cond_wait, event, lock)
DECLARED(int, lull_cond_timedwait, (pthread_cond_t * event, pthread_mutex_t *lock, const struct timespec *end),
         pthread_cond_timedwait, event, lock, end)
