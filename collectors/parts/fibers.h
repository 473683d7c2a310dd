/* What pauses do with parked fibers. safepoint/fiber.h says why it is safe. */
#ifndef LULL_COLLECTORS_PARTS_FIBERS_H
#define LULL_COLLECTORS_PARTS_FIBERS_H

#include "collectors/parts/parts.h"
#include "safepoint/stack.h"

/* Scans the parked fibers that are not settled. */
void fibers_scan(const parts *parts, ambiguous_scan *scan);
/* In a young pause, after roots_retire_buffers and before any region is chosen. */
void fibers_settle(const parts *parts);

#endif
