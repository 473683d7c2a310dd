/* A callback that brackets itself with lull_thread_attach and lull_thread_detach may run anywhere. */
#include "safepoint/mutator.h"
#undef KIB
#undef MIB
#include "tests/harness/product.h"

static bool is_blocking(void)
{
    return mutator_is_safe(mutator_current());
}

static bool is_named(const char *name)
{
    const mutator *self = mutator_current();
    return self && strcmp(self->name, name) == 0;
}

static bool callback(void)
{
    bool attached = lull_thread_attach("callback") == 0;
    cell *list = list_new(20);
    empty_eden(1);
    bool intact = list_intact(list, 20);
    lull_thread_detach();
    return attached && intact;
}

static void *shake_and_detach(void *unused)
{
    shake_heap();
    lull_thread_detach();
    return unused;
}

static pthread_t start_plain(void *(*start)(void *), void *argument)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, start, argument), 0);
    return thread;
}

enum { BY_CREATE, BY_ATTACH, BY_INIT, BY_ALLOCATION, WAYS };

static void *call_back_and_detach(void *way)
{
    if (*(int *)way == BY_ATTACH)
        lull_thread_attach(NULL);
    if (*(int *)way == BY_INIT)
        lull_init(NULL);
    cell *list = list_new(100);
    ck_assert(callback() && mutator_current());
    join(start_plain(shake_and_detach, NULL));
    ck_assert(list_intact(list, 100));
    lull_thread_detach();
    ck_assert_ptr_null(mutator_current());
    return NULL;
}

TEST_EACH(a_bracket_leaves_its_caller_attached_and_one_more_detach_does_not, WAYS)
{
    start_heap(G1, SMALL_HEAP);
    join((_i == BY_CREATE ? spawn : start_plain)(call_back_and_detach, &_i));
}

TEST_ONCE(a_later_init_is_matched_by_a_detach_or_by_its_shutdown)
{
    start_heap(G1, SMALL_HEAP);
    lull_init(NULL);
    lull_thread_detach();
    ck_assert_ptr_nonnull(mutator_current());
    lull_thread_attach(NULL);
    lull_shutdown();
    lull_thread_detach();
    ck_assert_ptr_nonnull(mutator_current());
    lull_init(NULL);
    ck_assert(callback());
    lull_shutdown();
    lull_thread_detach();
    ck_assert_ptr_null(mutator_current());
}

TEST_ONCE(a_name_lasts_until_its_detach)
{
    enum { DEPTH = 100000 };
    start_heap(G1, SMALL_HEAP);
    lull_thread_attach("main");
    for (int i = 0; i < DEPTH; i++)
        lull_thread_attach(i % 2 ? "odd" : "even");
    ck_assert(is_named("odd"));
    for (int i = 0; i < DEPTH; i++)
        lull_thread_detach();
    ck_assert(is_named("main"));
    ck_assert(callback() && is_named("main"));
}

static atomic_int events;

static void *attach_twice(void *exits)
{
    lull_thread_attach(NULL);
    lull_thread_attach(NULL);
    if (exits)
        pthread_exit(NULL);
    return NULL;
}

static void *exit_while_blocking(void *argument)
{
    return lull_call_blocking(attach_twice, argument);
}

static void clean(void *unused)
{
    attach_twice(unused);
    events++;
}

static void on_event(const lull_event *event, void *unused)
{
    (void)event;
    clean(unused);
}

static void await_threads(size_t count)
{
    while (lull_stats_get().threads != count)
        nap();
}

TEST_ONCE(exit_listeners_cleaners_and_the_last_shutdown_detach_at_any_depth)
{
    start_heap(G1, SMALL_HEAP);
    join(start_plain(attach_twice, NULL));
    join(spawn(exit_while_blocking, &events));
    ck_assert_uint_eq(lull_stats_get().threads, 1);
    lull_listener_add(on_event, NULL);
    lull_collect();
    await_count(&events, 1);
    await_threads(1);
    ck_assert_int_eq(lull_listener_remove(lull_listener_add(on_event, NULL)), 0);
    for (int i = 0; i < 100; i++)
        lull_on_collect(cell_new(1, NULL), clean, NULL);
    lull_collect();
    await_count(&events, 50);
    attach_twice(NULL);
    stop_heap();
    ck_assert_uint_eq(lull_stats_get().max_bytes, 0);
}

static bool block_and_call_back(int depth);

static bool hold_a_list_and_block(int depth)
{
    cell *list = list_new(30);
    return callback() && !is_blocking() && LULL_BLOCKING(block_and_call_back, depth) && list_intact(list, 30);
}

