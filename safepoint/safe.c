#include "safepoint/safe.h"

#include "safepoint/dormancy.h"
#include "safepoint/fiber.h"
#include "safepoint/stack.h"
#include "safepoint/thread_name.h"

/* A signal is on its way. */
__attribute__((noinline)) static void take_signal(const mutator *self)
{
    /* acquire: the send has ended before the kernel is entered. */
    for (unsigned turns = 0; atomic_load_explicit(&self->state, memory_order_acquire) & MUTATOR_SENDING;)
        os_spin(&turns);
    os_yield();
}

HOT void become_safe(mutator *self)
{
    /* seq_cst: releases this thread's writes to the leader, and takes part in INV-STOPPED. */
    uint32_t running = 0;
    if (UNLIKELY(!atomic_compare_exchange_strong(&self->state, &running, MUTATOR_SAFE)) &&
        atomic_fetch_or(&self->state, MUTATOR_SAFE))
        take_signal(self);
}

HOT void publish_view(mutator *self, const stack_view *stack)
{
    ASSERT_NOT_IN(NO_SAFEPOINT);
    lull_set_no_safepoint_(&self->fast, 1);
    self->stack = *stack;
    store_relaxed(self->fake_stack, stack->fake_stack);
    mutator_set_limit(self, 0); /* so that allocating in a blocking call is noticed */
    SCHEDULE_POINT(ENTERING_SAFE);
}

static void safe_enter(mutator *self, const stack_view *stack)
{
    publish_view(self, stack);
    become_safe(self);
    lull_set_no_safepoint_(&self->fast, 0);
}

HOT void enter_wait(mutator *self, const stack_view *stack)
{
    publish_view(self, stack);
    atomic_signal_fence(memory_order_seq_cst);
    self->waiting = WAIT_BEGUN;
    become_safe(self);
    lull_set_no_safepoint_(&self->fast, 0);
}

void safe_enter_wait(mutator *self, const stack_view *stack)
{
    enter_wait(self, stack);
}

void safe_enter_plain_wait(mutator *self, const uintptr_t *frame)
{
    enter_wait(self, &(stack_view){.pointer = frame});
}

/* A thread that the signal has stopped, or that ends a wait, may have a lock that fork needs. */
static bool may_run_during(const mutator *self, uint32_t stop)
{
    return (self->stack.interrupted || self->waiting) && stop == load_relaxed(self->world->rendezvous);
}

static void join_rendezvous(mutator *self, uint32_t rendezvous)
{
    __atomic_store_n(&self->fast.poll, 1, __ATOMIC_RELAXED); /* relaxed: this thread's own */
    mutator_set_limit(self, 0);
    atomic_store_explicit(&self->joined_rendezvous, rendezvous,
                          memory_order_release); /* release: pairs with has_stopped */
}

/* False if a stop is in force that the thread must wait for. */
HOT bool try_to_leave(mutator *self)
{
    /* relaxed: a leader that sees this thread running, below, sets the flag after this. */
    __atomic_store_n(&self->fast.poll, 0, __ATOMIC_RELAXED);
    /* seq_cst: the load must not pass the store (INV-STOPPED). It also acquires the last pause's writes. */
    atomic_fetch_and(&self->state, ~(uint32_t)(MUTATOR_SAFE | MUTATOR_RESTING));
    if (UNLIKELY(load_relaxed(self->state) & MUTATOR_DORMANT)) /* only a safe thread is given the mark */
        dormancy_end(&self->world->threads, self);
    if (UNLIKELY(!load_relaxed(self->world->has_stirred)))
        store_relaxed(self->world->has_stirred, true);
    SCHEDULE_POINT(LEAVING_SAFE);
    uint32_t stop = atomic_load(&self->world->stops);
    if (LIKELY(!(stop & 1)))
        mutator_set_limit(self, self->open_limit);
    else if (may_run_during(self, stop))
        join_rendezvous(self, stop);
    else
        return false;
    return true;
}

static void leave_after_stop(mutator *self)
{
    do {
        become_safe(self);
        /* acquire: a rendezvous is named before it is raised. */
        for (uint32_t stop; (stop = atomic_load_explicit(&self->world->stops, memory_order_acquire)) & 1 &&
                            !may_run_during(self, stop);)
            world_await_resume(self->world, stop);
    } while (!try_to_leave(self));
}

void safe_leave(mutator *self)
{
    lull_set_no_safepoint_(&self->fast, 1);
    if (UNLIKELY(!try_to_leave(self)))
        leave_after_stop(self);
    lull_set_no_safepoint_(&self->fast, 0);
}

