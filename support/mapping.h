/* Address space and the memory behind it. Nothing here changes errno, takes a lock or is a cancellation point.
 *
 * The kernel counts whatever is writable: mlockall backs it, and RLIMIT_DATA and strict overcommit charge for it. So
 * lull reserves address space that cannot be written and is left out of core dumps, and commits it as it grows.
 * Each change of access or advice splits a mapping, and a process may have only so many: commit from the ends. */
#pragma once

#include "support/os.h"

#define HUGE_PAGE (2 * MIB)

typedef enum reservation_kind {
    RESERVE_HIDDEN,   /* no access */
    RESERVE_READABLE, /* reads as zero */
    RESERVE_HEAP,     /* no access, and where few words that are not pointers point */
} reservation_kind;

/* These two give zeroed space that is aligned for huge pages. On failure they set the last error. */
void *mapping_reserve(size_t bytes, reservation_kind kind, const char *purpose);
/* Committed from the start, and backed as it is touched. */
void *mapping_new(size_t bytes, const char *purpose);
void mapping_free(void *start, size_t bytes);

/* Makes every page that the range touches writable. False if the kernel refuses. */
bool mapping_commit(void *start, size_t bytes);
/* Undoes that for the whole pages inside a range that nobody has used. */
void mapping_withdraw(void *start, size_t bytes, reservation_kind kind);

/* Huge pages that are larger than HUGE_PAGE are never used. Refusing leaves those that are there. */
void mapping_advise_huge_pages(void *start, size_t bytes, bool wanted);
/* Joins again the huge pages that copying on write has split. Backs no more memory, and needs Linux 6.1. */
void mapping_rejoin_huge_pages(void *start, size_t bytes);
/* Backs the memory without changing it. */
void mapping_touch(void *start, size_t bytes);
/* Gives the memory back; it reads as zero afterwards. */
void mapping_discard(void *start, size_t bytes);
/* Gives back the whole pages inside any range. Each byte is zero or unchanged afterwards. */
void mapping_release(void *start, size_t bytes);

/* The reservation of a table that never moves, and is committed from its start. */
typedef struct extent {
    void *start;
    size_t bytes;
    _Atomic size_t committed;
} extent;

/* Returns its start. On failure sets the last error. */
void *extent_reserve(extent *self, size_t bytes, const char *purpose);
void extent_free(extent *self);
/* Makes the first `bytes` writable. False if it is shorter, or the kernel refuses. Threads may race in this. */
bool extent_commit(extent *self, size_t bytes);
