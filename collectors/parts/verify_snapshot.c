#include "collectors/parts/verify_snapshot.h"

#include "heap/types.h"
#include "safepoint/stack.h"

/* Over the weak maps. What lies deeper stays out of the trace, which only makes the check weaker. */
enum { MOST_PASSES = 8 };

typedef struct trace {
    const heap *heap;
    uint64_t *reached;
    work_stack work;
} trace;

static bool has_reached(const trace *self, uintptr_t object)
{
    size_t word = (object - self->heap->start) / WORD;
    return !heap_contains(self->heap, object) || self->reached[word / 64] >> word % 64 & 1;
}

static void reach(void *context, uintptr_t object)
{
    trace *self = context;
    size_t word = (object - self->heap->start) / WORD;
    if (has_reached(self, object))
        return;
    self->reached[word / 64] |= (uint64_t)1 << word % 64;
    work_push(&self->work, object);
}

static void visit_ambiguous_roots(const parts *parts, pin_visitor *visit, trace *self)
{
    ambiguous_scan scan = {parts->heap, parts->direct, HOLDS_OBJECTS, visit, self, .is_repeatable = true};
    FOR_EACH_MUTATOR (thread, parts->threads)
        if (thread->activity != THREAD_SETTLED)
            scan_thread(&scan, thread);
    const lull_fiber *fiber;
    FOR_EACH_STRIPED (fiber, &parts->fibers->listed, listed_link)
        if (load_relaxed(fiber->state) != FIBER_RUNNING)
            scan_stack(&scan, &fiber->stack, fiber->high);
    const root_range *range;
    cds_list_for_each_entry (range, &parts->roots->ranges, link)
        scan_guarded(&scan, (uintptr_t)range->start, (uintptr_t)range->start + range->bytes);
}

static void drain(trace *self)
{
    for (uintptr_t object; (object = work_next(&self->work));) {
        const layout *type = layout_of(header_of(object));
        const uintptr_t *words = (const uintptr_t *)object;
        size_t count = (type->tail ? object_end(object, header_of(object)) - object : type->bytes) / WORD;
        for (size_t word = 0; word < count; word++)
            if (layout_field_at(type, word))
                reach(self, words[word]);
    }
}

/* False if that reached nothing new. */
static bool reach_values(trace *self, const weak_table *table)
{
    bool found = false;
    for (const weak_entry *entry = table->entries + 1; entry < table->entries + load_relaxed(table->end); entry++) {
        if (load_relaxed(entry->kind) == WEAK_MAPPING && entry->subject && entry->owner &&
            has_reached(self, entry->subject) && has_reached(self, entry->owner) && !has_reached(self, entry->value)) {
            found = true;
            reach(self, entry->value);
            drain(self);
        }
    }
    return found;
}

void verify_snapshot_take(verified_snapshot *snapshot, const parts *parts)
{
    verify_snapshot_drop(snapshot);
    snapshot->bytes = parts->heap->reserved_bytes / WORD / 8;
    snapshot->reached = mapping_new(snapshot->bytes, "the verifier");
    if (!snapshot->reached)
        error_fatal("%s", error_last());
    chunk_stack overflow = {0};
    trace self = {.heap = parts->heap, .reached = snapshot->reached};
    work_open(&self.work, parts->pool, &overflow);
    visit_ambiguous_roots(parts, reach, &self);
    for (size_t index = 1; index < load_relaxed(parts->roots->handle_end); index++)
        reach(&self, parts->roots->handles[index].object);
    drain(&self);
    for (unsigned pass = 0; pass < MOST_PASSES && reach_values(&self, parts->weak);)
        pass++;
    work_close(&self.work);
}

static void check_root(void *context, uintptr_t object)
{
    const trace *self = context;
    if (heap_in_snapshot(self->heap, object) && has_reached(self, object) && !heap_is_marked(self->heap, object))
        error_fatal("verification at the end of marking failed: a local or a registered range points at the %s %p. "
                    "Marking missed that object, because a reference to it was cut without the barrier: use LULL_SET "
                    "or LULL_COPY, never memset or memcpy (INV-SNAPSHOT)",
                    layout_of(header_of(object))->name, (void *)object);
}

void verify_snapshot_check(const verified_snapshot *snapshot, const parts *parts)
{
    visit_ambiguous_roots(parts, check_root, &(trace){.heap = parts->heap, .reached = snapshot->reached});
}

void verify_snapshot_drop(verified_snapshot *snapshot)
{
    mapping_free(snapshot->reached, snapshot->bytes);
    snapshot->reached = NULL;
}
