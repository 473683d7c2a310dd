/* Each collector's log lines, in HotSpot's form, and the threads that it uses. */
#include "tests/harness/product.h"

#define TAGS(tags) "^\\[[0-9]+\\.[0-9]{3}s *\\]\\[[a-z]+ *\\]\\[" tags " *\\] "
#define LINE(tags, text) TAGS(tags) "GC\\([0-9]+\\) " text "$"
#define TIME " [0-9]+\\.[0-9]{3}ms"
#define SIZES " [0-9]+M->[0-9]+M\\([0-9]+M\\)" TIME
#define GENERATION(name) LINE("gc,heap", name ": [0-9]+K->[0-9]+K\\([0-9]+K\\)")
#define PAUSE(title) LINE("gc,start", "Pause " title), LINE("gc", "Pause " title SIZES)
#define PHASE(tags, name) LINE(tags, name), LINE(tags, name TIME)

static const struct {
    const char *name, *young, *old;
    bool parallel_young, parallel_old;
} facts[COLLECTORS] = {
    [G1] = {TAGS("gc") "Using G1$", LINE("gc,heap", "Eden regions: [0-9]+->[0-9]+\\([0-9]+\\)"),
            LINE("gc,heap", "Old regions: [0-9]+->[0-9]+"), true, true},
    [CMS] = {TAGS("gc") "Using Concurrent Mark Sweep$", GENERATION("ParNew"), GENERATION("CMS"), true, false},
    [CMS_SERIAL_YOUNG] = {TAGS("gc") "Using Concurrent Mark Sweep$", GENERATION("DefNew"), GENERATION("CMS"), false,
                          false},
    [PARALLEL] = {TAGS("gc") "Using Parallel$", GENERATION("PSYoungGen"), GENERATION("ParOldGen"), true, true},
    [PARALLEL_SERIAL_OLD] = {TAGS("gc") "Using Parallel$", GENERATION("PSYoungGen"), GENERATION("PSOldGen"), true,
                             false},
    [PARNEW] = {TAGS("gc") "Using ParNew$", GENERATION("ParNew"), GENERATION("Tenured"), true, false},
    [SERIAL] = {TAGS("gc") "Using Serial$", GENERATION("DefNew"), GENERATION("Tenured"), false, false},
};

TEST_UNDER_ALL(the_log_opens_with_the_collector)
{
    start_heap(_i, SMALL_HEAP LOGGED);
    const char *log = stop_heap();
    ck_assert_ptr_eq(after_match(log, facts[_i].name), strchr(log, '\n'));
    expect_text(log, TAGS("gc,init") "Heap Max Capacity: 32M$");
}

TEST_UNDER_ALL(a_young_pause_is_logged)
{
    start_heap(_i, "-Xms40m -Xmx40m -Xmn10m" LOGGED "-Xlog:safepoint");
    crowd_new(100, 1016);
    empty_eden(1);
    const char *log = stop_heap();
    if (_i == G1)
        expect_text(log, PAUSE("Young \\(Normal\\) \\(G1 Evacuation Pause\\)"));
    else
        expect_text(log, PAUSE("Young \\(Allocation Failure\\)"));
    expect_text(log, "GC\\(0\\) Pause Young", facts[_i].young, facts[_i].old,
                "GC\\(0\\) Pause Young .* [78]M->0M\\(40M\\)",
                LINE("gc,cpu", "User=[0-9]+\\.[0-9]{2}s Sys=[0-9]+\\.[0-9]{2}s Real=[0-9]+\\.[0-9]{2}s"));
    expect_text(log,
                LINE("gc,age", "Desired survivor size [0-9]+ bytes, new threshold [0-9]+ \\(max threshold [0-9]+\\)"));
    expect_text(log, LINE("gc,age", "Age table with threshold [0-9]+ \\(max threshold [0-9]+\\)"),
                LINE("gc,age", "- age   1: [ 0-9]{10} bytes, [ 0-9]{10} total"));
    expect_between(first_number(log, "- age   1: +([0-9]+)"), (100 - STRAYS) * KIB, 102 * KIB);
    expect_text(log, TAGS("safepoint") "Safepoint \".+\", Time since last: [0-9]+ ns, Reaching safepoint: [0-9]+ ns, "
                                       "Cleanup: [0-9]+ ns, At safepoint: [0-9]+ ns, Total: [0-9]+ ns$");
}

TEST_UNDER(each_young_pause_has_its_prediction, G1, CMS_SERIAL_YOUNG)
{
    start_heap(_i, SMALL_HEAP LOGGED);
    empty_eden(5);
    ck_assert_uint_eq(count_matches(stop_heap(), LINE("gc,lull", "Predicted" TIME ", actual" TIME
                                                                 ", target 10.000ms, old regions 0.*")),
                      5);
}

