/* What the kernel makes of lull's address space: limits, locking, core dumps, mappings, huge pages and NUMA policy. */
#include "runtime/core/instance.h"
/* The harness has these too. */
#undef KIB
#undef MIB
#include "tests/harness/product.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define GIB ((size_t)1 << 30)

static int pretended_page_bytes;

/* Takes the place of libc's, for lull. */
int getpagesize(void)
{
    return pretended_page_bytes ? pretended_page_bytes : (int)sysconf(_SC_PAGESIZE);
}

typedef struct mapped {
    size_t count, bytes;
} mapped;

/* The mappings that overlap the range and whose VmFlags have `flag` and lack `unless`. */
static mapped find_mappings(const void *start, size_t bytes, const char *flag, const char *unless)
{
    mapped found = {0};
    uintptr_t low = 0, high = 0;
    char line[1024], *rest;
    FILE *file = fopen("/proc/self/smaps", "r");
    while (fgets(line, sizeof line, file)) {
        uintptr_t address = strtoull(line, &rest, 16);
        if (*rest == '-') {
            low = MAX(address, (uintptr_t)start);
            high = MIN(strtoull(rest + 1, NULL, 16), (uintptr_t)start + bytes);
        } else if (!strncmp(line, "VmFlags:", 8) && low < high && strstr(line, flag) && !strstr(line, unless)) {
            found = (mapped){found.count + 1, found.bytes + high - low};
        }
    }
    (void)fclose(file);
    return found;
}

static mapped in_process(const char *flag, const char *unless)
{
    return find_mappings(NULL, SIZE_MAX, flag, unless);
}

static mapped in_heap(const char *flag, const char *unless)
{
    const heap *heap = &runtime_collector()->heap;
    return find_mappings((void *)heap->start, heap->reserved_bytes, flag, unless);
}

/* A sanitizer's shadow counts too, so the limit is set above what is there. */
static void limit_growth(int resource, size_t bytes)
{
    bytes += (resource == RLIMIT_AS ? in_process("", "none") : in_process(" wr", " sh")).bytes;
    ck_assert_int_eq(setrlimit(resource, &(struct rlimit){bytes, RLIM_INFINITY}), 0);
}

static void use_every_table(void)
{
    crowd small = crowd_new(8 * KIB, 1016), large = crowd_new(8, MIB);
    for (size_t i = 0; i < 20000; i++)
        ck_assert(lull_handle_new(lull_weak_new(crowd_member(&small, i % small.count))));
    lull_collect();
    crowd_check_and_drop(&small);
    crowd_check_and_drop(&large);
}

TEST_UNDER(a_huge_limit_is_neither_writable_nor_dumped, G1, PARALLEL)
{
    size_t writable = in_process(" wr", "none").bytes, dumped = in_process("", " dd").bytes;
    start_heap(_i, "-Xmx32g -Xmn2m" UNVERIFIED "%s", concurrent_collect(_i));
    use_every_table();
    /* Most of this is the stacks and the malloc arenas of threads. */
    ck_assert_uint_lt(in_process(" wr", "none").bytes, writable + 256 * MIB);
    ck_assert_uint_lt(in_process("", " dd").bytes, dumped + GIB);
    expect_between(in_heap(" wr", " dd").bytes, 16 * MIB, 64 * MIB);
    ck_assert_uint_eq(in_heap("", " dd").bytes, in_heap(" wr", "none").bytes);
}

TEST_ONCE(growth_from_both_ends_adds_no_mappings)
{
    start_heap(G1, "-Xmx1g -Xmn2m" UNVERIFIED);
    const heap *heap = &runtime_collector()->heap;
    ck_assert(lull_alloc_bytes(8) && lull_alloc_bytes(MIB));
    size_t table_mappings = find_mappings(heap->tables, heap->table_bytes, "", "none").count;
    crowd small = crowd_new(32 * KIB, 1016), large = crowd_new(320, 100 * KIB);
    crowd_thin(&large, 7);
    lull_collect();
    ck_assert_uint_le(in_heap("", "none").count, 4);
    ck_assert_uint_le(find_mappings(heap->tables, heap->table_bytes, "", "none").count, table_mappings);
    crowd_check_and_drop(&small);
    crowd_check_and_drop(&large);
}

