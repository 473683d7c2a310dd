/* The roots, as one list of tasks that any number of workers may claim. */
#pragma once

#include "collectors/parts/parts.h"
#include "heap/types.h"
#include "safepoint/stack.h"

/* Only the handles and the weak slots may be visited outside a pause. */
typedef enum root_source {
    ROOTS_YOUNG_PINS = 1,
    ROOTS_PINS = 2,
    ROOTS_THREADS = 4, /* that are not settled */
    ROOTS_FIBERS = 8,  /* the parked ones that are not settled */
    ROOTS_RANGES = 16,
    ROOTS_HANDLES = 32, /* pins too */
    ROOTS_WEAK_SLOTS = 64,
    /* These three are empty unless plain memory is in use. */
    ROOTS_GLOBALS = 128, /* thread-locals too */
    ROOTS_LARGE_GLOBALS = 256,
    ROOTS_PLAIN = 512, /* all that lull_malloc has allocated */
    /* All five are scanned conservatively. Marking finds the last two's words by itself. */
    ROOTS_AMBIGUOUS = ROOTS_THREADS | ROOTS_FIBERS | ROOTS_RANGES | ROOTS_GLOBALS,
    ROOTS_TRACKED = ROOTS_LARGE_GLOBALS | ROOTS_PLAIN,
} root_source;

enum { ROOT_SOURCES = 10 };

typedef struct root_tasks {
    const parts *parts;
    /* For each source: numbers in a table, stripes, or links of a list. */
    _Alignas(CACHE_LINE) _Atomic uintptr_t next[ROOT_SOURCES];
    uintptr_t end[ROOT_SOURCES];
} root_tasks;

/* One worker's. All three functions get the scan's context. */
typedef struct root_visitor {
    ambiguous_scan scan;
    pin_visitor *visit_pinned;
    slot_visitor *visit_slot;
} root_visitor;

/* In a pause: takes every awake thread's TLAB and barrier buffers, so that young regions are parsable and the logs
 * whole. */
void roots_retire_tlabs(const parts *parts);

/* In a pause: lists the tasks of these sources. */
void roots_list(root_tasks *tasks, const parts *parts, unsigned sources);
/* Claims one task and does it. False if none is left; only then has the visitor read all of the stacks that it claimed.
 */
bool roots_do_task(root_tasks *tasks, root_visitor *visitor);
bool roots_have_tasks(const root_tasks *tasks);
/* Lists the tasks and does them all. Returns the number of ambiguous words scanned. */
size_t roots_visit(const parts *parts, unsigned sources, root_visitor visitor);

/* Visits, at least once, each object that an ambiguous root may point to in a region with any of the properties. */
static inline ambiguous_scan roots_scan(const parts *parts, unsigned properties, pin_visitor *visit, void *context)
{
    return (ambiguous_scan){parts->heap, parts->direct, properties, visit, context, .words = 0};
}
