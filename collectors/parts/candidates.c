#include "collectors/parts/candidates.h"

#include "barriers/remembered_set.h"
#include "heap/large.h"
#include "heap/types.h"
#include "support/metadata.h"

enum { SLOTS_PER_OBJECT = 2, SPARE_SLOTS = 512 };

bool candidates_init(candidates *set, const parts *parts)
{
    set->parts = parts;
    set->regions = metadata_allocate(parts->heap->region_count * sizeof *set->regions);
    size_t bytes = MAX(parts->heap->max_bytes / 8, 2 * MIB);
    set->sets = set->regions ? extent_reserve(&set->set_space, bytes, "remembered sets") : NULL;
    return set->sets != NULL;
}

void candidates_destroy(candidates *set)
{
    extent_free(&set->set_space);
    metadata_free(set->regions);
}

bool candidates_add(candidates *set, size_t index)
{
    region *candidate = &set->parts->heap->regions[index];
    size_t capacity = (size_t)candidate->objects * SLOTS_PER_OBJECT + SPARE_SLOTS;
    if (!extent_commit(&set->set_space, (set->set_used + capacity) * WORD) || !holes_withdraw(set->parts->heap, index))
        return false;
    candidate->remembered_set = set->sets + set->set_used;
    candidate->remembered_capacity = (uint32_t)capacity;
    store_relaxed(candidate->remembered_count, 0);
    set->set_used += capacity;
    set->regions[set->first + set->count++] = (uint32_t)index;
    return true;
}

void candidates_begin_rebuild(candidates *set)
{
    heap *heap = set->parts->heap;
    for (size_t i = 0; i < set->count; i++)
        heap_set_kind(heap, set->regions[set->first + i], REGION_CANDIDATE);
    heap->epoch++;
    region_walk_begin(&set->walk, heap);
    roots_list(&set->roots, set->parts, ROOTS_HANDLES | ROOTS_WEAK_SLOTS);
}

static void rebuild_from_small(heap *heap, uintptr_t start, uintptr_t end)
{
    FOR_EACH_OBJECT (object, heap->live, start, end) {
        /* The search may have passed the first bits of an object that was promoted just then. */
        if (bitmap_test(heap->live, object - WORD))
            continue;
        __builtin_prefetch((void *)(object + 1024));
        object_visit(object, header_of(object), remembered_set_note_slot, heap);
    }
}

static bool rebuild_some(candidates *set)
{
    heap *heap = set->parts->heap;
    if (roots_do_task(&set->roots, &(root_visitor){.scan.context = heap, .visit_slot = remembered_set_note_slot}))
        return true;
    region_kind kind;
    size_t index = region_walk_next(&set->walk, &kind);
    if (index == NO_REGION)
        return false;
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    if (kind == REGION_LARGE)
        large_visit_slots(heap, start, end, remembered_set_note_slot, heap);
    else if (kind_has(kind, HAS_BITMAP))
        rebuild_from_small(heap, start, end);
    return true;
}

bool candidates_rebuild_until(candidates *set, uint64_t deadline)
{
    ASSERT_IN(IN_SLICE);
    bool worked = false;
    while (rebuild_some(set)) {
        worked = true;
        if (os_now() >= deadline)
            break;
    }
    return worked;
}

bool candidates_rebuild_has_work(const candidates *set)
{
    return !region_walk_is_over(&set->walk) || roots_have_tasks(&set->roots);
}

static void give_up(heap *heap, size_t index)
{
    heap_set_kind(heap, index, REGION_OLD);
    holes_offer(heap, index);
}

const region *candidates_peek(candidates *set, size_t taken)
{
    ASSERT_IN(WORLD_STOPPED);
    heap *heap = set->parts->heap;
    while (taken < set->count) {
        uint32_t *next = &set->regions[set->first + taken];
        const region *candidate = &heap->regions[*next];
        if (load_relaxed(candidate->remembered_count) <= candidate->remembered_capacity &&
            !load_relaxed(candidate->pins))
            return candidate;
        give_up(heap, *next);
        *next = set->regions[set->first++];
        set->count--;
    }
    return NULL;
}

void candidates_drop(candidates *set)
{
    for (; set->count; set->count--)
        give_up(set->parts->heap, set->regions[set->first++]);
}

void candidates_release_sets(candidates *set)
{
    if (set->set_used)
        mapping_discard(set->sets, round_up(set->set_used * WORD, 64 * KIB));
    set->first = set->set_used = 0;
}
