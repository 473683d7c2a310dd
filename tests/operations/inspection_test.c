/* The histogram of live objects, the paths that keep them alive, and what taking a snapshot leaves alone. */
#include "tests/operations/written.h"

#include <sys/resource.h>
#include <sys/wait.h>

#define AT " 0x[0-9a-f]+"

typedef struct session {
    LULL_REF(cell) history;
    LULL_REF(cell) pending[3];
} session;
LULL_TYPE(session, history, pending);

typedef struct bucket {
    uint64_t hash;
    LULL_REF(session) value;
} bucket;
LULL_TYPE(bucket, value);

typedef struct sessions {
    LULL_REF(lull_array) spares;
    bucket buckets[];
} sessions;
LULL_TYPE_TAIL(sessions, buckets, bucket, spares);

typedef struct server {
    LULL_REF(sessions) open;
} server;
LULL_TYPE(server, open);

static size_t instances(const char *histogram, const char *type)
{
    char pattern[80];
    (void)snprintf(pattern, sizeof pattern, ": +([0-9]+) +[0-9]+  %s$", type);
    return after_match(histogram, pattern) ? (size_t)first_number(histogram, pattern) : 0;
}

TEST_UNDER_ALL(the_histogram_counts_what_is_alive_in_every_space)
{
    start_heap(_i, SMALL_HEAP);
    lull_handle_new(list_new(50000));
    lull_collect();
    lull_handle_new(list_new(1000));
    lull_handle_new(lull_array_new(MIB / 4));
    lull_handle_new(LULL_NEW_FIXED(session));
    LULL_NEW_PERMANENT(server);
    for (int i = 0; i < 5000; i++)
        cell_new(0, NULL);
    scrub_stack();
    lull_stats before = lull_stats_get();
    const char *text = WRITTEN(lull_histogram_write);
    expect_between(instances(text, "cell"), 51000, 51000 + STRAYS);
    expect_text(text, "^ num +#instances +#bytes  type$", "^   1: +1 +2101248  lull_array$", "^   2: .*  cell$",
                "^   3: +1 +40  session$", "^   4: +1 +16  server$", "^Total ");
    ck_assert_double_eq(first_number(text, "^Total +[0-9]+ +([0-9]+)"),
                        2101248 + 56 + instances(text, "cell") * CELL_BYTES);
    ck_assert_uint_eq(lull_stats_get().pauses, before.pauses);
    ck_assert_uint_eq(lull_stats_get().stalls, before.stalls + 1);
    shake_heap();
}

static session *new_session_in(server *home, size_t index)
{
    if (!LULL_GET(home, open))
        LULL_SET(home, open, LULL_NEW_SIZED(sessions, 100 * sizeof(bucket)));
    session *fresh = LULL_NEW(session);
    LULL_SET(LULL_GET(home, open), buckets[index].value, fresh);
    return fresh;
}

TEST_UNDER_ALL(a_path_names_its_root_types_and_fields)
{
    start_heap(_i, SMALL_HEAP);
    session *client = new_session_in(LULL_NEW_PERMANENT(server), 17);
    LULL_SET(client, pending[2], list_new(100000));
    cell *last = LULL_GET(client, pending[2]);
    while (LULL_GET(last, next))
        last = LULL_GET(last, next);
    lull_array *array = lull_array_new(9);
    LULL_SET(last, data, array);
    char *name = lull_strdup("a name");
    lull_array_set(array, 7, name);
    const char *text = WRITTEN(lull_path_write, name + 3);
    char first_line[80];
    (void)snprintf(first_line, sizeof first_line, "^bytes %p is kept alive by:$", (void *)name);
    expect_text(text, first_line, "^  permanent generation -> server" AT "$", "^  server.open -> sessions" AT "$",
                "^  sessions\\[17\\].value -> session" AT "$", "^  session.pending\\[2\\] -> cell" AT "$",
                "^  cell.next \\(99999 times\\) -> cell" AT "$", "^  cell.data -> lull_array" AT "$",
                "^  lull_array\\[7\\] -> bytes" AT "$");
    ck_assert_uint_eq(count_matches(text, "->"), 7);
}

static atomic_int holding;

static void *hold(void *holder)
{
    lull_thread_attach("worker\n7");
    holding = 1;
    await_count(&holding, 2);
    lull_keep_alive(holder);
    return NULL;
}

