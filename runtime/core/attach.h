/* Attaching and detaching threads. */
#pragma once

#include "runtime/core/instance.h"

/* Runs when this thread ends attached, before it is detached. */
extern __thread void (*attach_exit_callback)(void *unused);

/* Whether threads attach as they start, and stay attached until they end: see runtime/core/adoption.h. */
extern _Atomic bool attach_is_for_life;

/* A thread is in transit while it holds no object and runs only lull's code: on its way from its start to being
 * attached, or from its last destructor to its end. No stop needs to adopt it, or one that has departed that way. */
extern __thread volatile bool attach_is_in_transit, attach_has_departed;
/* For a new thread that attaches next. False if it has been adopted already. */
bool attach_begin_transit(void);
/* In a stop: at least the number of the host's threads that are neither attached nor in transit. */
ptrdiff_t attach_count_unknown(const world *world);
void attach_after_fork(void);

/* Prepares for threads to be attached, and undoes that. */
bool attach_start(void);
void attach_stop(void);

/* Leaves a new thread safe, unless it is adopted meanwhile. On failure sets the last error. Needs the instance's lock;
 * `gc` may be null. */
bool runtime_attach(collector *gc, const char *name);
/* Makes the record the calling thread's. Somebody else registers it. */
void attach_take(mutator *self);
/* Detaches the caller, however many brackets it has open. */
void runtime_detach(void);
/* The same, unless it is attached for life. */
void runtime_release(void);
/* Runs `call` for a thread that was attached just for it, and then releases the thread. */
void *runtime_call_borrowed(void *(*call)(void *), void *argument);
/* With the world's lock. Returns what registry_remove does. */
mutator *runtime_unregister(collector *gc, mutator *thread);
/* Those that a stop has found gone. The caller is not attached. */
void runtime_forget_ended_threads(collector *gc);
/* Makes `self->fiber` right for a running thread, which may have exited on a fiber and be in its cleanup by now. */
void runtime_follow_exit(mutator *self);
mutator *runtime_enter_slow(const char *action);

/* The calling thread, attached if it was not. Null, with the last error set, if that fails. Fatal in a blocking call.
 */
HOT mutator *runtime_enter(const char *action)
{
    mutator *self = mutator_current();
    return LIKELY(self && !mutator_is_safe(self)) ? self : runtime_enter_slow(action);
}

/* The same, where there is no way to report a failure. */
mutator *runtime_enter_or_abort(const char *action);
/* The same for a call that has nothing to do once lull has stopped. It returns null then. */
mutator *runtime_enter_if_running(const char *action);
