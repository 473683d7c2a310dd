/* Blocking calls and polls. */
#include "runtime/runtime.h"

#include <unistd.h>

void *lull_call_blocking(void *(*call)(void *), void *argument)
{
    return runtime_call_blocking(call, argument);
}

void lull_safepoint_slow_(void)
{
    safe_poll(mutator_current());
}

ssize_t lull_read(int descriptor, void *bytes, size_t count)
{
    return LULL_BLOCKING(read, descriptor, bytes, count);
}

ssize_t lull_write(int descriptor, const void *bytes, size_t count)
{
    return LULL_BLOCKING(write, descriptor, bytes, count);
}

int lull_poll(struct pollfd *descriptors, nfds_t count, int timeout)
{
    return LULL_BLOCKING(poll, descriptors, count, timeout);
}

int lull_epoll_wait(int descriptor, struct epoll_event *events, int capacity, int timeout)
{
    return LULL_BLOCKING(epoll_wait, descriptor, events, capacity, timeout);
}

int lull_nanosleep(const struct timespec *duration, struct timespec *remaining)
{
    return LULL_BLOCKING(nanosleep, duration, remaining);
}

int lull_mutex_lock(pthread_mutex_t *mutex)
{
    int outcome = pthread_mutex_trylock(mutex);
    return outcome == EBUSY ? LULL_BLOCKING(pthread_mutex_lock, mutex) : outcome;
}

int lull_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return LULL_BLOCKING(pthread_cond_wait, condition, mutex);
}

int lull_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return LULL_BLOCKING(pthread_cond_timedwait, condition, mutex, deadline);
}
