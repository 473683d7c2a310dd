#include "collectors/phases/plain_mode.h"

#include "collectors/phases/limits.h"
#include "heap/plain.h"
#include "support/log/log.h"
#include "support/memcheck.h"

#include <string.h>

enum { BYTES_SCANNED_PER_NANOSECOND = 4 };

static bool wants_tracking(const collector *gc)
{
    return heap_has_plain(&gc->heap) && gc->plan.marks_concurrently && gc->options.use_page_tracking &&
           !RUNNING_ON_VALGRIND; /* which complains of the system call */
}

static const char *remedy_for(int failure)
{
    switch (failure) {
    case EBADF:
        return "The program has closed lull's descriptors; lull opens them again if it may";
    case EINVAL:
    case ENOTTY:
        return "It needs Linux 6.7";
    case ENOENT:
        return "It needs /proc";
    case EACCES:
        return "After a change of user, let the process read its own page map with prctl(PR_SET_DUMPABLE, 1)";
    case EMFILE:
    case ENFILE:
        return "It needs two free descriptors";
    default:
        return "Allow userfaultfd, in a container with the profile that share/lull/seccomp.jq makes";
    }
}

static void warn_once(collector *gc)
{
    int failure = load_relaxed(gc->marker.precleaner.pages.failure);
    if (gc->has_warned_of_tracking)
        return;
    gc->has_warned_of_tracking = true;
    error_warn("the kernel does not track written pages (%s), so a remark pause rescans all plain memory. %s, or "
               "accept that with -XX:-UsePageTracking",
               strerrordesc_np(failure), remedy_for(failure));
}

static void track(collector *gc)
{
    if (!preclean_start_tracking(&gc->marker.precleaner))
        warn_once(gc);
}

bool plain_mode_enter(collector *gc, const globals *found)
{
    ASSERT_IN(WORLD_LOCKED);
    if (heap_has_plain(&gc->heap))
        return true;
    if (gc->options.verify_during) {
        gc->marker.misses = mapping_new(mark_misses_bytes(&gc->heap), "the verifier");
        if (!gc->marker.misses)
            return false;
    }
    gate_close(&gc->gate);
    gc->globals = *found;
    plain_begin(&gc->heap, gc->options.transparent_huge_pages, gc->options.always_pretouch);
    if (wants_tracking(gc))
        track(gc);
    gate_open(&gc->gate);
    if (!plain_mode_lets_fibers_settle(gc))
        fiber_table_list_all(&gc->fibers);
    limits_renew(gc);
    log_line(LOG_GC_LULL, LOG_INFO, "Plain memory is in use. Written pages: %s",
             !gc->plan.marks_concurrently                              ? "not needed"
             : written_pages_are_tracked(&gc->marker.precleaner.pages) ? "tracked by the kernel"
                                                                       : "not tracked");
    return true;
}

void plain_mode_reconsider(collector *gc)
{
    if (!heap_has_plain(&gc->heap))
        return;
    uint64_t target = load_relaxed(gc->limits.target);
    /* Without a target, as much as keeps the cost in proportion to what is allocated between pauses. */
    size_t limit =
        target ? target / 2 * BYTES_SCANNED_PER_NANOSECOND : MAX(2 * gc->ergonomics.limits.young_bytes, 4 * MIB);
    size_t bytes = load_relaxed(gc->heap.plain.scanned_bytes) + gc->globals.large_bytes;
    bool stayed = load_relaxed(gc->typed_objects_stay), stays = bytes > (stayed ? limit / 2 : limit);
    /* A program without typed objects is told nothing about them. */
    if (stays == stayed ||
        (stays && !young_used_bytes(&gc->young) && !young_large_exist(&gc->heap) && !heap_typed_old_bytes(&gc->heap)))
        return;
    store_relaxed(gc->typed_objects_stay, stays);
    log_line(LOG_GC_LULL, LOG_INFO,
             "Typed objects %s: plain memory and globals hold %zuK, and a young pause can scan %zuK",
             stays ? "stop moving" : "move again", bytes / KIB, limit / KIB);
}

void plain_mode_after_cycle(collector *gc)
{
    if (wants_tracking(gc) && !written_pages_are_tracked(&gc->marker.precleaner.pages)) {
        warn_once(gc);
        track(gc);
    }
}

void plain_mode_after_fork(collector *gc)
{
    if (wants_tracking(gc))
        track(gc);
}
