/* A mutator's side of the handshake in world.h. */
#pragma once

#include "safepoint/world.h"
#include "support/signal_mask.h"

/* glibc's older list of cleanup handlers. It runs them when an exit or a longjmp leaves their frames. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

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

/* For safepoint/wait.c. */
void safe_enter_wait(mutator *self, const stack_view *stack);
/* The same for a thread on its own stack, outside any handler or sanitizer. It copies no view, which takes longer. */
void safe_enter_plain_wait(mutator *self, const uintptr_t *frame);
void safe_leave_wait(mutator *self);
/* What to scan of a thread whose innermost frame this is. The pointer is null if that cannot be told. */
stack_view safe_view_from(mutator *self, const uintptr_t *frame);
bool safe_is_on_unknown_alternate_stack(const mutator *self, const ucontext_t *context);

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

/* The same without a call. False, and outside a section, if the thread has been asked to poll. */
HOT bool no_safepoint_try_begin(mutator *self)
{
    lull_set_no_safepoint_(&self->fast, 1);
    if (UNLIKELY(__atomic_load_n(&self->fast.poll, __ATOMIC_RELAXED))) { /* relaxed: as above */
        lull_set_no_safepoint_(&self->fast, 0);
        return false;
    }
    CONTEXT_ENTER(NO_SAFEPOINT);
    return true;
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
