/* Histograms, paths, dumps, figures and the log, on plain objects. */
#include "tests/operations/written.h"

#define AT " 0x[0-9a-f]+"

typedef struct node {
    uint64_t padding[2];
    char *inside_next;
    cell *typed;
} node; /* in slots of 48 bytes */

static void *volatile few_globals[4], *volatile many_globals[MIB / 8];
static __thread void *volatile per_thread;

/* Each link points into the middle of the next node. */
__attribute__((noinline)) static void build_chain(void *volatile *root, size_t length, uintptr_t *last)
{
    node *chain = lull_malloc(sizeof *chain);
    chain->typed = cell_new(1, NULL);
    LULL_SET(chain->typed, data, (char *)lull_malloc_bytes(100) + 5);
    *last = hide(LULL_GET(chain->typed, data));
    while (--length) {
        node *fresh = lull_malloc(sizeof *fresh);
        fresh->inside_next = (char *)chain + 9;
        chain = fresh;
    }
    *root = chain;
}

TEST_UNDER_ALL(the_histogram_tells_size_classes_apart)
{
    start_heap(_i, SMALL_HEAP);
    void **table = many_globals[77] = lull_calloc(5000, sizeof *table);
    for (size_t i = 0; i < 3000; i++) {
        table[i] = i % 3 ? (char *)lull_malloc(40) + 40 : lull_malloc_bytes(1000);
        lull_malloc(40);
    }
    lull_handle_new((char *)lull_malloc_bytes(100000) + 50000);
    lull_pin((char *)lull_malloc(200) + 8);
    scrub_stack();
    const char *text = WRITTEN(lull_histogram_write);
    expect_text(text, "^   1: +1000 +1024000  lull_malloc_bytes/1024$", "^   2: +1 +102400  lull_malloc_bytes$",
                "^   3: .*  lull_malloc/48$", "^   4: +1 +40960  lull_malloc$", "^   5: +1 +208  lull_malloc/208$");
    expect_between(first_number(text, "^   3: +([0-9]+)"), 2000, 2000 + STRAYS);
    expect_text(WRITTEN(lull_type_paths_write, "lull_malloc_bytes"), "^Alive of type lull_malloc_bytes: 1001 objects",
                "^1000 objects, 1024000 bytes", "^  global .* -> lull_malloc" AT,
                "^  lull_malloc\\+[0-9]+ -> lull_malloc_bytes/1024" AT, "^1 object, 102400 bytes", "^  handle");
    expect_text(WRITTEN(lull_type_paths_write, "lull_malloc/208"), ": 1 object, 208 bytes", "^  pin");
}

static void expect_chain_from(void *volatile *root, const char *pattern)
{
    uintptr_t last;
    build_chain(root, 100, &last);
    scrub_stack();
    expect_text(WRITTEN(lull_path_write, UNHIDE(last)), "^lull_malloc_bytes/112" AT " is kept alive by:$", pattern,
                "^  lull_malloc/48\\+16 \\(99 times\\) -> lull_malloc/48" AT, "^  lull_malloc/48\\+24 -> cell" AT,
                "^  cell.data -> lull_malloc_bytes/112" AT);
}

TEST_UNDER(paths_start_at_globals_and_thread_locals, G1, CMS)
{
    start_heap(_i, SMALL_HEAP);
    expect_chain_from(&few_globals[0], "^  global" AT " \\(few_globals\\) -> lull_malloc/48");
    expect_chain_from(&many_globals[1000], "^  global" AT " \\(many_globals\\+8000\\) -> lull_malloc/48");
    expect_chain_from(&per_thread, "^  thread-local" AT " of thread \".*\" \\([0-9]+\\) -> lull_malloc/48");
}

TEST_UNDER(a_weak_maps_plain_value_is_reached_from_its_plain_key, G1, G1)
{
    start_heap(_i, SMALL_HEAP);
    lull_weak_map *map = few_globals[0] = lull_weak_map_new();
    char *key = few_globals[1] = (char *)lull_malloc(20) + 3;
    ck_assert_int_eq(lull_weak_map_set(map, key, (char *)lull_malloc(60) + 7), 0);
    expect_text(WRITTEN(lull_type_paths_write, "lull_malloc/64"), "^  global",
                "\\(value in a weak map\\) -> lull_malloc/64");
}

TEST_UNDER(figures_and_metrics_count_plain_memory, G1, CMS)
{
    start_heap(_i, SMALL_HEAP "-XX:-UsePageTracking");
    void **table = few_globals[0] = lull_calloc(4096, sizeof *table);
    for (size_t i = 0; i < 4096; i++)
        table[i] = i % 4 ? lull_malloc_bytes(1023) : lull_malloc(1023);
    lull_collect();
    ck_assert_int_eq(lull_space_of((char *)table[0] + 5), LULL_SPACE_PLAIN);
    ck_assert_int_eq(lull_space_of(table[1]), LULL_SPACE_PLAIN);
    ck_assert_int_eq(lull_space_of(table), LULL_SPACE_LARGE);
    lull_stats stats = lull_stats_get();
    ck_assert_uint_eq(stats.plain_bytes, 4 * MIB);
    expect_between(stats.plain_scanned_bytes, MIB + 32 * KIB, MIB + 36 * KIB);
    ck_assert_uint_eq(stats.old_bytes, 0);
    ck_assert_uint_eq(stats.used_bytes, 4 * MIB + 36 * KIB);
    ck_assert_uint_eq(stats.marked_bytes, stats.used_bytes);
    expect_text(WRITTEN(lull_metrics_write), "^lull_space_used_bytes\\{space=\"plain\"\\} 4194304$",
                "^lull_plain_scanned_bytes 108[0-9]{4}$", "^lull_page_tracking 0$");
}

Suite *test_suite(void)
{
    return registered_suite("plain inspection");
}
