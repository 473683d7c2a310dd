#include "safepoint/wait.h"

#include "safepoint/stack.h"
#include "support/reentry.h"

#ifdef __x86_64__
#define LOWEST_LIVE_ADDRESS(context) ((uintptr_t)(context)->uc_mcontext.gregs[REG_RSP] - 128) /* the red zone */
#else
#define LOWEST_LIVE_ADDRESS(context) ((uintptr_t)(context)->uc_mcontext.sp)
#endif

__thread volatile unsigned wait_handlers_run;

static void set_waiting(mutator *self, wait_phase phase)
{
    atomic_signal_fence(memory_order_seq_cst);
    self->waiting = phase;
    atomic_signal_fence(memory_order_seq_cst);
}

/* A handler may have left by longjmp. If its frame then still looks whole, a pause only takes needless care. */
__attribute__((no_sanitize("address"))) static const ucontext_t *live_handler(mutator *self, const stack_view *view)
{
    const ucontext_t *context = self->handler.context;
    uintptr_t low = (uintptr_t)(view->detour ? view->detour : view->pointer);
    uintptr_t high = view->detour ? view->detour_high : self->running_high;
    bool is_above = (uintptr_t)context > low && (uintptr_t)context < high;
    if (is_above && context->uc_link == context)
        return context;
    /* A visit to the side stack may have come between. */
    if (view->detour && mutator_runs_on(self, context) && (const uintptr_t *)context > view->pointer)
        return context;
    return NULL;
}

static void on_exit_from_fiber(UNUSED void *unused)
{
    wait_finish();
}

/* Not inlined, so that its frame lies below the registers that its caller has saved. */
__attribute__((noinline, no_sanitize("address"))) void wait_begin(wait_record *record, const ucontext_t *interrupted)
{
    mutator *self = mutator_current();
    record->has_begun = false;
    if (!self || mutator_is_safe(self) || self->waiting || self->returning ||
        __atomic_load_n(&self->fast.no_safepoint, __ATOMIC_RELAXED)) /* relaxed: this thread's own */
        return;
    const uintptr_t *frame = __builtin_frame_address(0);
    if (LIKELY(!interrupted && !reentry_depth && !self->fiber && !self->handler.context && !self->side.departed &&
               mutator_runs_on(self, frame) && !fake_stacks_are_possible())) {
        record->has_begun = true;
        set_waiting(self, WAIT_BEGINNING);
        safe_enter_plain_wait(self, frame);
        return;
    }
    stack_view view = safe_view_from(self, frame);
    if (UNLIKELY(!view.pointer))
        return;
    /* A handler may have split an allocation or a store, as the stop signal does. */
    view.interrupted = interrupted || !self->handler.context ? interrupted : live_handler(self, &view);
    if (reentry_depth && !view.interrupted) /* INV-OWN-WAITS */
        return;
    view.fake_stack = stack_current_fake();
    record->has_begun = true;
    set_waiting(self, WAIT_BEGINNING);
    if (UNLIKELY(self->fiber))
        _pthread_cleanup_push(view.guard = &record->guard, on_exit_from_fiber, NULL);
    safe_enter_wait(self, &view);
}

void wait_finish(void)
{
    mutator *self = (mutator *)lull_self_();
    if (UNLIKELY(&self->fast == &unattached_thread || !self->waiting))
        return;
    struct _pthread_cleanup_buffer *guard = self->stack.guard;
    unsigned handlers = wait_handlers_run;
    safe_leave_wait(self);
    if (UNLIKELY(handlers != wait_handlers_run))
        mutator_set_limit(self, 0); /* it may have been read before a pause that a handler let in */
    if (UNLIKELY(guard))
        _pthread_cleanup_pop(guard, 0);
}

static void note_handler(mutator *self, int number, ucontext_t *context)
{
    uintptr_t low = (uintptr_t)context->uc_stack.ss_sp, bytes = context->uc_stack.ss_size;
    uintptr_t left = LOWEST_LIVE_ADDRESS(context) & ~(WORD - 1);
    context->uc_link = context; /* the kernel does not read it back */
    self->handler.context = context;
    if ((uintptr_t)context - low >= bytes || left - low < bytes)
        return;
    /* After a fault, the stack pointer may be beyond the stack. */
    bool is_known =
        number != SIGSEGV && number != SIGBUS && !self->side.departed && mutator_runs_on(self, (void *)left);
    self->handler.departed = is_known ? (const uintptr_t *)left : NULL;
    self->handler.low = low;
    atomic_signal_fence(memory_order_seq_cst);
    self->handler.bytes = bytes;
}

__attribute__((no_sanitize("address"))) void wait_run_handler(signal_handler *handler, int number,
                                                              siginfo_t *information, ucontext_t *context)
{
    mutator *self = mutator_current();
    wait_handlers_run++;
    if (!self) {
        handler(number, information, context);
        return;
    }
    handler_frame outer = self->handler;
    wait_phase phase = self->waiting;
    stack_view view = self->stack;
    bool was_safe = mutator_is_safe(self), was_unstoppable = self->fast.no_safepoint;
    note_handler(self, number, context);
    if (phase == WAIT_BEGUN) {
        wait_finish();
    } else if (phase == WAIT_BEGINNING) {
        set_waiting(self, NOT_WAITING);
        lull_set_no_safepoint_(&self->fast, 0);
    }

    handler(number, information, context);

    self = mutator_current(); /* a fiber may have changed threads */
    if (!self)
        return;
    if (phase) {
        set_waiting(self, WAIT_BEGINNING);
        lull_set_no_safepoint_(&self->fast, 1);
        self->stack = view;
        if (phase == WAIT_BEGUN && view.guard)
            _pthread_cleanup_push(view.guard, on_exit_from_fiber, NULL);
        if (was_safe)
            safe_enter_wait(self, &view);
        set_waiting(self, phase);
        lull_set_no_safepoint_(&self->fast, was_unstoppable);
    }
    self->handler = outer;
}