TEST_EACH(each_kind_of_root_is_named, 6)
{
    static const char *const roots[] = {"handle" AT, "pin" AT, "registered range" AT " \\([a-z_.]*global[.0-9]*\\)",
                                        "stack of thread \"worker\\?7\" \\([0-9]+\\)",
                                        "stack of the calling thread \"asker\" \\([0-9]+\\)"};
    static void *global;
    start_heap(G1, SMALL_HEAP);
    lull_thread_attach("asker");
    session *holder = LULL_NEW(session);
    cell *asked = cell_new(1, NULL);
    if (_i == 5) {
        expect_text(WRITTEN(lull_path_write, asked), "^cell" AT " is kept alive only by its caller:$");
        return;
    }
    LULL_SET(holder, history, asked);
    if (_i == 0) {
        lull_handle_new(holder);
    } else if (_i == 1) {
        lull_pin(holder);
    } else if (_i == 2) {
        lull_roots_add((void *)&global, sizeof global);
        global = holder;
    } else if (_i == 3) {
        spawn(hold, holder);
        await_count(&holding, 1);
    }
    char root[160];
    (void)snprintf(root, sizeof root, "^  %s -> session" AT "$", roots[_i]);
    expect_text(WRITTEN(lull_path_write, asked), root, "^  session.history -> cell" AT "$");
    lull_keep_alive(holder);
}

static ucontext_t in_thread, in_fiber;

static void park_with_a_session(void)
{
    session *client = LULL_NEW(session);
    LULL_SET(client, history, list_new(500));
    lull_fiber_swapcontext(NULL, &in_fiber, &in_thread);
    lull_keep_alive(client);
}

TEST_ONCE(a_parked_fiber_is_a_root_also_once_it_is_settled)
{
    static char stack[256 * KIB];
    start_heap(G1, SMALL_HEAP);
    lull_fiber *fiber = lull_fiber_new(stack, sizeof stack);
    getcontext(&in_fiber);
    in_fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&in_fiber, park_with_a_session, 0);
    lull_fiber_swapcontext(fiber, &in_thread, &in_fiber);
    char root[80];
    (void)snprintf(root, sizeof root, "^  stack of the parked fiber %p -> session", (void *)fiber);
    for (int pauses = 0; pauses < 4; pauses++) {
        expect_text(WRITTEN(lull_type_paths_write, "session"), root);
        ck_assert_uint_eq(instances(WRITTEN(lull_histogram_write), "cell"), 500);
        empty_eden(1);
    }
    lull_fiber_free(fiber);
    ck_assert_uint_eq(instances(WRITTEN(lull_histogram_write), "session"), 0);
}

static atomic_int events;

static void count_event(const lull_event *event, void *unused)
{
    (void)event, (void)unused;
    events++;
}

static void look_in_child(int unused)
{
    (void)unused;
    expect_text(WRITTEN(lull_metrics_write), "^lull_threads 1$");
    lull_collect();
    ck_assert_uint_eq(instances(WRITTEN(lull_histogram_write), "cell"), 77);
    lull_shutdown();
    ck_assert_int_eq(events, 1);
}

TEST_ONCE(the_child_of_a_fork_has_the_tools_but_not_the_listeners)
{
    start_heap(SERIAL, SMALL_HEAP);
    lull_handle_new(list_new(77));
    lull_listener_add(count_event, NULL);
    /* No thread may still be starting: AddressSanitizer's allocator would stay locked in the child. */
    lull_collect();
    await_count(&events, 1);
    ck_assert_int_eq(run_child(look_in_child, 0), 0);
    lull_collect();
    await_count(&events, 2);
}

TEST_ONCE(a_long_path_keeps_both_ends)
{
    start_heap(SERIAL, SMALL_HEAP);
    cell *first = cell_new(0, NULL), *last = first;
    for (int i = 0; i < 1000; i++) {
        cell *next = cell_new(0, NULL);
        if (i % 2)
            LULL_SET(last, data, next);
        else
            LULL_SET(last, next, next);
        last = next;
    }
    lull_handle_new(first);
    const char *text = WRITTEN(lull_path_write, last);
    expect_text(text, "^  handle", "^  \\.\\.\\. 937 more$", "cell.data");
    ck_assert_uint_eq(count_matches(text, "->"), 64);
}

TEST_UNDER_ALL(the_paths_to_a_type_show_the_leak_first)
{
    start_heap(_i, SMALL_HEAP);
    server *home = LULL_NEW_PERMANENT(server);
    for (size_t i = 0; i < 100; i++) {
        session *client = new_session_in(home, i);
        LULL_SET(client, history, list_new(301));
        LULL_SET(client, pending[i % 3], cell_new(0, NULL));
    }
    lull_handle_new(cell_new(0, NULL));
    const char *text = WRITTEN(lull_type_paths_write, "cell");
    expect_text(text, "^Alive of type cell: 30201 objects, 966432 bytes$",
                "^30000 objects, 960000 bytes, by paths like:$", "^  permanent generation -> server",
                "^  session.history -> cell", "^  cell.next \\(300 times\\) -> cell",
                "^100 objects, 3200 bytes, by paths like:$", "^100 objects, 3200 bytes, by paths like:$",
                "^1 object, 32 bytes, by paths like:$", "^  handle");
    expect_text(text, "^  session.pending\\[[0-2]\\] -> cell");
    ck_assert_str_eq(WRITTEN(lull_type_paths_write, "bucket"), "Alive of type bucket: 0 objects, 0 bytes\n");
}

