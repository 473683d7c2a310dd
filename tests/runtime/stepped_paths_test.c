/* lull's own paths, as the compiler really makes them, with one pause at each instruction in turn.
 * LULL_TEST_SWEEP=N follows long paths N times as far in that way, and tries every kind of pause at every step. */
#include "collectors/control/concurrent.h"
#include "collectors/control/requests.h"
#include "runtime/core/instance.h"
#include "tests/harness/stepping.h"

enum { SLOTS = 3, BYTES = 40, SEED = 5 };

/* Each path gets a cell of value 2, whose next is one of value 9, and an object that `prepare` has made. It leaves the
 * list 2, 1. It returns true, or a cell that it has cut out of the list and so holds alone. */
typedef struct path {
    const char *name;
    stepped_function *run;
    void *(*prepare)(cell *holder);
    bool at_limit; /* the thread's next allocation takes the slow path */
} path;

static void *new_tail(cell *holder)
{
    (void)holder;
    return cell_new(1, NULL);
}

static uintptr_t append(cell *holder, cell *fresh)
{
    fresh->value += 1;
    LULL_SET(holder, next, fresh);
    return true;
}

#define PATH(name) \
    static uintptr_t name(void *first, __attribute__((unused)) void *second, __attribute__((unused)) size_t one)

PATH(allocate)
{
    return append(first, LULL_NEW(cell));
}

PATH(allocate_sized)
{
    return append(first, LULL_NEW_SIZED(cell, 300 * one));
}

PATH(allocate_large)
{
    return append(first, LULL_NEW_SIZED(cell, 33 * KIB));
}

static void *new_fixed(cell *holder)
{
    (void)holder;
    return LULL_NEW_FIXED(cell); /* so that the path need not begin a region */
}

PATH(allocate_fixed)
{
    return append(first, LULL_NEW_FIXED(cell));
}

PATH(allocate_aligned)
{
    uint64_t *words = lull_alloc_bytes(100 * one);
    LULL_SET((cell *)first, data, words);
    LULL_SET((cell *)first, next, (cell *)second);
    return (uintptr_t)words % 16 == 0 && !words[0] && !words[11] && LULL_GET((cell *)first, data) == words;
}

PATH(store)
{
    LULL_SET((cell *)first, next, (cell *)second);
    return true;
}

PATH(compare_and_swap)
{
    cell *holder = first, *before = LULL_GET(holder, next);
    return !LULL_CAS(holder, next, NULL, holder) && LULL_CAS(holder, next, before, (cell *)second) ? (uintptr_t)before
                                                                                                   : 0;
}

PATH(exchange)
{
    return (uintptr_t)LULL_EXCHANGE((cell *)first, next, (cell *)second);
}

static void *new_list(cell *holder)
{
    (void)holder;
    return list_new(2);
}

PATH(copy)
{
    LULL_COPY(cell, (cell *)first, (cell *)second, one);
    return true;
}

static void *new_array(cell *holder)
{
    lull_array *array = lull_array_new(SLOTS);
    lull_array_set(array, 0, new_tail(holder));
    return array;
}

PATH(use_arrays)
{
    lull_array *fresh = lull_array_new(SLOTS * one);
    lull_array_copy(second, 1, second, 0, 2);
    lull_array_copy(fresh, 0, second, 0, SLOTS);
    lull_array_set(second, 2, lull_array_get(fresh, 1));
    bool swapped = lull_array_cas(fresh, 2, NULL, lull_array_get(second, 2));
    LULL_SET((cell *)first, next, (cell *)lull_array_get(fresh, 2));
    return swapped && lull_array_length(fresh) == SLOTS;
}

#define TEXT "a text that is longer than one vector of any processor that has them, and then some"

static void *new_text(cell *holder)
{
    LULL_SET(holder, next, (cell *)new_tail(holder));
    return lull_strdup(TEXT);
}

