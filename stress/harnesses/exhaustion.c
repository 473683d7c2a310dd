/* Out of memory and back, again and again.
 *
 * The threads fill a shared array until an allocation is refused. The first one refused checks that the heap really
 * was full, and drops a part of the parcels, while the others only read. So a refusal after that which comes too
 * early shows that the heap did not recover. */
#include "../shelf.h"

#include <errno.h>
#include <string.h>

enum {
    LEAST_BYTES = 200,
    MOST_BYTES = 4096,
    LARGE_BYTES = 100000,
    PROMISED_PERCENT = 85,             /* of the heap, in objects of the sizes above */
    BYTES_ON_A_STACK = 4 * MOST_BYTES, /* dropped parcels that a thread still points to */
    RECOVERIES_NEEDED = 2,
};

static shelf store;
static size_t promised_bytes;
static size_t steps; /* relaxed: only shares out the slots */
/* Even while the heap fills, and odd while one thread relieves it. seq_cst: whoever sees the same even value before
 * and after an allocation knows that nothing was dropped meanwhile. */
static unsigned phase;

static unsigned phase_now(void)
{
    return __atomic_load_n(&phase, __ATOMIC_SEQ_CST);
}

static void check_refusal(const void *allocation, const char *request)
{
    if (allocation || errno != ENOMEM || !*lull_last_error())
        fail("%s: expected NULL, ENOMEM and a message, found %p, '%s' and '%s'", request, allocation, strerror(errno),
             lull_last_error());
}

static void ask_for_the_impossible(worker *self)
{
    errno = 0;
    check_refusal(lull_alloc_bytes(SIZE_MAX - random_below(self, 64)), "a size that overflows");
    errno = 0;
    check_refusal(lull_array_new(SIZE_MAX / sizeof(void *) + random_below(self, 4)), "a length that overflows");
}

/* Pinned neighbours may leave no room for a large object at any occupancy, so it need not be granted. */
static NOINLINE void ask_for_a_large_object(worker *self)
{
    label name = label_new(self, LARGE_BYTES);
    errno = 0;
    parcel *large = parcel_try_new(name);
    if (large)
        parcel_check(large, name, "a large object in a full heap");
    else
        check_refusal(large, "a large object in a full heap");
}

static void relieve(worker *self, size_t bytes_at_refusal)
{
    worker_doing(self, "relieving the full heap");
    if (bytes_at_refusal < promised_bytes)
        fail("expected no refusal before %zu bytes were alive, found one at %zu", promised_bytes, bytes_at_refusal);
    ask_for_the_impossible(self);
    ask_for_a_large_object(self);
    scrub_stack();

    size_t dropped_percent = random_between(self, 20, 100);
    for (size_t slot = 0; slot < store.length; slot++) {
        if (!claim_try(&store.claims[slot]))
            continue;
        if (random_below(self, 100) < dropped_percent)
            shelf_clear(&store, slot);
        else
            shelf_check(&store, slot);
        claim_release(&store.claims[slot]);
    }
}

static void fill(worker *self, unsigned filling)
{
    worker_doing(self, "filling the heap");
    size_t slot = __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED) % store.length;
    if (!claim_try(&store.claims[slot]))
        return;
    label name = label_new(self, random_between(self, LEAST_BYTES, MOST_BYTES));
    errno = 0;
    bool refused = !store.labels[slot] && !shelf_try_put(&store, slot, name, SIZE_MAX);
    claim_release(&store.claims[slot]);
    if (!refused)
        return;

    check_refusal(NULL, "an allocation in a full heap");
    size_t bytes = shelf_bytes(&store);
    if (__atomic_compare_exchange_n(&phase, &filling, filling + 1, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
        relieve(self, bytes);
        __atomic_fetch_add(&phase, 1, __ATOMIC_SEQ_CST);
    }
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        unsigned seen = phase_now();
        if (seen % 2 == 0) {
            fill(self, seen);
            shelf_swap_any(&store, self);
        } else {
            worker_doing(self, "reading while the heap is full");
            shelf_check_any(&store, self);
            worker_nap(self, 1000);
        }
    }
}

static void prepare(worker *self, scale size)
{
    (void)self;
    size_t promised = size.heap_bytes / 100 * PROMISED_PERCENT;
    size_t on_stacks = (size_t)size.threads * BYTES_ON_A_STACK + LARGE_BYTES;
    promised_bytes = promised > on_stacks ? promised - on_stacks : 0;
    shelf_prepare(&store, size.heap_bytes / (MOST_BYTES / 4));
}

static void audit(worker *self)
{
    shelf_audit(&store, self);
}

static const char *unprovoked(void)
{
    return phase_now() / 2 >= RECOVERIES_NEEDED ? NULL : "the heap did not fill and recover twice";
}

const harness exhaustion_harness = {
    .name = "exhaustion",
    .purpose = "Out of memory and back, again and again",
    .heap_mebibytes = 16,
    .exhausts_heap = true,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .unprovoked = unprovoked,
};
