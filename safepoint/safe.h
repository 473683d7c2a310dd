/* A mutator's side of the handshake in world.h. */
#pragma once

#include "safepoint/world.h"

/* Runs `call` with the thread safe, also if it ends by unwinding. On a fiber, it runs on the side stack. */
void *safe_call(mutator *self, void *(*call)(void *), void *argument);
/* The same for the program's code, which stays on its stack and may switch fibers. */
void *safe_call_in_place(mutator *self, void *(*call)(void *), void *argument);
/* The reverse, from inside a safe call. */
void *running_call(mutator *self, void *(*call)(void *), void *argument);
/* Makes a thread that has just been registered a running one. */
void safe_leave(mutator *self);
/* Makes a thread that is about to be unregistered safe, with no roots. */
void safe_enter_for_good(mutator *self);
/* Stops here if a stop is in force. */
void safe_poll(mutator *self);
void safe_on_signal(int signal, siginfo_t *information, void *context);

/* For a running thread outside a no-safepoint section; it is not on the stack that it announced. Fatal unless it is on
 * the side stack, or may be exiting (INV-FIBER-EXIT). */
void safe_find_stack(mutator *self, const void *frame);
_Noreturn void safe_fail_on_unknown_stack(const mutator *self);
void no_safepoint_join_rendezvous(mutator *self);

HOT void safe_require_known_stack(mutator *self, const void *frame)
{
    if (UNLIKELY(!mutator_runs_on(self, frame)))
        safe_find_stack(self, frame);
}

/* In a no-safepoint section a thread cannot be stopped, so what it does there is atomic with respect to pauses. It must
 * not wait for anything but another such section or a sweeper. */
HOT void no_safepoint_begin(mutator *self)
{
    lull_set_no_safepoint_(&self->fast, 1);
    if (UNLIKELY(__atomic_load_n(&self->fast.poll,
                                 __ATOMIC_RELAXED))) /* relaxed: after joining a rendezvous it has set this itself */
        no_safepoint_join_rendezvous(self);
    CONTEXT_ENTER(NO_SAFEPOINT);
}

HOT void no_safepoint_end_without_poll(mutator *self)
{
    CONTEXT_LEAVE(NO_SAFEPOINT);
    lull_set_no_safepoint_(&self->fast, 0);
}

HOT void no_safepoint_end(mutator *self)
{
    no_safepoint_end_without_poll(self);
    if (UNLIKELY(__atomic_load_n(&self->fast.poll, __ATOMIC_RELAXED))) /* relaxed: only a hint */
        safe_poll(self);
}
