/* What a thread runs after it has exited, or been cancelled, on a fiber. */
#include "tests/harness/product.h"

#include <sys/mman.h>

enum { STACK_BYTES = 64 * 1024, HELD = 100, LENGTH = 3 };

/* A test's index has one digit of each kind. */
typedef enum ending { EXIT, CANCEL, ENDINGS } ending;
typedef enum place { MAPPED, ARRAY_ABOVE_HANDLER, ARRAY_BELOW_HANDLER, PLACES } place;
typedef enum sequel { HANDLER, HANDLER_IN_CALLBACK, HANDLER_AROUND_CALLBACK, THREAD_LOCAL, OLD_KEY, SEQUELS } sequel;
enum { CASES = ENDINGS * PLACES * SEQUELS };

static struct {
    ending ending;
    place place;
    sequel sequel;
    void (*clean_up)(void *);
} plan;

static lull_fiber *fiber;
static pthread_key_t old_key;
static lull_handle *gifts;
static atomic_int blocked, spinning, collected, finished, intact;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __cxa_thread_atexit_impl(void (*destroy)(void *), void *object, void *library); /* C++'s thread_local */
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static stack_t own_stack;
static _Alignas(16) char outer_stack[STACK_BYTES];

static void find_own_stack(void)
{
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &own_stack.ss_sp, &own_stack.ss_size);
    pthread_attr_destroy(&attributes);
}

/* The exit skips frames on these stacks, and AddressSanitizer would trip over their red zones. */
static void clear_red_zones(void)
{
    if (!__asan_unpoison_memory_region)
        return;
    __asan_unpoison_memory_region(own_stack.ss_sp, own_stack.ss_size);
    __asan_unpoison_memory_region(outer_stack, sizeof outer_stack);
}

static void run_sequel(void *unused)
{
    clear_red_zones();
    plan.clean_up(unused);
}

static void end_thread(void)
{
    find_own_stack();
    clear_red_zones();
    if (plan.ending == EXIT)
        pthread_exit(list_new(LENGTH));
    for (blocked = 1;;)
        lull_poll(NULL, 0, -1);
}