void safe_leave_wait(mutator *self)
{
    lull_set_no_safepoint_(&self->fast, 1);
    if (UNLIKELY(!try_to_leave(self))) {
        uint64_t all = ~(uint64_t)0, before;
        os_mask_signals(SIG_SETMASK, &all, &before); /* INV-WAIT */
        leave_after_stop(self);
        os_mask_signals(SIG_SETMASK, &before, NULL);
    }
    /* In this order, a handler that leaves by longjmp leaves no flag raised. */
    atomic_signal_fence(memory_order_seq_cst);
    self->waiting = WAIT_BEGINNING;
    lull_set_no_safepoint_(&self->fast, 0);
    self->waiting = NOT_WAITING;
}

void no_safepoint_join_rendezvous(mutator *self)
{
    /* acquire: a rendezvous is named before it is raised. */
    for (uint32_t stop; (stop = atomic_load_explicit(&self->world->stops, memory_order_acquire)) & 1 &&
                        stop == load_relaxed(self->world->rendezvous);) {
        join_rendezvous(self, stop);
        lull_set_no_safepoint_(&self->fast, 0);
        SCHEDULE_POINT(JOINING_RENDEZVOUS);
        world_sleep_through(self->world, stop);
        lull_set_no_safepoint_(&self->fast, 1);
    }
}

void safe_enter_for_good(mutator *self)
{
    safe_enter(self, &(stack_view){.pointer = (const uintptr_t *)self->stack_high});
}

void safe_fail_on_unknown_stack(const mutator *self)
{
    error_fatal("thread \"%s\" is running on a stack that lull does not know: register it with lull_fiber_new, and "
                "announce each switch with lull_fiber_switch",
                thread_name_own(self).text);
}

static bool runs_on_alternate_stack(void)
{
    stack_t alternate;
    return sigaltstack(NULL, &alternate) == 0 && alternate.ss_flags & SS_ONSTACK;
}

static bool is_in_alternate_handler(const mutator *self, const void *frame)
{
    return (uintptr_t)frame - self->handler.low < self->handler.bytes && runs_on_alternate_stack();
}

void safe_find_stack(mutator *self, const void *frame)
{
    if (is_in_alternate_handler(self, frame) && self->handler.departed)
        return;
    if (side_stack_holds(&self->side, frame) && self->side.departed)
        frame = self->side.departed;
    if (mutator_follow_stack(self, frame))
        return;
    if (!self->fiber || runs_on_alternate_stack())
        safe_fail_on_unknown_stack(self);
    no_safepoint_begin(self);
    if (!fiber_follow_exit(self->world->fibers, self, frame))
        safe_fail_on_unknown_stack(self);
    no_safepoint_end_without_poll(self);
}

stack_view safe_view_from(mutator *self, const uintptr_t *frame)
{
    if (UNLIKELY(is_in_alternate_handler(self, frame)))
        return (stack_view){.pointer = self->handler.departed,
                            .detour = frame,
                            .detour_high = (self->handler.low + self->handler.bytes) & ~(WORD - 1)};
    const uintptr_t *departed = self->side.departed;
    if (UNLIKELY(departed))
        return side_stack_holds(&self->side, frame) && mutator_runs_on(self, departed)
                   ? (stack_view){.pointer = departed, .detour = frame, .detour_high = self->side.high}
                   : (stack_view){0};
    if (LIKELY(mutator_runs_on(self, frame)) || mutator_follow_stack(self, frame))
        return (stack_view){.pointer = frame};
    if (self->fiber && mutator_owns(self, frame)) /* INV-FIBER-EXIT */
        return (stack_view){.pointer = self->fiber->stack.pointer, .detour = frame, .detour_high = self->stack_high};
    return (stack_view){0};
}

/* Not inlined, so that its frame lies below the registers that its caller has saved. */
__attribute__((noinline)) static void enter_from_here(mutator *self, const ucontext_t *interrupted,
                                                      bool is_blocking_call)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    if (!interrupted)
        safe_require_known_stack(self, frame);
    stack_view stack = safe_view_from(self, frame);
    if (UNLIKELY(!stack.pointer))
        safe_fail_on_unknown_stack(self);
    stack.interrupted = interrupted;
    stack.is_blocking_call = is_blocking_call;
    stack.fake_stack = stack_current_fake();
    safe_enter(self, &stack);
}

/* Here and in enter_on_return, a fiber may have changed threads meanwhile. An exit may have skipped enter_on_return. */
static void leave_on_return(UNUSED mutator *const *unused)
{
    mutator *self = (mutator *)lull_self_();
    if (LIKELY(mutator_is_safe(self)))
        safe_leave(self);
}

