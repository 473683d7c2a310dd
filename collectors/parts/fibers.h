/* What pauses do with parked fibers. safepoint/fiber.h says why it is safe. */
#pragma once

#include "collectors/parts/roots.h"

/* In a young pause, after roots_retire_tlabs and before any region is chosen. */
void fibers_settle(const parts *parts);
