/* The heap's size: growth, how full it can get, and running out. */
#include "tests/harness/product.h"

#include <sys/wait.h>

#define expect_refused(allocation)            \
    do {                                      \
        errno = 0;                            \
        bool refused = (allocation) == NULL;  \
        ck_assert(refused &&errno == ENOMEM); \
    } while (0)

/* Fills the array with objects of random sizes, with garbage between, until one fails. Returns their bytes. */
static size_t fill(lull_array *objects, size_t least, size_t most)
{
    uint64_t random = 1;
    size_t total = 0;
    for (size_t i = 0;; i++) {
        size_t bytes = least + random_below(&random, most - least + 1);
        void *object = i % 4 || lull_alloc_bytes(bytes) ? stamped_new(bytes, i) : NULL;
        if (!object)
            return total;
        lull_array_set(objects, i, object);
        total += bytes;
    }
}

static void check_and_empty(lull_array *objects, size_t least, size_t most)
{
    uint64_t random = 1;
    size_t damaged = 0;
    for (size_t i = 0; lull_array_get(objects, i); i++) {
        damaged += !stamped_intact(lull_array_get(objects, i), least + random_below(&random, most - least + 1), i);
        lull_array_set(objects, i, NULL);
    }
    ck_assert_uint_eq(damaged, 0);
}

static void expect_to_fill(size_t least, size_t most, size_t percent)
{
    size_t max_bytes = lull_stats_get().max_bytes;
    lull_array *objects = lull_array_new(max_bytes / least);
    capture(STDERR_FILENO);
    errno = 0;
    size_t total = fill(objects, least, most);
    int error = errno;
    ck_assert_int_eq(error, ENOMEM);
    expect_between(total, max_bytes * percent / 100, max_bytes);
    expect_text(lull_last_error(), "-Xmx");
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "^lull: .*$"), 1);
    check_and_empty(objects, least, most);
}

TEST_UNDER_ALL(live_objects_fill_85_percent_and_the_heap_recovers)
{
    start_heap(_i, "-Xmx16m" VERIFY_AFTER_ONLY);
    expect_to_fill(200, 4 * KIB, 85);
    expect_to_fill(201, 201, 85);
    expect_to_fill(4 * KIB, 4 * KIB, 85);
}

TEST_UNDER_ALL(a_fixed_young_generation_gives_way)
{
    start_heap(_i, "-Xmx16m -Xmn10m" VERIFY_AFTER_ONLY);
    expect_to_fill(200, 4 * KIB, 85);
}

TEST_UNDER_ALL(large_objects_fill_70_percent_and_the_heap_recovers)
{
    start_heap(_i, "-Xmx64m");
    expect_to_fill(100 * KIB, 3 * MIB, 70);
    expect_to_fill(33 * KIB, 64 * KIB, 70);
}

static void *hold_a_large_object(void *mebibytes)
{
    void *object = stamped_new((size_t)mebibytes * MIB, 1);
    return object ? lull_handle_new(object) : NULL;
}

/* The gaps are too short for the later objects, which therefore go to the reservation's second half, and must close
 * up there. Threads that then end allocate them, so that no stale word pins one. */
TEST_UNDER_ALL(scattered_large_objects_make_way_for_one_of_half_the_heap)
{
    start_heap(_i, "-Xms64m -Xmx64m -Xmn1m");
    crowd scattered = crowd_new(56, MIB - 64);
    crowd_thin(&scattered, 8);
    lull_collect();
    lull_handle *upper = join(spawn(hold_a_large_object, (void *)24));
    lull_handle *lower = join(spawn(hold_a_large_object, (void *)8));
    ck_assert(upper && lower);
    lull_handle_free(upper);
    lull_handle *longest = join(spawn(hold_a_large_object, (void *)34));
    ck_assert_ptr_nonnull(longest);
    ck_assert(stamped_intact(lull_handle_get(lower), 8 * MIB, 1));
    crowd_check_and_drop(&scattered);
    /* The moved object still counts against the limit. */
    capture(STDERR_FILENO);
    ck_assert_ptr_null(join(spawn(hold_a_large_object, (void *)24)));
}

TEST_UNDER_ALL(an_impossible_size_is_refused)
{
    static const size_t sizes[] = {33 * MIB, SIZE_MAX / 8 + 1, SIZE_MAX / 2, SIZE_MAX - 4096, SIZE_MAX - 7, SIZE_MAX};
    start_heap(_i, SMALL_HEAP);
    cell *list = list_new(100);
    capture(STDERR_FILENO);
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        expect_refused(lull_alloc_bytes(sizes[i]));
        expect_refused(LULL_NEW_SIZED(cell, sizes[i]));
        expect_refused(lull_array_new(sizes[i]));
    }
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "^lull: .*$"), 3 * LENGTH_OF(sizes));
    ck_assert_str_ne(lull_last_error(), "");
    shake_heap();
    ck_assert(list_intact(list, 100));
}

