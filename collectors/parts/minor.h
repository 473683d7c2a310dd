/* Minor cycles, by sticky mark bits. The sweep leaves the marks of the plain objects that it keeps, so the next marking
 * traces only new ones. The marks are cleared before a major cycle.
 *
 * INV-STICKY: between markings, each word of a marked plain object or a large global names a marked plain object or a
 * typed one, or its page counts as written.
 * That holds when marking ends (INV-UPDATE), and until the next one no page is protected. Nothing records the stores
 * between typed objects meanwhile, so a minor cycle keeps all old typed objects, and traces from them. An object that
 * is revived for a finalizer does not stay marked; nothing that is marked named it. */
#pragma once

#include "collectors/parts/parts.h"

/* A walk over the objects from before a minor cycle. It greys the typed ones, and lists the marked plain ones that
 * have a mark procedure. */
typedef struct minor_walk {
    const parts *parts;
    _Atomic uintptr_t next;
    uintptr_t end;
} minor_walk;

/* In any pause that starts marking. */
void minor_walk_begin(minor_walk *self, const parts *parts);
/* Does a short stretch. False if none is left. */
bool minor_walk_some(minor_walk *self, work_stack *work);

static inline bool minor_walk_is_over(const minor_walk *self)
{
    return load_relaxed(self->next) >= self->end;
}
