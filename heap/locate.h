/* Finding the object around an address: in a pause, and with the locate_ functions in a no-safepoint section.
 *
 * Old and large objects are found exactly. A young region cannot be walked while threads allocate in it, so there a
 * header is any word that agrees in every bit with a registered type. A real header always does, so a correct program
 * is never blamed; plain data that happens to agree can only hide a mistake. */
#pragma once

#include "heap/heap.h"

/* The allocated object whose header or own words include the address, or 0. */
uintptr_t heap_object_containing(const heap *heap, uintptr_t address);
/* Whether a reference may hold the address: an object's start, or any address in a plain one. */
bool locate_is_object(const heap *heap, uintptr_t address);
/* The nearest object that starts before `limit` and whose own words include the address, or 0. To see every
 * candidate, pass UINTPTR_MAX and then each result. */
uintptr_t locate_object_around(const heap *heap, uintptr_t address, uintptr_t limit);
/* Reads what locate_object_around took for a header. */
uint64_t locate_header_of(uintptr_t object);
