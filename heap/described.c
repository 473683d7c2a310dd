#include "heap/described.h"

static bool may_be_pointer(const lull_layout *layout, size_t number)
{
    size_t bit = layout->period ? number % layout->period : number;
    return bit < layout->words && (!layout->bitmap || layout->bitmap[bit / 64] >> bit % 64 & 1);
}

void described_visit(uintptr_t object, size_t bytes, uintptr_t from, uintptr_t to, range_visitor *visit, void *context)
{
    const lull_layout *layout = described_layout(object, bytes);
    if (!layout || layout->trace)
        return;
    size_t end = MIN(MIN(to - object, bytes - WORD) / WORD, layout->period ? SIZE_MAX : layout->words);
    for (size_t first = less_or_zero(from, object) / WORD, last; first < end; first = last + 1) {
        for (last = first; last < end && may_be_pointer(layout, last);)
            last++;
        if (last > first)
            visit(context, object + first * WORD, object + last * WORD);
    }
}
