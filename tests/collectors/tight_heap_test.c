/* G1 where whole regions are hard to come by: cycles and mixed pauses must do, without a full pause. */
#include "tests/harness/product.h"

/* Objects that die in random order. Each is stamped with its length. */
typedef struct table {
    lull_array *slots;
    size_t *lengths;
    size_t count, live_bytes;
    uint64_t random;
} table;

enum { OVERHEAD_BYTES = 12 }; /* an object's header, and its mean padding */

static void drop_one(table *self)
{
    size_t index = random_below(&self->random, self->count--), bytes = self->lengths[index];
    if (!stamped_intact(lull_array_get(self->slots, index), bytes, bytes))
        ck_abort_msg("an object of %zu bytes is damaged", bytes);
    self->live_bytes -= bytes + OVERHEAD_BYTES;
    self->lengths[index] = self->lengths[self->count];
    lull_array_set(self->slots, index, lull_array_get(self->slots, self->count));
    lull_array_set(self->slots, self->count, NULL);
}

/* The mean size goes from `from` to `to`, so that the holes of the dead suit the new objects less and less. */
static void drift(table *self, size_t most_live, size_t from, size_t to)
{
    size_t total = 2 * most_live;
    for (size_t done = 0; done < total;) {
        size_t mean = (from * (total - done) + to * done) / total;
        size_t bytes = (mean / 4 * 3 + random_below(&self->random, mean / 2)) / 8 * 8;
        while (self->live_bytes + bytes > most_live)
            drop_one(self);
        void *fresh = stamped_new(bytes, bytes);
        if (!fresh)
            ck_abort_msg("no room for %zu bytes", bytes);
        lull_array_set(self->slots, self->count, fresh);
        self->lengths[self->count++] = bytes;
        self->live_bytes += bytes + OVERHEAD_BYTES;
        make_garbage(bytes);
        done += bytes;
    }
}

TEST_EACH(sizes_may_drift_in_a_heap_of_five_quarters_of_the_live_data, 2)
{
    enum { HEAP_MIB = 40, SLOTS = 120000 };
    static const size_t means[] = {400, 2000, 9000, 24000, 400};
    start_heap(G1, "-Xms%dm -Xmx%dm -XX:MaxGCPauseMillis=%d" UNVERIFIED, HEAP_MIB, HEAP_MIB, _i ? 1 : 10);
    table all = {lull_array_new(SLOTS), calloc(SLOTS, sizeof(size_t)), 0, SLOTS * sizeof(void *), .random = 1};
    for (size_t i = 1; i < sizeof means / sizeof *means; i++)
        drift(&all, HEAP_MIB * MIB / 5 * 4, means[i - 1], means[i]);
    while (all.count)
        drop_one(&all);
    free(all.lengths);
    lull_stats stats = lull_stats_get();
    ck_assert_uint_gt(stats.mixed_pauses, 0);
    ck_assert_uint_eq(stats.full_pauses, 0);
    ck_assert_uint_lt(stats.evacuation_failures, stats.pauses / 10);
}

TEST_EACH(many_pins_may_come_and_go, 2)
{
    enum { PINS = 130000, BYTES = 96 };
    start_heap(G1, "-Xmx32m -XX:MaxGCPauseMillis=%d" UNVERIFIED, _i ? 1 : 10);
    lull_handle **pins = calloc(PINS, sizeof(lull_handle *));
    uint64_t random = 1;
    size_t damaged = 0;
    for (size_t step = 0; step < (size_t)3 * PINS; step++) {
        size_t index = step < PINS ? step : random_below(&random, PINS);
        if (pins[index]) {
            damaged += !stamped_intact(lull_handle_get(pins[index]), BYTES, index);
            lull_handle_free(pins[index]);
        }
        pins[index] = lull_pin(stamped_new(BYTES, index));
        make_garbage(800);
    }
    free(pins);
    ck_assert_uint_eq(damaged, 0);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

Suite *test_suite(void)
{
    return registered_suite("tight_heap");
}
