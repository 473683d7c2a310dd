/* Prometheus text, listeners, and why a pause missed its target. */
#include "collectors/telemetry/events.h"
#include "collectors/telemetry/time_spent.h"
#include "tests/operations/written.h"

static uint64_t metric(const char *text, const char *name)
{
    char line[160];
    (void)snprintf(line, sizeof line, "\nlull_%s ", name);
    const char *found = strstr(text, line);
    ck_assert_msg(found, "there is no metric %s", name);
    return (uint64_t)(strtod(found + strlen(line), NULL) *
                          (strstr(name, "seconds_sum") || strstr(name, "cpu") ? 1e9 : 1) +
                      0.5);
}

static void await_quiet(void)
{
    /* A cycle publishes its event just after counting itself, under the lock that this takes. */
    ck_assert_int_eq(lull_set_option("-XX:+IgnoreUnrecognizedVMOptions"), 0);
}

TEST_UNDER_ALL(metrics_agree_with_the_figures_and_stop_nobody)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    lull_pin(list_new(60000));
    lull_pin(list_new(1));
    lull_handle_free(lull_pin(list_new(1)));
    empty_eden(3);
    lull_collect();
    await_quiet();
    lull_stats stats = lull_stats_get();
    const char *text = WRITTEN(lull_metrics_write);
    ck_assert_uint_eq(metric(text, "pause_seconds_count{kind=\"young\"}"), stats.young_pauses);
    ck_assert_uint_eq(metric(text, "pause_seconds_bucket{kind=\"young\",le=\"+Inf\"}"), stats.young_pauses);
    ck_assert_uint_eq(metric(text, "pause_seconds_count{kind=\"full\"}"), stats.full_pauses);
    ck_assert_uint_eq(metric(text, "cycle_seconds_count{kind=\"cycle\"}"), stats.concurrent_cycles);
    uint64_t pauses = 0, nanoseconds = 0;
    for (lull_event_kind kind = 0; kind < LULL_EVENT_CYCLE; kind++) {
        char name[80];
        (void)snprintf(name, sizeof name, "pause_seconds_count{kind=\"%s\"}", event_names[kind]);
        pauses += metric(text, name);
        (void)snprintf(name, sizeof name, "pause_seconds_sum{kind=\"%s\"}", event_names[kind]);
        nanoseconds += metric(text, name);
    }
    ck_assert_uint_eq(pauses, stats.pauses);
    ck_assert_uint_eq(nanoseconds, stats.total_pause_ns);
    ck_assert_uint_eq(metric(text, "allocated_bytes_total"), stats.allocated_bytes);
    ck_assert_uint_eq(metric(text, "promoted_bytes_total"), stats.promoted_bytes);
    ck_assert_uint_eq(metric(text, "space_used_bytes{space=\"old\"}"), stats.old_bytes);
    ck_assert_uint_eq(metric(text, "heap_max_bytes"), 32 * MIB);
    ck_assert_uint_eq(metric(text, "pins"), 2);
    ck_assert_uint_eq(metric(text, "threads"), 1);
    ck_assert_uint_gt(metric(text, "cpu_seconds_total{threads=\"leaders\"}"), 0);
    ck_assert_uint_eq(lull_stats_get().pauses, stats.pauses);
}

TEST_EACH(failed_allocations_are_counted_and_logged, 2)
{
    start_heap(G1, SMALL_HEAP "-XX:MaxDirectMemorySize=1m %s", _i ? "-Xlog:gc" : "-Xlog:gc*");
    capture(STDERR_FILENO);
    ck_assert(!lull_alloc_bytes(40 * MIB) && !lull_alloc_bytes(50 * MIB) && !lull_buffer_new(2 * MIB));
    const char *text = WRITTEN(lull_metrics_write);
    ck_assert_uint_eq(metric(text, "failed_allocations_total{memory=\"heap\"}"), 2);
    ck_assert_uint_eq(metric(text, "failed_allocations_total{memory=\"direct\"}"), 1);
    ck_assert_uint_eq(lull_stats_get().failed_allocations, 3);
    ck_assert_uint_eq(
        count_matches(stop_heap(), _i ? "error]\\[gc] Out of .*memory" : "error]\\[gc,lull *] Out of .*memory"), 3);
}

TEST_ONCE(handles_are_counted_until_they_are_freed)
{
    start_heap(G1, SMALL_HEAP);
    lull_handle *handles[] = {lull_handle_new(list_new(1)), lull_handle_new(NULL), lull_pin(list_new(1))};
    for (size_t left = 3; left; left--) {
        ck_assert_uint_eq(metric(WRITTEN(lull_metrics_write), "handles"), left);
        lull_handle_free(handles[left - 1]);
    }
    ck_assert_uint_eq(metric(WRITTEN(lull_metrics_write), "handles"), 0);
}

static atomic_int cleanings, may_clean;

static void clean_slowly(void *unused)
{
    (void)unused;
    cleanings++;
    await_count(&may_clean, 1);
}

