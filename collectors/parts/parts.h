/* What the parts of a collector work on. */
#pragma once

#include "barriers/write_barrier.h"
#include "collectors/parts/workers.h"
#include "heap/direct_table.h"
#include "heap/root_tables.h"
#include "heap/spaces.h"
#include "safepoint/fiber.h"
#include "safepoint/globals.h"

typedef enum space { SPACE_YOUNG, SPACE_OLD, SPACE_FIXED, SPACE_PERMANENT, SPACE_PLAIN } space;

enum { TYPED_SPACES = SPACE_PLAIN };

typedef struct parts {
    heap *heap;
    young *young;
    root_tables *roots;
    registry *threads;
    barrier *barrier;
    chunk_pool *pool;
    worker_pool *workers;
    hole_allocator *promoters; /* for each worker, one for each node */
    spaces *spaces;
    weak_table *weak;
    const direct_table *direct;
    fiber_table *fibers;
    const globals *globals;
    struct embedder *embedder; /* null unless lull stands in for another collector */
    struct escapes *escapes;   /* null without VerifyEscapes */
} parts;
