#include "heap/bitmap.h"

#include <string.h>

census bitmap_census(bitmap map, uintptr_t start, uintptr_t end)
{
    census result = {0};
    size_t empty_run = 0, longest_run = 0;
    uint64_t carry = 1;
    if (bitmap_find(map, start, end, true) == end)
        return (census){.holes = 1, .longest_hole = end - start};
    for (uintptr_t span = start; span < end; span += BITMAP_SPAN) {
        uint64_t occupied = bitmap_occupied(map, span, end);
        result.bytes += (size_t)__builtin_popcountll(occupied) * WORD;
        result.objects += (size_t)__builtin_popcountll(occupied & ~load_relaxed(*bitmap_word(map, span)));
        result.holes += (size_t)__builtin_popcountll(~occupied & (occupied << 1 | carry));
        carry = occupied >> 63;
        empty_run = occupied ? 0 : empty_run + 1;
        longest_run = MAX(longest_run, empty_run);
    }
    result.longest_hole = MIN((longest_run + 2) * BITMAP_SPAN, end - start - result.bytes);
    return result;
}

size_t bitmap_count_bytes(bitmap map, uintptr_t start, uintptr_t end)
{
    size_t words = 0;
    uint64_t carry = 0;
    for (const _Atomic uint64_t *word = bitmap_word(map, end); word-- > bitmap_word(map, start);) {
        uint64_t bits = load_relaxed(*word);
        words += (size_t)__builtin_popcountll(bits | bits >> 1 | carry);
        carry = bits << 63;
    }
    return words * WORD;
}

uintptr_t bitmap_object_containing(bitmap map, uintptr_t address)
{
    address &= ~(WORD - 1);
    if (!bitmap_test(map, address))
        return bitmap_test(map, address + WORD) ? address + WORD : 0;
    for (;; address = (address & ~(uintptr_t)(BITMAP_SPAN - 1)) - WORD) {
        uint64_t clear = ~load_relaxed(*bitmap_word(map, address)) << (63 - bitmap_index(address));
        if (clear)
            return address - (unsigned)__builtin_clzll(clear) * WORD + WORD;
    }
}

void bitmap_clear(bitmap map, uintptr_t start, uintptr_t end)
{
    memset((void *)bitmap_word(map, start), 0, (end - start) / BITMAP_SPAN * WORD);
}

void bitmap_copy(bitmap to, bitmap from, uintptr_t start, uintptr_t end)
{
    memcpy((void *)bitmap_word(to, start), (void *)bitmap_word(from, start), (end - start) / BITMAP_SPAN * WORD);
}
