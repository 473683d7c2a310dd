/* Precleaning: the rounds in which the marker rescans written pages, where it marks by incremental update.
 *
 * A round lists and protects the scanned regions and the large globals, a window at a time, and queues each written
 * page that holds something marked. The remark does one more round, which only lists.
 *
 * INV-WRITTEN-PAGES: each word of a marked plain object has been scanned since it was last written, or the scan of its
 * object or page is queued, or its page counts as written.
 * A marker sets the mark and then reads the word; a round protects the page and then reads the marks; both in
 * sequentially consistent order. If the marker read the word before a write that the round has just forgotten, the
 * round therefore sees the mark. */
#pragma once

#include "collectors/parts/parts.h"
#include "support/written_pages.h"

typedef struct precleaner {
    const parts *parts;
    written_pages pages;
    bool has_protected; /* since tracking started, and some pages may still be */

    /* The present round. All but the cursors and the count change only while nobody marks. */
    enum { ROUND_PROTECTS, ROUND_LISTS, ROUND_UNPROTECTS } action;
    size_t window_bytes;
    _Atomic uintptr_t next[1 + MOST_LARGE_GLOBALS]; /* in the heap and in each range; 0 at the end */
    _Atomic size_t written;                         /* pages queued */

    /* The present marking. */
    unsigned rounds, setbacks;
    size_t written_before;
    _Atomic unsigned pressure; /* the slices that an allocating thread should do each time */
} precleaner;

/* While nobody marks: tracks written pages from now on, unless the kernel refuses. */
bool preclean_start_tracking(precleaner *self);

/* In any pause that starts marking. */
void preclean_drop_round(precleaner *self);
/* In the pause that starts a cycle. `budget` is the time that a remark may spend on pages. */
void preclean_begin(precleaner *self, uint64_t budget);
/* When marking has run out of work and nobody marks: starts another round. False if it is time for a remark. */
bool preclean_advance(precleaner *self, uint64_t budget);
/* In a remark: starts its round. Returns its time, which is longer than `budget` after many setbacks. */
uint64_t preclean_begin_remark(precleaner *self, uint64_t budget);
/* In a remark that gives up. If it has found new roots, that does not show that the program outruns the rounds. */
void preclean_resume(precleaner *self, bool has_new_roots);
/* In the pause that ends marking: starts the round that unprotects. If marks stick, that spares the globals and the
 * windows that are nearly full. */
void preclean_end(precleaner *self);

/* Does one window of the round. False if none is left. */
bool preclean_some(precleaner *self, work_stack *work);
bool preclean_has_work(const precleaner *self);

/* Whether the kernel can say what has been written since marking last ended. */
static inline bool preclean_has_tracked_since_marking(const precleaner *self)
{
    return self->has_protected && written_pages_are_tracked(&self->pages);
}
