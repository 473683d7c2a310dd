/* A small plain object has no type, so inspection gives it one for its kind and size class, such as "lull_malloc/48".
 * Their numbers follow those that fit a header. */
#pragma once

#include "heap/heap.h"
#include "heap/types.h"

enum { INSPECTED_TYPES = TYPE_MASK + 1 + PLAIN_KINDS * PLAIN_CLASSES };

/* Before a snapshot, so that the program and its copy agree on them. */
void plain_types_prepare(void);

/* Null if no type has the number. */
const layout *type_numbered(size_t number);
unsigned type_number_of(const heap *heap, uintptr_t object);
/* "lull_malloc" also names each of its size classes. */
bool type_is_named(const layout *type, const char *name);

static inline const layout *type_of(const heap *heap, uintptr_t object)
{
    return type_numbered(type_number_of(heap, object));
}
