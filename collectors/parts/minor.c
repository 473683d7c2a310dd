#include "collectors/parts/minor.h"

#include "collectors/parts/embedder_roots.h"
#include "heap/large.h"
#include "heap/plain.h"

void minor_walk_begin(minor_walk *self, const parts *parts)
{
    ASSERT_IN(WORLD_STOPPED);
    const heap *heap = parts->heap;
    self->parts = parts;
    self->end = heap_region_start(heap, heap->plain.marks_stick ? load_relaxed(heap->region_end) : 0);
    store_relaxed(self->next, heap->start);
}

static void grey_small(const heap *heap, uintptr_t start, uintptr_t end, work_stack *work)
{
    /* The walk begins at the header of an object that starts with the stretch. It may pass the first bits of one that
     * is being promoted, and find the later ones. */
    FOR_EACH_OBJECT (object, heap->live, start % heap->region_bytes ? start - WORD : start, end)
        if (!bitmap_test(heap->live, object - WORD))
            work_push(work, object);
}

static void list_described(const parts *parts, uintptr_t start)
{
    const heap *heap = parts->heap;
    size_t bytes = heap_plain_slot(heap, start).bytes;
    for (uintptr_t object = start; bytes && object + bytes <= start + PLAIN_BLOCK; object += bytes)
        if (heap_is_marked(heap, object))
            embedder_note_marked(parts->embedder, object, bytes);
}

static void visit_large(const parts *parts, uintptr_t start, uintptr_t end, work_stack *work)
{
    FOR_EACH_LARGE_OBJECT (object, parts->heap, start, end)
        if (!header_is_plain(header_of(object)))
            work_push(work, object);
        else if (load_relaxed(prefix_of(object)->is_described) && heap_is_marked(parts->heap, object))
            embedder_note_marked(parts->embedder, object, prefix_of(object)->bytes);
}

bool minor_walk_some(minor_walk *self, work_stack *work)
{
    const heap *heap = self->parts->heap;
    for (uintptr_t start = load_relaxed(self->next); start < self->end;) {
        size_t index = heap_index_of(heap, start);
        region_kind kind = heap_kind_if_old(heap, index, heap->mark_epoch);
        bool is_long = kind_has(kind, HAS_BITMAP) || (kind == REGION_PLAIN && self->parts->embedder);
        uintptr_t end = is_long ? start + PLAIN_BLOCK : heap_region_end(heap, index);
        if (!cas_relaxed(self->next, &start, end)) /* relaxed: this only decides who walks the stretch */
            continue;
        if (kind == REGION_LARGE)
            visit_large(self->parts, start, end, work);
        else if (kind_has(kind, HAS_BITMAP))
            grey_small(heap, start, end, work);
        else if (is_long && load_relaxed(heap_plain_block(heap, start)->shape) & SHAPE_IS_DESCRIBED)
            list_described(self->parts, start);
        return true;
    }
    return false;
}