TEST_UNDER_ALL(cleaners_behind_a_stuck_one_are_counted)
{
    enum { CLEANERS = 200 };
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    for (int i = 0; i < CLEANERS; i++)
        ck_assert_int_eq(lull_on_collect(list_new(1), clean_slowly, NULL), 0);
    ck_assert_uint_eq(metric(WRITTEN(lull_metrics_write), "waiting_cleaners"), 0);
    scrub_stack();
    lull_collect();
    await_count(&cleanings, 1);
    uint64_t waiting = metric(WRITTEN(lull_metrics_write), "waiting_cleaners");
    expect_between(waiting, CLEANERS - 1 - STRAYS, CLEANERS - 1);
    may_clean = 1;
    await_count(&cleanings, (int)waiting + 1);
    ck_assert_uint_eq(metric(WRITTEN(lull_metrics_write), "waiting_cleaners"), 0);
}

TEST_ONCE(each_node_has_its_metrics)
{
    setenv("HWLOC_SYNTHETIC", "numa:2 pu:1", 1);
    start_heap(G1, SMALL_HEAP);
    ck_assert_uint_eq(metric(WRITTEN(lull_metrics_write), "node_max_bytes{node=\"1\"}"), 16 * MIB);
}

TEST_ONCE(a_duration_on_a_bound_is_in_that_bucket)
{
    static durations all;
    durations_record(&all, duration_bounds[3]);
    durations_record(&all, duration_bounds[3] + 1);
    durations_record(&all, UINT64_MAX / 2);
    ck_assert(all.counts[3] == 1 && all.counts[4] == 1 && all.counts[DURATION_BOUNDS] == 1);
}

TEST_ONCE(a_failed_write_says_why_and_keeps_errno)
{
    expect_failure(lull_metrics_write(stdout), "call lull_init before lull_metrics_write");
    start_heap(SERIAL, SMALL_HEAP);
    expect_failure(lull_metrics_write(NULL), "needs a stream");
    FILE *full = fopen("/dev/full", "w");
    errno = EDOM;
    int result = lull_metrics_write(full), kept = errno;
    expect_failure(result, "No space left on device");
    ck_assert_int_eq(kept, EDOM);
    (void)fclose(full);
}

typedef struct heard {
    lull_event events[2 * RING_EVENTS];
    size_t count;
    atomic_int calls, may_go_on;
    lull_listener *self;
} heard;

static void hear(const lull_event *event, void *context)
{
    heard *all = context;
    all->events[all->count++] = *event;
    all->calls++;
    await_count(&all->may_go_on, 1);
}

TEST_UNDER_ALL(the_listener_the_log_and_the_figures_count_the_same_pauses)
{
    static heard all = {.may_go_on = 1};
    start_heap(_i, SMALL_HEAP "-Xlog:gc %s", concurrent_collect(_i));
    ck_assert_ptr_nonnull(lull_listener_add(hear, &all));
    empty_eden(3);
    lull_collect();
    await_quiet();
    lull_stats stats = lull_stats_get();
    const char *log = stop_heap();
    uint64_t kinds[EVENT_KINDS] = {0}, nanoseconds = 0, last_end = 0;
    for (const lull_event *event = all.events; event < all.events + all.count; event++) {
        kinds[event->kind]++;
        ck_assert_str_eq(event->name, event_names[event->kind]);
        ck_assert_uint_eq(event->dropped, 0);
        if (event->kind == LULL_EVENT_CYCLE)
            continue;
        ck_assert_uint_ge(event->start_ns, last_end);
        last_end = event->start_ns + event->duration_ns;
        nanoseconds += event->duration_ns;
        char line[80];
        (void)snprintf(line, sizeof line, "GC\\(%d\\) Pause .* %.3fms$", (int)event->id,
                       (double)event->duration_ns / 1e6);
        expect_text(log, line);
    }
    ck_assert_uint_eq(kinds[LULL_EVENT_YOUNG], stats.young_pauses);
    ck_assert_uint_eq(kinds[LULL_EVENT_FULL] + kinds[LULL_EVENT_CYCLE], 1);
    ck_assert_uint_eq(kinds[LULL_EVENT_CYCLE], stats.concurrent_cycles);
    ck_assert_uint_eq(all.count - kinds[LULL_EVENT_CYCLE], stats.pauses);
    ck_assert_uint_eq(count_matches(log, " Pause "), stats.pauses);
    ck_assert_uint_eq(nanoseconds, stats.total_pause_ns);
    ck_assert_uint_gt(all.events[0].used_bytes_before, all.events[0].used_bytes_after + MIB);
}

