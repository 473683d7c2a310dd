/* Fibers that park with objects in their locals, move between threads, get mail while parked, end and begin again.
 *
 * A worker that has a fiber's claim may resume it, and lends it its own random state until it parks. */
#include "../shelf.h"

#include <errno.h>
#include <string.h>
#include <ucontext.h>

enum { BALLAST_PERCENT = 25, FIBERS = 256, STACK_BYTES = 128 << 10, PARCEL_BYTES = 96, DEEPEST = 4 };

typedef struct strand {
    claim claim;
    bool has_ended;
    void *stack;
    lull_fiber *fiber;
    ucontext_t context, *home;
    worker *runner;
    parcel **mailbox; /* on its stack; NULL until it has started */
    label mail;
    uint64_t pauses_at_parking;
} strand;

static shelf ballast;
static strand *strands;
static _Thread_local strand *starting;
/* relaxed: these guard no data. */
static bool changed_threads, slept_long;
static bool is_audited;

static void churn(worker *self)
{
    for (size_t steps = random_below(self, 8); steps > 0; steps--) {
        shelf_renew_any(&ballast, self);
        make_garbage(1024);
    }
}

/* Takes a parcel out of the ballast, so that an old object too is held by nothing but a fiber. */
static parcel *take_parcel(worker *self, label *name)
{
    size_t slot = random_below(self, ballast.length);
    if (one_in(self, 2) || !claim_try(&ballast.claims[slot]))
        return parcel_new(*name = label_new(self, PARCEL_BYTES));
    parcel *taken = lull_array_get(lull_handle_get(ballast.parcels), slot);
    *name = ballast.labels[slot];
    shelf_put(&ballast, slot, label_new(self, label_bytes(*name)), SIZE_MAX);
    claim_release(&ballast.claims[slot]);
    return taken;
}

static void park(strand *self)
{
    const worker *before = self->runner;
    self->pauses_at_parking = lull_stats_get().young_pauses;
    lull_fiber_swapcontext(NULL, &self->context, self->home);
    if (self->runner != before)
        __atomic_store_n(&changed_threads, true, __ATOMIC_RELAXED);
    if (lull_stats_get().young_pauses > self->pauses_at_parking + 3)
        __atomic_store_n(&slept_long, true, __ATOMIC_RELAXED);
    parcel_check(*self->mailbox, self->mail, "a parcel stored into a parked fiber");
}

static NOINLINE void hold_and_park(strand *self, unsigned depth) /* NOLINT(misc-no-recursion) */
{
    label name = 0;
    const parcel *held = take_parcel(self->runner, &name);
    do {
        churn(self->runner);
        if (depth < DEEPEST && one_in(self->runner, 2)) {
            hold_and_park(self, depth + 1);
        } else if (one_in(self->runner, 256)) {
            lull_poll(NULL, 0, 1);
        } else {
            scrub_stack();
            park(self);
        }
        parcel_check(held, name, "a parcel in a fiber's local");
    } while (!is_audited && !one_in(self->runner, 2));
}

static void run_strand(void)
{
    strand *self = starting;
    parcel *mailbox = NULL;
    self->mailbox = &mailbox;
    self->mail = 0;
    hold_and_park(self, 0);
    self->mailbox = NULL;
    self->has_ended = true;
    lull_fiber_finish(NULL);
    setcontext(self->home);
}

static void begin(strand *fresh)
{
    fresh->has_ended = false;
    fresh->fiber = required(lull_fiber_new(fresh->stack, STACK_BYTES));
    if (getcontext(&fresh->context) != 0)
        fail("cannot make a context: %s", strerror(errno));
    fresh->context.uc_stack = (stack_t){.ss_sp = fresh->stack, .ss_size = STACK_BYTES};
    fresh->context.uc_link = NULL;
    makecontext(&fresh->context, run_strand, 0);
}

static NOINLINE void resume(worker *self, strand *other)
{
    label name = label_new(self, PARCEL_BYTES);
    const parcel *left_behind = parcel_new(name);
    ucontext_t home;
    starting = other;
    other->home = &home;
    other->runner = self;
    lull_fiber_swapcontext(other->fiber, &home, &other->context);
    other->home = NULL;
    parcel_check(left_behind, name, "a parcel on the stack of a thread that ran a fiber");
    if (other->has_ended) {
        lull_fiber_free(other->fiber);
        begin(other);
    }
}

static NOINLINE void send_mail(worker *self, strand *other)
{
    if (other->mailbox)
        lull_fiber_store(other->fiber, other->mailbox, take_parcel(self, &other->mail));
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        /* The early fibers run often, and the late ones stay parked through many pauses. */
        strand *other = &strands[random_below(self, FIBERS >> random_below(self, 3) * 3)];
        if (claim_try(&other->claim)) {
            worker_doing(self, "running a fiber");
            if (one_in(self, 2))
                send_mail(self, other);
            else
                resume(self, other);
            claim_release(&other->claim);
        }
        worker_doing(self, "renewing old objects");
        churn(self);
    }
}

static void prepare(worker *self, scale size)
{
    shelf_prepare_ballast(&ballast, self, size.heap_bytes / 100 * BALLAST_PERCENT);
    strands = model_new(FIBERS, sizeof *strands);
    for (strand *each = strands; each < strands + FIBERS; each++) {
        each->stack = model_new(1, STACK_BYTES);
        begin(each);
    }
}

/* Each fiber checks all its frames as it ends, and its successor parks for the next audit. */
static void audit(worker *self)
{
    shelf_audit(&ballast, self);
    is_audited = true;
    for (strand *each = strands; each < strands + FIBERS; each++) {
        resume(self, each);
        resume(self, each);
        worker_advance(self);
    }
}

static const char *unprovoked(void)
{
    if (!__atomic_load_n(&slept_long, __ATOMIC_RELAXED))
        return "no fiber stayed parked through four young pauses";
    return __atomic_load_n(&changed_threads, __ATOMIC_RELAXED) ? NULL : "no fiber changed threads";
}

const harness fibers_harness = {
    .name = "fibers",
    .purpose = "Fibers that park, change threads, get mail while parked, and end",
    .heap_mebibytes = 32,
    .threads_per_core = 2,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .unprovoked = unprovoked,
};
