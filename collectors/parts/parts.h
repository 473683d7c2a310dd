/* What the parts of a collector work on. */
#ifndef LULL_COLLECTORS_PARTS_PARTS_H
#define LULL_COLLECTORS_PARTS_PARTS_H

#include "barriers/barrier.h"
#include "collectors/parts/workers.h"
#include "heap/direct_table.h"
#include "heap/holes.h"
#include "heap/root_tables.h"
#include "safepoint/fiber.h"

typedef enum home { HOME_YOUNG, HOME_OLD, HOME_FIXED, HOME_PERMANENT, HOMES } home;

typedef struct parts {
    heap *heap;
    young *young;
    root_tables *roots;
    registry *threads;
    barrier *barrier;
    chunk_pool *pool;
    workers *workers;
    hole_allocator *promoters; /* for each seat, one for each node */
    hole_allocator *homes;     /* for objects that are born old, by home */
    weak_table *weak;
    const direct_table *direct;
    fiber_table *fibers;
} parts;

#endif
