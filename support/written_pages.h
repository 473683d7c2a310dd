/* Which pages have been written: from the kernel's asynchronous write protection (Linux 6.7), or else all of them.
 *
 * A page counts as written unless the kernel vouches that nothing has written it since a listing protected it. So every
 * failure errs on the safe side, and the two back ends may change places at any moment. */
#pragma once

#include "support/basics.h"
#include "support/descriptor.h"

typedef struct written_pages {
    descriptor faults, pagemap;
    _Atomic bool is_tracking;
    _Atomic int failure; /* the errno with which tracking ended, or could not start */
} written_pages;

/* Opening and closing need everybody else to keep out. A child of fork must do both, or it would read its parent's. */
bool written_pages_open(written_pages *self);
void written_pages_close(written_pages *self);
/* Ranges are made of whole pages. */
bool written_pages_watch(written_pages *self, uintptr_t start, uintptr_t end);
/* Visits the written parts of a watched range. If it protects them too, it does so before each visit. */
void written_pages_list(written_pages *self, uintptr_t start, uintptr_t end, bool protects, range_visitor *visit,
                        void *context);
/* Makes writes cheap again. */
void written_pages_unprotect(written_pages *self, uintptr_t start, uintptr_t end);

static inline bool written_pages_are_tracked(const written_pages *self)
{
    return load_relaxed(self->is_tracking);
}
