/* A thread's side of the handshake in world.h. */
#include "safepoint/stack.h"
#include "safepoint/world.h"
#include "support/error.h"
#include "support/schedule.h"

static void become_safe(mutator *self)
{
    /* seq_cst: releases this thread's writes to the leader, and takes part in INV-STOPPED. */
    uint32_t before = atomic_fetch_or(&self->state, MUTATOR_SAFE);
    if (LIKELY(!before))
        return;
    /* acquire: the send has ended before the kernel is entered. */
    for (unsigned turns = 0; atomic_load_explicit(&self->state, memory_order_acquire) & MUTATOR_SENDING;)
        os_spin(&turns);
    os_yield();
}

static void safe_enter(mutator *self, stack_view stack)
{
    busy_begin(self);
    self->stack = stack;
    mutator_set_limit(self, 0); /* so that allocating in a blocking call is noticed */
    SCHEDULE_POINT(ENTERING_SAFE);
    become_safe(self);
    lull_set_busy_(&self->fast, 0);
}

void safe_leave(mutator *self)
{
    busy_begin(self);
    for (;;) {
        /* relaxed: a leader that sees this thread running, below, sets the flag after this. */
        __atomic_store_n(&self->fast.poll, 0, __ATOMIC_RELAXED);
        /* seq_cst: the load must not pass the store (INV-STOPPED). It also acquires the last pause's writes. */
        atomic_fetch_and(&self->state, ~(uint32_t)MUTATOR_SAFE);
        SCHEDULE_POINT(LEAVING_SAFE);
        if (LIKELY(!(atomic_load(&self->world->stops) & 1)))
            break;
        become_safe(self);
        for (unsigned turns = 0; world_is_stopping(self->world);)
            world_await(self->world, &turns);
    }
    mutator_set_limit(self, self->open_limit);
    lull_set_busy_(&self->fast, 0);
}

void safe_enter_for_good(mutator *self)
{
    safe_enter(self, (stack_view){.pointer = (const uintptr_t *)self->stack_high});
}

static bool is_on_own_stack(const mutator *self, const void *frame)
{
    return (uintptr_t)frame >= self->stack_low && (uintptr_t)frame < self->stack_high;
}

/* Not inlined, so that its frame lies below the registers that its caller has saved. */
__attribute__((noinline)) static void enter_from_here(mutator *self, const ucontext_t *interrupted)
{
    const uintptr_t *frame = __builtin_frame_address(0);
    if (UNLIKELY(!is_on_own_stack(self, frame)))
        error_fatal("thread \"%s\" is running on a stack that lull does not know", self->name);
    safe_enter(self, (stack_view){frame, interrupted, stack_current_fake()});
}

static void leave_on_return(mutator *const *self)
{
    safe_leave(*self);
}

__attribute__((noinline, no_sanitize("address"))) static void *
call_with_registers_saved(mutator *self, void *(*call)(void *), void *argument, const ucontext_t *interrupted)
{
    __builtin_unwind_init();
    void *volatile kept = argument; /* pins what it points into */
    enter_from_here(self, interrupted);
    __attribute__((cleanup(leave_on_return), unused)) mutator *leaving = self;
    void *result = call(argument);
    (void)kept;
    return result;
}

void *safe_call(mutator *self, void *(*call)(void *), void *argument)
{
    return call_with_registers_saved(self, call, argument, NULL);
}

typedef struct way_back {
    mutator *self;
    stack_view stack;
} way_back;

static void enter_on_return(const way_back *way)
{
    safe_enter(way->self, way->stack);
}

void *running_call(mutator *self, void *(*call)(void *), void *argument)
{
    __attribute__((cleanup(enter_on_return), unused)) way_back way = {self, self->stack};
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
        safe_call(self, do_nothing, NULL);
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
    if (!(state & MUTATOR_SAFE) && !__atomic_load_n(&self->fast.busy, __ATOMIC_RELAXED) &&
        world_is_stopping(self->world) && is_on_own_stack(self, __builtin_frame_address(0)))
        call_with_registers_saved(self, do_nothing, NULL, context);
}
