/* Registering fibers and switching between them. safepoint/fiber.h says why it is safe. */
#include "runtime/core/attach.h"
#include "safepoint/stack.h"
#include "safepoint/thread_name.h"
#include "support/metadata.h"

#include <sys/auxv.h>

/* Of a fiber's stack, for any call and the stop signal's handler on top of it. Deeper work is done on the side stack.
 */
#define CALL_RESERVE (4 * KIB)
#define SMALLEST_STACK (16 * KIB)

/* The kernel's frame for the signal comes on top. No x86-64 processor needs more than SMALLEST_STACK for both. */
static size_t smallest_stack(void)
{
    KEEP_ERRNO;
    return MAX(SMALLEST_STACK, CALL_RESERVE + getauxval(AT_MINSIGSTKSZ));
}

lull_fiber *lull_fiber_new(void *stack, size_t bytes)
{
    mutator *self = runtime_enter("register a fiber");
    if (!self)
        return NULL;
    collector *gc = runtime_collector();
    uintptr_t low = (uintptr_t)stack;
    if (!low || bytes < smallest_stack() || bytes > UINTPTR_MAX - low || heap_contains(&gc->heap, low)) {
        errno = EINVAL;
        error_set(
            "lull_fiber_new needs the lowest address and the size of a stack of at least %zu KiB outside the heap, "
            "not %zu bytes at %p.",
            round_up(smallest_stack(), KIB) / KIB, bytes, stack);
        return NULL;
    }
    lull_fiber *fiber = metadata_allocate(sizeof *fiber);
    if (!fiber) {
        errno = ENOMEM;
        return NULL;
    }
    fiber->low = low;
    fiber->high = (low + bytes) & ~(WORD - 1);
    fiber->stack.pointer = (const uintptr_t *)fiber->high;
    store_relaxed(fiber->state, FIBER_PARKED);
    no_safepoint_begin(self);
    fiber_table_add(&gc->fibers, fiber);
    no_safepoint_end(self);
    return fiber;
}

static void free_pins(collector *gc, uint32_t number)
{
    while (number) {
        lull_handle *pin = &gc->roots.handles[number];
        number = gc->fibers.next_pins[number];
        SCHEDULE_POINT(RELEASING_FIBER_PIN);
        lull_handle_free(pin);
    }
}

static void require_parked(mutator *self, const lull_fiber *fiber, const char *action)
{
    if (fiber == self->fiber)
        runtime_follow_exit(self);
    if (load_relaxed(fiber->state) == FIBER_RUNNING)
        error_fatal("thread \"%s\" tried to %s a fiber that is running: leave it through lull_fiber_switch, "
                    "lull_fiber_swapcontext or lull_fiber_finish first",
                    thread_name_own(self).text, action);
}

void lull_fiber_free(lull_fiber *fiber)
{
    if (!fiber)
        return;
    mutator *self = runtime_enter_or_abort("free a fiber");
    collector *gc = runtime_collector();
    require_parked(self, fiber, "free");
    no_safepoint_begin(self);
    uint32_t pins = fiber_table_remove(&gc->fibers, fiber);
    root_tables_release(&gc->roots, fiber->low, fiber->high - fiber->low);
    no_safepoint_end(self);
    free_pins(gc, pins);
    fake_loans_end(&fiber->loans);
    metadata_free(fiber);
}

/* Returns in a no-safepoint section, with the fiber listed and without pins. */
static void begin_with_fiber_awake(mutator *self, lull_fiber *fiber)
{
    no_safepoint_begin(self);
    if (LIKELY(load_relaxed(fiber->listed) && load_relaxed(fiber->state) != FIBER_RESTLESS))
        return;
    collector *gc = runtime_collector();
    uint32_t pins = fiber_table_list(&gc->fibers, fiber);
    add_relaxed(fiber->wakers, 1);
    no_safepoint_end(self);
    free_pins(gc, pins);
    no_safepoint_begin(self);
    sub_relaxed(fiber->wakers, 1);
}

void lull_fiber_store(lull_fiber *fiber, void *slot, const void *object)
{
    mutator *self = runtime_enter_or_abort("store into a fiber");
    begin_with_fiber_awake(self, fiber);
    fiber_stir(fiber);
    __atomic_store_n((const void **)slot, object, __ATOMIC_RELEASE); /* release: as for a field */
    no_safepoint_end(self);
}

