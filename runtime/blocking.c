/* Blocking calls and polls. */
#include "runtime/runtime.h"

#include <unistd.h>

void *lull_call_blocking(void *(*call)(void *), void *argument)
{
    return runtime_call_blocking(call, argument);
}

/* A fiber may have changed threads meanwhile. */
static void end_managed_call(mutator *const *unused)
{
    (void)unused;
    ((mutator *)lull_self_())->managed_calls--;
}

void *lull_call_managed(void *(*call)(void *), void *argument)
{
    mutator *self = mutator_current();
    if (!self) {
        runtime_enter_or_abort("enter a managed call");
        return call(argument);
    }
    if (!mutator_is_safe(self))
        return call(argument);
    self->managed_calls++;
    __attribute__((cleanup(end_managed_call), unused)) mutator *leaving = self;
    return running_call(self, call, argument);
}

void lull_safepoint_slow_(void)
{
    safe_poll(mutator_current());
}

typedef struct word_call {
    void (*function)(void);
    uintptr_t words[6];
} word_call;

/* The variadic type makes the call right for open and ioctl too. */
__attribute__((no_sanitize("undefined"))) static void *call_with_words(void *context)
{
    const word_call *call = context;
    const uintptr_t *words = call->words;
    uintptr_t (*function)(uintptr_t, ...) = (uintptr_t(*)(uintptr_t, ...))call->function;
    return (void *)function(words[0], words[1], words[2], words[3], words[4], words[5]);
}

uintptr_t lull_call_words_(void (*function)(void), uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                           uintptr_t fifth, uintptr_t sixth)
{
    word_call call = {function, {first, second, third, fourth, fifth, sixth}};
    return (uintptr_t)runtime_call_blocking(call_with_words, &call);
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
