#include "runtime/core/instance.h"

#include "support/reentry.h"

collector *_Atomic runtime_instance;
unsigned instance_starts, instance_closers;
head_count visitors, guests;

/* Taken only by threads that no pause waits for. */
static pthread_mutex_t lifecycle_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread int cancel_state_before;

collector *instance_lock(void)
{
    reentry_require_whole_state();
    reentry_forbid();
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_before);
    pthread_mutex_lock(&lifecycle_lock);
    return runtime_collector();
}

void instance_unlock(void)
{
    pthread_mutex_unlock(&lifecycle_lock);
    pthread_setcancelstate(cancel_state_before, NULL);
    reentry_allow();
}
