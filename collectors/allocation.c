#include "collectors/allocation.h"

#include "heap/large.h"

#include <string.h>

#define SMALLEST_BUFFER (2 * KIB)

static size_t eden_left(const collector *gc)
{
    return less_or_zero(PEEK(gc->young.eden_budget), PEEK(gc->young.eden_bytes));
}

static size_t next_buffer_bytes(const collector *gc, const request *wanted)
{
    /* Buffers double while a thread keeps allocating, but all threads' together stay well inside eden. */
    mutator *thread = wanted->thread;
    size_t rivals = MIN(PEEK(gc->world.threads.count), 4 * gc->machine.processors), left = eden_left(gc);
    size_t largest = MIN(PEEK(gc->young.eden_budget) / (4 * rivals), gc->heap.region_bytes);
    size_t bytes = MAX(MIN(thread->buffer_bytes, largest), SMALLEST_BUFFER);
    thread->buffer_bytes = MAX(bytes, thread->bytes_since_pause / 4);
    if (!left && wanted->has_led)
        bytes = largest;
    else /* What a pause finds unused is wasted if it promotes eden whole. */
        bytes = MIN(bytes, gc->budget.habits.pauses_whole ? MIN(left, MAX(left / rivals, YOUNG_STEP)) : left);
    return MAX(bytes, SMALLEST_BUFFER) & ~(WORD - 1);
}

static allocation_outcome allocate_young(collector *gc, request *wanted, size_t bytes, bool last_resort)
{
    mutator *thread = wanted->thread;
    size_t padded = bytes + (wanted->header & HEADER_ALIGNED);
    if (thread->buffer.end - thread->fast.cursor < padded) {
        bool is_full = !last_resort && eden_left(gc) < padded;
        if (is_full && !PEEK(gc->young.eden_budget))
            return NO_ROOM;
        if (is_full && !wanted->was_overtaken && !wanted->has_led)
            return EDEN_IS_FULL;
        mutator_retire_own_buffer(thread, &gc->heap);
        thread->fast.cursor = thread->counted = young_take_eden(&gc->young, topology_current_node(&gc->machine), padded,
                                                                next_buffer_bytes(gc, wanted), &thread->buffer);
        if (!thread->fast.cursor)
            return is_full ? EDEN_IS_FULL : NO_ROOM;
    }
    uintptr_t cursor = thread->fast.cursor, start = header_align(wanted->header, cursor);
    young_extend(&gc->heap, &thread->buffer, cursor, start + bytes, true);
    header_set(cursor + WORD, LULL_ONE_WORD_FILLER_); /* overwritten unless the object needs aligning */
    wanted->object = start + WORD;
    header_set(wanted->object, wanted->header | bytes / WORD << SIZE_SHIFT);
    thread->fast.cursor = start + bytes;
    mutator_count_allocation(thread);

    /* No object that should be pretenured fits under the limit. */
    size_t pretenure = gc->options.pretenure_bytes;
    thread->open_limit =
        pretenure ? MIN(thread->buffer.ready, thread->fast.cursor + WORD + pretenure) : thread->buffer.ready;
    return ALLOCATED;
}

static void count_born_old(collector *gc, request *wanted, size_t bytes)
{
    COUNT_UP(gc->figures.born_old_bytes, bytes);
    COUNT_UP(wanted->thread->allocated_bytes, bytes);
    COUNT_UP(gc->heap.nodes[heap_region_of(&gc->heap, wanted->object)->node].allocated_bytes, bytes);
}

static allocation_outcome allocate_old(collector *gc, request *wanted, size_t bytes, home home, bool may_overflow)
{
    static const region_kind kinds[HOMES] = {
        [HOME_OLD] = REGION_OLD, [HOME_FIXED] = REGION_FIXED, [HOME_PERMANENT] = REGION_PERMANENT};
    heap *heap = &gc->heap;
    pthread_mutex_lock(&gc->homes_lock);
    hole_allocator *holes = &gc->homes[home];
    unsigned node = topology_current_node(&gc->machine);
    uintptr_t object = holes_place(holes, heap, wanted->header, bytes, node, kinds[home]);
    if (!object && may_overflow && holes_overflow(holes, heap, bytes + WORD, kinds[home]))
        object = holes_place(holes, heap, wanted->header, bytes, node, kinds[home]);
    if (object) {
        memset((void *)object, 0, bytes - WORD);
        header_set(object, wanted->header | bytes / WORD << SIZE_SHIFT);
        heap_add_old(heap, object, bytes);
    }
    pthread_mutex_unlock(&gc->homes_lock);
    if (!object)
        return NO_ROOM;
    wanted->object = object;
    COUNT_UP(heap->old_bytes, bytes);
    if (home == HOME_PERMANENT)
        COUNT_UP(heap->small_permanent_bytes, bytes);
    count_born_old(gc, wanted, bytes);
    return ALLOCATED;
}

static allocation_outcome allocate_large(collector *gc, request *wanted, large_reach reach)
{
    wanted->object = large_allocate(&gc->heap, wanted->bytes, topology_current_node(&gc->machine), reach);
    if (!wanted->object)
        return NO_ROOM;
    size_t bytes = large_run_bytes(wanted->bytes);
    prefix_of(wanted->object)->fixed = wanted->home >= HOME_FIXED;
    if (wanted->home == HOME_PERMANENT)
        COUNT_UP(gc->heap.large_permanent_bytes, bytes);
    COUNT_UP(gc->cycle.large_bytes_wanted, bytes);
    count_born_old(gc, wanted, bytes);
    return ALLOCATED;
}

allocation_outcome allocation_try(collector *gc, request *wanted, bool last_resort)
{
    size_t bytes = lull_words_for_(wanted->bytes) * WORD;
    home home = wanted->home;
    /* Where pins keep the regions from coming free, no collection would make a longer gap. The memory that lies unused
     * between them is then made up for beyond -Xmx. */
    bool may_overflow =
        (wanted->is_desperate || ((last_resort || wanted->had_young_pause) && heap_is_pitted(&gc->heap))) &&
        collector_used_bytes(gc) + bytes <= gc->heap.max_bytes / 4 * 3;
    if (home == HOME_YOUNG && !request_is_large(wanted)) {
        allocation_outcome outcome = allocate_young(gc, wanted, bytes, last_resort);
        if (outcome != NO_ROOM || !(last_resort || may_overflow || PEEK(gc->budget.starved)))
            return outcome;
        return allocate_old(gc, wanted, bytes, HOME_OLD, may_overflow);
    }
    if (!last_resort && !wanted->attended && heap_tenured_bytes(&gc->heap) + bytes > PEEK(gc->budget.attend_at))
        return OLD_NEEDS_ATTENTION;
    /* Borrowing costs page faults, but far less than waiting for a cycle. */
    large_reach reach = last_resort || wanted->had_young_pause ? LARGE_BORROWING : LARGE_FIRST_HALF;
    if (may_overflow)
        reach = wanted->is_desperate ? LARGE_LAST_RESORT : LARGE_OVERFLOWING;
    if (request_is_large(wanted))
        return allocate_large(gc, wanted, reach);
    allocation_outcome outcome = allocate_old(gc, wanted, bytes, home, may_overflow);
    return outcome == NO_ROOM && home == HOME_OLD && last_resort ? allocate_young(gc, wanted, bytes, true) : outcome;
}