PATH(duplicate)
{
    LULL_SET((cell *)first, data, lull_strdup(second));
    return strcmp(LULL_GET((cell *)first, data), TEXT) == 0;
}

static uint64_t first_hash; /* of the holder; 0 unless the path has asked for it */

PATH(hash)
{
    LULL_SET((cell *)first, next, (cell *)second);
    first_hash = lull_identity_hash(first);
    return true;
}

static uintptr_t pass_through(lull_handle *handle, cell *holder)
{
    cell *before = LULL_GET(holder, next);
    LULL_SET(holder, next, (cell *)lull_handle_get(handle));
    lull_handle_set(handle, before);
    before = lull_handle_get(handle);
    lull_handle_free(handle);
    return (uintptr_t)before;
}

PATH(use_handle)
{
    return pass_through(lull_handle_new(second), first);
}

PATH(use_pin)
{
    return pass_through(lull_pin(second), first);
}

PATH(use_weak)
{
    cell *holder = first, *tail = second;
    LULL_SET(holder, next, tail);
    lull_weak *weak = lull_weak_new(tail);
    return lull_weak_get(weak) == LULL_GET(holder, next);
}

PATH(use_weak_map)
{
    lull_weak_map *map = lull_weak_map_new();
    bool added = lull_weak_map_set(map, first, second) == 0;
    LULL_SET((cell *)first, next, (cell *)lull_weak_map_get(map, first));
    return added && lull_weak_map_set(map, first, NULL) == 0 && !lull_weak_map_get(map, first);
}

static void *new_buffer(cell *holder)
{
    LULL_SET(holder, next, (cell *)new_tail(holder));
    lull_buffer *buffer = lull_buffer_new(BYTES);
    memcpy(lull_buffer_data(buffer), stamped_new(BYTES, SEED), BYTES);
    return buffer;
}

PATH(use_buffers)
{
    lull_buffer *fresh = lull_buffer_new(lull_buffer_size(second));
    LULL_SET((cell *)first, data, fresh);
    bool intact = stamped_intact(memcpy(lull_buffer_data(fresh), lull_buffer_data(second), BYTES), BYTES, SEED);
    lull_buffer_free(LULL_GET((cell *)first, data));
    return intact;
}

static int ends[2];

static void *new_bytes(cell *holder)
{
    LULL_SET(holder, next, (cell *)new_tail(holder));
    return stamped_new(BYTES, SEED);
}

PATH(block)
{
    (void)first;
    void *copy = lull_alloc_bytes(BYTES);
    return lull_write(ends[1], second, BYTES) == BYTES && LULL_BLOCKING(read, ends[0], copy, BYTES) == BYTES &&
           stamped_intact(copy, BYTES, SEED);
}

static void *append_new(void *holder)
{
    append(holder, LULL_NEW(cell));
    return holder;
}

static void *come_back(void *holder)
{
    return lull_call_managed(append_new, holder);
}

PATH(block_and_come_back)
{
    return ((cell *)lull_call_blocking(come_back, first))->value == 2;
}

#define ROW(run, ...)          \
    {                          \
#run, run, __VA_ARGS__ \
    }
static const path paths[] = {
    ROW(allocate, new_tail, false),
    ROW(allocate, new_tail, true),
    ROW(allocate_sized, new_tail, false),
    ROW(allocate_large, new_tail, false),
    ROW(allocate_fixed, new_fixed, false),
    ROW(allocate_aligned, new_tail, false),
    ROW(allocate_aligned, new_tail, true),
    ROW(store, new_tail, false),
    ROW(compare_and_swap, new_tail, false),
    ROW(exchange, new_tail, false),
    ROW(copy, new_list, false),
    ROW(use_arrays, new_array, false),
    ROW(duplicate, new_text, false),
    ROW(hash, new_tail, false),
    ROW(use_handle, new_tail, false),
    ROW(use_pin, new_tail, false),
    ROW(use_weak, new_tail, false),
    ROW(use_weak_map, new_tail, false),
    ROW(use_buffers, new_buffer, false),
    ROW(block, new_bytes, false),
    ROW(block_and_come_back, new_tail, false),
};

