/* Finding the young object whose header or own words include an address. Neighbouring stack words tend to name
 * neighbouring objects, so a finder keeps what it has parsed of the last page. It starts zeroed, and lasts while no
 * young object is made or moved. */
#pragma once

#include "heap/young.h"

typedef struct young_finder {
    uintptr_t page;
    uintptr_t before, next; /* the last header before the page, and the first that has not been read */
    uint64_t headers[PAGE / WORD / 64];
} young_finder;

uintptr_t young_find(young_finder *finder, const heap *heap, uintptr_t address);
/* Where the object or filler that includes the address has its header. */
uintptr_t young_find_header(young_finder *finder, const heap *heap, uintptr_t address);
