/* Running out: the handler, the pressure, and the options that end the process. */
#include "tests/harness/product.h"

#define TINY_HEAP " -Xmx8m -XX:MaxDirectMemorySize=4m " UNVERIFIED

enum { SLOTS = 4096, BYTES = 20000 }; /* ten times the heap */

static atomic_int calls[2];
static lull_handle *cache;

static bool drop_cache(lull_shortage kind, size_t bytes, void *context)
{
    ck_assert_uint_eq(bytes, BYTES);
    ck_assert(lull_pressure(kind) > 0.8 && lull_pressure(kind) <= 1);
    calls[kind]++;
    lull_array *entries = lull_handle_get(context);
    bool dropped = false;
    for (size_t i = 0; i < SLOTS; i++) {
        dropped |= lull_array_get(entries, i) != NULL;
        lull_array_set(entries, i, NULL);
    }
    return dropped;
}

/* Returns non-null if an allocation failed. */
static void *fill_cache(void *direct)
{
    static atomic_size_t next;
    for (size_t i = 0; i < SLOTS / 4; i++) {
        void *entry = direct ? lull_buffer_new(BYTES) : lull_alloc_bytes(BYTES);
        if (!entry)
            return &next;
        lull_array_set(lull_handle_get(cache), next++ % SLOTS, entry);
    }
    return NULL;
}

static void start_with_handler(int collector, lull_shortage_handler *handler)
{
    start_heap(collector, TINY_HEAP);
    capture(STDERR_FILENO);
    cache = lull_handle_new(lull_array_new(SLOTS));
    ck_assert_int_eq(lull_on_shortage(handler, cache), 0);
}

TEST_UNDER_ALL(a_handler_that_drops_a_cache_prevents_every_failure)
{
    start_with_handler(_i, drop_cache);
    ck_assert_ptr_null(fill_cache(cache));
    expect_between(calls[LULL_SHORTAGE_DIRECT], 4, 5);
    pthread_t threads[3];
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        threads[i] = spawn(fill_cache, NULL);
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        ck_assert_ptr_null(join(threads[i]));
    ck_assert_int_ge(calls[LULL_SHORTAGE_HEAP], 6);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}

static bool promise_and_allocate(lull_shortage kind, size_t bytes, void *context)
{
    (void)context;
    calls[kind]++;
    lull_keep_alive(lull_alloc_bytes(100 * bytes)); /* fails without another call */
    return true;
}

TEST_UNDER_ALL(a_handler_that_frees_nothing_is_given_up_on)
{
    start_with_handler(_i, promise_and_allocate);
    lull_array *entries = lull_handle_get(cache);
    for (size_t i = 0; i < 5; i++)
        lull_array_set(entries, i, lull_alloc_bytes(7 * MIB / 5));
    ck_assert_ptr_null(lull_alloc_bytes(2 * MIB));
    ck_assert_int_eq(errno, ENOMEM);
    ck_assert_int_eq(calls[LULL_SHORTAGE_HEAP], 16);
    lull_on_shortage(NULL, NULL);
    ck_assert_ptr_null(lull_alloc_bytes(2 * MIB));
    ck_assert_int_eq(calls[LULL_SHORTAGE_HEAP], 16);
}

TEST_UNDER_ALL(pressure_follows_the_live_data)
{
    ck_assert(lull_pressure(LULL_SHORTAGE_HEAP) == 0);
    ck_assert_int_eq(lull_on_shortage(drop_cache, NULL), -1);
    start_heap(_i, SMALL_HEAP "-XX:MaxTenuringThreshold=0 %s", concurrent_collect(_i));
    crowd members = crowd_new(16 * KIB, KIB - 8);
    shake_heap();
    expect_between(100 * lull_pressure(LULL_SHORTAGE_HEAP), 50, 52);
    crowd_check_and_drop(&members);
    shake_heap();
    expect_between(100 * lull_pressure(LULL_SHORTAGE_HEAP), 0, 2);
}

static void run_out(int direct)
{
    start_heap(G1, TINY_HEAP "-XX:+CrashOnOutOfMemoryError -XX:+ExitOnOutOfMemoryError");
    cache = lull_handle_new(lull_array_new(SLOTS));
    fill_cache(direct ? cache : NULL);
}

TEST_EACH(crashing_comes_before_exiting, 2)
{
    expect_abort(run_out, _i, "CrashOnOutOfMemoryError");
    expect_text(captured(STDERR_FILENO), _i ? "Out of direct memory" : "Out of memory");
}

Suite *test_suite(void)
{
    return registered_suite("shortage");
}
