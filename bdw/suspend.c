/* Suspending one thread, with the signal that BDW reserves for that.
 *
 * The suspender has the allocator lock, so the thread has not. If the signal finds it where others would have to wait
 * for it, it declines and is asked again. While it is suspended, lull's own signal can still stop it. */
#include "layer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>

enum { MOST_SUSPENDED = 1024, LOOK_EVERY_MILLISECONDS = 2 };
enum { FREE, ASKED, DECLINED, SUSPENDED, RESUMED, ENDED };

/* seq_cst throughout. A suspended thread frees its own place. */
static struct suspension {
    _Atomic pthread_t thread;
    _Atomic int state;
} suspensions[MOST_SUSPENDED];

static struct suspension *find(pthread_t thread, int state)
{
    for (struct suspension *place = suspensions; place < suspensions + MOST_SUSPENDED; place++)
        if (place->state == state && (state == FREE || pthread_equal(place->thread, thread)))
            return place;
    return NULL;
}

static void wait_until_resumed(struct suspension *own)
{
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    while (own->state == SUSPENDED)
        poll(NULL, 0, LOOK_EVERY_MILLISECONDS);
    own->state = FREE;
    pthread_setcancelstate(cancellation, NULL);
}

static void on_signal(UNUSED int number)
{
    int saved_errno = errno;
    struct suspension *own = find(pthread_self(), ASKED);
    bool may_wait = lull()->may_wait_here();
    if (own)
        own->state = may_wait ? SUSPENDED : DECLINED;
    if (own && may_wait)
        wait_until_resumed(own);
    errno = saved_errno;
}

/* False if the thread must be asked again. One that has ended counts as suspended. */
static bool ask(pthread_t thread, struct suspension *place)
{
    static const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER};
    clockid_t clock;
    place->thread = thread;
    place->state = ASKED;
    sigaction(SIGPWR, &action, NULL);
    pthread_kill(thread, SIGPWR);
    while (place->state == ASKED && pthread_getcpuclockid(thread, &clock) == 0)
        sched_yield();
    bool has_declined = place->state == DECLINED;
    if (has_declined || place->state == ASKED)
        place->state = has_declined ? FREE : ENDED;
    return !has_declined;
}

EXPORTED int GC_is_thread_suspended(pthread_t thread)
{
    return find(thread, SUSPENDED) || find(thread, ENDED);
}

EXPORTED void GC_suspend_thread(pthread_t thread)
{
    struct suspension *own = NULL;
    for (bool is_done = false; !is_done; sched_yield()) {
        LOCKED;
        struct suspension *place = find(thread, FREE);
        if (!place)
            fail("GC_suspend_thread: %d threads are suspended already", MOST_SUSPENDED);
        if (pthread_equal(thread, pthread_self())) {
            own = place;
            own->thread = thread;
            own->state = SUSPENDED;
        }
        is_done = GC_is_thread_suspended(thread) || ask(thread, place);
    }
    if (own)
        wait_until_resumed(own);
}

EXPORTED void GC_resume_thread(pthread_t thread)
{
    LOCKED;
    struct suspension *place = find(thread, SUSPENDED);
    if (place)
        place->state = RESUMED;
    else if ((place = find(thread, ENDED)))
        place->state = FREE;
}
