/* Weak references, cleaners, fork, fibers, shrinking, the log and -DLULL_CHECKED, on plain objects. The atomics are
 * sequentially consistent. */
#define LULL_CHECKED
#include "tests/harness/product.h"

#include <sys/mman.h>
#include <sys/wait.h>

enum { COUNT = 400, INSIDE = 11, STACK_BYTES = 64 * 1024 };

static char *volatile kept[COUNT];

static size_t bytes_of(size_t index)
{
    return index % 50 < 2 ? 20000 : 40 + index;
}

/* Points into the middle of an object, small or large, of either kind. */
static char *member_new(size_t index)
{
    char *object = (index % 3 ? lull_malloc : lull_malloc_bytes)(bytes_of(index));
    return (char *)memset(object, (int)(index % 100), bytes_of(index)) + INSIDE;
}

static bool is_intact(const char *member, size_t index)
{
    const char *object = member - INSIDE;
    return lull_base_of(member) == object && *object == (char)(index % 100) &&
           memcmp(object, object + 1, bytes_of(index) - 1) == 0;
}

/* Collects, and uses what was freed again. */
static void churn(void)
{
    scrub_stack();
    lull_collect();
    for (size_t i = 0; i < 10 * (size_t)COUNT; i++)
        memset(member_new(i % COUNT), 0xEE, 20);
    lull_collect();
}

static void start(int collector)
{
    start_heap(collector, SMALL_HEAP "%s", concurrent_collect(collector));
    for (size_t i = 0; i < COUNT; i++)
        kept[i] = member_new(i);
}

static void drop_the_odd_ones(void)
{
    for (size_t i = 1; i < COUNT; i += 2)
        kept[i] = NULL;
    churn();
}

TEST_UNDER_ALL(weak_references_and_maps_follow_plain_objects)
{
    start(_i);
    lull_weak **weak = lull_calloc(COUNT, sizeof(lull_weak *));
    lull_weak_map *map = lull_weak_map_new();
    for (size_t i = 0; i < COUNT; i++) {
        weak[i] = lull_weak_new(kept[i]);
        ck_assert_int_eq(lull_weak_map_set(map, kept[i], member_new(i + 1)), 0);
    }
    drop_the_odd_ones();
    size_t strays = 0;
    for (size_t i = 0; i < COUNT; i += 2) {
        ck_assert_ptr_eq(lull_weak_get(weak[i]), kept[i]);
        ck_assert(is_intact(lull_weak_map_get(map, kept[i]), i + 1));
        strays += lull_weak_get(weak[i + 1]) != NULL;
    }
    ck_assert_uint_le(strays, STRAYS);
    expect_between(lull_weak_map_count(map), COUNT / 2, COUNT / 2 + STRAYS);
}

typedef struct note {
    size_t index;
    char *member;
} note;

static atomic_int runs[COUNT], all_runs, damaged;
static atomic_bool may_clean;

static void check_note(void *inside)
{
    while (!may_clean)
        lull_poll(NULL, 0, 1);
    const note *mine = (const note *)((char *)inside - 1);
    damaged += !is_intact(mine->member, mine->index);
    runs[mine->index]++;
    all_runs++;
}

__attribute__((noinline)) static void add_cleaners(lull_weak **weak)
{
    for (size_t i = 0; i < COUNT; i++) {
        note *fresh = lull_malloc(sizeof *fresh);
        *fresh = (note){i, member_new(i)};
        weak[i] = lull_weak_new(fresh);
        ck_assert_int_eq(lull_on_collect(kept[i], check_note, (char *)fresh + 1), 0);
    }
}

static size_t count_alive(lull_weak **weak)
{
    size_t alive = 0;
    for (size_t i = 0; i < COUNT; i++)
        alive += lull_weak_get(weak[i]) != NULL;
    return alive;
}

TEST_UNDER_ALL(a_cleaners_plain_argument_lives_until_it_has_run)
{
    start(_i);
    lull_weak **weak = lull_calloc(COUNT, sizeof(lull_weak *));
    add_cleaners(weak);
    drop_the_odd_ones();
    ck_assert_uint_eq(count_alive(weak), COUNT);
    may_clean = true;
    await_count(&all_runs, COUNT / 2 - STRAYS);
    for (size_t i = 0; i < COUNT; i += 2) {
        ck_assert_int_eq(runs[i], 0);
        lull_clean_now(kept[i] + 1); /* any pointer into it will do */
        ck_assert_int_eq(runs[i], 1);
    }
    ck_assert_int_eq(damaged, 0);
    churn();
    ck_assert_uint_le(count_alive(weak), 2 * (size_t)STRAYS);

    ck_assert_int_eq(lull_on_collect(kept[0], check_note, kept[0] + 1), -1);
    expect_text(lull_last_error(), "would never die");
    ck_assert_int_eq(lull_on_collect(kept[0], check_note, cell_new(1, NULL)), -1);
}

/* Moves the only pointers between a global and a plain object, while cycles run. */
static bool survives_shuffling(void)
{
    char *volatile *other = lull_calloc(COUNT, sizeof *other);
    uint64_t cycles = lull_stats_get().concurrent_cycles;
    for (size_t i = 0; lull_stats_get().concurrent_cycles < cycles + 2; i = (i + 7) % COUNT) {
        char *member = kept[i];
        kept[i] = other[i];
        other[i] = member;
        lull_malloc(4000);
    }
    size_t intact = 0;
    for (size_t i = 0; i < COUNT; i++)
        intact += is_intact(kept[i] = kept[i] ? kept[i] : other[i], i);
    return intact == COUNT;
}

