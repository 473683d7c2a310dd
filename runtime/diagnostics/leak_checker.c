/* Tells LeakSanitizer, if the program has it, where lull keeps pointers to the host's malloc memory. It scans no
 * mapping unasked, and would call all of that leaked. This waits for the exit, when it is known which parts of the
 * reservations are in use: reading the whole of them would take many seconds. */
#include "runtime/diagnostics/leak_checker.h"
#include "runtime/core/visit.h"

#include <stdlib.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *start, size_t bytes);

/* Other threads may still be copying into the free regions below a frontier. */
static bool may_hold_objects(const heap *heap, size_t index)
{
    return heap_kind(heap, index) != REGION_FREE ||
           (index < heap->region_count && index < load_relaxed(heap->nodes[heap->regions[index].node].frontier));
}

static void register_roots(void)
{
    VISIT(gc);
    if (!gc)
        return;
    __lsan_register_root_region(gc, sizeof *gc);
    __lsan_register_root_region(gc->roots.handles, load_relaxed(gc->roots.handle_end) * sizeof *gc->roots.handles);
    __lsan_register_root_region(gc->weak.entries, load_relaxed(gc->weak.end) * sizeof *gc->weak.entries);
    const heap *heap = &gc->heap;
    for (size_t first = 0, end; first < load_relaxed(heap->region_end); first = end + 1) {
        for (end = first; end < load_relaxed(heap->region_end) && may_hold_objects(heap, end);)
            end++;
        if (end > first)
            __lsan_register_root_region((void *)heap_region_start(heap, first), (end - first) * heap->region_bytes);
    }
}

/* A destructor would be too late: the sanitizer's library comes first in the link order, and checks in its own. */
void runtime_inform_leak_checker(void)
{
    static bool is_arranged;
    if (__lsan_register_root_region && !is_arranged)
        is_arranged = atexit(register_roots) == 0;
}
