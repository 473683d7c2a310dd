/* An atexit handler alone would come too late: those that were registered after it run before it. So lull hears of exit
 * in four ways.
 *
 * - A call of exit goes through runtime/libc/.
 * - libc's own calls, as when main returns, first run the destructors of the thread's `thread_local` objects. lull has
 *   one on the main thread, which glibc does not run if that ends by pthread_exit.
 * - The end of the last thread shows in glibc's count of them.
 * - An atexit handler covers the rest, such as err() on another thread. It is registered again after each of the
 * program's.
 *
 * seq_cst, for both words: the cleaner's thread sees the announcement, or the announcer sees the hold. */
#include "runtime/core/exit.h"

#include "support/basics.h"
#include "support/os.h"
#include "support/os_thread.h"

#include <stdlib.h>
#include <unistd.h>

/* The cleaner may be waiting for a lock that the exiting thread has. */
#define PATIENCE (100 * MILLISECOND)

/* None can be taken back, so a program that keeps reloading a library would otherwise leak. */
enum { MOST_REGISTRATIONS = 4096 };

static _Atomic pid_t exiting; /* the process, because a child does not exit with its parent, nor the reverse */
static _Atomic uint32_t held;
static __thread bool holds;
static _Atomic unsigned registrations; /* relaxed: glibc's lock orders the handlers */

void exit_announce(void)
{
    if (atomic_exchange(&exiting, getpid()) == getpid() || holds)
        return;
    for (uint64_t now = os_now(), deadline = now + PATIENCE; now < deadline && atomic_load(&held); now = os_now())
        os_wait(&held, 1, deadline - now);
}

static void announce(UNUSED void *unused)
{
    exit_announce();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

__attribute__((constructor(101))) static void watch_main_thread(void)
{
    if (gettid() == getpid())
        __cxa_thread_atexit_impl(announce, NULL, &held);
}

/* atexit comes back to exit_note_handler, also with a sanitizer's own handlers. */
static void register_handler(void)
{
    static __thread volatile bool is_registering;
    KEEP_ERRNO;
    if (is_registering)
        return;
    is_registering = true;
    add_relaxed(registrations, atexit(exit_announce) == 0);
    is_registering = false;
}

void exit_watch(void)
{
    if (!load_relaxed(registrations))
        register_handler();
}

/* A sanitizer registers handlers before it has started. */
__attribute__((no_sanitize("address", "thread"))) void exit_note_handler(void)
{
    unsigned made = load_relaxed(registrations);
    if (made && made < MOST_REGISTRATIONS)
        register_handler();
}

bool exit_has_begun(void)
{
    pid_t process = atomic_load(&exiting);
    return (process && process == getpid()) || os_last_thread_has_ended();
}

bool exit_hold(void)
{
    holds = true;
    atomic_store(&held, 1);
    if (exit_has_begun())
        exit_release();
    return holds;
}

void exit_release(void)
{
    holds = false;
    atomic_store(&held, 0);
    if (atomic_load(&exiting))
        os_wake(&held, 1);
}

void exit_forget_hold(void)
{
    store_relaxed(held, 0);
}
