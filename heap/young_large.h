/* Large objects that a young pause may free, where they lie. To everything else they are old.
 *
 * INV-YOUNG-LARGE: every old slot that points to one is in the remembered log, or among the slots in its entry.
 * A pause moves such slots from the log to the entry, and makes the object old if there are too many. An entry's slots
 * are only ever compared with the object's address, so one whose holder has died or moved does no harm.
 *
 * Marking makes them all old when it starts, so the sweep never meets a dead one. Markers, weak clearers and the
 * rebuild run through young pauses, so while they do, an object in a region that they may read is kept. */
#pragma once

#include "heap/heap.h"

enum { YOUNG_LARGE_CAPACITY = 3072, YOUNG_LARGE_PER_PAUSE = 256, YOUNG_LARGE_SLOTS = 4 };

typedef struct young_large_entry {
    uintptr_t object;
    const uintptr_t *_Atomic slots[YOUNG_LARGE_SLOTS];
    _Atomic bool is_reached, has_many_slots;
    uint8_t age;
} young_large_entry;

typedef struct young_large {
    _Atomic size_t count, new_bytes; /* the second since the last pause; the first may overshoot the capacity */
    size_t survivors;
    young_large_entry entries[YOUNG_LARGE_CAPACITY];
} young_large;

/* What a pause may free. */
typedef enum young_large_freedom {
    FREE_ALL,
    FREE_BYTES,       /* an object with references may have slots in remembered sets, or be a part of the snapshot */
    FREE_FRESH_BYTES, /* in regions that were taken after the concurrent phase began */
} young_large_freedom;

/* In a no-safepoint section, for an object just allocated. False if the table is full. */
bool young_large_add(heap *heap, uintptr_t object);

/* The steps of a young pause, in order. Any number of workers may reach objects. */
void young_large_begin_pause(heap *heap);
/* `old_slot` is null for a root or a young holder. */
void young_large_reach(const heap *heap, uintptr_t reference, const uintptr_t *old_slot);
/* Decides which of them die, and makes old those that are. `is_due` says that large objects brought the pause, which
 * ages them more. Returns the bytes that have become old. */
size_t young_large_judge(heap *heap, young_large_freedom freedom, bool is_due, unsigned most_pauses);
bool young_large_is_dying(const heap *heap, uintptr_t reference);
/* Returns whether any of the dead had references. */
bool young_large_free_dead(heap *heap);

/* In a pause. Returns their bytes. */
size_t young_large_tenure_all(heap *heap);

/* Null unless the reference names a young large object. */
HOT young_large_entry *young_large_entry_of(const heap *heap, uintptr_t reference)
{
    uintptr_t object = heap_kind_of(heap, reference) == REGION_LARGE ? heap_referent(heap, reference) : 0;
    unsigned number = object ? load_relaxed(prefix_of(object)->young) : 0;
    return number ? &heap->young_large->entries[number - 1] : NULL;
}

static inline bool young_large_exist(const heap *heap)
{
    return load_relaxed(heap->young_large->count) != 0;
}

static inline size_t young_large_new_bytes(const heap *heap)
{
    return load_relaxed(heap->young_large->new_bytes);
}

/* Whether a pause should come before another of this size. */
static inline bool young_large_are_due(const heap *heap, size_t bytes, size_t budget)
{
    size_t count = load_relaxed(heap->young_large->count) - heap->young_large->survivors;
    return count >= YOUNG_LARGE_PER_PAUSE || (count && young_large_new_bytes(heap) + bytes > budget);
}
