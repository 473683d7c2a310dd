/* mprotect. Marking reads lull_malloc memory in place, so a guard page there would crash it at some later time. */
#include "heap/large.h"
#include "runtime/core/visit.h"
#include "runtime/libc/exports.h"
#include "support/foreign_memory.h"

#include <sys/mman.h>

static bool is_scanned(const heap *heap, uintptr_t page)
{
    region_kind kind = heap_kind_of(heap, page);
    uintptr_t large = kind == REGION_LARGE ? large_object_of(heap, page) : 0;
    return kind == REGION_PLAIN || (large && header_of(large) == PLAIN_HEADER);
}

static bool has_scanned_page(uintptr_t start, size_t bytes)
{
    VISIT(gc);
    for (size_t offset = 0; gc && offset < bytes && heap_contains(&gc->heap, start + offset); offset += PAGE)
        if (is_scanned(&gc->heap, start + offset))
            return true;
    return false;
}

EXPORTED(int, mprotect, void *start, size_t bytes, int access)
{
    if (access & (PROT_READ | PROT_WRITE))
        return LIBC(mprotect)(start, bytes, access);
    if (!runtime_collector() || !has_scanned_page((uintptr_t)start, bytes)) {
        foreign_begin_protecting();
        int result = LIBC(mprotect)(start, bytes, access);
        foreign_end_protecting();
        return result;
    }
    error_warn("mprotect of %p is refused, because lull_malloc memory must stay readable: take memory that needs a "
               "guard page from mmap",
               start);
    errno = EACCES;
    return -1;
}
