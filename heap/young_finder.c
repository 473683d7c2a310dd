#include "heap/young_finder.h"

static void walk_past(young_finder *finder, uintptr_t address)
{
    uintptr_t position = finder->next;
    for (; position <= address; position += header_stride(header_of(position + WORD))) {
        if (position < finder->page)
            finder->before = position;
        else
            finder->headers[position % PAGE / BITMAP_SPAN] |= (uint64_t)1 << bitmap_index(position);
    }
    finder->next = position;
}

static uintptr_t last_header(const young_finder *finder, uintptr_t address)
{
    size_t word = address % PAGE / BITMAP_SPAN;
    uint64_t bits = finder->headers[word] & UINT64_MAX >> (63 - bitmap_index(address));
    while (!bits && word)
        bits = finder->headers[--word];
    return bits ? finder->page + word * BITMAP_SPAN + (63 - (size_t)__builtin_clzll(bits)) * WORD : finder->before;
}

uintptr_t young_find_header(young_finder *finder, const heap *heap, uintptr_t address)
{
    uintptr_t page = address & ~(PAGE - 1);
    if (page != finder->page)
        *finder = (young_finder){.page = page, .next = page - heap->block_offsets[(page - heap->start) / PAGE]};
    walk_past(finder, address);
    return last_header(finder, address);
}

uintptr_t young_find(young_finder *finder, const heap *heap, uintptr_t address)
{
    uintptr_t object = young_find_header(finder, heap, address) + WORD;
    return header_of(object) & HEADER_FILLER ? 0 : object;
}
