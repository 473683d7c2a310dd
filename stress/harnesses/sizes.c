/* Shifting sizes and large objects: fragmentation.
 *
 * Waves pass over a shared array, each replacing the parcels with ones of another size. A few are spared, which leaves
 * the old regions of the last wave sparse. The next wave of large objects needs that room back, through mixed pauses
 * or compaction. Meanwhile the threads move the references to the survivors about. */
#include "../shelf.h"

#include <sys/param.h>

enum {
    LIVE_PERCENT = 35,
    HEAP_BYTES_PER_SLOT = 1024,
    SPARED_ONE_IN = 12,
    LARGE_BYTES = 32768,
    CRATE_PARCELS = 64,
};

typedef struct wave {
    size_t least_bytes, most_bytes;
    unsigned laps;
    bool spares_small; /* a wave of large objects does, so that the sparse regions do not simply empty */
} wave;

static const wave waves[] = {
    {32, 600, 1, false},     {40000, 300000, 4, true}, {600, 4000, 1, false},      {32000, 34000, 3, true},
    {4000, 32000, 1, false}, {32, 1000, 1, false},     {100000, 1000000, 4, true},
};

static shelf store;
static size_t live_bytes, biggest_bytes, laps_in_all;
static claim crate_claim; /* one crate at a time, however many threads there are */
static size_t steps;      /* relaxed: only shares out the slots */

static const wave *wave_of(size_t lap, bool *is_first_lap)
{
    const wave *current = waves;
    for (lap %= laps_in_all; lap >= current->laps; current++)
        lap -= current->laps;
    *is_first_lap = lap == 0;
    return current;
}

static NOINLINE void wash_over(worker *self, size_t slot, size_t lap)
{
    bool is_first_lap = false;
    const wave *current = wave_of(lap, &is_first_lap);
    size_t present = label_bytes(store.labels[slot]);
    if (present && present < LARGE_BYTES && (is_first_lap ? one_in(self, SPARED_ONE_IN) : current->spares_small))
        return;
    /* Only so many slots are filled that a lap allocates the whole allowance once. */
    size_t bytes = MIN(random_between(self, current->least_bytes, current->most_bytes), biggest_bytes);
    if (random_below(self, bytes * store.length) < live_bytes)
        shelf_put(&store, slot, label_new(self, bytes), live_bytes);
    else
        shelf_clear(&store, slot);
}

/* A large array is born old, takes young parcels, and has them shifted by an overlapping copy. */
static NOINLINE void shift_crate(worker *self)
{
    size_t stride = random_between(self, 70, 300);
    size_t shift = random_between(self, 1, stride - 1);
    size_t length = CRATE_PARCELS * stride;
    lull_array *crate = required(lull_array_new(length));
    label names[CRATE_PARCELS];
    for (size_t i = 0; i < CRATE_PARCELS; i++) {
        names[i] = label_new(self, 0);
        lull_array_set(crate, i * stride, parcel_new(names[i]));
    }
    lull_array_copy(crate, shift, crate, 0, length - shift);
    lull_array_set(crate, 0, NULL);
    make_garbage(random_below(self, live_bytes / 8));
    for (size_t slot = 0; slot < length; slot++)
        parcel_check(lull_array_get(crate, slot), slot % stride == shift ? names[slot / stride] : 0,
                     "a slot of a large array");
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        worker_doing(self, "replacing a parcel");
        size_t step = __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED);
        size_t slot = step % store.length;
        if (claim_try(&store.claims[slot])) {
            wash_over(self, slot, step / store.length);
            claim_release(&store.claims[slot]);
        }
        worker_doing(self, "moving references");
        if (one_in(self, 8))
            shelf_swap_any(&store, self);
        if (one_in(self, 16))
            shelf_check_any(&store, self);
        if (one_in(self, 8192) && claim_try(&crate_claim)) {
            worker_doing(self, "shifting a large array");
            shift_crate(self);
            claim_release(&crate_claim);
        }
        scrub_stack(); /* or each thread could keep a dead large object */
        make_garbage(512);
    }
}

static void prepare(worker *self, scale size)
{
    (void)self;
    live_bytes = size.heap_bytes / 100 * LIVE_PERCENT;
    biggest_bytes = MIN(size.heap_bytes / MAX(64, size.threads), PARCEL_MOST_BYTES);
    for (size_t i = 0; i < COUNT_OF(waves); i++)
        laps_in_all += waves[i].laps;
    shelf_prepare(&store, size.heap_bytes / HEAP_BYTES_PER_SLOT);
}

static void audit(worker *self)
{
    shelf_audit(&store, self);
}

static const char *unprovoked(void)
{
    bool done = __atomic_load_n(&steps, __ATOMIC_RELAXED) / store.length >= laps_in_all;
    return done ? NULL : "not every size had its turn";
}

const harness sizes_harness = {
    .name = "sizes",
    .purpose = "Shifting sizes and large objects: fragmentation",
    .heap_mebibytes = 32,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .needs_mixed_pause = true,
    .unprovoked = unprovoked,
};