TEST_UNDER_ALL(a_full_pause_is_logged_with_its_phases)
{
    start_heap(_i, SMALL_HEAP LOGGED);
    lull_collect();
    const char *log = stop_heap();
    expect_text(log, PAUSE("Full \\(System.gc\\(\\)\\)"));
    expect_text(log, facts[_i].young, facts[_i].old);
    if (_i == PARALLEL)
        expect_text(log, LINE("gc,phases", "Marking Phase" TIME), LINE("gc,phases", "Summary Phase" TIME),
                    LINE("gc,phases", "Adjust Roots" TIME), LINE("gc,phases", "Compaction Phase" TIME),
                    LINE("gc,phases", "Post Compact" TIME));
    else if (_i != G1)
        expect_text(log, LINE("gc,phases", "Phase 1: Mark live objects" TIME),
                    LINE("gc,phases", "Phase 2: Compute new object addresses" TIME),
                    LINE("gc,phases", "Phase 3: Adjust pointers" TIME),
                    LINE("gc,phases", "Phase 4: Move objects" TIME));
}

TEST_UNDER_ALL(a_full_pause_names_its_cause)
{
    static const char *const causes[COLLECTORS] = {
        [G1] = "Pause Full \\(G1 Compaction Pause\\)",
        [PARALLEL] = "Pause Full \\((Ergonomics|Allocation Failure)\\)",
        [PARALLEL_SERIAL_OLD] = "Pause Full \\((Ergonomics|Allocation Failure)\\)",
    };
    start_heap(_i, SMALL_HEAP LOGGED);
    capture(STDERR_FILENO);
    crowd_new(1, 20 * MIB);
    ck_assert_ptr_null(lull_alloc_bytes(20 * MIB));
    expect_text(stop_heap(), causes[_i] ? causes[_i] : "Pause Full \\(Allocation Failure\\)");
}

static const char *log_of_a_cycle(int collector)
{
    start_heap(collector, SMALL_HEAP LOGGED "-XX:+ExplicitGCInvokesConcurrent");
    lull_collect();
    return stop_heap();
}

static void expect_same_id(const char *log, const char *first, const char *second)
{
    ck_assert_double_eq(first_number(log, first), first_number(log, second));
}

TEST_ONCE(a_g1_cycle_is_logged)
{
    const char *log = log_of_a_cycle(G1);
    expect_text(log, PAUSE("Young \\(Concurrent Start\\) \\(System.gc\\(\\)\\)"), LINE("gc", "Concurrent Mark Cycle"),
                PHASE("gc,marking", "Concurrent Mark From Roots"), PAUSE("Remark"),
                LINE("gc", "Concurrent Mark Cycle" TIME));
    expect_text(log, LINE("gc,phases", "  Pre Evacuate Collection Set: [0-9]+\\.[0-9]ms"),
                LINE("gc,phases", "  Evacuate Collection Set: [0-9]+\\.[0-9]ms"),
                LINE("gc,phases", "  Post Evacuate Collection Set: [0-9]+\\.[0-9]ms"),
                LINE("gc,phases", "  Other: [0-9]+\\.[0-9]ms"),
                LINE("gc,heap", "Survivor regions: [0-9]+->[0-9]+\\([0-9]+\\)"),
                LINE("gc,heap", "Humongous regions: [0-9]+->[0-9]+"));
    expect_text(log, "GC\\(0\\) Pause Young", "GC\\(1\\) Concurrent Mark Cycle", "GC\\(1\\) Pause Remark",
                "GC\\(1\\) Concurrent Mark Cycle [0-9]");
}

TEST_UNDER(a_cms_cycle_is_logged, CMS, CMS_SERIAL_YOUNG)
{
    const char *log = log_of_a_cycle(_i);
    expect_text(log, PAUSE("Initial Mark"), PHASE("gc", "Concurrent Mark"), PAUSE("Remark"),
                PHASE("gc", "Concurrent Sweep"), PHASE("gc", "Concurrent Reset"), GENERATION("Old"));
    expect_same_id(log, "GC\\(([0-9]+)\\) Pause Initial Mark", "GC\\(([0-9]+)\\) Pause Remark");
    expect_same_id(log, "GC\\(([0-9]+)\\) Pause Initial Mark", "GC\\(([0-9]+)\\) Concurrent Sweep");
}

/* GCToolkit drops the young pauses of a phase that does not end so. */
TEST_ONCE(each_cms_phase_ends_with_its_processor_time_even_if_a_full_pause_cuts_it_short)
{
    start_heap(CMS, SMALL_HEAP UNVERIFIED LOGGED "-XX:CMSInitiatingOccupancyFraction=0");
    lull_pin(list_new(300000));
    for (int turn = 0; turn < 10; turn++) {
        empty_eden(turn % 2 ? 1 : 4);
        lull_collect();
    }
    const char *log = stop_heap(), *end = LINE("gc", "Concurrent (Mark|Sweep|Reset)" TIME);
    size_t ends = 0;
    for (const char *rest = log; (rest = after_match(rest, end)); ends++)
        ck_assert_ptr_eq(after_match(rest, LINE("gc,cpu", "User=.* Real=.*")), strchr(rest + 1, '\n'));
    ck_assert_uint_gt(ends, 0);
    ck_assert_uint_eq(ends, count_matches(log, LINE("gc", "Concurrent (Mark|Sweep|Reset)")));
}

