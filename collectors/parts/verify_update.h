/* The verifier's check of INV-UPDATE for ambiguous words; verify_heap checks the typed ones.
 *
 * It reads every root and every marked plain object, whatever the kernel says about their pages. A word may have
 * pointed at nothing when it was scanned, and at a new object by now. The marker records those, and they are excused.
 */
#pragma once

#include "collectors/parts/parts.h"

/* In a remark that has run out of work. A failure is fatal. */
void verify_update(const parts *parts, const _Atomic uint64_t *misses);
