/* fork, system and posix_spawn. ThreadSanitizer allows a child no threads, so all are tagged like signal tests. */
#include "tests/harness/product.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { LISTS = 2048, LENGTH = 20 };

static lull_handle *shelf;
static atomic_bool finished;

static void replace_a_list(uint64_t *random)
{
    lull_array *lists = lull_handle_get(shelf);
    cell *list = list_new(LENGTH);
    LULL_SET(list, data, lull_weak_new(LULL_GET(list, next)));
    lull_array_set(lists, random_below(random, LISTS), list);
    /* Moving a list between old slots is what marking must not miss. */
    lull_array_set(lists, random_below(random, LISTS), lull_array_get(lists, random_below(random, LISTS)));
}

static bool shelf_is_whole(void)
{
    const lull_array *lists = lull_handle_get(shelf);
    bool whole = true;
    for (size_t i = 0; i < LISTS; i++) {
        const cell *list = lull_array_get(lists, i);
        whole &= !list || (list_intact(list, LENGTH) && lull_weak_get(LULL_GET(list, data)) == LULL_GET(list, next));
    }
    return whole;
}

static void *make_lists(void *seed)
{
    for (uint64_t random = (uintptr_t)seed; !finished;) {
        replace_a_list(&random);
        lull_handle_free(lull_pin(lull_alloc_bytes(random_below(&random, 200) ? 8 : 40 * KIB)));
        lull_stats_get();
    }
    return NULL;
}

/* It never polls, and spends its time holding the locks that fork takes. */
static void *use_malloc_and_stdio(void *unused)
{
    while (!finished) {
        void *volatile memory = malloc(100 * KIB);
        free(memory);
        (void)fflush(NULL);
    }
    return unused;
}

static void *keep_collecting(void *unused)
{
    for (; !finished; nap())
        lull_collect();
    return unused;
}

static void *attach_and_end(void *unused)
{
    return list_intact(list_new(LENGTH), LENGTH) ? unused : &finished;
}

static void expect_success(pid_t child)
{
    int status = -1;
    ck_assert_int_eq(LULL_BLOCKING(waitpid, child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static bool child_works(bool makes_threads)
{
    bool good = lull_stats_get().threads == 1 && shelf_is_whole();
    for (uint64_t random = 1, i = 0; i < 500; i++)
        replace_a_list(&random);
    empty_eden(1);
    lull_collect();
    for (int i = 0; makes_threads && i < 40; i++) /* enough to reclaim their records */
        good &= join(spawn(attach_and_end, NULL)) == NULL;
    return good && shelf_is_whole();
}

static void start_shelf(int collector)
{
    start_heap(collector, "-Xmx32m -Xmn512k -XX:MaxTenuringThreshold=1 %s", concurrent_collect(collector));
    shelf = lull_handle_new(lull_array_new(LISTS));
}

REGISTERED_TEST(a_child_of_a_busy_parent_has_whole_data_and_collects, G1, PARALLEL + 1, true)
{
    start_shelf(_i);
    pthread_t threads[] = {spawn(make_lists, (void *)1), spawn(make_lists, (void *)2),
                           spawn(use_malloc_and_stdio, NULL), spawn(keep_collecting, NULL)};
    for (int round = 0; round < 12; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!child_works(round % 8 == 0));
        expect_success(child);
    }
    finished = true;
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        join(threads[i]);
    ck_assert(shelf_is_whole());
}

static pid_t fork_unattached(void)
{
    lull_thread_detach();
    pid_t child = fork();
    lull_thread_attach(NULL);
    return child;
}

SIGNAL_TEST_UNDER_ALL(a_daemon_forks_from_any_state_gets_threads_and_shuts_down)
{
    start_shelf(_i);
    size_t threads = count_process_threads();
    pid_t child = fork_unattached();
    if (child == 0) {
        bool good = count_process_threads() == 1 && child_works(false) && count_process_threads() >= threads;
        pid_t grandchild = LULL_BLOCKING(fork);
        if (grandchild == 0) {
            good = child_works(false);
            lull_shutdown();
            _exit(!good || lull_stats_get().max_bytes || lull_init("-Xmx16m") != 0);
        }
        expect_success(grandchild);
        _exit(!good);
    }
    expect_success(child);
}

static atomic_int cleaned[2];

static void count_cleaning(void *counter)
{
    (*(atomic_int *)counter)++;
}

SIGNAL_TEST_UNDER_ALL(the_parent_s_cleaners_do_not_run_in_the_child)
{
    enum { COUNT = 200 };
    start_shelf(_i);
    crowd members = crowd_new(COUNT, 8);
    for (size_t i = 0; i < COUNT; i++) {
        lull_on_collect(crowd_member(&members, i), count_cleaning, &cleaned[0]);
        lull_buffer_new(KIB);
    }
    pid_t child = fork();
    lull_clean_now(crowd_member(&members, 0));
    for (size_t i = 0; child == 0 && i < COUNT; i++)
        lull_on_collect(crowd_member(&members, i), count_cleaning, &cleaned[1]);
    crowd_check_and_drop(&members);
    shake_heap();
    await_count(&cleaned[child == 0], COUNT - STRAYS);
    if (child == 0)
        _exit(cleaned[0] || lull_stats_get().direct_bytes > STRAYS * KIB);
    expect_success(child);
}

static atomic_int deaf;

static void *spin_with_signals_masked(void *unused)
{
    mask_all_signals();
    for (deaf = 1; !finished;)
        sched_yield();
    return unused;
}

REGISTERED_TEST(a_thread_that_will_not_stop_does_not_prevent_a_fork, G1, G1 + 1, true)
{
    start_shelf(_i);
    pthread_t thread = spawn(spin_with_signals_masked, NULL);
    await_count(&deaf, 1);
    pid_t child = fork();
    if (child == 0)
        _exit(!child_works(false));
    finished = true;
    expect_success(child);
    join(thread);
}

static void *collect_once(void *masked)
{
    await_count(masked, 1);
    lull_collect();
    finished = true;
    return NULL;
}

REGISTERED_TEST(a_signal_that_was_pending_at_the_fork_is_sent_again_in_the_child, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    pthread_t thread = spawn(collect_once, &deaf);
    await_masked_stop_signal(&deaf);
    pid_t child = fork();
    unmask_signals(0);
    if (child == 0) {
        finished = false;
        atomic_int spinning = 0;
        spawn(collect_once, &spinning);
        for (spinning = 1; !finished;)
            continue;
        _exit(0);
    }
    expect_success(child);
    join(thread);
}

static void *fork_a_child_without_roots(void *stack)
{
    pid_t child = fork();
    if (child == 0) {
        int failed = mprotect(stack, MIB / 2, PROT_NONE);
        shake_heap();
        _exit(failed);
    }
    expect_success(child);
    return NULL;
}

/* In the child this thread has the id of a main thread, but not its stack. */
static void *fork_with_roots_on_the_stack(void *stack)
{
    lull_roots_add(stack, KIB);
    pid_t child = fork();
    if (child == 0)
        _exit(join(spawn(fork_a_child_without_roots, stack)) != NULL);
    expect_success(child);
    lull_roots_remove(stack);
    return NULL;
}

static pthread_t spawn_on(void *stack, void *(*start)(void *))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, MIB);
    pthread_t thread;
    ck_assert_int_eq(lull_thread_create(&thread, &attributes, start, stack), 0);
    return thread;
}

