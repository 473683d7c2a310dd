/* Giving memory back, and periodic collections. The waits end by the test's timeout if nothing happens. */
#include "runtime/core/instance.h"
/* The harness has these too. */
#undef KIB
#undef MIB
#include "tests/harness/product.h"

#include <sys/mman.h>

#define GROWING " -Xms8m -Xmx512m " UNVERIFIED
#define SPIKE (96 * MIB)
#define RESIDUE (24 * MIB) /* -Xms, and what stale words keep */

enum { BYTES = 1016 };

static const char *read_file(const char *path)
{
    static char text[256 * KIB];
    FILE *file = fopen(path, "r");
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);
    return text;
}

/* Of the heap alone, since a sanitizer keeps its shadow of what is given back. */
static size_t resident_bytes(void)
{
    static unsigned char pages[512 * MIB / 4096];
    const heap *heap = &runtime_collector()->heap;
    size_t page = (size_t)getpagesize(), count = 0;
    ck_assert_int_eq(mincore((void *)heap->start, heap->max_bytes, pages), 0);
    for (size_t i = 0; i < heap->max_bytes / page; i++)
        count += pages[i] & 1;
    return count * page;
}

static void await_resident_below(size_t bytes)
{
    while (resident_bytes() >= bytes)
        lull_nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
}

TEST_UNDER(lull_collect_gives_a_spike_back_and_the_mappings_stay, G1, PARALLEL)
{
    start_heap(_i, GROWING "%s", concurrent_collect(_i));
    size_t mappings = 0;
    for (int round = 0; round < 2; round++) {
        crowd members = crowd_new(SPIKE / 2 / KIB, BYTES), large = crowd_new(SPIKE / 2 / MIB, MIB);
        ck_assert_uint_ge(resident_bytes(), SPIKE);
        crowd_check_and_drop(&members);
        crowd_check_and_drop(&large);
        scrub_stack();
        lull_collect();
        expect_between(lull_stats_get().committed_bytes, 8 * MIB, RESIDUE);
        await_resident_below(RESIDUE);
        size_t now = count_matches(read_file("/proc/self/maps"), "^[0-9a-f]+-");
        ck_assert(!round || now <= mappings + 4); /* malloc's */
        mappings = now;
    }
}

TEST_UNDER_ALL(an_idle_process_gives_back_all_but_a_few_survivors)
{
    start_heap(_i, GROWING "-XX:G1PeriodicGCInterval=100 -Xlog:gc");
    crowd members = crowd_new(SPIKE / KIB, BYTES);
    lull_array *buffers = lull_array_new(32);
    for (size_t i = 0; i < 32; i++) {
        lull_array_set(buffers, i, lull_buffer_new(MIB));
    }
    for (size_t i = 0; i < 32; i++)
        lull_array_set(buffers, i, NULL);
    crowd_thin(&members, 100); /* a few in every region */
    scrub_stack();
    await_resident_below(RESIDUE);
    while (lull_stats_get().direct_bytes > STRAYS * MIB)
        nap();
    crowd_check_and_drop(&members);
    ck_assert(list_intact(list_new(500000), 500000));
    const char *log = stop_heap();
    expect_text(log, is_concurrent(_i) ? "Pause Young.*Periodic Collection" : "Pause Full .Periodic Collection");
    if (is_concurrent(_i))
        expect_no_text(log, "Pause Full");
}

static bool takes_huge_pages(void)
{
    char start[32];
    snprintf(start, sizeof start, "^%lx-", runtime_collector()->heap.start);
    const char *flags = after_match(after_match(read_file("/proc/self/smaps"), start), "^VmFlags:");
    const char *found = strstr(flags, " hg");
    return found && found < strchr(flags, '\n');
}

