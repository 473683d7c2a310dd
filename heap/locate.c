#include "heap/locate.h"

#include "heap/large.h"
#include "heap/plain.h"
#include "heap/young_finder.h"

uintptr_t heap_object_containing(const heap *heap, uintptr_t address)
{
    region_kind kind = heap_kind_of(heap, address);
    if (kind == REGION_LARGE)
        return large_object_containing(heap, address);
    if (kind_has(kind, HAS_BLOCKS))
        return plain_object_containing(heap, address);
    if (kind_has(kind, HAS_BITMAP))
        return bitmap_object_containing(heap->live, address);
    return kind_has(kind, IS_PARSABLE) ? young_find(&(young_finder){0}, heap, address) : 0;
}

/* The word may be plain data that another thread is writing. */
__attribute__((no_sanitize("address", "thread"), noinline)) uint64_t locate_header_of(uintptr_t object)
{
    return *(const volatile uint64_t *)(object - WORD);
}

/* The end of the young object that seems to start here, or 0. */
static uintptr_t plausible_end(const heap *heap, uintptr_t object)
{
    const uint64_t fixed_by_type =
        UINT64_MAX << MAP_SHIFT | HEADER_COMPLEX | HEADER_FORWARDED | HEADER_FILLER | HEADER_RETAINED;
    size_t index = heap_index_of(heap, object);
    if (object == heap_region_start(heap, index))
        return 0;
    uint64_t header = locate_header_of(object);
    const layout *type = layout_of(header);
    if (!type || header_is_plain(type->header) || (header ^ type->header) & fixed_by_type ||
        header_words(header) < lull_words_for_(type->bytes) ||
        (type != type_layouts[TYPE_BYTES] && (header ^ type->header) & HEADER_ALIGNED))
        return 0;
    return object_end(object, header) <= heap_region_end(heap, index) ? object_end(object, header) : 0;
}

bool locate_is_object(const heap *heap, uintptr_t address)
{
    ASSERT_IN(NO_SAFEPOINT);
    if (heap_has(heap, address, IS_YOUNG))
        return address % WORD == 0 && plausible_end(heap, address);
    uintptr_t object = heap_object_containing(heap, address);
    return object && (object == address || heap_is_plain(heap, address));
}

uintptr_t locate_object_around(const heap *heap, uintptr_t address, uintptr_t limit)
{
    ASSERT_IN(NO_SAFEPOINT);
    if (!heap_has(heap, address, IS_YOUNG)) {
        uintptr_t object = heap_object_containing(heap, address);
        return object <= address && object < limit ? object : 0;
    }
    uintptr_t lowest = MAX(heap_region_start(heap, heap_index_of(heap, address)), address - MAX_SMALL_BYTES);
    for (uintptr_t object = MIN(address, limit - 1) & ~(WORD - 1); object >= lowest; object -= WORD)
        if (plausible_end(heap, object) > address)
            return object;
    return 0;
}