REGISTERED_TEST(a_grandchild_does_not_read_the_stack_of_the_thread_that_forked_first, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    join(spawn_on(mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                  fork_with_roots_on_the_stack));
}

static atomic_int fiber_stage;

static void jump_back(void *context)
{
    setcontext(context);
}

static ucontext_t scheduler;

static void park_for_good(void)
{
    lull_fiber_switch(NULL, jump_back, &scheduler);
}

static void *park_a_local_fiber(void *unused)
{
    char stack[64 * KIB];
    lull_fiber *fiber = lull_fiber_new(stack, sizeof stack);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, park_for_good, 0);
    lull_fiber_swapcontext(fiber, &scheduler, &context);
    fiber_stage = 1;
    await_count(&fiber_stage, 2);
    lull_fiber_free(fiber);
    return unused;
}

REGISTERED_TEST(the_child_does_not_read_a_fiber_on_the_stack_of_a_thread_that_is_gone, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    void *stack = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread = spawn_on(stack, park_a_local_fiber);
    await_count(&fiber_stage, 1);
    pid_t child = fork();
    if (child == 0) {
        int failed = mprotect(stack, MIB, PROT_NONE);
        shake_heap();
        _exit(failed);
    }
    expect_success(child);
    fiber_stage = 2;
    join(thread);
}

static pthread_mutex_t host_lock = PTHREAD_MUTEX_INITIALIZER;

static void take_host_lock(void)
{
    pthread_mutex_lock(&host_lock);
}

static void release_host_lock(void)
{
    pthread_mutex_unlock(&host_lock);
}

static void *allocate_under_host_lock(void *unused)
{
    for (; !finished; nap()) {
        lull_mutex_lock(&host_lock);
        make_garbage(64 * KIB);
        release_host_lock();
    }
    return unused;
}

REGISTERED_TEST(the_program_s_own_handlers_and_other_ways_to_spawn_work, G1, PARALLEL + 1, true)
{
    pthread_atfork(take_host_lock, release_host_lock, release_host_lock);
    start_shelf(_i);
    pthread_t threads[] = {spawn(allocate_under_host_lock, NULL), spawn(keep_collecting, NULL)};
    for (int round = 0; round < 10; round++) {
        pid_t child = fork();
        if (child == 0)
            _exit(!list_intact(list_new(LENGTH), LENGTH));
        expect_success(child);
        ck_assert_int_eq(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ), 0);
        expect_success(child);
        int status = system("exit 7"); /* NOLINT(cert-env33-c) */
        ck_assert_int_eq(WEXITSTATUS(status), 7);
    }
    finished = true;
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        join(threads[i]);
}

Suite *test_suite(void)
{
    return registered_suite("fork");
}
