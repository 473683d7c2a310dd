/* The process's one collector, and attaching to it. */
#ifndef LULL_RUNTIME_RUNTIME_H
#define LULL_RUNTIME_RUNTIME_H

#include "collectors/collector.h"
#include "lull.h"

/* Null unless lull is running. It cannot change while any thread is attached; the others need runtime/visit.h. */
extern collector *_Atomic runtime_instance;

HOT collector *runtime_collector(void)
{
    /* acquire: pairs with lull_init, for threads that are not attached. */
    return atomic_load_explicit(&runtime_instance, memory_order_acquire);
}

/* Keeps lull from starting or stopping meanwhile. Returns the collector, or null. */
collector *runtime_hold(void);
void runtime_release(void);
/* While the runtime is held: whether the last lull_shutdown has begun, and no lull_init has followed. */
bool runtime_is_closing(void);
/* In the child of a fork, which lacks the threads that were in lull_shutdown. */
void runtime_forget_closers(void);

/* Leaves a new thread safe. On failure sets the last error. The caller holds the runtime; `gc` may be null. */
bool runtime_attach(collector *gc, const char *name);
/* Detaches the caller, however many brackets it has open. */
void runtime_detach(void);
/* With the world's lock. Returns what registry_remove does. */
mutator *runtime_unregister(collector *gc, mutator *thread);
/* Those that a stop has found gone. The caller is not attached. */
void runtime_forget_ended_threads(collector *gc);
/* For a thread that is ending, and may have been on a fiber when it began to. */
void runtime_end_on_fiber(void);
/* Makes `self->fiber` right for a running thread, which may have exited on a fiber and be in its cleanup by now. */
void runtime_follow_exit(mutator *self);
/* For safe_call, if the collector lacks its threads. */
void *runtime_start_threads_after_fork(void *context);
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

/* Opens a bracket on an attached thread, which is running afterwards. `name` may be null. */
void nesting_open(mutator *self, const char *name, bool by_init);
/* Closes the innermost bracket. False if there is no such. */
bool nesting_close(mutator *self, bool only_by_init);
/* Before detaching. Fatal inside a blocking call and on a fiber. */
void nesting_end(mutator *self);

/* Runs `call` so that no pause waits for it, whatever state the caller is in. */
void *runtime_call_unstoppable(void *(*call)(void *), void *argument);
/* The same for the program's code, which stays on the caller's stack. */
void *runtime_call_blocking(void *(*call)(void *), void *argument);

/* After a barrier has handed over a buffer. The thread is running and not busy. */
void runtime_after_full_buffer(collector *gc, mutator *self);

void runtime_add_range(mutator *self, root_range *range);
/* Frees the range that root_tables_remove_range finds, if there is one. */
void runtime_remove_range(uintptr_t key, uint64_t last_serial);

/* Reports a failed allocation, and returns null. */
void *runtime_out_of_memory(size_t bytes, const char *reason);
/* Prepares for threads to be attached, and undoes that. */
bool runtime_threads_start(void);
void runtime_threads_stop(void);
/* While the runtime is held. */
void runtime_inform_leak_checker(void);

#endif
