/* The kernel's services. None of these changes errno, is a cancellation point or makes the thread safe. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define MICROSECOND ((uint64_t)1000)
#define MILLISECOND ((uint64_t)1000000)
#define SECOND ((uint64_t)1000000000)
#define OS_FOREVER UINT64_MAX
#define CACHE_LINE 64

static inline void os_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the enclosing block ends. */
#define KEEP_ERRNO __attribute__((cleanup(os_restore_errno), unused)) const int saved_errno = errno

static inline void os_restore_cancel_state(const int *saved)
{
    pthread_setcancelstate(*saved, NULL);
}

/* Disables cancellation until the enclosing block ends. */
#define NO_CANCELLATION                                                 \
    __attribute__((cleanup(os_restore_cancel_state))) int cancel_state; \
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state)

uint64_t os_now(void);
/* The processor time that a living thread has used. */
uint64_t os_processor_time(pthread_t thread);

/* The time since `*clock`, which moves on to now. */
static inline uint64_t os_lap(uint64_t *clock)
{
    uint64_t before = *clock;
    *clock = os_now();
    return *clock - before;
}

/* Sleeps while `*word` is `expected`, for `timeout` nanoseconds at most. May return early. */
void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout);
void os_wake(_Atomic uint32_t *word, int count);
void os_sleep(uint64_t nanoseconds);
void os_yield(void);

static inline void os_relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

enum { OS_SPINS = 1000 };

/* One turn of a wait that should be short: spins at first, then lets the awaited thread have the processor. */
static inline void os_spin(unsigned *turns)
{
    if (++*turns < OS_SPINS)
        os_relax();
    else if (*turns < 2 * OS_SPINS)
        os_yield();
    else
        os_sleep(20 * MICROSECOND);
}

/* Starts one of lull's own threads, with every signal blocked. On failure sets the last error. */
bool os_thread_start(pthread_t *thread, const char *name, void *(*start)(void *), void *argument);
void os_thread_join(pthread_t thread);
