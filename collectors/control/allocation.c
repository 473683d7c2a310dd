#include "collectors/control/allocation.h"

#include "collectors/control/postponement.h"
#include "collectors/control/service.h"
#include "collectors/parts/embedder.h"
#include "heap/large.h"
#include "heap/plain.h"

static size_t eden_left(const collector *gc)
{
    return less_or_zero(load_relaxed(gc->limits.eden_budget), load_relaxed(gc->young.eden_bytes));
}

static size_t next_tlab_bytes(const collector *gc, const allocation *wanted)
{
    /* TLABs double while a thread keeps allocating, but all threads' together stay well inside eden. */
    mutator *thread = wanted->thread;
    size_t rivals = MIN(load_relaxed(gc->world.threads.count), 4 * gc->machine.processors), left = eden_left(gc);
    size_t largest = MIN(load_relaxed(gc->limits.eden_budget) / (4 * rivals), gc->heap.region_bytes);
    size_t bytes = MAX(MIN(thread->tlab_bytes, largest), SMALLEST_TLAB);
    thread->tlab_bytes = MAX(bytes, thread->bytes_since_pause / 4);
    if (!left && wanted->claim == CLAIM_LONG_TLAB)
        bytes = largest;
    else /* What a pause finds unused is wasted if it promotes eden whole. */
        bytes = MIN(bytes, load_relaxed(gc->limits.promotes_whole) ? MIN(left, MAX(left / rivals, YOUNG_STEP)) : left);
    return MAX(bytes, SMALLEST_TLAB) & ~(WORD - 1);
}

static allocation_outcome allocate_young(collector *gc, allocation *wanted, size_t bytes, bool last_resort)
{
    mutator *thread = wanted->thread;
    size_t padded = bytes + (wanted->header & HEADER_ALIGNED);
    if (thread->tlab.end - thread->fast.cursor < padded) {
        bool is_full = !last_resort && eden_left(gc) < padded;
        if (is_full && !load_relaxed(gc->limits.eden_budget))
            return NO_ROOM;
        if (is_full && wanted->claim == CLAIM_NOTHING && !postponement_grant(gc, thread, padded))
            return EDEN_IS_FULL;
        mutator_retire_own_tlab(thread, &gc->heap);
        thread->fast.cursor = thread->counted = young_take_eden(&gc->young, topology_current_node(&gc->machine), padded,
                                                                next_tlab_bytes(gc, wanted), &thread->tlab);
        if (!thread->fast.cursor)
            return is_full ? EDEN_IS_FULL : NO_ROOM;
    }
    uintptr_t cursor = thread->fast.cursor, start = header_align(wanted->header, cursor);
    young_extend(&gc->heap, &thread->tlab, cursor, start + bytes, true);
    header_set(cursor + WORD, LULL_ONE_WORD_FILLER_); /* overwritten unless the object needs aligning */
    wanted->object = start + WORD;
    header_set(wanted->object, wanted->header | bytes / WORD << SIZE_SHIFT);
    thread->fast.cursor = start + bytes;
    mutator_count_allocation(thread);

    /* No object that should be pretenured fits under the limit. */
    size_t pretenure = gc->options.pretenure_bytes;
    thread->open_limit =
        pretenure ? MIN(thread->tlab.ready, thread->fast.cursor + WORD + pretenure) : thread->tlab.ready;
    return ALLOCATED;
}

static void count_outside_eden(collector *gc, allocation *wanted, size_t bytes)
{
    add_relaxed(wanted->thread->allocated_bytes, bytes);
    add_relaxed(gc->heap.nodes[heap_region_of(&gc->heap, wanted->object)->node].allocated_bytes, bytes);
}

static void count_born_old(collector *gc, allocation *wanted, size_t bytes)
{
    add_relaxed(gc->counters.born_old_bytes, bytes);
    count_outside_eden(gc, wanted, bytes);
}

static allocation_outcome allocate_old(collector *gc, allocation *wanted, size_t bytes, space space, bool may_overflow)
{
    static const region_kind kinds[TYPED_SPACES] = {
        [SPACE_OLD] = REGION_OLD, [SPACE_FIXED] = REGION_FIXED, [SPACE_PERMANENT] = REGION_PERMANENT};
    heap *heap = &gc->heap;
    uintptr_t object = spaces_allocate(&gc->spaces, kinds[space], wanted->header, bytes, may_overflow);
    if (!object)
        return NO_ROOM;
    wanted->object = object;
    add_relaxed(heap->old_bytes, bytes);
    if (space == SPACE_PERMANENT)
        add_relaxed(heap->small_permanent_bytes, bytes);
    count_born_old(gc, wanted, bytes);
    return ALLOCATED;
}

static allocation_outcome allocate_plain(collector *gc, allocation *wanted, bool may_overflow)
{
    plain_kind kind = wanted->header == PLAIN_HEADER         ? PLAIN_SCANNED
                      : wanted->header == PLAIN_BYTES_HEADER ? PLAIN_BYTES
                                                             : PLAIN_DESCRIBED;
    unsigned size_class = plain_class_for(wanted->bytes), node = topology_current_node(&gc->machine);
    plain_cache *cache = &wanted->thread->plain->of[kind][size_class];
    if (!cache->free && !plain_refill_from_own(&gc->heap, cache, kind)) {
        wanted->taken_bytes = plain_refill(&gc->heap, wanted->thread->plain, kind, size_class, node, may_overflow);
        if (!wanted->taken_bytes)
            return NO_ROOM;
    }
    wanted->object = plain_take(cache);
    count_born_old(gc, wanted, wanted->taken_bytes);
    return ALLOCATED;
}

