/* lull's qsort, qsort_r and strtok: they keep objects, and otherwise do what libc's do. */
#include "tests/harness/product.h"

#include <dlfcn.h>

enum { ROWS = 700, KEYS = 50 };

typedef struct row {
    cell *object;
    uint64_t key, serial;
} row;

static int by_key(const void *first, const void *second)
{
    uint64_t one = ((const row *)first)->key, other = ((const row *)second)->key;
    return (one > other) - (one < other);
}

static int by_key_with_pauses(const void *first, const void *second, void *comparisons)
{
    if (++*(size_t *)comparisons % 200 == 0)
        empty_eden(1);
    return by_key(first, second);
}

static void fill(row *rows, size_t count, bool with_objects)
{
    uint64_t seed = count + 1;
    for (size_t i = 0; i < count; i++)
        rows[i] = (row){with_objects ? cell_new(i, NULL) : NULL, random_below(&seed, KEYS), i};
}

TEST_UNDER_ALL(a_comparator_may_collect)
{
    start_heap(_i, SMALL_HEAP "-XX:+StressGC");
    row rows[ROWS];
    fill(rows, ROWS, true);
    size_t comparisons = 0, right = 0;
    qsort_r(rows, ROWS, sizeof *rows, by_key_with_pauses, &comparisons);
    for (size_t i = 0; i < ROWS; i++)
        right += rows[i].object->value == rows[i].serial && (!i || rows[i - 1].key <= rows[i].key);
    ck_assert_uint_gt(comparisons, ROWS);
    ck_assert_uint_eq(right, ROWS);
    stop_heap();
}

static size_t early_moves;

static int by_key_noting_moves(const void *first, const void *second, void *rows)
{
    early_moves += ((const row *)first)->serial != (uint64_t)((const row *)first - (const row *)rows);
    return by_key(first, second);
}

/* libc moves elements between comparisons. A sort by address moves none until the last is over. */
TEST_EACH(one_pointer_to_an_object_or_into_a_buffer_makes_it_sort_by_address, 3)
{
    start_heap(SERIAL, SMALL_HEAP);
    row rows[ROWS];
    fill(rows, ROWS, false);
    if (_i)
        rows[ROWS - 1].object = _i == 1 ? cell_new(1, NULL) : lull_buffer_data(lull_buffer_new(sizeof(cell)));
    qsort_r(rows, ROWS, sizeof *rows, by_key_noting_moves, rows);
    ck_assert_int_eq(early_moves == 0, _i != 0);
    stop_heap();
}

/* Before lull starts, on plain data, and on pointers. */
TEST_EACH(equal_elements_end_in_libcs_order, 3)
{
    __typeof__(&qsort) libcs = (__typeof__(&qsort))dlsym(RTLD_NEXT, "qsort");
    ck_assert(libcs);
    if (_i)
        start_heap(SERIAL, SMALL_HEAP);
    for (size_t count = 0; count <= ROWS; count += count < 40 ? 1 : 110) {
        row rows[ROWS], expected[ROWS];
        fill(rows, count, _i == 2);
        memcpy(expected, rows, count * sizeof *rows);
        libcs(expected, count, sizeof *rows, by_key);
        qsort(rows, count, sizeof *rows, by_key);
        ck_assert_mem_eq(rows, expected, count * sizeof *rows);
    }
}

static void *begin_tokens(void *unused)
{
    (void)unused;
    char *text = lull_strdup(",one,,two;three");
    ck_assert_str_eq(strtok(text, ","), "one");
    return lull_handle_new(lull_weak_new(text));
}

static void *end_tokens(void *unused)
{
    ck_assert_str_eq(strtok(NULL, ",;"), "two");
    ck_assert_str_eq(strtok(NULL, ","), "three");
    ck_assert_ptr_null(strtok(NULL, ","));
    ck_assert_ptr_null(strtok(NULL, ","));
    return unused;
}

/* Threads that then exit make the calls, so that no stale word keeps the text. */
TEST_ONCE(strtok_keeps_its_text_until_the_last_token)
{
    for (int start = 0; start < 2; start++) {
        start_heap(SERIAL, SMALL_HEAP "-XX:+StressGC");
        lull_handle *watcher = join(spawn(begin_tokens, NULL));
        shake_heap();
        join(spawn(end_tokens, NULL));
        scrub_stack();
        lull_collect();
        ck_assert_ptr_null(lull_weak_get(lull_handle_get(watcher)));
        stop_heap();
    }
}

TEST_ONCE(strtok_needs_no_heap)
{
    char text[] = " a b ";
    ck_assert_str_eq(strtok(text, " "), "a");
    ck_assert_str_eq(strtok(NULL, " "), "b");
    ck_assert_ptr_null(strtok(NULL, " "));
}

Suite *test_suite(void)
{
    return registered_suite("libc_calls");
}
