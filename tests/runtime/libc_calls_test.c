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

static int by_key_and_collect(const void *first, const void *second)
{
    static size_t comparisons;
    if (++comparisons % 400 == 0)
        lull_collect();
    return by_key(first, second);
}

TEST_ONCE(pointers_into_buffers_are_kept_too)
{
    start_heap(SERIAL, SMALL_HEAP);
    row rows[ROWS];
    fill(rows, ROWS, false);
    lull_array *watchers = lull_array_new(ROWS);
    for (size_t i = 0; i < ROWS; i++) {
        lull_buffer *buffer = lull_buffer_new(sizeof(cell));
        rows[i].object = lull_buffer_data(buffer);
        lull_array_set(watchers, i, lull_weak_new(buffer));
    }
    qsort(rows, ROWS, sizeof *rows, by_key_and_collect);
    size_t alive = 0;
    for (size_t i = 0; i < ROWS; i++)
        alive += lull_weak_get(lull_array_get(watchers, i)) != NULL;
    lull_keep_alive(rows);
    ck_assert_uint_eq(alive, ROWS);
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
