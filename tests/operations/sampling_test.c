/* The allocation sites behind the heap profile. cmd_test.sh gives the profile itself to pprof. */
#include "runtime/diagnostics/operations.h"
#include "runtime/diagnostics/sites.h"
#include "tests/operations/written.h"

#include <string.h>
#include <unwind.h>

#define DENSE " -XX:HeapSamplingInterval=4k "
#define SITE __attribute__((noinline)) static

/* With a thousand samples, this is more than six standard deviations. */
#define expect_near(estimate, truth) expect_between(estimate, (double)(truth)*0.8, (double)(truth)*1.2)

typedef struct totals {
    double allocated[SITE_MEASURES], in_use[SITE_MEASURES];
    size_t sites, deepest;
} totals;

/* Of the sites whose innermost frame is in the function. */
static totals totals_of(void *function)
{
    scrub_stack();
    site_list *list = operation_snapshot("tally", sites_tally, NULL, sizeof *list);
    ck_assert_msg(list, "%s", lull_last_error());
    ck_assert_uint_eq(list->unfollowed, 0);
    totals sum = {0};
    FOR_EACH_SITE (each, list) {
        if (!each->depth || _Unwind_FindEnclosingFunction((void *)(each->frames[0] + 1)) != function)
            continue;
        sum.sites++;
        sum.deepest = MAX(sum.deepest, each->depth);
        for (site_measure measure = 0; measure < SITE_MEASURES; measure++) {
            sum.allocated[measure] += each->allocated[measure];
            sum.in_use[measure] += each->in_use[measure];
        }
    }
    snapshot_free(list, sizeof *list);
    return sum;
}

enum { SMALL, ALIGNED, FIXED, LARGE, TEXT, ARRAY, WEAK, BUFFER, KINDS };

static void *volatile made; /* so that no allocation is a tail call */

SITE void fill(lull_handle *held, int kind)
{
    for (size_t i = 0; i < lull_array_length(lull_handle_get(held)); i++) {
        void *fresh = kind == SMALL     ? LULL_NEW(cell)
                      : kind == ALIGNED ? lull_alloc_bytes(1000)
                      : kind == FIXED   ? LULL_NEW_FIXED(cell)
                      : kind == LARGE   ? lull_alloc_bytes(100 * KIB)
                      : kind == TEXT    ? lull_strdup("twenty-three characters")
                      : kind == ARRAY   ? lull_array_new(2)
                      : kind == WEAK    ? (void *)lull_weak_new(NULL)
                                        : lull_buffer_new(10000);
        lull_array_set(lull_handle_get(held), i, fresh);
    }
}

static lull_handle *filled(size_t count, int kind)
{
    static void (*volatile uncloned)(lull_handle *, int) = fill;
    lull_handle *held = lull_handle_new(lull_array_new(count));
    uncloned(held, kind);
    return held;
}

TEST_UNDER_ALL(samples_follow_their_objects_until_they_die)
{
    start_heap(_i, "-Xmx64m -Xmn2m %s" DENSE VERIFY_AFTER_ONLY, concurrent_collect(_i));
    enum { CELLS = 300000 };
    lull_handle *held = filled(CELLS, SMALL);
    shake_heap();
    expect_near(totals_of(fill).in_use[SITE_BYTES], CELLS * CELL_BYTES);
    for (size_t i = 0; i < CELLS; i += 2)
        lull_array_set(lull_handle_get(held), i, NULL);
    expect_near(totals_of(fill).in_use[SITE_OBJECTS], CELLS / 2.0); /* before any collection has seen it */
    shake_heap();
    expect_near(totals_of(fill).in_use[SITE_OBJECTS], CELLS / 2.0);
    lull_handle_free(held);
    shake_heap();
    totals last = totals_of(fill);
    expect_between(last.in_use[SITE_BYTES], 0, STRAYS * 4 * KIB);
    expect_near(last.allocated[SITE_OBJECTS], CELLS);
}

TEST_EACH(every_kind_of_allocation_counts_for_its_caller, KINDS)
{
    static const size_t bytes[KINDS] = {CELL_BYTES, 1008, CELL_BYTES, 100 * KIB, 32, 32, 16, 10032};
    start_heap(G1, "-Xmx64m" DENSE UNVERIFIED);
    size_t count = 5 * MIB / bytes[_i];
    filled(count, _i);
    expect_near(totals_of(fill).in_use[SITE_BYTES], count * bytes[_i]);
}

SITE void allocate_kept(void **slot)
{
    *slot = lull_calloc(1, 60);
}

SITE void allocate_dropped(void)
{
    made = lull_realloc(NULL, 60);
}

/* The two sites take turns in one size class, whose blocks have an even number of slots. */
TEST_UNDER(plain_allocations_count_for_their_callers, G1, G1)
{
    enum { ROUNDS = 500000 };
    static void (*volatile keep)(void **) = allocate_kept, (*volatile drop)(void) = allocate_dropped;
    start_heap(_i, "-Xmx128m" DENSE UNVERIFIED);
    void **kept = lull_handle_get(lull_handle_new(lull_calloc(ROUNDS, sizeof *kept)));
    for (size_t i = 0; i < ROUNDS; i++)
        keep(&kept[i]), drop();
    totals of_kept = totals_of(allocate_kept), of_dropped = totals_of(allocate_dropped);
    expect_near(of_kept.in_use[SITE_BYTES], ROUNDS * 64);
    expect_near(of_kept.in_use[SITE_OBJECTS], ROUNDS);
    expect_near(of_dropped.allocated[SITE_BYTES], ROUNDS * 64);
    expect_between(of_dropped.in_use[SITE_BYTES], 0, STRAYS * 32 * KIB);
}

