/* Direct buffers. */
#include "tests/harness/product.h"

#define LIMITED SMALL_HEAP "-XX:MaxDirectMemorySize=16m "

static lull_buffer *filled_buffer(size_t bytes, int filling)
{
    lull_buffer *buffer = lull_buffer_new(bytes);
    if (!buffer)
        ck_abort_msg("%s", lull_last_error());
    memset(lull_buffer_data(buffer), filling, bytes);
    return buffer;
}

static bool is_filled(const unsigned char *data, size_t bytes, int filling)
{
    return data[0] == filling && memcmp(data, data + 1, bytes - 1) == 0;
}

TEST_UNDER_ALL(a_buffer_is_zeroed_counted_and_freed_on_request)
{
    start_heap(_i, SMALL_HEAP "-XX:MaxDirectMemorySize=100m");
    lull_buffer_free(filled_buffer(KIB, 1));
    lull_buffer *small = lull_buffer_new(KIB), *empty = lull_buffer_new(0), *huge = lull_buffer_new(64 * MIB);
    ck_assert(is_filled(lull_buffer_data(small), KIB, 0));
    ck_assert_uint_eq((uintptr_t)lull_buffer_data(small) % 16, 0);
    ck_assert_uint_eq(lull_buffer_size(empty), 0);
    shake_heap();
    ck_assert_uint_eq(lull_buffer_size(huge), 64 * MIB);
    ck_assert_uint_eq(lull_stats_get().direct_bytes, 64 * MIB + KIB);
    expect_between(lull_pressure(LULL_SHORTAGE_DIRECT) * 100, 64, 64);
    lull_buffer_free(huge);
    lull_buffer_free(huge);
    lull_buffer_free(NULL);
    ck_assert_ptr_null(lull_buffer_data(huge));
    ck_assert_uint_eq(lull_stats_get().direct_bytes, KIB);
    lull_keep_alive(small);
    stop_heap();
}

TEST_UNDER_ALL(a_local_pointer_into_the_data_keeps_the_buffer)
{
    enum { COUNT = 100, BYTES = 4096 };
    start_heap(_i, LIMITED "-XX:MaxTenuringThreshold=0 %s", concurrent_collect(_i));
    unsigned char *volatile pointers[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        pointers[i] = (unsigned char *)lull_buffer_data(filled_buffer(BYTES, (int)i)) + i % 3 * BYTES / 2;
        filled_buffer(BYTES, 255);
    }
    empty_eden(20);
    shake_heap();
    for (size_t i = 0; i < 10 * (size_t)COUNT; i++)
        filled_buffer(BYTES, 255);
    for (size_t i = 0; i < COUNT; i++) {
        ck_assert(is_filled(pointers[i] - i % 3 * BYTES / 2, BYTES, (int)i));
        pointers[i] = NULL;
    }
    scrub_stack();
    lull_collect();
    expect_between(lull_stats_get().direct_bytes, 0, (size_t)STRAYS * BYTES);
}

static void *return_data(void *exits)
{
    void *data = lull_buffer_data(filled_buffer(MIB, 7));
    if (exits)
        pthread_exit(data);
    return data;
}

TEST_EACH(a_thread_s_result_may_point_into_the_data, 2)
{
    start_heap(G1, LIMITED);
    lull_buffer_new(0); /* starts the cleaner thread */
    while (lull_stats_get().threads < 2)
        nap();
    pthread_t thread = spawn(return_data, _i ? &_i : NULL);
    while (lull_stats_get().threads > 2)
        nap();
    shake_heap();
    ck_assert_uint_eq(lull_stats_get().direct_bytes, MIB);
    ck_assert(is_filled(join(thread), MIB, 7));
}

/* A ring of buffers that grow old before they die, and take three quarters of the limit. */
static void churn(size_t buffers)
{
    enum { KEPT = 192, BYTES = 64 * 1024 };
    lull_array *ring = lull_array_new(KEPT);
    size_t damaged = 0;
    for (size_t i = 0; i < buffers; i++) {
        const lull_buffer *leaving = lull_array_get(ring, i % KEPT);
        damaged += leaving && !is_filled(lull_buffer_data(leaving), BYTES, (int)((i - KEPT) % 251));
        lull_array_set(ring, i % KEPT, filled_buffer(BYTES, (int)(i % 251)));
    }
    ck_assert_uint_eq(damaged, 0);
}

TEST_UNDER_ALL(dead_buffers_are_freed_before_the_limit_is_an_error)
{
    start_heap(_i, LIMITED "-XX:+DisableExplicitGC -XX:MaxTenuringThreshold=0");
    churn(1500);
    if (is_concurrent(_i))
        ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

TEST_UNDER_ALL(growth_alone_starts_a_collection_of_the_old_generation)
{
    start_heap(_i, SMALL_HEAP "-XX:MaxDirectMemorySize=1g -Xlog:gc");
    lull_array *kept = lull_array_new(200);
    for (size_t i = 0; i < 200; i++)
        lull_array_set(kept, i, lull_buffer_new(MIB));
    expect_text(stop_heap(), _i == G1            ? "Concurrent Start.*Direct Memory"
                             : is_concurrent(_i) ? "Pause Initial Mark"
                                                 : "Pause Full .Direct Memory");
}

TEST_UNDER_ALL(live_buffers_fail_at_the_limit_and_no_sooner)
{
    start_heap(_i, LIMITED);
    capture(STDERR_FILENO);
    lull_array *kept = lull_array_new(16);
    for (size_t i = 0; i < 16; i++)
        lull_array_set(kept, i, filled_buffer(MIB, 1));
    ck_assert_ptr_null(lull_buffer_new(1));
    ck_assert_int_eq(errno, ENOMEM);
    expect_text(captured(STDERR_FILENO), "Out of direct memory allocating 1 bytes.*MaxDirectMemorySize");
    ck_assert_ptr_null(lull_buffer_new(SIZE_MAX));
    expect_text(lull_last_error(), "no buffer can be larger");
    lull_buffer_free(lull_array_get(kept, 0));
    ck_assert_ptr_nonnull(lull_buffer_new(MIB));
    lull_keep_alive(kept);
}

static bool use_a_buffer(int thread)
{
    const unsigned char *data = lull_buffer_data(filled_buffer(128 * KIB, thread));
    lull_buffer_free(filled_buffer(128 * KIB, 255));
    return is_filled(data, 128 * KIB, thread);
}

TEST_UNDER_ALL(threads_share_the_limit)
{
    start_heap(_i, LIMITED "%s", concurrent_collect(_i));
    step_through_collections(3, 5, use_a_buffer);
}

Suite *test_suite(void)
{
    return registered_suite("buffers");
}
