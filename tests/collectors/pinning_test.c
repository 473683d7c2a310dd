/* Pins that last until their objects are promoted in place. */
#include "tests/harness/product.h"

enum { COUNT = 200, BYTES = 64, PAUSES = 20 }; /* more pauses than the highest age */

TEST_UNDER_ALL(all_pins_into_a_region_hold_when_it_is_promoted_in_place)
{
    start_heap(_i, SMALL_HEAP "%s", fixed_sizes(_i));
    lull_handle *pins[COUNT];
    uintptr_t addresses[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        pins[i] = lull_pin(stamped_new(BYTES, i));
        addresses[i] = hide(lull_handle_get(pins[i]));
    }
    scrub_stack();
    empty_eden(PAUSES);
    for (size_t i = 0; i < COUNT; i++) {
        const void *object = lull_handle_get(pins[i]);
        ck_assert_uint_eq(hide(object), addresses[i]);
        ck_assert(stamped_intact(object, BYTES, i));
        ck_assert_int_eq(lull_space_of(object), LULL_SPACE_OLD);
    }
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("pinning");
}
