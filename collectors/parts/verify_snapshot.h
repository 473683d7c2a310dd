/* The verifier's check of INV-SNAPSHOT against the real roots.
 *
 * A stale stack word may name an object that was dead before marking began, so an unmarked object on a stack proves
 * nothing by itself. The verifier therefore traces the heap when marking starts. When it ends, whatever that trace
 * reached and a stack or a range still names must be marked. verify_heap checks the edges from there on. */
#pragma once

#include "collectors/parts/parts.h"

typedef struct verified_snapshot {
    uint64_t *reached; /* a bit for each word of the heap; null unless a marking has been traced */
    size_t bytes;
} verified_snapshot;

/* At the end of the pause that starts marking, after roots_retire_tlabs. */
void verify_snapshot_take(verified_snapshot *snapshot, const parts *parts);
/* When marking has run out of work, after roots_retire_tlabs. A failure is fatal. */
void verify_snapshot_check(const verified_snapshot *snapshot, const parts *parts);
void verify_snapshot_drop(verified_snapshot *snapshot);