static void *fill_and_let_go(void *objects)
{
    fill(objects, 1000, 3000);
    check_and_empty(objects, 1000, 3000);
    return NULL;
}

TEST_UNDER_ALL(threads_run_out_together_and_recover)
{
    start_heap(_i, "-Xmx8m" VERIFY_AFTER_ONLY);
    capture(STDERR_FILENO);
    lull_array *arrays[4];
    pthread_t threads[4];
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        arrays[i] = lull_array_new(8 * MIB / 1000);
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        threads[i] = spawn(fill_and_let_go, arrays[i]);
    for (size_t i = 0; i < LENGTH_OF(threads); i++)
        join(threads[i]);
    expect_to_fill(1000, 3000, 80);
}

static void run_out(int collector)
{
    start_heap(collector, "-Xmx8m -XX:+ExitOnOutOfMemoryError");
    fill(lull_array_new(10000), 4 * KIB, 4 * KIB);
}

TEST_UNDER_ALL(exit_on_out_of_memory_ends_the_process)
{
    int status = run_child(run_out, _i);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) != 0);
    expect_text(captured(STDERR_FILENO), "lull: .*-Xmx");
}

TEST_UNDER_ALL(max_perm_size_limits_only_the_permanent_generation)
{
    start_heap(_i, SMALL_HEAP "-XX:MaxPermSize=1m");
    capture(STDERR_FILENO);
    size_t count = 0;
    while (LULL_NEW_PERMANENT(cell))
        count++;
    expect_refused(LULL_NEW_PERMANENT(cell));
    expect_text(lull_last_error(), "MaxPermSize");
    expect_between(count * CELL_BYTES, MIB * 95 / 100, MIB);
    shake_heap();
    ck_assert_uint_eq(lull_stats_get().permanent_max_bytes, MIB);
    expect_between(lull_stats_get().permanent_bytes, count * CELL_BYTES, MIB);
}

TEST_UNDER_ALL(the_heap_grows_from_xms_as_it_needs_to)
{
    start_heap(_i, "-Xms8m -Xmx256m -Xmn2m" VERIFY_AFTER_ONLY);
    ck_assert_uint_eq(lull_stats_get().committed_bytes, 8 * MIB);
    make_garbage(16 * MIB);
    ck_assert_uint_le(lull_stats_get().committed_bytes, 16 * MIB);
    crowd small = crowd_new(4000, 4000), large = crowd_new(2, 8 * MIB);
    expect_between(lull_stats_get().committed_bytes, 31 * MIB, 160 * MIB);
    crowd_check_and_drop(&small);
    crowd_check_and_drop(&large);
    lull_collect();
    ck_assert_uint_ge(lull_stats_get().committed_bytes, 8 * MIB);
}

static size_t resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert_ptr_nonnull(fgets(text, sizeof text, file));
    (void)fclose(file);
    return (size_t)first_number(text, " ([0-9]+)") * (size_t)getpagesize();
}

TEST_EACH(always_pretouch_makes_the_initial_heap_resident, 2)
{
    size_t before = resident_bytes();
    start_heap(G1, "-Xms128m -Xmx256m -XX:%cAlwaysPreTouch", "-+"[_i]);
    ck_assert_int_eq(resident_bytes() >= before + 128 * MIB, _i);
}

TEST_EACH(the_kernel_is_told_whether_the_heap_wants_huge_pages, 2)
{
    start_heap(G1, SMALL_HEAP "-XX:%cUseTransparentHugePages", "-+"[_i]);
    uintptr_t object = (uintptr_t)cell_new(0, NULL);
    FILE *mappings = fopen("/proc/self/smaps", "r");
    char line[512], *rest;
    for (bool in_heap = false; fgets(line, sizeof line, mappings) && !(in_heap && strstr(line, "VmFlags:"));) {
        uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            in_heap = object >= start && object < strtoull(rest + 1, NULL, 16);
    }
    (void)fclose(mappings);
    bool kernel_has_them = access("/sys/kernel/mm/transparent_hugepage", F_OK) == 0;
    ck_assert_int_eq(strstr(line, " hg") != NULL, kernel_has_them && _i);
    ck_assert_int_eq(strstr(line, " nh") != NULL, kernel_has_them && !_i);
}

Suite *test_suite(void)
{
    return registered_suite("memory");
}
