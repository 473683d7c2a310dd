/* VerifyStores: finds references that were written without the barrier, in objects of any age.
 *
 * Such a word may be a reference that memcpy or qsort put there, or an integer that shares a union with one. So its
 * target is kept in place from then on, which is right for both. */
#pragma once

#include "collectors/parts/parts.h"
#include "heap/object.h"

typedef struct store_check {
    const parts *parts;
    root_range *kept; /* the root tables own it */
    uintptr_t *targets;
    uint64_t warned_types[(TYPE_MASK + 1) / 64];
} store_check;

/* Before any thread is attached. On failure sets the last error; store_check_destroy cleans up either way. */
bool store_check_init(store_check *self, const parts *parts);
void store_check_destroy(store_check *self);

/* These are for a pause, as verify_heap is: one before objects move, and the other afterwards. */
void store_check_compare(store_check *self);
void store_check_renew(store_check *self);
