/* Random replacement in a cache whose size climbs from 50% to 85% of the heap and back, again and again.
 * Entries die at random, so no region empties by itself and promotion has to fill the swept holes. */
#include "../shelf.h"

enum {
    LEAST_BYTES = 200,
    MOST_BYTES = 4096,
    LOW_PERCENT = 50,
    HIGH_PERCENT = 85,
    BYTES_ON_A_STACK = 2 * MOST_BYTES, /* entries that a thread still points to after their eviction */
};

static shelf cache;
static size_t low_bytes, high_bytes;
/* relaxed: neither guards any data. */
static size_t replacements;
static bool reached_high;

/* One climb and descent takes as many replacements as renew the cache eight times. */
static size_t allowed_bytes(void)
{
    size_t climb = 4 * cache.length;
    size_t step = __atomic_fetch_add(&replacements, 1, __ATOMIC_RELAXED) % (2 * climb);
    size_t height = step < climb ? step : 2 * climb - step;
    return low_bytes + (size_t)((double)(high_bytes - low_bytes) * (double)height / (double)climb);
}

static void replace(worker *self, size_t slot, size_t most_bytes)
{
    shelf_put(&cache, slot, label_new(self, random_between(self, LEAST_BYTES, MOST_BYTES)), most_bytes);
}

/* A reader that takes no claim sees some whole entry, whichever it is. */
static void read_racing(worker *self)
{
    const parcel *entry = lull_array_get(lull_handle_get(cache.parcels), random_below(self, cache.length));
    if (entry)
        parcel_check(entry, entry->label, "an entry read while others replace it");
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        worker_doing(self, "replacing an entry");
        size_t slot = random_below(self, cache.length);
        if (claim_try(&cache.claims[slot])) {
            replace(self, slot, allowed_bytes());
            claim_release(&cache.claims[slot]);
        }
        if (shelf_bytes(&cache) > high_bytes - high_bytes / 100)
            __atomic_store_n(&reached_high, true, __ATOMIC_RELAXED);
        worker_doing(self, "reading entries");
        read_racing(self);
        shelf_swap_any(&cache, self);
        make_garbage(MOST_BYTES);
    }
}

static void prepare(worker *self, scale size)
{
    size_t on_stacks = (size_t)size.threads * BYTES_ON_A_STACK;
    if (on_stacks > size.heap_bytes / 4)
        fail("%u threads need a heap of at least %zu bytes", size.threads, 4 * on_stacks);
    low_bytes = size.heap_bytes / 100 * LOW_PERCENT;
    high_bytes = size.heap_bytes / 100 * HIGH_PERCENT - on_stacks;
    shelf_prepare(&cache, size.heap_bytes / ((LEAST_BYTES + MOST_BYTES) / 2));
    for (size_t slot = 0; slot < cache.length; slot++) {
        replace(self, slot, low_bytes);
        worker_advance(self);
    }
}

static void audit(worker *self)
{
    shelf_audit(&cache, self);
}

static const char *unprovoked(void)
{
    return __atomic_load_n(&reached_high, __ATOMIC_RELAXED) ? NULL : "the cache never reached 85% of the heap";
}

const harness cache_harness = {
    .name = "cache",
    .purpose = "Random replacement at 50% to 85% of the heap",
    .heap_mebibytes = 32,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .unprovoked = unprovoked,
};
