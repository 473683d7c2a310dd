/* The ambiguous roots: stacks, registers and registered ranges. */
#ifndef LULL_COLLECTORS_PARTS_ROOTS_H
#define LULL_COLLECTORS_PARTS_ROOTS_H

#include "collectors/parts/parts.h"

typedef void object_visitor(void *context, uintptr_t object);

/* In a pause: takes every thread's buffers, so that the young regions can be walked and the logs are whole. */
void roots_retire_buffers(const parts *parts);

/* Visits, at least once, each object in a region of a kind up to `last_kind` that an ambiguous root may point to.
 * Returns the number of words scanned. */
size_t roots_visit_ambiguous(const parts *parts, region_kind last_kind, object_visitor *visit, void *context);

/* When the pause has done its work: remembers the slots of each old object that a thread stopped by the signal may be
 * about to store into. */
void roots_cover_split_stores(const parts *parts, bool starts_marking);

#endif
