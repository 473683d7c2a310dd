/* Cleaners that are made faster than they run, and cleaners that hold descriptors. */
#include "tests/harness/product.h"

#include <fcntl.h>
#include <sys/resource.h>

enum { THREADS = 3, DESCRIPTORS = 512, OPENS = 2000, KEPT = 40 };

static atomic_long made, cleaned, longest_queue, failures;

static void on_threads(void *(*body)(void *), void *argument)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = spawn(body, argument);
    for (size_t i = 0; i < THREADS; i++)
        join(threads[i]);
    ck_assert_int_eq(failures, 0);
}

static void clean_slowly(void *unused)
{
    (void)unused;
    for (volatile int i = 0; i < 3000; i = i + 1)
        continue;
    cleaned++;
}

static void *make_cleaners(void *unused)
{
    for (int i = 0; i < 50000; i++) {
        failures += lull_on_collect(lull_alloc_bytes(100), clean_slowly, NULL) != 0;
        long queue = ++made - cleaned;
        if (queue > longest_queue)
            longest_queue = queue;
    }
    return unused;
}

TEST_ONCE(threads_that_outrun_the_cleaners_are_slowed)
{
    start_heap(G1, "-Xmx32m -Xmn512k" UNVERIFIED);
    on_threads(make_cleaners, NULL);
    ck_assert_int_lt(longest_queue, 40000); /* the queue's length, and a few edens */
}

static pthread_mutex_t library = PTHREAD_MUTEX_INITIALIZER;

static void clean_with_lock(void *unused)
{
    (void)unused;
    lull_mutex_lock(&library);
    cleaned++;
    pthread_mutex_unlock(&library);
}

TEST_ONCE(a_thread_that_holds_up_the_cleaners_goes_on)
{
    start_heap(G1, "-Xmx32m -Xmn512k" UNVERIFIED);
    lull_mutex_lock(&library);
    for (int i = 0; i < 30000; i++)
        failures += lull_on_collect(lull_alloc_bytes(100), clean_with_lock, NULL) != 0;
    pthread_mutex_unlock(&library);
    ck_assert_int_eq(failures, 0);
    lull_collect();
    while (cleaned < 30000 - STRAYS)
        nap();
}

static void close_descriptor(void *descriptor)
{
    close((int)(intptr_t)descriptor);
}

/* With `keeps`, each owner lives through a pause, and so dies old. */
static void *open_descriptors(void *keeps)
{
    lull_array *recent = lull_array_new(KEPT);
    for (size_t i = 0; i < OPENS; i++) {
        void *owner = lull_alloc_bytes(16);
        intptr_t descriptor = open("/dev/null", O_RDONLY);
        failures += descriptor < 0 || lull_on_collect(owner, close_descriptor, (void *)descriptor) != 0;
        if (keeps)
            lull_array_set(recent, i % KEPT, owner);
        if (keeps && i % KEPT == 0)
            empty_eden(1);
    }
    return NULL;
}

static void limit_descriptors(void)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}), 0);
}

TEST_UNDER_ALL(dead_young_owners_give_up_their_descriptors_in_time)
{
    limit_descriptors();
    start_heap(_i, "-Xmx64m -Xlog:gc" UNVERIFIED);
    on_threads(open_descriptors, NULL);
    expect_text(stop_heap(), "Pause Young.*Cleaners");
}

TEST_UNDER(so_do_dead_old_ones, G1, PARALLEL)
{
    limit_descriptors();
    start_heap(_i, "-Xmx64m -Xmn256k -XX:MaxTenuringThreshold=0" UNVERIFIED);
    on_threads(open_descriptors, &made);
    ck_assert(!is_concurrent(_i) || !lull_stats_get().full_pauses);
}

TEST_ONCE(descriptors_that_are_in_use_cause_few_collections)
{
    limit_descriptors();
    start_heap(G1, "-Xmx64m" UNVERIFIED);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    for (int i = 0; i < 10000; i++)
        failures += lull_on_collect(lull_alloc_bytes(8), free, NULL) != 0;
    for (int descriptor = DESCRIPTORS / 2; descriptor < DESCRIPTORS; descriptor++)
        close(descriptor); /* for a sanitizer's report */
    ck_assert_int_eq(failures, 0);
    ck_assert_uint_le(lull_stats_get().concurrent_cycles, 16);
}

Suite *test_suite(void)
{
    return registered_suite("backlog");
}