TEST_UNDER_ALL(a_start_line_is_stamped_with_the_start_and_time_never_goes_back)
{
    start_heap(_i, SMALL_HEAP "-Xlog:gc,gc+start,gc+cpu::uptimenanos,tags %s", concurrent_collect(_i));
    lull_pin(list_new(50000));
    empty_eden(2);
    lull_collect();
    double began = 0, latest = 0;
    size_t pauses = 0;
    for (char *rest = (char *)stop_heap(), *line; (line = strsep(&rest, "\n")) && *line;) {
        double stamp = first_number(line, "^\\[([0-9]+)ns");
        ck_assert_double_ge(stamp, latest);
        latest = stamp;
        if (strstr(line, "gc,start")) {
            began = stamp;
        } else if (strstr(line, " Pause ")) {
            ck_assert_double_ge(stamp - began, (first_number(line, " ([0-9.]+)ms$") - 0.001) * 1e6);
            pauses++;
        }
    }
    ck_assert_uint_ge(pauses, 3);
}

/* GCViewer multiplies the counts by the size that it finds in this line. Its promotion is what leaves eden and not the
 * heap. */
TEST_ONCE(g1s_region_counts_give_the_promotion_in_megabytes)
{
    start_heap(G1, "-Xms64m -Xmx64m -Xmn2m" UNVERIFIED LOGGED);
    crowd_new(20000, 1016);
    empty_eden(2);
    const char *log = stop_heap();
    expect_text(log, "Heap Region Size: 256K$", TAGS("gc,heap") "Heap region size: 1M$");
    double promoted = 0;
    for (const char *rest = log; (rest = after_match(rest, "Eden regions: "));) {
        double growth = 0;
        const char *line = rest;
        for (int space = 0; space < 3; space++) {
            line = after_match(line, " regions: ");
            growth += first_number(line, "->([0-9]+)") - first_number(line, "([0-9]+)->");
        }
        ck_assert_double_ge(growth, 0);
        promoted += growth;
    }
    expect_between((size_t)promoted, 19, 21);
}

TEST_ONCE(g1_logs_that_to_space_ran_out)
{
    start_heap(G1, "-Xms16m -Xmx16m -Xmn10m" LOGGED);
    empty_eden(2);
    crowd_new(3, MIB);
    crowd_new(9000, 1016);
    expect_text(stop_heap(), LINE("gc", "To-space exhausted"), LINE("gc", "Pause Young .*" SIZES));
}

TEST_UNDER_ALL(parallel_gc_threads_is_the_workers_of_each_parallel_phase)
{
    start_heap(_i, "-Xms64m -Xmx64m -Xmn20m -XX:ParallelGCThreads=3" UNVERIFIED LOGGED);
    for (int pause = 0; pause < 3; pause++) {
        crowd_new(100000, 24);
        empty_eden(1);
    }
    lull_collect();
    const char *log = stop_heap();
    ck_assert_int_eq(count_matches(log, "Using [23] workers of 3 for evacuation$") > 0, facts[_i].parallel_young);
    ck_assert_int_eq(count_matches(log, "Using [23] workers of 3 for full compaction$") > 0, facts[_i].parallel_old);
}

static void *wait_for_good(void *unused)
{
    pause();
    return unused;
}

static size_t threads_started(int collector, const char *options)
{
    /* A sanitizer starts a thread of its own along with the first other. */
    pthread_t first;
    ck_assert_int_eq(pthread_create(&first, NULL, wait_for_good, NULL), 0);
    size_t before = count_process_threads();
    start_heap(collector, SMALL_HEAP "-XX:+DisableAttachMechanism %s", options);
    crowd_new(3000, 1016);
    shake_heap();
    return count_process_threads() - before;
}

/* The log's writer does no collecting, and is there so that a slow output cannot hold up the program. */
TEST_EACH(serial_without_idle_collections_starts_no_thread_but_the_writer_of_a_log, 2)
{
    ck_assert_uint_eq(threads_started(SERIAL, _i ? "-XX:G1PeriodicGCInterval=0" LOGGED : "-XX:G1PeriodicGCInterval=0"),
                      _i);
}

TEST_UNDER(conc_gc_threads_is_the_marking_threads, G1, CMS)
{
    ck_assert_uint_ge(threads_started(_i, "-XX:ParallelGCThreads=5 -XX:ConcGCThreads=5 "
                                          "-XX:+ExplicitGCInvokesConcurrent" LOGGED),
                      4 + 5);
    expect_text(stop_heap(), LINE("gc,task", "Using 5 workers of 5 for marking"));
}

Suite *test_suite(void)
{
    return registered_suite("log");
}
