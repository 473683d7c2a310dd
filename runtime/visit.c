#include "runtime/visit.h"

#include <limits.h>

head_count visitors, guests;

void head_count_enter(head_count *count)
{
    atomic_fetch_add(&count->present, 1); /* seq_cst: INV-VISIT */
}

void head_count_leave(head_count *count)
{
    /* seq_cst, here and in the drain: this sees the waiter, or the waiter sees this leave. */
    if (atomic_fetch_sub(&count->present, 1) == 1 && atomic_load(&count->waiting))
        os_wake(&count->present, INT_MAX);
}

void head_count_drain(head_count *count)
{
    atomic_fetch_add(&count->waiting, 1);
    for (uint32_t present; (present = atomic_load(&count->present));)
        os_wait(&count->present, present, OS_FOREVER);
    COUNT_DOWN(count->waiting, 1);
}

void head_count_forget(head_count *count)
{
    POKE(count->present, 0);
    POKE(count->waiting, 0);
}

visit visit_begin_unattached(void)
{
    /* Latecomers are not counted, so that they cannot keep a shutdown waiting. */
    if (!runtime_collector())
        return (visit){0};
    head_count_enter(&visitors);
    return (visit){.gc = atomic_load(&runtime_instance), .is_counted = true}; /* seq_cst: INV-VISIT */
}

visit guest_begin_unattached(void)
{
    KEEP_ERRNO;
    visit begun = {.gc = runtime_hold()};
    begun.is_counted = runtime_attach(begun.gc, NULL);
    if (begun.is_counted)
        head_count_enter(&guests);
    runtime_release();
    if (begun.is_counted) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &begun.cancel_state);
        safe_leave(mutator_current());
    }
    return begun;
}

void guest_depart(int cancel_state)
{
    runtime_detach();
    head_count_leave(&guests);
    pthread_setcancelstate(cancel_state, NULL);
}