static bool block_and_call_back(int depth)
{
    bool right = callback() && is_blocking();
    pthread_join(start_plain(shake_and_detach, NULL), NULL);
    if (!depth)
        return right;
    lull_thread_attach(NULL);
    right &= hold_a_list_and_block(depth - 1);
    lull_thread_detach();
    return right && is_blocking() && LULL_MANAGED(hold_a_list_and_block, depth - 1) && is_blocking();
}

TEST_UNDER_ALL(a_bracket_in_a_blocking_call_comes_in_and_goes_back)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert(hold_a_list_and_block(2));
    lull_thread_detach();
    ck_assert_ptr_null(mutator_current());
}

static void *attach_in_a_managed_call(void *unused)
{
    return lull_call_managed(attach_twice, unused);
}

TEST_ONCE(a_blocking_or_managed_call_ends_the_brackets_left_open_in_it)
{
    start_heap(G1, SMALL_HEAP);
    lull_call_blocking(attach_twice, NULL);
    lull_call_blocking(attach_in_a_managed_call, NULL);
    ck_assert(!is_blocking());
    lull_thread_detach();
    ck_assert_ptr_null(mutator_current());
}

static void detach_in_a_managed_call(void)
{
    LULL_MANAGED(lull_thread_detach);
}

static void detach_without_a_bracket(int is_managed)
{
    start_heap(G1, SMALL_HEAP);
    lull_thread_attach(NULL);
    LULL_BLOCKING(is_managed ? detach_in_a_managed_call : lull_thread_detach);
}

TEST_EACH(a_blocking_call_cannot_close_its_callers_bracket, 2)
{
    expect_abort(detach_without_a_bracket, _i, "fatal: .*cannot detach inside a blocking call");
}

static lull_fiber *fiber;
static ucontext_t fiber_context, scheduler;
static bool fiber_was_right;

static bool change_threads_in_a_bracket(void)
{
    lull_thread_attach("fiber");
    cell *list = list_new(10);
    lull_fiber_swapcontext(NULL, &fiber_context, &scheduler);
    bool intact = list_intact(list, 10);
    lull_thread_detach();
    return intact;
}

static bool change_threads_while_blocking(void)
{
    return change_threads_in_a_bracket() && mutator_is_safe((mutator *)lull_self_());
}

static void run_fiber(void)
{
    fiber_was_right = change_threads_in_a_bracket() && LULL_BLOCKING(change_threads_while_blocking);
    lull_fiber_finish(NULL);
    setcontext(&scheduler);
}

static void *resume_fiber_and_detach(void *unused)
{
    lull_thread_attach("scheduler");
    lull_fiber_swapcontext(fiber, &scheduler, &fiber_context);
    shake_heap();
    lull_thread_detach();
    ck_assert(mutator_current() && !is_named("fiber"));
    lull_thread_detach();
    ck_assert_ptr_null(mutator_current());
    return unused;
}

static void start_with_a_fiber(void (*body)(void))
{
    static char stack[128 * KIB];
    start_heap(G1, SMALL_HEAP);
    fiber = lull_fiber_new(stack, sizeof stack);
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber_context, body, 0);
}

/* These need no signal, but ThreadSanitizer cannot follow a switch of stacks either. */
REGISTERED_TEST(a_bracket_goes_with_its_fiber_to_another_thread, 0, 1, true)
{
    start_with_a_fiber(run_fiber);
    for (int turn = 0; turn < 3; turn++)
        join(spawn(resume_fiber_and_detach, NULL));
    ck_assert(fiber_was_right);
}

static void change_threads_and_be_cancelled(void)
{
    change_threads_in_a_bracket();
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

static void block_until_cancelled(void)
{
    LULL_BLOCKING(change_threads_and_be_cancelled);
}

static void allocate_and_call_back(void *unused)
{
    (void)unused;
    fiber_was_right = list_intact(list_new(10), 10) && callback();
}

static void *resume_fiber_with_a_cleanup(void *unused)
{
    pthread_cleanup_push(allocate_and_call_back, NULL);
    lull_fiber_swapcontext(fiber, &scheduler, &fiber_context);
    pthread_cleanup_pop(0);
    return unused;
}

REGISTERED_TEST(a_cancellation_after_that_still_leaves_the_blocking_call, 0, 1, true)
{
    start_with_a_fiber(block_until_cancelled);
    join(spawn(resume_fiber_and_detach, NULL));
    ck_assert_ptr_eq(join(spawn(resume_fiber_with_a_cleanup, NULL)), PTHREAD_CANCELED);
    ck_assert(fiber_was_right);
    ck_assert_uint_eq(lull_stats_get().threads, 1);
}

Suite *test_suite(void)
{
    return registered_suite("nesting");
}
