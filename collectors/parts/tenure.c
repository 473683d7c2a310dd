#include "collectors/parts/tenure.h"

#include "barriers/remembered_set.h"
#include "heap/holes.h"
#include "heap/types.h"

enum { OBJECTS_AHEAD = 16 };

/* Writes each word of the region's `live` bits once. Nobody reads them before the region is old.
 *
 * Each header says where the next one is, so a walk would wait for one after the other. Neighbours tend to be alike,
 * though: while the header repeats, the stride does not depend on it, and the processor runs ahead. */
HOT census record_objects(heap *heap, uintptr_t start, uintptr_t end, bool has_candidates)
{
    census found = {0};
    bitmap live = heap->live;
    uintptr_t position = start, last_end = start;
    uint64_t header = 0, own_words = 0; /* the second is all ones in an object, and zero in a filler */
    size_t stride = 0;
    for (uintptr_t span = start; span < end; span += BITMAP_SPAN) {
        uint64_t bits = own_words;
        for (; position < span + BITMAP_SPAN; position += stride) {
            uint64_t next = header_of(position + WORD), from_here = UINT64_MAX << bitmap_index(position);
            if (next != header) {
                header = next;
                stride = header_stride(header);
                own_words = header & HEADER_FILLER ? 0 : UINT64_MAX;
                if (own_words) {
                    found.holes += position != last_end;
                    found.longest_hole = MAX(found.longest_hole, position - last_end);
                }
            }
            bits = (bits & ~from_here) | (own_words & from_here << 1);
            if (!own_words)
                continue;
            __builtin_prefetch((void *)(position + OBJECTS_AHEAD * (position + stride - last_end)));
            if (has_candidates)
                object_visit(position + WORD, header, remembered_set_note_slot, heap);
            found.bytes += stride;
            found.objects++;
            last_end = position + stride;
        }
        store_relaxed(*bitmap_word(live, span), bits);
    }
    found.holes += end != last_end;
    found.longest_hole = MAX(found.longest_hole, end - last_end);
    return found;
}

size_t tenure_region(heap *heap, size_t index, bool has_candidates)
{
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    census found = has_candidates ? record_objects(heap, start, end, true) : record_objects(heap, start, end, false);
    if (heap->marking)
        bitmap_copy(heap->marks, heap->live, start, end);
    heap_set_kind(heap, index, REGION_OLD);
    holes_offer_counted(heap, index, found);
    return found.bytes;
}