__attribute__((noinline)) static void fill_weakly(lull_weak_map *map, lull_array *keys, lull_array *weaks)
{
    for (size_t i = 0; i < 1000; i++) {
        session *key = LULL_NEW(session);
        cell *value = cell_new(i, NULL);
        LULL_SET(value, data, key);
        ck_assert_int_eq(lull_weak_map_set(map, key, value), 0);
        lull_array_set(weaks, i, lull_weak_new(key));
        if (i < lull_array_length(keys))
            lull_array_set(keys, i, key);
        lull_weak_map_set(lull_weak_map_new(), key, LULL_NEW(bucket));
    }
    lull_weak_map_set(map, "a literal", LULL_NEW(server));
}

TEST_UNDER_ALL(weak_references_keep_nothing_and_a_value_needs_its_map_and_key)
{
    start_heap(_i, SMALL_HEAP);
    lull_weak_map *map = lull_weak_map_new();
    lull_array *keys = lull_array_new(100), *weaks = lull_array_new(1000);
    lull_handle_new(map);
    fill_weakly(map, keys, weaks);
    for (int collected = 0; collected < 2; collected++) {
        scrub_stack();
        const char *text = WRITTEN(lull_histogram_write);
        expect_between(instances(text, "session"), 100, 100 + STRAYS);
        expect_between(instances(text, "cell"), 100, 100 + STRAYS);
        expect_between(instances(text, "bucket"), 0, STRAYS);
        ck_assert_uint_eq(instances(text, "lull_weak"), 1000);
        ck_assert_uint_eq(instances(text, "server"), 1);
        lull_collect();
    }
    lull_handle_new(keys);
    expect_text(WRITTEN(lull_type_paths_write, "cell"), "^100 objects", "^  session \\(value in a weak map\\) -> cell");
    lull_keep_alive(weaks);
}

TEST_ONCE(a_chain_through_a_weak_map_is_followed_to_its_end)
{
    enum { LINKS = 100000 };
    start_heap(G1, SMALL_HEAP UNVERIFIED);
    lull_weak_map *map = lull_weak_map_new();
    cell *last = cell_new(0, NULL), *first = last;
    for (int i = 0; i < LINKS; i++) {
        cell *key = cell_new(0, NULL);
        lull_weak_map_set(map, key, first);
        first = key;
    }
    lull_handle_new(first);
    lull_handle_new(map);
    expect_text(WRITTEN(lull_path_write, last), "^  cell \\(value in a weak map\\) \\(100000 times\\) -> cell");
}

TEST_ONCE(a_buffer_counts_with_its_direct_memory)
{
    start_heap(G1, SMALL_HEAP);
    lull_buffer *freed = lull_buffer_new(MIB);
    void *data = lull_buffer_data(lull_buffer_new(5000000));
    lull_buffer_free(freed);
    scrub_stack();
    expect_text(WRITTEN(lull_histogram_write), "^   1: +2 +50000[0-9]{2}  lull_buffer$");
    lull_keep_alive(data);
    lull_keep_alive(freed);
}

typedef struct tangle tangle;
struct tangle {
    LULL_REF(tangle) a, b, c, d, e, f, g, h, i, j;
};
LULL_TYPE(tangle, a, b, c, d, e, f, g, h, i, j);

TEST_ONCE(paths_of_countless_shapes_are_all_counted)
{
    enum { TANGLES = 400000, FIELDS = 10 };
    start_heap(SERIAL, "-Xmx128m -Xms128m" UNVERIFIED);
    lull_array *all = lull_array_new(TANGLES);
    for (size_t i = 0; i < TANGLES; i++) {
        lull_array_set(all, i, LULL_NEW(tangle));
        if (i)
            lull_store_((void **)lull_array_get(all, (i - 1) / FIELDS) + (i - 1) % FIELDS, lull_array_get(all, i));
    }
    lull_handle_new(lull_array_get(all, 0));
    expect_text(WRITTEN(lull_type_paths_write, "tangle"), "^Alive of type tangle: 400000 objects", "by other paths$");
}

