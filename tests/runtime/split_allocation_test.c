/* INV-SPLIT-BUMP: the steps of lull_allocate_, taken one at a time, with pauses between two of them. */
#include "collectors/parts/roots.h"
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

enum { LENGTH = 100, WORDS = CELL_BYTES / 8 };
enum { AFTER_READING_CURSOR, AFTER_MOVING_CURSOR, AFTER_READING_LIMIT, SPLITS };

static struct {
    int split;
    bool at_limit;
    atomic_int waiting, released;
    bool was_inline, was_zeroed, intact;
} shared;

/* Never polls, so only the signal stops it. */
static void split_at(int step)
{
    if (step != shared.split)
        return;
    shared.waiting = 1;
    while (!shared.released)
        continue;
}

static cell *allocate_in_steps(void)
{
    lull_thread_ *self = lull_self_();
    uint64_t header = LULL_DESCRIPTOR_(cell).header;
    volatile uintptr_t start = self->cursor;
    split_at(AFTER_READING_CURSOR);
    self->cursor = start + CELL_BYTES;
    split_at(AFTER_MOVING_CURSOR);
    shared.was_inline = start + CELL_BYTES <= self->limit;
    split_at(AFTER_READING_LIMIT);
    if (!shared.was_inline)
        return lull_allocate_slow_(header, sizeof(cell));
    *(uint64_t *)start = header | (uint64_t)WORDS << LULL_SIZE_SHIFT_;
    return (cell *)(start + 8);
}

static void *allocate_across_pauses(void *unused)
{
    cell *list = list_new(LENGTH);
    const lull_thread_ *self = lull_self_();
    while ((self->cursor + CELL_BYTES > self->limit) != shared.at_limit)
        LULL_NEW(cell);
    cell *head = allocate_in_steps();
    shared.was_zeroed = !LULL_GET(head, next) && !LULL_GET(head, data) && !head->value;
    head->value = LENGTH + 1;
    LULL_SET(head, next, list);
    LULL_SET(head, data, stamped_new(64, 7));
    shake_heap();
    shared.intact = list_intact(head, LENGTH + 1) && stamped_intact(LULL_GET(head, data), 64, 7);
    return unused;
}

SIGNAL_TEST_UNDER_ALL(an_allocation_that_pauses_interrupt_gives_a_whole_object)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    for (int round = 0; round < 2 * SPLITS; round++) {
        empty_eden(1);
        shared.split = round / 2;
        shared.at_limit = round % 2;
        shared.waiting = shared.released = 0;
        pthread_t thread = spawn(allocate_across_pauses, NULL);
        await_count(&shared.waiting, 1);
        shake_heap();
        shared.released = 1;
        join(thread);
        ck_assert_int_eq(shared.was_inline, shared.split == AFTER_READING_LIMIT && !shared.at_limit);
        ck_assert(shared.was_zeroed);
        ck_assert(shared.intact);
    }
    stop_heap();
}

/* The start of a pause, at the moment when the other thread is in safe_leave and about to find the stop in force. */
static void *retire_buffers_while_a_thread_looks(void *context)
{
    collector *gc = context;
    mutator *other = NULL;
    world_lock(&gc->world);
    while (!world_stop(&gc->world))
        continue;
    while (!load_relaxed(gc->world.sleepers))
        os_yield();
    FOR_EACH_MUTATOR (thread, &gc->world.threads)
        other = thread->stack.interrupted ? thread : other;
    ck_assert_ptr_nonnull(other);
    other->state &= ~(uint32_t)MUTATOR_SAFE;
    roots_retire_tlabs(&gc->parts);
    other->state |= MUTATOR_SAFE;
    world_resume(&gc->world);
    world_unlock(&gc->world);
    return NULL;
}

REGISTERED_TEST(the_repair_does_not_go_by_the_flag_of_a_stopped_thread, 0, 2, true)
{
    start_heap(SERIAL, SMALL_HEAP);
    shared.split = AFTER_READING_LIMIT;
    shared.at_limit = _i;
    pthread_t thread = spawn(allocate_across_pauses, NULL);
    await_count(&shared.waiting, 1);
    safe_call(mutator_current(), retire_buffers_while_a_thread_looks, runtime_collector());
    shake_heap();
    shared.released = 1;
    join(thread);
    ck_assert(shared.was_zeroed);
    ck_assert(shared.intact);
}

Suite *test_suite(void)
{
    return registered_suite("split_allocation");
}
