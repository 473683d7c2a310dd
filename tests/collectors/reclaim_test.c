/* What every collector must free, and the shapes that it must be able to trace. */
#include "tests/harness/product.h"

enum { RINGS = 1000, RING_CELLS = 100 };

static void make_rings(lull_array *rings)
{
    for (size_t i = 0; i < RINGS; i++) {
        cell *last = cell_new(0, NULL), *first = last;
        for (size_t length = 1; length < RING_CELLS; length++) {
            LULL_SET(first, data, cell_new(length, first));
            first = LULL_GET(first, data);
        }
        LULL_SET(last, next, first);
        lull_array_set(rings, i, first);
    }
}

static void expect_rings_reclaimed(void)
{
    lull_array *rings = lull_array_new(RINGS);
    make_rings(rings);
    lull_collect();
    ck_assert_uint_ge(lull_stats_get().used_bytes, RINGS * RING_CELLS * CELL_BYTES);
    lull_array_copy(rings, 0, lull_array_new(RINGS), 0, RINGS);
    lull_collect();
    ck_assert_uint_le(lull_stats_get().used_bytes, RINGS * RING_CELLS * CELL_BYTES / 10);
}

TEST_UNDER_ALL(a_full_pause_reclaims_unreachable_cycles)
{
    start_heap(_i, SMALL_HEAP);
    expect_rings_reclaimed();
}

TEST_UNDER(a_concurrent_cycle_reclaims_unreachable_cycles, G1, CMS_SERIAL_YOUNG)
{
    start_heap(_i, SMALL_HEAP "-XX:+ExplicitGCInvokesConcurrent -XX:MaxTenuringThreshold=0");
    expect_rings_reclaimed();
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

TEST_UNDER_ALL(old_and_large_garbage_is_reclaimed_unasked)
{
    enum { SLOTS = 2000 };
    static size_t sizes[SLOTS];
    start_heap(_i, "-Xmx16m -Xmn2m -XX:MaxTenuringThreshold=1");
    lull_array *cache = lull_array_new(SLOTS);
    uint64_t random = 1;
    size_t damaged = 0;
    for (size_t made = 0; made < 100 * MIB;) {
        size_t slot = random_below(&random, SLOTS);
        damaged += sizes[slot] && !stamped_intact(lull_array_get(cache, slot), sizes[slot], slot);
        sizes[slot] = 8 + random_below(&random, slot % 200 ? 4 * KIB : 200 * KIB);
        lull_array_set(cache, slot, stamped_new(sizes[slot], slot));
        made += sizes[slot];
    }
    ck_assert_uint_eq(damaged, 0);
    ck_assert_uint_gt(lull_stats_get().full_pauses + lull_stats_get().concurrent_cycles, 0);
}

typedef struct node {
    LULL_REF(struct node) next;
} node;
LULL_TYPE(node, next);

/* The list is young for one pause and then old for another, so that both the scavenger and the marker follow it. */
TEST_UNDER_ALL(a_list_of_ten_million_nodes_is_traced)
{
    enum { LENGTH = 10 * MILLION };
    start_heap(_i, "-Xms512m -Xmx512m -Xmn200m -XX:MaxTenuringThreshold=0 %s" VERIFY_AFTER_ONLY,
               concurrent_collect(_i));
    node *list = NULL;
    for (size_t i = 0; i < LENGTH; i++) {
        node *fresh = LULL_NEW(node);
        LULL_SET(fresh, next, list);
        list = fresh;
    }
    empty_eden(1);
    lull_collect();
    size_t length = 0;
    for (; list; list = LULL_GET(list, next))
        length++;
    ck_assert_uint_eq(length, LENGTH);
    ck_assert_uint_ge(lull_stats_get().live_bytes, LENGTH * sizeof(node));
}

TEST_UNDER_ALL(an_array_of_twenty_million_slots_is_traced)
{
    enum { SLOTS = 20 * MILLION, STRIDE = 37 };
    start_heap(_i, "-Xms400m -Xmx400m -Xmn40m %s" VERIFY_AFTER_ONLY, concurrent_collect(_i));
    lull_array *array = lull_array_new(SLOTS);
    for (size_t slot = (SLOTS - 1) % STRIDE; slot < SLOTS; slot += STRIDE)
        lull_array_set(array, slot, cell_new(slot, NULL));
    empty_eden(1);
    lull_collect();
    size_t found = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        cell *value = lull_array_get(array, slot);
        found += value && value->value == slot;
    }
    ck_assert_uint_eq(found, (SLOTS - 1) / STRIDE + 1);
}

/* Whichever field a tracer follows first, half of the teeth wait on its stack. */
TEST_UNDER_ALL(a_long_comb_is_traced)
{
    enum { TEETH = 100000 };
    start_heap(_i, "-Xmx64m -Xmn16m %s" VERIFY_AFTER_ONLY, concurrent_collect(_i));
    cell *comb = NULL;
    for (size_t i = 0; i < TEETH; i++) {
        cell *tooth = list_new(2), *fresh = cell_new(i, i % 2 ? comb : tooth);
        LULL_SET(fresh, data, i % 2 ? tooth : comb);
        comb = fresh;
    }
    empty_eden(1);
    lull_collect();
    size_t teeth = 0;
    for (; comb; comb = comb->value % 2 ? LULL_GET(comb, next) : LULL_GET(comb, data))
        teeth += list_intact(comb->value % 2 ? LULL_GET(comb, data) : LULL_GET(comb, next), 2);
    ck_assert_uint_eq(teeth, TEETH);
}

Suite *test_suite(void)
{
    return registered_suite("reclaim");
}
