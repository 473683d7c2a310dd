/* Large objects die in young pauses, unless anything still names them. */
#include "collectors/control/requests.h"
#include "collectors/parts/weak.h"
#include "collectors/phases/cycle.h"
#include "heap/large.h"
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

enum { BYTES = 40 * KIB, COUNT = 40, SLOTS = 5000 };

static size_t large_count(void)
{
    return lull_stats_get().large_bytes / BYTES;
}

static void make_large_garbage(size_t count)
{
    while (count--)
        memset(lull_alloc_bytes(BYTES), 0xEE, BYTES);
}

TEST_UNDER_ALL(buffers_and_arrays_that_die_at_once_need_no_marking)
{
    start_heap(_i, SMALL_HEAP "-Xms32m");
    for (size_t made = 0; made < 1500; made++) {
        make_large_garbage(1);
        lull_array_set(lull_array_new(SLOTS), made, cell_new(made, NULL));
    }
    lull_stats stats = lull_stats_get();
    ck_assert_uint_eq(stats.full_pauses + stats.concurrent_cycles, 0);
    ck_assert_uint_le(stats.large_bytes, 8 * MIB);
}

typedef struct holders {
    lull_handle *old, *young, *handles[COUNT], *pins[COUNT];
    void *in_a_range[COUNT];
} holders;

enum { IN_OLD, IN_MANY_OLD, IN_YOUNG, IN_HANDLE, IN_PIN, IN_RANGE, WAYS };

static void hold(holders *all, int way, size_t index, void *object)
{
    for (size_t copy = 0; copy < (way == IN_MANY_OLD ? 8U : way == IN_OLD); copy++)
        lull_array_set(lull_handle_get(all->old), index * 8 + copy, object);
    if (way == IN_YOUNG)
        lull_array_set(lull_handle_get(all->young), index, object);
    if (way == IN_HANDLE || way == IN_PIN)
        lull_handle_set((way == IN_PIN ? all->pins : all->handles)[index], object);
    if (way == IN_RANGE)
        all->in_a_range[index] = object ? (char *)object + BYTES : NULL;
}

static void *held(const holders *all, int way, size_t index)
{
    return way == IN_RANGE   ? (char *)all->in_a_range[index] - BYTES
           : way == IN_YOUNG ? lull_array_get(lull_handle_get(all->young), index)
           : way < IN_YOUNG  ? lull_array_get(lull_handle_get(all->old), index * 8)
                             : lull_handle_get((way == IN_PIN ? all->pins : all->handles)[index]);
}

TEST_EACH(each_kind_of_holder_keeps_them_and_lets_them_go, WAYS)
{
    static holders all;
    start_heap(G1, SMALL_HEAP "-Xms32m -XX:MaxTenuringThreshold=15");
    ck_assert_int_eq(lull_roots_add(all.in_a_range, sizeof all.in_a_range), 0);
    all.old = lull_handle_new(lull_array_new((size_t)8 * COUNT));
    lull_collect();
    all.young = lull_handle_new(lull_array_new(COUNT));
    lull_handle *weak = lull_handle_new(lull_array_new(COUNT));
    for (size_t i = 0; i < COUNT; i++) {
        all.handles[i] = lull_handle_new(NULL);
        all.pins[i] = lull_pin(NULL);
        hold(&all, _i, i, stamped_new(BYTES, i));
        lull_weak *reference = lull_weak_new(held(&all, _i, i));
        lull_array_set(lull_handle_get(weak), i, reference);
    }
    for (int round = 0; round < 3; round++) {
        scrub_stack();
        empty_eden(1);
        make_large_garbage(COUNT / 4);
    }
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert(stamped_intact(held(&all, _i, i), BYTES, i));
        ck_assert_ptr_eq(lull_weak_get(lull_array_get(lull_handle_get(weak), i)), held(&all, _i, i));
        hold(&all, _i, i, NULL);
    }
    scrub_stack();
    empty_eden(1);
    size_t named = 0;
    for (size_t i = 0; i < COUNT; i++)
        named += lull_weak_get(lull_array_get(lull_handle_get(weak), i)) != NULL;
    /* Those with many holders have become old. */
    expect_between(named, _i == IN_MANY_OLD ? COUNT : 0, _i == IN_MANY_OLD ? COUNT : STRAYS);
    expect_between(large_count(), named, named + STRAYS);
}

/* Leaves the gate closed, so that nobody else does the cycle's work. */
static void *mark_by_hand(void *context)
{
    collector *gc = context;
    world_lock(&gc->world);
    gate_close(&gc->gate);
    world_unlock(&gc->world);
    request_run(&(collection_request){gc, YOUNG_EXPLICIT, REQUEST_START});
    world_lock(&gc->world);
    while (collector_phase(gc) == PHASE_MARKING) {
        CONTEXT_ENTER(IN_SLICE);
        cycle_work_until(gc, PHASE_MARKING, OS_FOREVER);
        CONTEXT_LEAVE(IN_SLICE);
        cycle_advance(gc);
    }
    world_unlock(&gc->world);
    return NULL;
}

TEST_ONCE(those_that_a_weak_clearer_may_look_at_outlast_the_clearing)
{
    start_heap(G1, SMALL_HEAP "-Xms32m -XX:MaxTenuringThreshold=15");
    collector *gc = runtime_collector();
    crowd neighbours = crowd_new((size_t)2 * COUNT, BYTES); /* they keep regions old, with gaps for the rest */
    crowd_thin(&neighbours, 4);
    lull_handle *weak = lull_handle_new(lull_weak_new(crowd_member(&neighbours, 0)));
    scrub_stack();
    empty_eden(1);
    safe_call(mutator_current(), mark_by_hand, gc);
    ck_assert(weak_table_is_clearing(&gc->weak));

    size_t before = lull_stats_get().large_bytes, run = large_run_bytes(BYTES);
    make_large_garbage(COUNT);
    empty_eden(1);
    ck_assert_uint_ge(lull_stats_get().large_bytes, before + (COUNT - STRAYS) * run);
    CONTEXT_ENTER(IN_SLICE);
    weak_clear_until(&gc->parts, OS_FOREVER);
    CONTEXT_LEAVE(IN_SLICE);
    empty_eden(1);
    ck_assert_uint_le(lull_stats_get().large_bytes, before + STRAYS * run);

    gate_open(&gc->gate);
    lull_handle_free(weak);
    crowd_check_and_drop(&neighbours);
}

Suite *test_suite(void)
{
    return registered_suite("young large objects");
}