TEST_ONCE(a_wrong_question_gets_a_reason)
{
    expect_failure(lull_histogram_write(stdout), "call lull_init before lull_histogram_write");
    start_heap(G1, SMALL_HEAP);
    expect_failure(lull_path_write(stdout, NULL), "needs a pointer into an object");
    expect_failure(lull_path_write(stdout, "a literal"), "needs a pointer into an object");
    expect_failure(lull_path_write(stdout, (char *)cell_new(0, NULL) + 16 * MIB), "needs a pointer into an object");
    expect_failure(lull_type_paths_write(stdout, "cel"), "No type is named 'cel'");
    expect_failure(lull_type_paths_write(stdout, NULL), "needs the name of a type");
    ck_assert_str_eq(captured(STDOUT_FILENO), "");
}

static volatile sig_atomic_t disturbances;

static void on_signal(int signal)
{
    (void)signal;
    disturbances++;
}

static void on_fork(void)
{
    disturbances++;
}

TEST_EACH(the_host_sees_no_child, 2)
{
    (void)signal(SIGCHLD, _i ? SIG_IGN : on_signal);
    pthread_atfork(on_fork, on_fork, on_fork);
    start_heap(G1, SMALL_HEAP);
    expect_text(WRITTEN(lull_histogram_write), "^Total");
    ck_assert_int_eq(disturbances, 0);
    ck_assert_int_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* they would run out themselves */
TEST_ONCE(a_copy_without_memory_fails_the_call_and_nothing_else)
{
    start_heap(G1, SMALL_HEAP);
    cell *list = list_new(1000);
    FILE *to = fmemopen(written_text, sizeof written_text, "w");
    struct rlimit before, tight;
    getrlimit(RLIMIT_DATA, &before);
    tight = (struct rlimit){MIB, before.rlim_max};
    setrlimit(RLIMIT_DATA, &tight);
    int result = lull_histogram_write(to);
    setrlimit(RLIMIT_DATA, &before);
    (void)fclose(to);
    expect_failure(result, "^Could not count the live objects.*Cannot allocate memory");
    shake_heap();
    ck_assert(list_intact(list, 1000));
}
#endif

static void *count_unattached(void *unused)
{
    (void)unused;
    return (void *)instances(WRITTEN(lull_histogram_write), "cell");
}

TEST_ONCE(a_thread_that_is_not_attached_may_ask_and_stays_so)
{
    start_heap(G1, SMALL_HEAP);
    lull_handle_new(list_new(77));
    pthread_t thread;
    pthread_create(&thread, NULL, count_unattached, NULL);
    ck_assert_uint_eq((size_t)join(thread), 77);
    ck_assert_uint_eq((size_t)lull_call_blocking(count_unattached, NULL), 77);
}

enum { KEPT_SESSIONS = 2000 };
static lull_handle *kept_sessions;
static atomic_int is_over;

/* Moves sessions about and replaces their cells, so that pauses and cycles keep running. */
static void *churn(void *seed)
{
    for (uint64_t state = (uintptr_t)seed; !is_over;) {
        session *client = lull_array_get(lull_handle_get(kept_sessions), random_below(&state, KEPT_SESSIONS));
        LULL_SET(client, history, list_new(20));
        LULL_SET(LULL_GET(client, history), data, lull_alloc_bytes(random_below(&state, 500) ? 64 : 200 * KIB));
    }
    return NULL;
}

TEST_UNDER_ALL(snapshots_are_exact_amid_pauses_and_cycles)
{
    start_heap(_i, "-Xmx24m -Xmn1m" VERIFY_AFTER_ONLY "%s",
               _i == G1            ? "-XX:InitiatingHeapOccupancyPercent=1"
               : is_concurrent(_i) ? "-XX:CMSInitiatingOccupancyFraction=1"
                                   : "");
    kept_sessions = lull_handle_new(lull_array_new(KEPT_SESSIONS));
    for (size_t i = 0; i < KEPT_SESSIONS; i++) {
        session *client = LULL_NEW(session);
        LULL_SET(client, history, list_new(20));
        lull_array_set(lull_handle_get(kept_sessions), i, client);
    }
    pthread_t threads[] = {spawn(churn, (void *)1), spawn(churn, (void *)2)};
    for (uint64_t round = 0, first = lull_stats_get().pauses; round < 10 || lull_stats_get().pauses < first + 30;
         round++) {
        const char *text = WRITTEN(lull_histogram_write);
        ck_assert_uint_eq(instances(text, "session"), KEPT_SESSIONS);
        expect_between(instances(text, "cell"), (size_t)20 * KEPT_SESSIONS, (size_t)20 * (KEPT_SESSIONS + 3 * STRAYS));
    }
    is_over = 1;
    join(threads[0]);
    join(threads[1]);
}

Suite *test_suite(void)
{
    return registered_suite("inspection");
}
