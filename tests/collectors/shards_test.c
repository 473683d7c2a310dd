/* What threads on different processors share when they use handles, weak entries, fixed and large objects. This program
 * supplies sched_getcpu, so that one thread can be on any of 64 processors, and pthread_mutex_lock, to count. */
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

#include <sched.h>

enum { PROCESSORS = 16, ROUNDS = 1000, MOST_LOCKS = 512, LARGE_BYTES = 33 * KIB };
enum { KEPT_BY_EACH = 128 }; /* unused entries of a table */

static __thread int processor;
static __thread bool is_counting;

static struct {
    const pthread_mutex_t *mutex;
    size_t uses;
} locks[MOST_LOCKS];

int sched_getcpu(void)
{
    return processor;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    bool counts = is_counting && !(CONTEXT_NOW & WORLD_STOPPED);
    size_t index = 0;
    while (counts && index < MOST_LOCKS - 1 && locks[index].mutex && locks[index].mutex != mutex)
        index++;
    if (counts) {
        locks[index].mutex = mutex;
        locks[index].uses++;
    }
    int outcome;
    while ((outcome = pthread_mutex_trylock(mutex)) == EBUSY)
        sched_yield();
    return outcome;
}

enum { HANDLE, PIN, REFERENCE, MAPPING, CLEANER, FIXED, LARGE, USES };

static void do_nothing(UNUSED void *unused)
{
}

static void use(int what, lull_weak_map *map)
{
    cell *object = cell_new(0, NULL);
    if (what == HANDLE || what == PIN)
        lull_handle_free(what == PIN ? lull_pin(object) : lull_handle_new(object));
    else if (what == REFERENCE)
        lull_weak_new(object);
    else if (what == MAPPING)
        lull_weak_map_set(map, object, "value");
    else if (what == CLEANER)
        lull_on_collect(object, do_nothing, NULL);
    else
        lull_keep_alive(what == FIXED ? LULL_NEW_FIXED(cell) : lull_alloc_bytes(LARGE_BYTES));
}

TEST_EACH(no_lock_is_taken_by_most_operations, USES)
{
    start_heap(G1, UNVERIFIED "-Xmx1g -XX:G1HeapRegionSize=1m -XX:ActiveProcessorCount=%d", PROCESSORS);
    lull_weak_map *map = lull_weak_map_new();
    size_t count = (size_t)PROCESSORS * (_i == LARGE ? ROUNDS / 10 : ROUNDS), busiest = 0;
    is_counting = true;
    for (size_t i = 0; i < count; i++) {
        processor = (int)(i % PROCESSORS);
        use(_i, map);
    }
    is_counting = false;
    for (size_t i = 0; i < MOST_LOCKS; i++)
        busiest = MAX(busiest, locks[i].uses);
    expect_between(busiest, 1, count / 5);
    stop_heap();
}

TEST_ONCE(handles_that_one_processor_frees_serve_another)
{
    start_heap(G1, SMALL_HEAP);
    static lull_handle *handles[ROUNDS];
    for (int turn = 0; turn < SHARDS; turn++) {
        processor = turn;
        for (size_t i = 0; i < ROUNDS; i++)
            handles[i] = lull_handle_new(cell_new(i, NULL));
        processor = 0;
        for (size_t i = 0; i < ROUNDS; i++) {
            ck_assert(((cell *)lull_handle_get(handles[i]))->value == i);
            lull_handle_free(handles[i]);
        }
    }
    expect_between(runtime_collector()->roots.handle_end, ROUNDS, ROUNDS + SHARDS * KEPT_BY_EACH);
    ck_assert_uint_eq(index_pool_taken(&runtime_collector()->roots.free_handles), 0);
    stop_heap();
}

TEST_ONCE(weak_entries_that_end_on_one_processor_serve_another)
{
    start_heap(G1, SMALL_HEAP VERIFY_AFTER_ONLY);
    for (processor = 0; processor < SHARDS; processor++) {
        for (size_t i = 0; i < ROUNDS; i++)
            use(REFERENCE, NULL);
        empty_eden(1);
    }
    expect_between(runtime_collector()->weak.end, ROUNDS / 2, 2 * ROUNDS + SHARDS * KEPT_BY_EACH);
    stop_heap();
}

/* Returns how many fit. */
static size_t fill_heap(size_t bytes, int processors)
{
    start_heap(G1, VERIFY_AFTER_ONLY "-Xmx32m -XX:ActiveProcessorCount=%d", PROCESSORS);
    size_t count = 0;
    cell *list = NULL;
    for (cell *added; (added = LULL_NEW_FIXED_SIZED(cell, bytes)); list = added) {
        added->value = ++count;
        LULL_SET(added, next, list);
        processor = (int)count % processors;
    }
    ck_assert(list_intact(list, count));
    stop_heap();
    return count;
}

TEST_EACH(the_room_that_other_processors_hold_is_used_before_memory_runs_out, 2)
{
    size_t bytes = _i ? LARGE_BYTES : 2 * KIB, alone = fill_heap(bytes, 1);
    expect_between(fill_heap(bytes, SHARDS), alone - alone / 500, alone + alone / 10);
}

Suite *test_suite(void)
{
    return registered_suite("shards");
}
