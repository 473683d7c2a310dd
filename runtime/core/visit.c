#include "runtime/core/visit.h"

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
    visit begun = {.gc = instance_lock()};
    begun.is_counted = runtime_attach(begun.gc, NULL);
    if (begun.is_counted)
        head_count_enter(&guests);
    instance_unlock();
    if (begun.is_counted) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &begun.cancel_state);
        if (mutator_is_safe(mutator_current())) /* it is running if it was adopted meanwhile */
            safe_leave(mutator_current());
    }
    return begun;
}

void guest_depart(int cancel_state)
{
    runtime_release();
    head_count_leave(&guests);
    pthread_setcancelstate(cancel_state, NULL);
}
