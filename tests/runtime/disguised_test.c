/* Loops in which an optimiser would keep only an address outside the object, such as `a - first`. The suite is built
 * with lull's flags. Every loop pauses, and pauses poison whatever they vacate. */
#include "tests/harness/product.h"

enum { COUNT = 24, SUM = COUNT * (COUNT + 1) / 2, FAR = 1 << 24 };

static __attribute__((noinline)) lull_handle *numbers_new(void)
{
    long *numbers = lull_alloc_bytes(COUNT * sizeof *numbers);
    for (long i = 0; i < COUNT; i++)
        numbers[i] = i + 1;
    return lull_handle_new(numbers);
}

static long sum_from_an_offset(lull_handle *numbers, long first, long last)
{
    const long *a = lull_handle_get(numbers);
    long sum = 0;
    for (long s = first; s < last; s++) {
        sum += a[s - first];
        empty_eden(1);
    }
    return sum;
}

static long sum_kept_alive(lull_handle *numbers, long first, long last)
{
    const long *a = lull_handle_get(numbers);
    uintptr_t disguised = (uintptr_t)a - (uintptr_t)first * sizeof *a;
    __asm__("" : "+r"(disguised));
    long sum = 0;
    for (long s = first; s < last; s++) {
        sum += *(const long *)(disguised + (uintptr_t)s * sizeof *a);
        empty_eden(1);
    }
    lull_keep_alive(a);
    return sum;
}

static long sum_backwards(lull_handle *numbers, long first, long last)
{
    const long *a = lull_handle_get(numbers);
    long sum = 0;
    for (long s = first; s < last; s++) {
        sum += a[last - 1 - s];
        empty_eden(1);
    }
    return sum;
}

/* One pointer and the distance to the other would serve for both arrays. */
static long sum_of_two_arrays(lull_handle *numbers, long first, long last)
{
    const long *a = lull_handle_get(numbers);
    long *b = lull_alloc_bytes(COUNT * sizeof *b), sum = 0;
    for (long *end = b + (last - first); b < end; a++, b++) {
        *b = *a;
        empty_eden(1);
        sum += *b;
    }
    return sum;
}

static long sum_through_a_field(lull_handle *numbers, long first, long last)
{
    cell *holder = LULL_NEW(cell);
    LULL_SET(holder, data, lull_handle_get(numbers));
    const long *a = LULL_GET(holder, data);
    long sum = 0;
    for (long s = first; s < last; s += 2) {
        empty_eden(1);
        sum += a[s - first] + a[s - first + 1];
    }
    return sum;
}

static long sum_in_a_new_object(lull_handle *numbers, long first, long last)
{
    long *a = memcpy(lull_alloc_bytes(COUNT * sizeof *a), lull_handle_get(numbers), COUNT * sizeof *a), sum = 0;
    for (long s = first; s < last; s++) {
        empty_eden(1);
        sum += a[s - first];
    }
    return sum;
}

/* volatile: each loop is compiled on its own, with nothing known of its bounds. */
static long (*const volatile loops[])(lull_handle *, long, long) = {
    sum_from_an_offset, sum_kept_alive, sum_backwards, sum_of_two_arrays, sum_through_a_field, sum_in_a_new_object,
};

TEST_UNDER_ALL(optimised_loops_keep_their_objects)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC");
    for (size_t i = 0; i < LENGTH_OF(loops); i++) {
        lull_handle *numbers = numbers_new();
        scrub_stack();
        ck_assert_msg(loops[i](numbers, FAR, FAR + COUNT) == SUM, "loop %zu lost its object", i);
    }
}

Suite *test_suite(void)
{
    return registered_suite("disguised");
}