TEST_ONCE(a_stuck_listener_holds_up_no_pause_and_learns_what_it_missed)
{
    static heard all;
    start_heap(SERIAL, "-Xmx4m -Xmn256k" UNVERIFIED);
    lull_listener *listener = lull_listener_add(hear, &all);
    empty_eden(1);
    await_count(&all.calls, 1);
    empty_eden(RING_EVENTS + 10);
    all.may_go_on = 1;
    await_count(&all.calls, 1 + RING_EVENTS);
    empty_eden(1);
    ck_assert_int_eq(lull_listener_remove(listener), 0);
    empty_eden(1);
    ck_assert_uint_eq(all.count, RING_EVENTS + 2);
    ck_assert_uint_eq(all.events[RING_EVENTS + 1].dropped, 10);
    expect_failure(lull_listener_remove(listener), "no present listener");
}

static void use_lull(const lull_event *event, void *context)
{
    heard *all = context;
    if (all->calls)
        return;
    all->count = list_intact(list_new(100), 100) && lull_listener_remove(all->self) == -1 && event->id == 0;
    lull_collect();
    all->calls++;
}

TEST_ONCE(a_listener_may_allocate_and_collect)
{
    static heard all;
    ck_assert_ptr_null(lull_listener_add(use_lull, &all));
    start_heap(G1, SMALL_HEAP);
    ck_assert_ptr_null(lull_listener_add(NULL, NULL));
    all.self = lull_listener_add(use_lull, &all);
    lull_collect();
    await_count(&all.calls, 1);
    ck_assert_uint_eq(all.count, 1);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 2);
    stop_heap();
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
}

static atomic_int is_late;

static uint64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* It cannot be stopped until 30 ms after a stop has begun. */
static void *be_late(void *unused)
{
    pthread_setname_np(pthread_self(), "slow\nworker");
    uint64_t before = mask_all_signals();
    is_late = 1;
    while (!__atomic_load_n(&lull_self_()->poll, __ATOMIC_RELAXED))
        sched_yield();
    for (uint64_t end = milliseconds() + 31; milliseconds() < end;) /* a sleep would let the pause begin */
        sched_yield();
    lull_safepoint();
    unmask_signals(before);
    return unused;
}

/* A busy machine can make any other part of a pause longer still, or the thread so late that the stop is abandoned. */
TEST_ONCE(a_missed_target_names_the_late_thread)
{
    static heard all = {.may_go_on = 1};
    start_heap(G1, SMALL_HEAP UNVERIFIED "-XX:MaxGCPauseMillis=5" LOGGED);
    lull_listener_add(hear, &all);
    for (int tries = 0;
         tries < 10 && !metric(WRITTEN(lull_metrics_write), "missed_targets_total{cause=\"late thread\"}"); tries++) {
        is_late = 0;
        pthread_t late = spawn(be_late, NULL);
        await_count(&is_late, 1);
        empty_eden(1);
        join(late);
    }
    expect_text(
        stop_heap(),
        "GC\\([0-9]+\\) Missed the target of 5.000ms by [0-9.]+ms: late thread \"slow.worker\" took [0-9.]+ms$");
    const lull_event *last = &all.events[all.count - 1];
    ck_assert_str_eq(last->missed_because, "late thread");
    ck_assert_str_eq(last->late_thread, "slow\nworker");
    ck_assert_uint_ge(last->stopping_ns, last->duration_ns / MISS_CAUSES);
}

TEST_ONCE(every_missed_target_is_explained_once)
{
    start_heap(G1, SMALL_HEAP "-XX:MaxGCPauseMillis=0.001" LOGGED);
    lull_handle_new(list_new(60000));
    shake_heap();
    await_quiet();
    uint64_t missed = lull_stats_get().missed_pauses;
    const char *log = stop_heap();
    ck_assert_uint_eq(count_matches(log, "Missed the target of 0.001ms by"), missed);
    expect_text(log, "Pause Full .*ms$", "Missed .*: (full collection|stopping) took");
}

TEST_EACH(the_largest_part_of_a_pause_is_blamed, 4)
{
    static const struct {
        scavenge_result result;
        miss_cause cause;
    } cases[] = {
        {{.tally = {.stack_words = 900000, .young_bytes = 64}, .roots_time = 900, .copy_time = 50}, MISS_STACKS},
        {{.tally = {.stack_words = 9, .young_bytes = MIB, .slots = 9}, .roots_time = 50, .copy_time = 900},
         MISS_COPYING},
        {{.tally = {.stack_words = 9, .young_bytes = 64, .slots = MIB}, .roots_time = 50, .copy_time = 900},
         MISS_SLOTS},
        {{.tally = {.stack_words = 9, .young_bytes = 64}, .roots_time = 50, .copy_time = 50}, MISS_OTHER},
    };
    const predictor model = {.prices = {[COST_BYTE] = 1, [COST_SLOT] = 10}};
    time_spent spent = miss_time_of_scavenge(&cases[_i].result, &model);
    ck_assert_int_eq(miss_largest_cause(&spent, 1000, MISS_OTHER), cases[_i].cause);
    ck_assert_uint_gt(spent.on[cases[_i].cause], 850);
}

Suite *test_suite(void)
{
    return registered_suite("metrics");
}
