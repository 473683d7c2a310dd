/* Reading the program's own memory, any page of which it may have protected or unmapped: a guard page, for example.
 *
 * lull handles no faults, so the kernel is asked first. If the mappings may change meanwhile, the kernel also does the
 * reading. A protected page may still hold pointers, and is read as a debugger would. Nothing here changes errno, takes
 * a lock of the program's or is a cancellation point. */
#pragma once

#include "support/basics.h"

/* Maps the buffers for copies, which stay. On failure sets the last error. */
bool foreign_prepare(void);

/* The first address of the range that cannot be read, or its end. */
uintptr_t foreign_readable_end(uintptr_t start, uintptr_t end);

static inline bool foreign_is_readable(uintptr_t address)
{
    return foreign_readable_end(address, address + 1) != address;
}

/* Round each call of the program's that may make a page unreadable. */
void foreign_begin_protecting(void);
void foreign_end_protecting(void);
/* Changes with each such call, and is 0 during one. */
uint64_t foreign_protection_epoch(void);

/* False unless all of it could be read. */
bool foreign_copy(void *to, uintptr_t from, size_t bytes);

/* Visits the parts that can be read in place. */
void foreign_visit_readable(uintptr_t start, uintptr_t end, range_visitor *visit, void *context);
/* Visits copies of all whole words that are mapped. The mappings may be changing. */
void foreign_visit_copies(uintptr_t start, uintptr_t end, range_visitor *visit, void *context);
/* Visits all words that are mapped, in place where it can. The mappings are steady, and the part before the first page
 * boundary can be read. */
void foreign_visit(uintptr_t start, uintptr_t end, range_visitor *visit, void *context);
