/* No allocation fails while less than half of the heap is alive, whatever is pinned where.
 *
 * In each round a thread scatters pins among garbage, in one of the ways to hold an object in place. It keeps them
 * while it fills its share of the half with objects of one size, which need not fit between any two pins. */
#include "../parcel.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_PINS = 8192,
    OVERHEAD_BYTES = 48, /* two headers, and their alignment */
    PAGE_BYTES = 4096,
    STACK_BYTES = 256 << 10,
};

typedef enum way { BY_HANDLE, BY_STACK, BY_RANGE, BY_FIBER, BY_BEING_FIXED, WAYS } way;

typedef struct stake {
    label name;
} stake;
LULL_TYPE(stake);

typedef struct pin_round {
    worker *self;
    size_t count, claimed_bytes;
    label *labels;
    void *volatile *places; /* where the pinned objects are named */
    ucontext_t home, away;
} pin_round;

static size_t heap_bytes, most_pins;
static unsigned threads;
static size_t live_bytes;   /* relaxed: only a count */
static unsigned ways_tried; /* relaxed: only reported */
static __thread pin_round *starting;

/* Counts an object as alive until the round ends. False if that would make half of the heap. */
static bool claim_bytes(pin_round *round, size_t bytes)
{
    bytes += bytes > 32000 ? PAGE_BYTES : OVERHEAD_BYTES;
    round->claimed_bytes += bytes;
    if (__atomic_add_fetch(&live_bytes, bytes, __ATOMIC_RELAXED) < heap_bytes / 2 - (size_t)threads * PAGE_BYTES)
        return true;
    round->claimed_bytes -= bytes;
    __atomic_sub_fetch(&live_bytes, bytes, __ATOMIC_RELAXED);
    return false;
}

static size_t any_size(worker *self, unsigned least_bits, unsigned most_bits)
{
    size_t least = (size_t)1 << random_between(self, least_bits, most_bits);
    return least + random_below(self, least);
}

static NOINLINE void scatter(pin_round *round, way how)
{
    worker *self = round->self;
    worker_doing(self, "scattering pins");
    size_t bytes = one_in(self, 8) ? any_size(self, 8, 15) : 16, gap = MIN(any_size(self, 6, 15), PAGE_BYTES * 8);
    size_t wanted = MIN(most_pins, 2 * heap_bytes / threads / (gap + bytes) + 1);
    for (; round->count < wanted && claim_bytes(round, bytes + sizeof(parcel)); round->count++) {
        label name = round->labels[round->count] = label_new(self, bytes);
        void *object = how == BY_BEING_FIXED ? required(LULL_NEW_FIXED(stake)) : (void *)parcel_new(name);
        if (how == BY_BEING_FIXED)
            ((stake *)object)->name = name;
        round->places[round->count] = how == BY_HANDLE        ? required(lull_pin(object))
                                      : how == BY_BEING_FIXED ? required(lull_handle_new(object))
                                                              : object;
        for (size_t made = 0; made < gap; made += PAGE_BYTES / 2)
            required(lull_alloc_bytes(MIN(gap - made, PAGE_BYTES / 2)));
        for (size_t made = 0; how == BY_BEING_FIXED && made < gap / 16; made += sizeof(stake))
            required(LULL_NEW_FIXED(stake));
        worker_advance(self);
    }
}

static NOINLINE void fill(pin_round *round)
{
    worker *self = round->self;
    worker_doing(self, "allocating among pins");
    size_t bytes = MIN(any_size(self, 7, 21), heap_bytes / 8), count = heap_bytes / 2 / threads / bytes + 1, made = 0;
    if (!claim_bytes(round, (count + 1) * sizeof(void *)))
        return;
    lull_array *kept = required(lull_array_new(count));
    label *labels = model_new(count, sizeof *labels);
    for (; made < count && claim_bytes(round, bytes + sizeof(parcel)); made++, worker_advance(self))
        lull_array_set(kept, made, parcel_new(labels[made] = label_new(self, bytes)));
    for (size_t i = 0; i < made; i++) {
        parcel_check(lull_array_get(kept, i), labels[i], "a parcel among pins");
        lull_array_set(kept, i, NULL);
    }
    free(labels);
}

