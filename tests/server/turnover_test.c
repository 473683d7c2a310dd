/* Threads that come and go in numbers, and that use lull while they end. */
#include "tests/harness/product.h"

#include <limits.h>
#include <semaphore.h>

enum { RETURNS, EXITS, CANCELLED_BLOCKED, CANCELLED_ALLOCATING, ENDINGS };
enum { BATCH = 100, LENGTH = 10 };

static sem_t started;

static void *live_and_end(void *ending)
{
    cell *list = list_new(LENGTH);
    sem_post(&started);
    if ((uintptr_t)ending == EXITS)
        pthread_exit(list);
    while ((uintptr_t)ending == CANCELLED_BLOCKED)
        lull_poll(NULL, 0, -1);
    while ((uintptr_t)ending == CANCELLED_ALLOCATING) {
        list = list_new(LENGTH);
        pthread_testcancel();
        sched_yield();
    }
    return list;
}

/* Half are lull's, and half are plain threads that attach by allocating. Returns how many ended wrongly. */
static size_t run_batch(void)
{
    size_t wrong = 0;
    for (uintptr_t i = 0; i < BATCH; i++) {
        uintptr_t ending = i % ENDINGS;
        bool plain = i / ENDINGS % 2;
        pthread_t thread;
        if ((plain ? pthread_create : lull_thread_create)(&thread, NULL, live_and_end, (void *)ending) != 0)
            return BATCH;
        if (ending >= CANCELLED_BLOCKED) {
            LULL_BLOCKING(sem_wait, &started);
            pthread_cancel(thread);
        }
        make_garbage(4 * KIB);
        void *result = NULL;
        lull_thread_join(thread, &result);
        if (ending < CANCELLED_BLOCKED)
            sem_wait(&started);
        wrong += ending >= CANCELLED_BLOCKED ? result != PTHREAD_CANCELED : !plain && !list_intact(result, LENGTH);
    }
    return wrong;
}

/* Set TURNOVER_BATCHES for a longer run. */
REGISTERED_TEST(thousands_of_threads_leave_nothing_behind, G1, PARALLEL + 1, true)
{
    const char *text = getenv("TURNOVER_BATCHES");
    long batches = text ? strtol(text, NULL, 10) : 20;
    start_heap(_i, "-Xms8m -Xmx8m -Xmn256k -Xss256k %s", concurrent_collect(_i));
    sem_init(&started, 0, 0);
    size_t wrong = run_batch();
    lull_collect();
    uint64_t metadata = lull_stats_get().metadata_bytes;
    for (long batch = 0; batch < batches; batch++)
        wrong += run_batch();
    ck_assert_uint_eq(wrong, 0);
    scrub_stack();
    lull_collect();
    lull_stats stats = lull_stats_get();
    ck_assert_uint_eq(stats.threads, 1);
    expect_between(stats.live_bytes, 0, 16 * KIB);
    expect_between(stats.metadata_bytes, 0, metadata + 128 * KIB); /* a record each would be 750 KiB */
}

static pthread_key_t key;
static atomic_int destructions;

/* Its value counts the rounds that are left. */
static void allocate_in_destructor(void *rounds)
{
    destructions += list_intact(list_new(1000), 1000);
    pthread_setspecific(key, (char *)rounds - 1);
}

static void *set_key(void *rounds)
{
    pthread_setspecific(key, rounds);
    return NULL;
}

SIGNAL_TEST_UNDER_ALL(destructors_may_use_lull_even_in_their_last_round)
{
    start_heap(_i, SMALL_HEAP);
    capture(STDERR_FILENO);
    pthread_key_create(&key, allocate_in_destructor); /* after lull's key, so it runs after lull's destructor */
    for (uintptr_t rounds = 1; rounds <= PTHREAD_DESTRUCTOR_ITERATIONS; rounds++) {
        join(spawn(set_key, (void *)rounds));
        shake_heap();
    }
    ck_assert_int_eq(destructions, PTHREAD_DESTRUCTOR_ITERATIONS * (PTHREAD_DESTRUCTOR_ITERATIONS + 1) / 2);
    join(spawn(set_key, NULL));
    ck_assert_uint_eq(lull_stats_get().threads, 1);
    stop_heap();
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}

static atomic_int deaf, released;

static void end_attached_with_the_signal_pending(void *rounds)
{
    pthread_setspecific(key, (char *)rounds - 1);
    if (rounds == (void *)1 && lull_thread_attach(NULL) == 0)
        await_masked_stop_signal(&deaf);
}

REGISTERED_TEST(a_thread_that_ends_with_the_signal_pending_holds_up_no_pause, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    pthread_key_create(&key, end_attached_with_the_signal_pending);
    pthread_t thread = spawn(set_key, (void *)PTHREAD_DESTRUCTOR_ITERATIONS);
    await_count(&deaf, 1);
    lull_collect();
    join(thread);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 1);
}

static void *spin_with_signals_masked(void *unused)
{
    mask_all_signals();
    for (deaf = 1; !released;)
        sched_yield();
    return unused;
}

REGISTERED_TEST(others_allocate_past_a_thread_that_will_not_stop, G1, PARALLEL + 1, true)
{
    start_heap(_i, "-Xms8m -Xmx64m -Xmn1m");
    capture(STDERR_FILENO);
    pthread_t thread = spawn(spin_with_signals_masked, NULL);
    await_count(&deaf, 1);
    const cell *list = list_new(48 * MIB / CELL_BYTES);
    ck_assert_uint_eq(lull_stats_get().pauses, 0);
    released = 1;
    join(thread);
    lull_collect();
    ck_assert(list_intact(list, 48 * MIB / CELL_BYTES));
}

/* A cancelled thread leaves AddressSanitizer's marks on its stack, unless its locals are on a fake one. */
const char *__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
{
    return "detect_stack_use_after_return=1";
}

Suite *test_suite(void)
{
    return registered_suite("turnover");
}