static bool is_born_young(const collector *gc, const allocation *wanted)
{
    return wanted->space == SPACE_YOUNG && !load_relaxed(gc->typed_objects_stay);
}

/* Whether it would take room that earlier ones are waiting for. */
static bool jumps_the_queue(const collector *gc, const allocation *wanted)
{
    size_t position = wanted->turn ? wanted->turn - wanted->bytes : load_relaxed(gc->cycle.queued_bytes);
    size_t ahead = less_or_zero(position, load_relaxed(gc->cycle.served_bytes));
    return ahead && heap_free_bytes(&gc->heap) < ahead + wanted->bytes;
}

static allocation_outcome allocate_large(collector *gc, allocation *wanted, large_reach reach)
{
    wanted->object = large_allocate(&gc->heap, wanted->bytes, topology_current_node(&gc->machine), reach);
    if (!wanted->object)
        return NO_ROOM;
    size_t bytes = wanted->taken_bytes = large_run_bytes(wanted->bytes);
    prefix_of(wanted->object)->fixed = wanted->space != SPACE_YOUNG && wanted->space != SPACE_OLD;
    if (wanted->space == SPACE_PLAIN)
        plain_add_large(&gc->heap, wanted->object, wanted->header == PLAIN_HEADER);
    if (wanted->space == SPACE_PERMANENT)
        add_relaxed(gc->heap.large_permanent_bytes, bytes);
    if (is_born_young(gc, wanted) && young_large_add(&gc->heap, wanted->object)) {
        count_outside_eden(gc, wanted, bytes);
    } else {
        add_relaxed(gc->cycle.large_bytes_wanted, bytes);
        count_born_old(gc, wanted, bytes);
    }
    return ALLOCATED;
}

allocation_outcome allocation_try(collector *gc, allocation *wanted, bool last_resort)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    size_t bytes = lull_words_for_(wanted->bytes) * WORD;
    space space = wanted->space;
    service_note_allocation(gc, bytes);
    /* Where pins keep the regions from coming free, no collection would make a longer gap. The memory that lies unused
     * between them is then made up for beyond -Xmx. */
    bool may_overflow =
        (wanted->is_last_try || ((last_resort || wanted->had_young_pause) && heap_is_pin_fragmented(&gc->heap))) &&
        collector_used_bytes(gc) + bytes <= gc->heap.max_bytes / 4 * 3;
    /* Eden is promoted whole then, which fills no holes. */
    if (space == SPACE_YOUNG && load_relaxed(gc->typed_objects_stay) &&
        load_relaxed(gc->heap.usable_hole_bytes) > MAX(heap_typed_old_bytes(&gc->heap) / 2, gc->heap.max_bytes / 64))
        space = SPACE_OLD;
    if (space == SPACE_YOUNG && !allocation_is_large(wanted)) {
        allocation_outcome outcome = allocate_young(gc, wanted, bytes, last_resort);
        /* Many threads' stacks can pin every region of a small heap, so that none is left for eden. */
        bool has_only_holes = outcome == NO_ROOM && wanted->had_young_pause && heap_is_pin_fragmented(&gc->heap) &&
                              load_relaxed(gc->heap.usable_hole_bytes) > gc->heap.max_bytes / 8;
        if (outcome != NO_ROOM || !(last_resort || may_overflow || has_only_holes || load_relaxed(gc->limits.starved)))
            return outcome;
        return allocate_old(gc, wanted, bytes, SPACE_OLD, may_overflow);
    }
    size_t budget = load_relaxed(gc->limits.large_budget);
    bool may_die_young = allocation_is_large(wanted) && is_born_young(gc, wanted);
    if (!last_resort && may_die_young && wanted->claim == CLAIM_NOTHING &&
        young_large_are_due(&gc->heap, bytes, budget))
        return EDEN_IS_FULL;
    if (!last_resort && !wanted->attended &&
        collector_lasting_bytes(gc) + (may_die_young && bytes <= budget ? 0 : bytes) >
            load_relaxed(gc->limits.old_trigger_bytes))
        return OLD_NEEDS_ATTENTION;
    size_t limit = gc->parts.embedder ? load_relaxed(gc->parts.embedder->heap_limit) : 0;
    if (limit && heap_tenured_bytes(&gc->heap) + bytes > limit)
        return NO_ROOM;
    /* Borrowing costs page faults, but far less than waiting for a cycle. */
    large_reach reach = last_resort || wanted->had_young_pause ? LARGE_BORROWING : LARGE_FIRST_HALF;
    if (may_overflow)
        reach = wanted->is_last_try ? LARGE_LAST_RESORT : LARGE_OVERFLOWING;
    if (allocation_is_large(wanted))
        return !last_resort && jumps_the_queue(gc, wanted) ? NO_ROOM : allocate_large(gc, wanted, reach);
    if (space == SPACE_PLAIN)
        return allocate_plain(gc, wanted, may_overflow);
    allocation_outcome outcome = allocate_old(gc, wanted, bytes, space, may_overflow);
    return outcome == NO_ROOM && space == SPACE_OLD && last_resort ? allocate_young(gc, wanted, bytes, true) : outcome;
}