static NOINLINE void release(pin_round *round, way how)
{
    for (size_t i = 0; i < round->count; i++) {
        lull_handle *handle = how == BY_HANDLE || how == BY_BEING_FIXED ? round->places[i] : NULL;
        const void *object = handle ? lull_handle_get(handle) : round->places[i];
        if (how != BY_BEING_FIXED)
            parcel_check(object, round->labels[i], "a pinned parcel");
        else if (((const stake *)object)->name != round->labels[i])
            fail("expected a fixed object to keep its contents, found them changed");
        lull_handle_free(handle);
        round->places[i] = NULL;
    }
}

static void hold_in_a_fiber(void)
{
    pin_round *round = starting;
    void *volatile places[MOST_PINS];
    round->places = memset((void *)places, 0, sizeof places);
    scatter(round, BY_FIBER);
    lull_fiber_swapcontext(NULL, &round->away, &round->home);
    release(round, BY_FIBER);
    lull_fiber_finish(NULL);
    setcontext(&round->home);
}

static NOINLINE void run_with_a_fiber(pin_round *round)
{
    void *stack = model_new(STACK_BYTES, 1);
    lull_fiber *fiber = required(lull_fiber_new(stack, STACK_BYTES));
    if (getcontext(&round->away) != 0)
        fail("cannot make a context: %s", strerror(errno));
    round->away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&round->away, hold_in_a_fiber, 0);
    starting = round;
    lull_fiber_swapcontext(fiber, &round->home, &round->away);
    fill(round);
    lull_fiber_swapcontext(fiber, &round->home, &round->away);
    lull_fiber_free(fiber);
    free(stack);
}

static NOINLINE void run_without_a_fiber(pin_round *round, way how)
{
    void *volatile on_stack[how == BY_STACK ? most_pins : 1];
    void *outside = model_new(most_pins, sizeof(void *));
    round->places = how == BY_STACK ? memset((void *)on_stack, 0, sizeof on_stack) : outside;
    if (how == BY_RANGE && lull_roots_add(outside, most_pins * sizeof(void *)) != 0)
        fail("cannot add a range: %s", lull_last_error());
    scatter(round, how);
    fill(round);
    release(round, how);
    round->places = NULL;
    if (how == BY_RANGE)
        lull_roots_remove(outside);
    free(outside);
}

static void work(worker *self)
{
    label *labels = model_new(most_pins, sizeof *labels);
    while (worker_continues(self)) {
        pin_round round = {.self = self, .labels = labels};
        way how = (way)random_below(self, WAYS);
#ifdef __SANITIZE_THREAD__ /* it cannot follow a switch of stacks */
        how = how == BY_FIBER ? BY_STACK : how;
#endif
        if (how == BY_FIBER)
            run_with_a_fiber(&round);
        else
            run_without_a_fiber(&round, how);
        scrub_stack();
        __atomic_sub_fetch(&live_bytes, round.claimed_bytes, __ATOMIC_RELAXED);
        __atomic_fetch_or(&ways_tried, (unsigned)(round.count > 0) << how, __ATOMIC_RELAXED);
    }
    free(labels);
}

static void prepare(worker *self, scale size)
{
    (void)self;
    heap_bytes = size.heap_bytes;
    threads = size.threads;
    most_pins = MIN(MOST_PINS, 4 * MOST_PINS / threads);
}

static const char *unprovoked(void)
{
    return __atomic_load_n(&ways_tried, __ATOMIC_RELAXED) == (1U << WAYS) - 1 ? NULL : "a way to pin was not tried";
}

const harness pins_harness = {
    .name = "pins",
    .purpose = "Objects of every size among scattered pins, with half of the heap alive",
    .heap_mebibytes = 8,
    .fragments_heap = true,
    .prepare = prepare,
    .work = work,
    .unprovoked = unprovoked,
};