__attribute__((noinline, no_sanitize("address"))) static void *
call_with_registers_saved(mutator *self, void *(*call)(void *), void *argument, const ucontext_t *interrupted,
                          bool is_blocking_call)
{
    __builtin_unwind_init();
    void *volatile kept = argument; /* pins what it points into */
    enter_from_here(self, interrupted, is_blocking_call);
    __attribute__((cleanup(leave_on_return), unused)) mutator *leaving = self;
    void *result = call(argument);
    (void)kept;
    return result;
}

/* glibc decides by comparing addresses when an exit has unwound as far as the next cleanup handler. Across stacks it
 * may jump there at once and skip leave_on_return. It runs the handlers of this older list in any case. */
static void leave_on_exit(void *nesting)
{
    mutator *self = (mutator *)lull_self_();
    leave_on_return(NULL);
    self->side.departed = NULL;
    self->nesting = (unsigned)(uintptr_t)nesting;
}

static void drop_guard(struct _pthread_cleanup_buffer *guard)
{
    _pthread_cleanup_pop(guard, 0);
}

typedef struct guarded_call {
    void *(*call)(void *);
    void *argument;
    bool in_place;
} guarded_call;

__attribute__((no_sanitize("address"))) static void *call_guarded(void *context)
{
    const guarded_call *job = context;
    __attribute__((cleanup(drop_guard))) struct _pthread_cleanup_buffer guard;
    _pthread_cleanup_push(&guard, leave_on_exit, (void *)(uintptr_t)((mutator *)lull_self_())->nesting);
    ((mutator *)lull_self_())->stack.guard = &guard;
    return job->in_place ? job->call(job->argument) : side_stack_call(job->call, job->argument);
}

__attribute__((noinline, no_sanitize("address"))) static void *call_on_fiber(mutator *self, guarded_call job)
{
    return call_with_registers_saved(self, call_guarded, &job, NULL, job.in_place);
}

void *safe_call(mutator *self, void *(*call)(void *), void *argument)
{
    return self->fiber ? call_on_fiber(self, (guarded_call){call, argument, .in_place = false})
                       : call_with_registers_saved(self, call, argument, NULL, false);
}

void *safe_call_in_place(mutator *self, void *(*call)(void *), void *argument)
{
    return self->fiber ? call_on_fiber(self, (guarded_call){call, argument, .in_place = true})
                       : call_with_registers_saved(self, call, argument, NULL, true);
}

static void enter_on_return(stack_view *stack)
{
    mutator *self = (mutator *)lull_self_();
    safe_require_known_stack(self, stack->pointer);
    stack->fake_stack = stack_current_fake();
    if (stack->guard)
        _pthread_cleanup_push(stack->guard, leave_on_exit, stack->guard->__arg);
    safe_enter(self, stack);
}

void *running_call(mutator *self, void *(*call)(void *), void *argument)
{
    __attribute__((cleanup(enter_on_return))) stack_view stack = self->stack;
    if (stack.guard) /* the list is the thread's, and the fiber may leave it */
        drop_guard(stack.guard);
    safe_leave(self);
    return call(argument);
}

/* Leaving the safe state is what waits. */
static void *do_nothing(void *argument)
{
    return argument;
}

void safe_poll(mutator *self)
{
    if (!mutator_is_safe(self))
        call_with_registers_saved(self, do_nothing, NULL, NULL, false);
}

/* The alternate stack may be a local or thread-local array, and so lie within the thread's own. */
bool safe_is_on_unknown_alternate_stack(const mutator *self, const ucontext_t *context)
{
    return (uintptr_t)context - (uintptr_t)context->uc_stack.ss_sp < context->uc_stack.ss_size &&
           !is_in_alternate_handler(self, context);
}

void safe_on_signal(int signal, siginfo_t *information, void *context)
{
    (void)signal, (void)information;
    KEEP_ERRNO;
    mutator *self = mutator_current();
    if (!self)
        return;
    /* relaxed: this only allows the next signal, which the leader sends if this one is declined. */
    uint32_t state = atomic_fetch_and_explicit(&self->state, ~(uint32_t)MUTATOR_PENDING, memory_order_relaxed);
    /* The kernel has saved every register above this frame, unless a host's handler is running on its own stack. */
    if (!(state & MUTATOR_SAFE) && !__atomic_load_n(&self->fast.no_safepoint, __ATOMIC_RELAXED) &&
        world_is_stopping(self->world) && !self->returning &&
        safe_view_from(self, __builtin_frame_address(0)).pointer &&
        !safe_is_on_unknown_alternate_stack(self, context) && !self->waiting) {
        if (!load_relaxed(self->world->rendezvous))
            add_relaxed(self->world->signalled_stops, 1);
        call_with_registers_saved(self, do_nothing, NULL, context, false);
    }
}