static void map_side_stack(mutator *self)
{
    static _Atomic bool has_warned;
    /* relaxed: this only decides who warns. */
    if (!side_stack_map(&self->side) && !exchange_relaxed(has_warned, true))
        error_warn("thread \"%s\" could not map a stack for its pauses, so they may use 10 KiB of a fiber's: raise the "
                   "process's memory limits",
                   thread_name_own(self).text);
}

static void keep_fake_frames(const mutator *self, const uintptr_t *frame)
{
    if (self->fiber)
        fake_loans_renew(&self->fiber->loans, frame, self->fiber->high);
    else
        fake_stack_offer();
}

/* Not inlined, so that its frame lies below the registers that its caller has saved. No poll may follow, since the
 * thread is not on the stack that it has announced; if a stop is waiting, the signal reaches it there. Returns the
 * fiber that the thread leaves. */
__attribute__((noinline)) static const lull_fiber *announce(lull_fiber *to, bool finishes)
{
    mutator *self = runtime_enter_or_abort("switch fibers");
    const uintptr_t *frame = __builtin_frame_address(0);
    safe_require_known_stack(self, frame);
    if (self->side.departed)
        error_fatal("thread \"%s\" cannot switch fibers inside a call of lull's: write to a stream that does not",
                    thread_name_own(self).text);
    if (to)
        require_parked(self, to, "switch to");
    if (!self->fiber && (finishes || !to))
        error_fatal("thread \"%s\" is on its own stack, so it has no fiber to leave", thread_name_own(self).text);
    if (UNLIKELY(!self->side.low) && !self->fiber)
        map_side_stack(self);
    if (UNLIKELY(fake_stacks_are_possible()) && !finishes)
        keep_fake_frames(self, frame);
    if (to)
        begin_with_fiber_awake(self, to);
    else
        no_safepoint_begin(self);
    const lull_fiber *left = self->fiber;
    fiber_enter(self, to, (stack_view){.pointer = finishes ? (const uintptr_t *)self->running_high : frame});
    self->returning = mutator_runs_on(self, frame);
    no_safepoint_end_without_poll(self);
    SCHEDULE_POINT(SWITCHING_FIBERS);
    return left;
}

/* Not inlined, because this may be another thread than the one that left. */
__attribute__((noinline)) static void arrive(const lull_fiber *fiber, unsigned nesting)
{
    mutator *self = mutator_current();
    if (self->fiber != fiber) /* or the thread would be taken for one that is exiting */
        safe_fail_on_unknown_stack(self);
    self->nesting = nesting;
    atomic_signal_fence(memory_order_seq_cst);
    self->returning = false;
    lull_safepoint();
}

static void swap_contexts(void *context);

__attribute__((noinline, no_sanitize("address"))) void lull_fiber_switch(lull_fiber *to, void (*jump)(void *),
                                                                         void *argument)
{
    __builtin_unwind_init();
    const lull_fiber *left = announce(to, false);
    if (to && jump != swap_contexts)
        to->has_own_switch = true;
    /* The count goes with the stack that the calls are on. */
    mutator *self = mutator_current();
    unsigned nesting = self->nesting;
    self->nesting = 0;
    jump(argument);
    arrive(left, nesting);
    lull_keep_alive(argument); /* and no tail call */
}

typedef struct swap {
    ucontext_t *save;
    const ucontext_t *resume;
} swap;

static void swap_contexts(void *context)
{
    const swap *contexts = context;
    if (swapcontext(contexts->save, contexts->resume) != 0)
        error_fatal("swapcontext failed (%m)");
}

void lull_fiber_swapcontext(lull_fiber *to, ucontext_t *save, ucontext_t *resume)
{
    /* A context brings its own signal mask, which may date from before its thread was attached. */
    sigdelset(&resume->uc_sigmask, runtime_enter_or_abort("switch fibers")->world->signal);
    lull_fiber_switch(to, swap_contexts, &(swap){save, resume});
}

void lull_fiber_finish(lull_fiber *to)
{
    announce(to, true);
}
