/* Pauses that are not needed or cannot meet their target, and the delays round them. */
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

TEST_ONCE(a_target_that_is_out_of_reach_is_explained_once)
{
    enum { RANGE_BYTES = 64 << 20 }; /* no machine reads it in the target's time */
    start_heap(G1, " -Xmx16m -XX:MaxGCPauseMillis=0.1 " UNVERIFIED LOGGED);
    void *range = calloc(RANGE_BYTES, 1);
    ck_assert_int_eq(lull_roots_add(range, RANGE_BYTES), 0);
    empty_eden(10);
    lull_roots_remove(range);
    const char *log = stop_heap();
    free(range);
    ck_assert_uint_eq(count_matches(log, "Target out of reach: stopping 1 threads and reading 65[0-9]{3}K"), 1);
}

static atomic_int is_locked;

/* Not attached. Keeps the lock until the allocator has spent a while on waiting for it. */
static void *keep_the_next_pause_waiting(void *allocator)
{
    collector *gc = runtime_collector();
    world_lock(&gc->world);
    is_locked = 1;
    while (gc->young.eden_bytes + KIB < gc->limits.eden_budget)
        os_sleep(MILLISECOND);
    for (uint64_t spent = os_processor_time(*(pthread_t *)allocator);
         os_processor_time(*(pthread_t *)allocator) < spent + 5 * MILLISECOND;)
        os_sleep(MILLISECOND);
    world_unlock(&gc->world);
    return NULL;
}

TEST_UNDER_ALL(waiting_to_lead_a_pause_is_a_stall)
{
    start_heap(_i, SMALL_HEAP UNVERIFIED);
    pthread_t self = pthread_self(), holder;
    ck_assert_int_eq(pthread_create(&holder, NULL, keep_the_next_pause_waiting, &self), 0);
    await_count(&is_locked, 1);
    empty_eden(1);
    join(holder);
    ck_assert_uint_eq(lull_stats_get().stalls, 1);
    ck_assert_uint_eq(runtime_collector()->events.stalls[STALL_AROUND_PAUSE].total, lull_stats_get().total_stall_ns);
    stop_heap();
}

TEST_EACH(cleanup_stops_the_world_only_for_candidates, 2)
{
    start_heap(G1, SMALL_HEAP LOGGED "-XX:+ExplicitGCInvokesConcurrent -XX:MaxTenuringThreshold=0");
    crowd members = crowd_new(_i ? 40000 : 1, 200);
    if (_i)
        empty_eden(2);
    crowd_thin(&members, 16);
    lull_collect();
    while (phase_is_concurrent(collector_phase(runtime_collector())))
        nap();
    crowd_check_and_drop(&members);
    const char *log = stop_heap();
    expect_text(log, "Concurrent Mark Cycle [0-9.]+ms");
    ck_assert_uint_eq(count_matches(log, "Pause Cleanup .*ms"), count_matches(log, "candidates [1-9]"));
    ck_assert_int_eq(count_matches(log, "Pause Cleanup") != 0, _i);
}

enum { RIVALS = 64, SESSIONS = 150, SESSION_BYTES = 500, REQUESTS = 2000 };

static void *keep_sessions(void *damaged)
{
    lull_array *ring = lull_array_new(SESSIONS);
    for (size_t request = 0; request < REQUESTS; request++) {
        const void *old = lull_array_get(ring, request % SESSIONS);
        *(atomic_int *)damaged += old && !stamped_intact(old, SESSION_BYTES, request - SESSIONS);
        lull_array_set(ring, request % SESSIONS, stamped_new(SESSION_BYTES, request));
        make_garbage(KIB);
    }
    return NULL;
}

TEST_ONCE(many_busy_threads_share_a_small_heap_without_a_full_pause)
{
    start_heap(G1, " -Xmx8m -XX:MaxGCPauseMillis=1 " UNVERIFIED);
    atomic_int damaged = 0;
    pthread_t rivals[RIVALS];
    for (size_t i = 0; i < RIVALS; i++)
        rivals[i] = spawn(keep_sessions, &damaged);
    for (size_t i = 0; i < RIVALS; i++)
        join(rivals[i]);
    ck_assert_int_eq(damaged, 0);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
    ck_assert_uint_eq(runtime_collector()->world.in_line, 0);
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("delays");
}
