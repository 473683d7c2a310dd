/* What the marker's queue holds: a reference, or an address with one of these tags above it. */
#pragma once

#include "heap/object.h"

enum { ITEM_TAG_SHIFT = 48 };

#define ITEM_ADDRESS (((uintptr_t)1 << ITEM_TAG_SHIFT) - 1)
#define ITEM_CONTINUATION ((uintptr_t)1 << 63) /* go on scanning a large object here */
#define ITEM_PAGE ((uintptr_t)1 << 62)  /* rescan the marked plain objects on this page, or so many words of globals */
#define ITEM_WORDS ((uintptr_t)1 << 61) /* scan ambiguous words; their number is the rest of the tag */

HOT uintptr_t item_for_words(uintptr_t start, size_t bytes)
{
    return start | ITEM_WORDS | bytes / WORD << ITEM_TAG_SHIFT;
}

HOT uintptr_t item_for_globals(uintptr_t start, size_t bytes)
{
    return start | ITEM_PAGE | bytes / WORD << ITEM_TAG_SHIFT;
}

HOT size_t item_words(uintptr_t item)
{
    return (item & (ITEM_WORDS - 1)) >> ITEM_TAG_SHIFT;
}