/* Under G1 the survivors move together, and the program goes on allocating a little. */
TEST_EACH(by_default_a_quiet_process_gives_back_a_spike_and_a_busy_one_regains_its_heap, 2)
{
    start_heap(_i ? PARALLEL : G1, "-Xmx512m" UNVERIFIED);
    size_t initial = lull_stats_get().committed_bytes;
    bool had_huge_pages = takes_huge_pages();
    crowd small = crowd_new(SPIKE / 2 / 256, 248), large = crowd_new(SPIKE / 2 / (100 * KIB), 100 * KIB);
    crowd_thin(&small, 10);
    crowd_thin(&large, 10);
    scrub_stack();
    while (resident_bytes() >= SPIKE / 10 * 2 + 4 * MIB) {
        make_garbage(_i ? 0 : 4 * KIB);
        lull_nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    }
    ck_assert(!takes_huge_pages()); /* or the kernel would fill the gaps in */
    ck_assert_uint_le(lull_stats_get().committed_bytes, SPIKE / 2);
    crowd_check_and_drop(&small);
    crowd_check_and_drop(&large);
    while (lull_stats_get().committed_bytes < initial || takes_huge_pages() != had_huge_pages)
        crowd_new(16 * KIB, BYTES);
}

TEST_ONCE(the_initial_heap_stays_resident)
{
    start_heap(G1, "-Xms64m -Xmx256m -XX:+AlwaysPreTouch -XX:G1PeriodicGCInterval=5");
    while (lull_stats_get().concurrent_cycles < 4)
        nap();
    ck_assert_uint_ge(resident_bytes(), 64 * MIB);
    ck_assert_uint_eq(lull_stats_get().committed_bytes, 64 * MIB);
}

TEST_UNDER(always_pretouch_follows_the_heap_as_it_grows, G1, PARALLEL)
{
    start_heap(_i, GROWING "-XX:+AlwaysPreTouch -XX:-UseTransparentHugePages");
    crowd members = crowd_new(24 * KIB, BYTES);
    lull_collect();
    size_t size = lull_stats_get().committed_bytes;
    ck_assert_uint_ge(size, 48 * MIB);
    while (resident_bytes() < size - 2 * MIB) /* a region that was taken early is backed as far as it is used */
        nap();
    crowd_check_and_drop(&members);
}

static uint64_t markings(void)
{
    return lull_stats_get().concurrent_cycles + lull_stats_get().full_pauses;
}

TEST_EACH(a_busy_process_shrinks_unasked, 3)
{
    start_heap((int[]){G1, CMS, PARALLEL}[_i], GROWING "-Xmn2m -XX:PretenureSizeThreshold=10000");
    crowd members = crowd_new(SPIKE / KIB / 2, BYTES);
    lull_collect();
    crowd_check_and_drop(&members);
    for (uint64_t goal = markings() + 2; markings() < goal;)
        lull_alloc_bytes(20000);
    for (; lull_stats_get().committed_bytes > 2 * RESIDUE; nap())
        lull_alloc_bytes(20000);
    await_resident_below(2 * RESIDUE + 4 * MIB);
}

TEST_ONCE(with_an_interval_of_0_an_idle_process_does_not_collect)
{
    start_heap(G1, SMALL_HEAP "-XX:G1PeriodicGCInterval=0");
    lull_nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    ck_assert_uint_eq(lull_stats_get().pauses, 0);
}

static lull_handle *shelf;

static bool replace_a_block(int thread)
{
    static __thread uint64_t random;
    random += (uint64_t)thread;
    lull_array *blocks = lull_handle_get(shelf);
    size_t index = random_below(&random, 1000), bytes = index % 50 ? 8 * index + 8 : 100 * KIB;
    const void *leaving = lull_array_get(blocks, index);
    lull_array_set(blocks, index, random_below(&random, 4) ? NULL : stamped_new(bytes, index));
    if (!random_below(&random, 50))
        nap();
    return !leaving || stamped_intact(leaving, bytes, index);
}

TEST_UNDER(releasing_memory_while_threads_allocate_loses_nothing, G1, PARALLEL)
{
    start_heap(_i, "-Xms1m -Xmx32m -XX:MaxTenuringThreshold=0 -XX:G1PeriodicGCInterval=0.1 %s", concurrent_collect(_i));
    shelf = lull_handle_new(lull_array_new(1000));
    step_through_collections(2, 15, replace_a_block);
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("shrinking");
}