static void *map_stack(void)
{
    return mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void run_fiber(lull_fiber **made, void (*body)(void), void *stack)
{
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    there.uc_link = NULL;
    makecontext(&there, body, 0);
    lull_fiber_swapcontext(*made = lull_fiber_new(stack, STACK_BYTES), &here, &there);
}

__attribute__((noinline, no_sanitize("address"))) static void *schedule(void *stack)
{
    char array[STACK_BYTES];
    run_fiber(&fiber, end_thread, plan.place == ARRAY_BELOW_HANDLER ? array : stack);
    lull_keep_alive(array);
    return NULL;
}

static void *under_handler(void *(*call)(void *), void *stack)
{
    pthread_cleanup_push(run_sequel, NULL);
    call(stack);
    pthread_cleanup_pop(0);
    return NULL;
}

static void *schedule_in_callback(void *stack)
{
    return plan.sequel == HANDLER_IN_CALLBACK ? under_handler(schedule, stack) : schedule(stack);
}

static void *call_back(void *stack)
{
    return lull_call_managed(schedule_in_callback, stack);
}

static void *run_event_loop(void *stack)
{
    return lull_call_blocking(call_back, stack);
}

__attribute__((no_sanitize("address"))) static void *run_thread(void *unused)
{
    char array[STACK_BYTES];
    void *stack = plan.place == MAPPED ? map_stack() : array;
    if (plan.sequel == THREAD_LOCAL)
        __cxa_thread_atexit_impl(run_sequel, NULL, &plan);
    if (plan.sequel == OLD_KEY)
        pthread_setspecific(old_key, &plan);
    if (plan.sequel == HANDLER_IN_CALLBACK)
        run_event_loop(stack);
    else if (plan.sequel == HANDLER || plan.sequel == HANDLER_AROUND_CALLBACK)
        under_handler(plan.sequel == HANDLER ? schedule : run_event_loop, stack);
    else
        schedule(stack);
    lull_keep_alive(array);
    return unused;
}

static pthread_t start_case(int index, void (*clean_up)(void *), void *(*run)(void *))
{
    plan.ending = (ending)(index % ENDINGS);
    plan.place = (place)(index / ENDINGS % PLACES);
    plan.sequel = (sequel)(index / ENDINGS / PLACES);
    plan.clean_up = clean_up;
    pthread_key_create(&old_key, run_sequel);
    start_heap(G1, SMALL_HEAP "-XX:+StressGC");
    gifts = lull_handle_new(lull_array_new(HELD));
    for (size_t i = 0; i < HELD; i++)
        lull_array_set(lull_handle_get(gifts), i, list_new(LENGTH));
    pthread_t thread = spawn(run, NULL);
    if (plan.ending == CANCEL) {
        await_count(&blocked, 1);
        pthread_cancel(thread);
    }
    return thread;
}

/* Also expects the thread's result to have outlived it. */
static void end_case(pthread_t thread)
{
    while (lull_stats_get().threads > 1)
        nap();
    shake_heap();
    void *result = join(thread);
    ck_assert(plan.ending == CANCEL ? result == PTHREAD_CANCELED : list_intact(result, LENGTH));
    ck_assert_int_eq(intact, HELD);
}

/* None of these calls has to know which stack the thread is on. */
static void take_gifts(cell *volatile *held)
{
    for (size_t i = 0; i < HELD; i++)
        held[i] = lull_array_get(lull_handle_get(gifts), i);
    lull_handle_set(gifts, NULL);
}

static void count_intact(cell *volatile *held)
{
    for (size_t i = 0; i < HELD; i++)
        intact += list_intact(held[i], LENGTH);
}

static void use_lull(void *unused)
{
    (void)unused;
    cell *volatile held[HELD];
    take_gifts(held);
    lull_poll(NULL, 0, 0);
    shake_heap();
    count_intact(held);
    lull_fiber_free(fiber);
}

TEST_EACH(the_cleanup_may_block_allocate_and_collect, CASES)
{
    end_case(start_case(_i, use_lull, run_thread));
}

static void free_fiber_first(void *unused)
{
    lull_fiber_free(fiber);
    fiber = NULL;
    use_lull(unused);
}

TEST_EACH(the_cleanup_may_begin_by_freeing_the_fiber, CASES)
{
    end_case(start_case(_i, free_fiber_first, run_thread));
}

static void detach_first(void *unused)
{
    lull_thread_detach();
    lull_thread_attach(NULL);
    use_lull(unused);
    finished = 1;
}

TEST_EACH(the_cleanup_may_begin_by_detaching, 3 * ENDINGS * PLACES)
{
    const int sequels[] = {HANDLER, THREAD_LOCAL, OLD_KEY}, each = ENDINGS * PLACES; /* none is in a blocking call */
    pthread_t thread = start_case(sequels[_i / each] * each + _i % each, detach_first, run_thread);
    await_count(&finished, 1);
    end_case(thread);
}

__attribute__((noinline)) static void hold_gifts_and_spin(void)
{
    cell *volatile held[HELD];
    take_gifts(held);
    for (spinning = 1; !collected;)
        continue;
    count_intact(held);
}

/* It goes deeper than the thread was when it switched. */
__attribute__((no_sanitize("address"))) static void spin_through_pauses(void *unused)
{
    (void)unused;
    char padding[3 * STACK_BYTES];
    hold_gifts_and_spin();
    lull_keep_alive(padding);
    lull_fiber_free(fiber);
}

REGISTERED_TEST(the_signal_stops_the_cleanup_and_finds_its_objects, 0, CASES, true)
{
    pthread_t thread = start_case(_i, spin_through_pauses, run_thread);
    await_count(&spinning, 1);
    shake_heap();
    collected = 1;
    end_case(thread);
}

static lull_fiber *outer;

static void schedule_under_handler(void)
{
    pthread_cleanup_push(run_sequel, NULL);
    run_fiber(&fiber, end_thread, map_stack());
    pthread_cleanup_pop(0);
}

static void *run_outer_fiber(void *unused)
{
    run_fiber(&outer, schedule_under_handler, outer_stack);
    return unused;
}

TEST_EACH(a_handler_may_be_on_the_stack_of_a_parked_fiber, ENDINGS)
{
    end_case(start_case(_i, use_lull, run_outer_fiber));
    lull_fiber_free(outer);
}

Suite *test_suite(void)
{
    return registered_suite("fiber exit");
}
