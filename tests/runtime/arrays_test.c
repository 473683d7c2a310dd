/* Arrays of references. */
#include "tests/harness/product.h"

/* Empty, small, either side of the limit for small objects, and over several regions. */
static const size_t lengths[] = {0, 1, 100, 4094, 4095, 70000};

TEST_UNDER_ALL(slots_start_empty_and_keep_their_objects)
{
    start_heap(_i, SMALL_HEAP);
    lull_array *arrays = lull_array_new(LENGTH_OF(lengths));
    size_t faults = 0;
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        lull_array *array = lull_array_new(lengths[i]);
        lull_array_set(arrays, i, array);
        for (size_t slot = 0; slot < lengths[i]; slot++) {
            cell *value = cell_new(slot, NULL);
            faults += lull_array_cas(array, slot, value, value) || !lull_array_cas(array, slot, NULL, value);
        }
    }
    shake_heap();
    for (size_t i = 0; i < LENGTH_OF(lengths); i++) {
        lull_array *array = lull_array_get(arrays, i);
        ck_assert_uint_eq(lull_array_length(array), lengths[i]);
        for (size_t slot = 0; slot < lengths[i]; slot++)
            faults += ((cell *)lull_array_get(array, slot))->value != slot;
    }
    ck_assert_uint_eq(faults, 0);
}

TEST_UNDER_ALL(random_copies_agree_with_memmove)
{
    enum { ARRAYS = 3, LONGEST = 20000 };
    static const size_t sizes[ARRAYS] = {500, LONGEST, LONGEST};
    static uint64_t model[ARRAYS][LONGEST];
    start_heap(_i, SMALL_HEAP);
    lull_array *arrays[ARRAYS];
    for (size_t i = 0; i < ARRAYS; i++)
        arrays[i] = lull_array_new(sizes[i]);
    uint64_t random = 1, serial = 0;
    for (int round = 0; round < 200; round++) {
        size_t to = random_below(&random, ARRAYS), from = random_below(&random, ARRAYS);
        for (int i = 0; i < 300; i++) {
            size_t slot = random_below(&random, sizes[from]);
            model[from][slot] = ++serial;
            lull_array_set(arrays[from], slot, cell_new(serial, NULL));
        }
        size_t count = random_below(&random, (sizes[to] < sizes[from] ? sizes[to] : sizes[from]) + 1);
        size_t at = random_below(&random, sizes[to] - count + 1),
               start = random_below(&random, sizes[from] - count + 1);
        lull_array_copy(arrays[to], at, arrays[from], start, count);
        memmove(&model[to][at], &model[from][start], count * sizeof(uint64_t));
        make_garbage(32 * KIB);
    }
    lull_array_copy(arrays[0], sizes[0], arrays[1], sizes[1], 0);
    shake_heap();
    size_t differences = 0;
    for (size_t i = 0; i < ARRAYS; i++) {
        for (size_t slot = 0; slot < sizes[i]; slot++) {
            cell *value = lull_array_get(arrays[i], slot);
            differences += (value ? value->value : 0) != model[i][slot];
        }
    }
    ck_assert_uint_eq(differences, 0);
}

enum { GET, SET, CAS, COPY_TO, COPY_FROM, COPY_WRAPPING, MISTAKES };

static void go_out_of_range(int mistake)
{
    start_heap(G1, SMALL_HEAP);
    lull_array *array = lull_array_new(17), *longer = lull_array_new(100);
    if (mistake == GET)
        lull_array_get(array, 17);
    else if (mistake == SET)
        lull_array_set(array, SIZE_MAX, NULL);
    else if (mistake == CAS)
        lull_array_cas(array, 18, NULL, NULL);
    else if (mistake == COPY_TO)
        lull_array_copy(array, 10, longer, 0, 8);
    else if (mistake == COPY_FROM)
        lull_array_copy(longer, 0, array, 10, 8);
    else
        lull_array_copy(array, 2, array, 2, SIZE_MAX);
}

TEST_EACH(an_index_out_of_range_aborts_and_names_the_length, MISTAKES)
{
    expect_abort(go_out_of_range, _i, "fatal: .*17");
}

Suite *test_suite(void)
{
    return registered_suite("arrays");
}