/* No register that is near one object is near the next. */
static void leave_a_gap(void)
{
    lull_keep_alive(lull_alloc_bytes(600));
}

static void *drive_cycle(void *gc)
{
    concurrent_drive(gc);
    return NULL;
}

static void finish_cycle(void)
{
    collector *gc = runtime_collector();
    while (collector_phase(gc) != PHASE_IDLE) {
        if (collector_phase(gc) == PHASE_MIXING)
            pause_unseen(KEEPING_YOUNG);
        else
            safe_call(mutator_current(), drive_cycle, gc);
    }
}

/* False if the path has fewer steps. */
static bool survives_pause(const path *way, pause_kind kind, bool holder_is_old, size_t step, bool keeps_pausing)
{
    lull_handle *holder = lull_handle_new(cell_new(2, NULL));
    if (holder_is_old)
        pause_unseen(PROMOTING);
    leave_a_gap();
    cell *next = cell_new(9, NULL);
    LULL_SET((cell *)lull_handle_get(holder), next, next);
    leave_a_gap();
    lull_handle *other = lull_handle_new(way->prepare(lull_handle_get(holder)));
    const lull_thread_ *self = lull_self_();
    leave_a_gap();
    while ((self->cursor + (way->at_limit ? CELL_BYTES : 400) > self->limit) != way->at_limit)
        lull_keep_alive(LULL_NEW(cell));

    first_hash = 0;
    stepped_call call = {way->run, lull_handle_get(holder), lull_handle_get(other), 1, kind, step, keeps_pausing, 0, 0};
    step_through(&call);
    lull_handle_set(other, (void *)call.result);
    finish_cycle();
    pause_unseen(KEEPING_YOUNG);
    const cell *list = lull_handle_get(holder), *cut = lull_handle_get(other);
    ck_assert_msg(cut && ((uintptr_t)cut == true || cut->value == 9) && list_intact(list, 2) &&
                      (!first_hash || lull_identity_hash(list) == first_hash),
                  "a pause of kind %d before step %zu of %s did damage", kind, step, way->name);
    lull_handle_free(holder);
    lull_handle_free(other);
    if (load_relaxed(runtime_collector()->heap.free_regions) < runtime_collector()->heap.region_count / 2)
        pause_unseen(COMPACTING);
    return call.pauses;
}

/* Each run steps from the start, so the cost is quadratic. After the first steps the kinds of pause therefore take
 * turns, and the rest of a long path gets one run that pauses at every step. */
static void expect_to_survive(const path *way, pause_kind kind, bool holder_is_old)
{
    enum { STEPS_FOR_ALL_KINDS = 36, STEPS_ALONE = 120 };
    size_t step = 0;
    for (; step < STEPS_ALONE * sweep_factor(); step++) {
        bool has_turn = step < STEPS_FOR_ALL_KINDS || step % PAUSE_KINDS == kind || sweep_factor() > 1;
        if (has_turn && !survives_pause(way, kind, holder_is_old, step, false))
            break;
    }
    ck_assert_uint_ge(step, CAN_STEP ? 8 : 1);
    if (kind != STARTING_CYCLE) /* which only an idle collector can do */
        survives_pause(way, kind, holder_is_old, step, true);
}

REGISTERED_TEST(a_pause_may_come_at_any_instruction, 0, PAUSE_KINDS, true)
{
    ck_assert_int_eq(pipe(ends), 0);
    start_stepping_heap(G1, "-XX:ParallelGCThreads=1 -XX:-VerifyBeforeGC");
    lull_buffer_free(lull_buffer_new(1)); /* starts the cleaner's thread, which masks the trap meanwhile */
    for (const path *way = paths; way < paths + LENGTH_OF(paths); way++) {
        expect_to_survive(way, _i, false);
        expect_to_survive(way, _i, true);
    }
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("stepped_paths");
}
