/* The roots that the program adds, excludes and pushes. */
#include "layer.h"

/* What the program's callback chains to. lull scans the threads after that has returned. */
static void push_nothing(void)
{
}

int GC_no_dls;
void (*GC_push_other_roots)(void) = push_nothing;

ACCESSORS(no_dls, GC_no_dls)
ACCESSORS(push_other_roots, GC_push_other_roots)

EXPORTED void GC_add_roots(void *start, void *end)
{
    LOCKED;
    lull()->add_roots((uintptr_t)start, (uintptr_t)end);
}

EXPORTED void GC_remove_roots(void *start, void *end)
{
    LOCKED;
    lull()->remove_roots((uintptr_t)start, (uintptr_t)end);
}

EXPORTED void GC_clear_roots(void)
{
    GC_remove_roots(NULL, (void *)UINTPTR_MAX);
}

EXPORTED void GC_exclude_static_roots(void *start, void *end)
{
    LOCKED;
    lull()->exclude_roots((uintptr_t)start, (uintptr_t)end);
}

EXPORTED void GC_clear_exclusion_table(void)
{
    LOCKED;
    lull()->forget_exclusions();
}

EXPORTED void GC_push_all(void *start, void *end)
{
    lull()->push(start, end);
}

EXPORTED void GC_push_all_eager(void *start, void *end) __attribute__((alias("GC_push_all")));

EXPORTED void GC_push_conditional(void *start, void *end, UNUSED int all)
{
    lull()->push(start, end);
}

/* lull also keeps what the object points to. */
EXPORTED void GC_set_mark_bit(const void *object)
{
    lull()->push(&object, &object + 1);
    watch_if_disclaimed(object, false);
}

/* They are roots in any case. */
EXPORTED void GC_push_finalizer_structures(void) __attribute__((alias("push_nothing")));