TEST_EACH(the_default_heap_fits_the_address_limit, 3)
{
    size_t limit = (size_t[]){256 * MIB, GIB, 16 * GIB}[_i];
    limit_growth(RLIMIT_AS, limit);
    start_heap(SERIAL, UNVERIFIED);
    expect_between(lull_stats_get().max_bytes, 32 * MIB, limit / 7 + MIB);
    ck_assert(mmap(NULL, limit / 4, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    use_every_table();
}

TEST_ONCE(a_given_heap_needs_three_times_its_size)
{
    limit_growth(RLIMIT_AS, 12 * GIB);
    ck_assert_int_eq(lull_init("-Xmx8g"), -1);
    expect_text(lull_last_error(), "Could not reserve .* the heap .*ulimit -v");
    start_heap(G1, "-Xmx4g" UNVERIFIED);
    use_every_table();
}

TEST_ONCE(the_default_heap_fits_the_data_limit)
{
    limit_growth(RLIMIT_DATA, GIB);
    struct rlimit limit;
    getrlimit(RLIMIT_DATA, &limit);
    start_heap(G1, UNVERIFIED);
    ck_assert_uint_le(lull_stats_get().max_bytes, limit.rlim_cur / 4 + MIB);
}

#ifndef UNDER_THREAD_SANITIZER /* which ends the process when it has no memory for itself */
static size_t fill(lull_array *shelf, size_t bytes)
{
    size_t count = 0;
    for (void *block; (block = stamped_new(bytes, count));)
        lull_array_set(shelf, count++, block);
    ck_assert_int_eq(errno, ENOMEM);
    for (size_t i = 0; i < count; i++) {
        ck_assert(stamped_intact(lull_array_get(shelf, i), bytes, i));
        lull_array_set(shelf, i, NULL);
    }
    return count * bytes;
}

TEST_EACH(a_refused_commit_fails_an_allocation_and_loses_nothing, 3)
{
    start_heap((int[]){G1, CMS, PARALLEL}[_i], "-Xmx4g" UNVERIFIED);
    lull_array *shelf = lull_array_new(4096);
    lull_collect();
    limit_growth(RLIMIT_DATA, 32 * MIB);
    ck_assert_ptr_null(lull_alloc_bytes(GIB));
    expect_between(fill(shelf, 16000), 16 * MIB, 48 * MIB);
    expect_between(fill(shelf, 200000), 16 * MIB, 48 * MIB);
    expect_between(fill(shelf, 16000), 16 * MIB, 48 * MIB);
}
#endif

static size_t resident_in_heap(void)
{
    static unsigned char pages[256 * MIB / 4096];
    size_t page = (size_t)getpagesize(), count = 0;
    ck_assert_int_eq(mincore((void *)runtime_collector()->heap.start, 256 * MIB, pages), 0);
    for (size_t i = 0; i < 256 * MIB / page; i++)
        count += pages[i] & 1;
    return count * page;
}

TEST_ONCE(locking_backs_only_what_is_committed)
{
    start_heap(G1, "-Xms8m -Xmx256m" UNVERIFIED);
    cell *list = list_new(1000);
    /* As mlockall does. This fails at the part without access, and sanitizers would drop the libc call. */
    if (syscall(SYS_mlock, runtime_collector()->heap.start, 256 * MIB) != 0)
        ck_assert(errno == ENOMEM || errno == EPERM);
    ck_assert_uint_le(resident_in_heap(), 8 * MIB);
    use_every_table();
    ck_assert(list_intact(list, 1000));
}

TEST_ONCE(a_kernel_with_large_pages_gives_no_huge_ones)
{
    pretended_page_bytes = 64 * KIB;
    start_heap(G1, "-Xmx64m");
    use_every_table();
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0)
        return;
    const collector *gc = runtime_collector();
    ck_assert_uint_eq(in_heap("", " nh").count, 0);
    ck_assert_uint_eq(find_mappings(gc->heap.tables, gc->heap.table_bytes, "", " nh").count, 0);
    ck_assert_uint_eq(find_mappings(gc->pool.space.start, gc->pool.space.bytes, "", " nh").count, 0);
}

TEST_EACH(a_memory_policy_is_not_overridden, 2)
{
    int mode = _i ? MPOL_INTERLEAVE : MPOL_BIND;
    if (syscall(SYS_set_mempolicy, mode, &(unsigned long){1}, 2UL) != 0) {
        ck_assert(errno == ENOSYS || errno == EPERM);
        return;
    }
    setenv("HWLOC_SYNTHETIC", "numa:2(memory=1073741824) pu:1", 1);
    setenv("HWLOC_THISSYSTEM", "1", 1);
    start_heap(G1, UNVERIFIED);
    ck_assert_uint_eq(lull_stats_get().nodes, 1);
    ck_assert(mode != MPOL_BIND || lull_stats_get().max_bytes == GIB / 4);
    ck_assert_int_eq(syscall(SYS_get_mempolicy, &mode, NULL, 0UL, cell_new(0, NULL), MPOL_F_ADDR), 0);
    ck_assert_int_eq(mode, MPOL_DEFAULT);
}

#if defined(__x86_64__) && !defined(UNDER_THREAD_SANITIZER) /* which allows only the kernel's choice */
TEST_ONCE(text_and_small_numbers_do_not_point_into_the_heap)
{
    uintptr_t starts[3];
    for (size_t i = 0; i < 3; i++) {
        start_heap(G1, "-Xmx64m");
        starts[i] = runtime_collector()->heap.start;
        ck_assert_uint_ge(starts[i] >> 32 & 0xFF, 0xC0);
        ck_assert_uint_ge(starts[i] >> 24 & 0xFF, 0x80);
        stop_heap();
    }
    ck_assert(starts[0] != starts[1] || starts[1] != starts[2]);
}
#endif

Suite *test_suite(void)
{
    return registered_suite("reservation");
}