TEST_UNDER(both_sides_of_a_fork_go_on_collecting, G1, CMS)
{
    start(_i);
    uint64_t tracks = lull_stats_get().tracks_pages;
    pid_t child = fork();
    bool good = survives_shuffling() && lull_stats_get().tracks_pages == tracks;
    if (!child)
        _exit(!good);
    int status = -1;
    ck_assert_int_eq(LULL_BLOCKING(waitpid, child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    ck_assert(good);
}

static struct {
    ucontext_t context, scheduler;
    char *volatile *held;
    size_t intact;
} * task; /* in malloc's memory, so that the saved registers are no roots */

static void hold_while_parked(void)
{
    char *volatile held[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        held[i] = member_new(i);
    task->held = held;
    lull_fiber_swapcontext(NULL, &task->context, &task->scheduler);
    for (size_t i = 0; i < COUNT; i++)
        task->intact += is_intact(held[i], i);
    lull_fiber_finish(NULL);
    setcontext(&task->scheduler);
}

TEST_UNDER_ALL(a_parked_fiber_keeps_plain_objects)
{
    start(_i);
    task = calloc(1, sizeof *task);
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lull_fiber *fiber = lull_fiber_new(stack, STACK_BYTES);
    getcontext(&task->context);
    task->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&task->context, hold_while_parked, 0);
    lull_fiber_swapcontext(fiber, &task->scheduler, &task->context);
    empty_eden(3); /* it would settle, without plain memory */
    for (size_t i = 0; i < COUNT; i += 2)
        task->held[i] = member_new(i);
    churn();
    lull_fiber_swapcontext(fiber, &task->scheduler, &task->context);
    ck_assert_uint_eq(task->intact, COUNT);
}

static size_t count_resident(const uintptr_t *hidden, size_t count)
{
    size_t resident = 0;
    for (size_t i = 0; i < count; i++) {
        unsigned char page;
        ck_assert_int_eq(mincore(UNHIDE(hidden[i] | (uintptr_t)(getpagesize() - 1)), 1, &page), 0);
        resident += page & 1;
    }
    return resident;
}

/* The wait ends by the test's timeout if nothing is given back. */
TEST_UNDER(a_spike_of_plain_memory_is_given_back, G1, PARALLEL)
{
    enum { SPIKE = 16384, BYTES = 4000, STEP = 64 };
    start_heap(_i, "-Xms8m -Xmx512m" UNVERIFIED "%s", concurrent_collect(_i));
    static uintptr_t hidden[SPIKE];
    void *volatile *table = lull_calloc(SPIKE, sizeof *table);
    for (size_t i = 0; i < SPIKE; i++)
        hidden[i] = hide(table[i] = memset((i < SPIKE / 2 ? lull_malloc : lull_malloc_bytes)(BYTES), 1, BYTES));
    ck_assert_uint_eq(count_resident(hidden, SPIKE), SPIKE);
    for (size_t i = 0; i < SPIKE; i++) /* every region keeps an object */
        table[i] = i % STEP ? NULL : table[i];
    scrub_stack();
    lull_collect();
    while (count_resident(hidden, SPIKE) > SPIKE / 2)
        lull_poll(NULL, 0, 20);
    for (size_t i = 0; i < SPIKE; i += STEP)
        ck_assert_int_eq(((char *)table[i])[BYTES - 1], 1);
}

TEST_UNDER(the_log_names_plain_allocation_as_the_cause, G1, G1)
{
    start_heap(_i, "-Xmx16m -Xlog:gc*" UNVERIFIED);
    while (lull_stats_get().concurrent_cycles < 2)
        lull_malloc(100), lull_malloc_bytes(20000);
    const char *log = stop_heap();
    expect_text(log, "Plain memory is in use", "Pause Young \\(Concurrent Start\\) \\(G1 Plain Allocation\\)");
    expect_no_text(log, "Humongous Allocation");
}

static cell global_cell;
static __thread cell own_cell;

TEST_UNDER(checked_stores_take_plain_holders_and_values, G1, G1)
{
    start(_i);
    cell *holders[] = {cell_new(0, NULL), lull_malloc(sizeof(cell)), lull_malloc(40000), &global_cell, &own_cell};
    for (size_t i = 0; i < LENGTH_OF(holders); i++) {
        LULL_SET(holders[i], data, member_new(i));
        LULL_SET(holders[i], next, list_new(3));
    }
    cell *copies = lull_calloc(2, sizeof *copies);
    LULL_COPY(cell, copies + 1, holders[0], 1);
    shake_heap();
    churn();
    for (size_t i = 0; i < LENGTH_OF(holders); i++)
        ck_assert(is_intact(LULL_GET(holders[i], data), i) && list_intact(LULL_GET(holders[i], next), 3));
    ck_assert(list_intact(LULL_GET(copies + 1, next), 3));
}

static void make_mistake(int which)
{
    start(G1);
    if (which == 0)
        LULL_SET((cell *)lull_malloc_bytes(sizeof(cell)), data, kept[0]);
    else if (which == 1)
        LULL_SET((cell *)calloc(1, sizeof(cell)), data, kept[0]); /* NOLINT(clang-analyzer-unix.Malloc) */
    else if (which == 2)
        lull_array_set(lull_malloc(64), 0, NULL);
    else
        LULL_COPY(cell, (cell *)lull_malloc(sizeof(cell)), (cell *)NULL, 2);
}

TEST_EACH(checked_mistakes_with_plain_memory_abort, 4)
{
    static const char *const messages[] = {"from lull_malloc_bytes, which is never scanned", "so it is no root",
                                           "in lull_malloc: this is no array", "in lull_malloc: 2 elements .* past"};
    expect_abort(make_mistake, _i, messages[_i]);
}

Suite *test_suite(void)
{
    return registered_suite("plain hosting");
}
