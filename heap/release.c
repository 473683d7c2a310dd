#include "heap/release.h"

#include "heap/holes.h"
#include "heap/large.h"
#include "heap/plain.h"

static size_t regions_per_huge_page(const heap *heap)
{
    return MAX(HUGE_PAGE >> heap->region_shift, 1);
}

void release_count_huge_pages(heap *heap)
{
    size_t unit = regions_per_huge_page(heap);
    for (size_t index = 0; (index = region_set_find(heap->backed, index, heap->region_count)) != NO_REGION;) {
        size_t end = MIN(round_up(index + 1, unit), heap->region_count);
        for (index -= index % unit; index < end; index++)
            heap_set_backed(heap, index, true);
    }
}

size_t release_skip_free(const heap *heap, size_t from, size_t to, size_t bytes)
{
    for (size_t skipped = 0; skipped < bytes && from < to; from++)
        skipped += region_set_has(heap->free, from) ? heap->region_bytes : 0;
    return from;
}

size_t release_find(const heap *heap, size_t from, size_t to)
{
    while ((from = region_set_find(heap->backed, from, to)) != NO_REGION && !region_set_has(heap->free, from))
        from++;
    return from;
}

/* The caller has taken them. */
static void release_row(heap *heap, size_t first, size_t end)
{
    uintptr_t start = heap_region_start(heap, first);
    size_t bytes = (end - first) << heap->region_shift;
    SCHEDULE_POINT(RELEASING_REGIONS);
    mapping_release((void *)start, bytes);
    for (size_t i = 0; i < 2; i++) /* both are clear (INV-CLEAN-BITMAPS) */
        mapping_release((void *)bitmap_word(heap->bitmaps[i], start), bytes / BITMAP_SPAN * WORD);
    for (size_t index = first; index < end; index++) {
        heap_set_backed(heap, index, false);
        region_set_remove(heap->touched, index);
        heap_free_region(heap, index);
    }
}

size_t release_free_regions(heap *heap, size_t first, size_t to)
{
    ASSERT_IN(IN_SLICE);
    size_t end = MIN(round_up(first + 1, regions_per_huge_page(heap)), to);
    for (size_t index = first; index < end; index++) {
        size_t row = index;
        while (index < end && heap_claim_region(heap, index, REGION_LENT))
            index++;
        if (index > row)
            release_row(heap, row, index);
    }
    return end;
}

static void release_hole(void *context, uintptr_t start, size_t bytes)
{
    (void)context;
    if (bytes >= PAGE)
        mapping_release((void *)start, bytes);
}

size_t release_region_holes(heap *heap, size_t index)
{
    ASSERT_IN(IN_SLICE);
    region_kind kind = heap_kind(heap, index);
    if (kind == REGION_LARGE)
        return large_release_unused(heap, index);
    if (kind_has(kind, HAS_BLOCKS))
        return plain_release_blocks(heap, heap->region_bytes);
    if ((kind != REGION_OLD && kind != REGION_FIXED) || !holes_withdraw(heap, index))
        return 0;
    SCHEDULE_POINT(RELEASING_HOLES);
    region_set_remove(heap->touched, index);
    bitmap_visit_holes(heap->live, heap_region_start(heap, index), heap_region_end(heap, index), release_hole, NULL);
    return heap->region_bytes - holes_offer(heap, index).bytes;
}