TEST_ONCE(the_tables_are_used_again)
{
    start_heap(G1, SMALL_HEAP DENSE UNVERIFIED);
    make_garbage(200 * MIB);
    for (int i = 0; i < 20000; i++)
        lull_handle_free(lull_handle_new(NULL));
    /* Eden holds 512 samples, of the 70000 that were taken. */
    expect_between(sites_bytes(), 1, 100 * KIB);
    expect_between(load_relaxed(runtime_collector()->weak.end), 1, 2500);
}

enum { HANDLES = 40000 };
static lull_handle *handles[HANDLES];

SITE void make_handles(void)
{
    for (size_t i = 0; i < HANDLES; i++)
        handles[i] = i % 2 ? lull_pin(NULL) : lull_handle_new(NULL);
}

TEST_ONCE(a_handle_is_in_use_until_it_is_freed)
{
    start_heap(G1, SMALL_HEAP DENSE);
    make_handles();
    for (size_t i = 0; i < HANDLES; i++)
        if (i % 5)
            lull_handle_free(handles[i]);
    totals some = totals_of(make_handles);
    expect_between(some.allocated[SITE_HANDLES], HANDLES * 0.98, HANDLES * 1.02);
    expect_near(some.in_use[SITE_HANDLES], HANDLES / 5.0);
    for (size_t i = 0; i < HANDLES; i += 5)
        lull_handle_free(handles[i]);
    ck_assert_double_eq(totals_of(make_handles).in_use[SITE_HANDLES], 0);
}

SITE cell *grow_tree(int depth)
{
    cell *root = LULL_NEW(cell);
    if (depth) {
        LULL_SET(root, next, grow_tree(depth - 1));
        LULL_SET(root, data, grow_tree(depth - 1));
    }
    return root;
}

TEST_ONCE(the_paths_of_a_recursion_are_one_site)
{
    start_heap(G1, SMALL_HEAP DENSE UNVERIFIED);
    static cell *(*volatile uncloned)(int) = grow_tree;
    uncloned(16);
    totals tree = totals_of(grow_tree);
    expect_near(tree.allocated[SITE_OBJECTS], 1 << 17);
    expect_between(tree.sites, 1, 4);
}

SITE void make_bytes(void)
{
    for (int i = 0; i < 1 << 20; i++)
        made = lull_alloc_bytes(1016);
}

/* Here the mean gap changes with each sample. It rises to a few megabytes, so the sum is rough. */
TEST_ONCE(the_default_samples_too_and_keeps_errno)
{
    start_heap(G1, SMALL_HEAP UNVERIFIED);
    errno = EDOM;
    make_bytes();
    ck_assert_int_eq(errno, EDOM);
    expect_between(totals_of(make_bytes).allocated[SITE_BYTES], 256 * MIB, 4096 * MIB);
}

static _Alignas(16) uintptr_t fiber_stack[64 * KIB / WORD];
static ucontext_t home, away;

SITE void make_arrays(void)
{
    for (int i = 0; i < 5000; i++)
        made = lull_array_new(126);
}

static void run_fiber(void)
{
    make_arrays();
    lull_fiber_finish(NULL);
    setcontext(&home);
}

static void jump_away(UNUSED void *unused)
{
    swapcontext(&home, &away);
}

/* A program that lays out a stack itself may leave any word as its first function's return address. */
TEST_EACH(a_fiber_is_unwound_only_as_far_as_is_safe, 2)
{
    start_heap(G1, SMALL_HEAP DENSE UNVERIFIED);
    lull_fiber *fiber = lull_fiber_new(fiber_stack, sizeof fiber_stack);
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = fiber_stack, .ss_size = sizeof fiber_stack};
    makecontext(&away, run_fiber, 0);
    if (_i) {
#ifdef __x86_64__
        *(uintptr_t *)away.uc_mcontext.gregs[REG_RSP] = 4096;
#else
        away.uc_mcontext.regs[30] = 4096;
#endif
        lull_fiber_switch(fiber, jump_away, NULL);
    } else {
        lull_fiber_swapcontext(fiber, &home, &away);
    }
    totals found = totals_of(make_arrays);
    expect_near(found.allocated[SITE_OBJECTS], 5000);
    ck_assert_uint_eq(found.deepest > 1, !_i);
}

TEST_ONCE(the_public_call_names_the_functions_or_says_why_not)
{
    expect_failure(lull_heap_profile_write(stdout), "lull is not running");
    start_heap(G1, SMALL_HEAP "-XX:-HeapSampling");
    make_handles();
    expect_failure(lull_heap_profile_write(stdout), "no heap profile under -XX:-HeapSampling");
    stop_heap();
    start_heap(G1, SMALL_HEAP);
    make_handles();
    ck_assert(memmem(WRITTEN(lull_heap_profile_write), sizeof written_text, "make_handles", 12));
}

Suite *test_suite(void)
{
    return registered_suite("sampling");
}
