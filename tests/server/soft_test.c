/* Soft references keep their targets while there is room, and give way when there is none. */
#include "tests/harness/product.h"

enum { BYTES = 8000, FITTING = 200, TOO_MANY = 6000 };

static const int collectors[] = {G1, CMS, SERIAL};

static lull_array *fill(size_t count)
{
    lull_array *cache = lull_array_new(count);
    for (size_t i = 0; i < count; i++) {
        void *value = stamped_new(BYTES, i);
        lull_soft *soft = value ? lull_soft_new(value) : NULL;
        if (!soft)
            ck_abort_msg("entry %zu: %s", i, lull_last_error());
        lull_array_set(cache, i, soft);
    }
    return cache;
}

static size_t count_kept(const lull_array *cache)
{
    size_t kept = 0;
    for (size_t i = 0; i < lull_array_length(cache); i++) {
        void *value = lull_soft_get(lull_array_get(cache, i));
        if (value && !stamped_intact(value, BYTES, i))
            ck_abort_msg("entry %zu is damaged", i);
        kept += value != NULL;
    }
    return kept;
}

TEST_EACH(targets_stay_while_there_is_room, LENGTH_OF(collectors))
{
    start_heap(collectors[_i], SMALL_HEAP);
    lull_array *cache = fill(FITTING);
    shake_heap();
    ck_assert_uint_eq(count_kept(cache), FITTING);
}

static bool fail_if_called(__attribute__((unused)) lull_shortage kind, __attribute__((unused)) size_t bytes,
                           __attribute__((unused)) void *context)
{
    ck_abort_msg("the shortage handler ran");
}

TEST_EACH(a_cache_of_three_heaps_gives_way, LENGTH_OF(collectors))
{
    start_heap(collectors[_i], "-Xmx16m" VERIFY_AFTER_ONLY);
    lull_on_shortage(fail_if_called, NULL);
    cell *held = list_new(3);
    lull_soft *to_held = lull_soft_new(held);
    lull_array *cache = fill(TOO_MANY);
    ck_assert_uint_lt(count_kept(cache), TOO_MANY / 2);
    ck_assert_ptr_eq(lull_soft_get(to_held), held);
}

TEST_EACH(one_large_allocation_takes_the_room_of_a_cache, LENGTH_OF(collectors))
{
    start_heap(collectors[_i], "-Xmx16m -Xmn1m" VERIFY_AFTER_ONLY);
    lull_array *cache = fill(900);
    ck_assert_ptr_nonnull(lull_alloc_bytes(10 * MIB));
    ck_assert_uint_le(count_kept(cache), STRAYS);
}

TEST_ONCE(under_pressure_the_unread_ones_go_first)
{
    start_heap(SERIAL, SMALL_HEAP UNVERIFIED);
    crowd ballast = crowd_new(2000, BYTES);
    lull_array *read = fill(FITTING), *unread = fill(FITTING);
    lull_collect();
    ck_assert_uint_eq(count_kept(read), FITTING);
    lull_array *newer = fill(FITTING / 2);
    lull_collect();
    ck_assert_uint_eq(count_kept(read), FITTING);
    ck_assert_uint_le(count_kept(unread), STRAYS);
    lull_keep_alive(newer);
    crowd_check_and_drop(&ballast);
}

Suite *test_suite(void)
{
    return registered_suite("soft references");
}
