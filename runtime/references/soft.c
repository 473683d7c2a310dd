/* A soft reference is a weak one with a strong field beside it. Letting go clears the field, and a read sets it again,
 * so a race between the two only keeps or loses a cache entry. No lock of the program's is needed. They are found
 * through their entries in the weak table, which a clock hand goes round to choose those that were not read lately. */
#include "runtime/references/weak.h"

#include "runtime/diagnostics/sampler.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/references/entries.h"

#define PRESSURE_TO_LET_GO 0.5

/* More let go than are made, so the caches shrink until a marking finds the pressure gone. */
enum { RELEASES_PER_ADDITION = 2, STEPS_PER_ADDITION = 64 };

struct lull_soft {
    lull_weak weak;
    LULL_REF(void) strong;
    _Atomic bool was_read; /* relaxed: only a hint */
};
LULL_TYPE(lull_soft, strong);

static _Atomic size_t hand;

/* The soft reference that has this entry, if it keeps its target. */
static lull_soft *holder_of(collector *gc, size_t index)
{
    mutator *self = mutator_current();
    weak_entry *entry = &gc->weak.entries[index];
    weak_shard *shard = weak_shard_of(&gc->weak, entry);
    entries_lock(self, shard);
    lull_soft *soft =
        weak_table_kind_in(&gc->weak, shard, entry) == WEAK_REFERENCE ? entries_read(gc, self, &entry->owner) : NULL;
    bool is_soft = soft && layout_of(header_of((uintptr_t)soft)) == layout_of(LULL_DESCRIPTOR_(lull_soft).header);
    entries_unlock(gc, self, shard);
    return is_soft && LULL_GET(soft, strong) ? soft : NULL;
}

static bool release_all(void)
{
    collector *gc = runtime_collector();
    bool any = false;
    for (size_t index = 1; index < load_relaxed(gc->weak.end); index++) {
        lull_soft *soft = holder_of(gc, index);
        if (soft)
            LULL_SET(soft, strong, NULL);
        any |= soft != NULL;
    }
    return any;
}

static void release_some(collector *gc)
{
    size_t entries = load_relaxed(gc->weak.end) - 1, released = 0;
    for (size_t step = 0; step < MIN(entries, STEPS_PER_ADDITION) && released < RELEASES_PER_ADDITION; step++) {
        lull_soft *soft = holder_of(gc, 1 + add_relaxed(hand, 1) % entries);
        if (soft && !exchange_relaxed(soft->was_read, false)) {
            LULL_SET(soft, strong, NULL);
            released++;
        }
    }
}

ALLOCATOR lull_soft *lull_soft_new(const void *object)
{
    lull_soft *soft = LULL_NEW(lull_soft);
    if (!soft)
        return NULL;
    if (lull_pressure(LULL_SHORTAGE_HEAP) > PRESSURE_TO_LET_GO)
        release_some(runtime_collector());
    if (!weak_aim(&soft->weak, object, "lull_soft_new"))
        return NULL;
    shortage_set_first_resort(release_all);
    LULL_SET(soft, strong, (void *)object);
    return soft;
}

void *lull_soft_get(lull_soft *soft)
{
    if (!load_relaxed(soft->was_read))
        store_relaxed(soft->was_read, true);
    void *target = LULL_GET(soft, strong);
    if (!target && (target = lull_weak_get(&soft->weak)))
        LULL_SET(soft, strong, target);
    return target;
}
