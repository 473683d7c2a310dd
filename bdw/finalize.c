/* Finalizers and disappearing links. */
#include "layer.h"

/* A finalizer that allocates runs no others, unless it does so this often: it may have left by longjmp. */
enum { NESTED_PATIENCE = 1024, DEEPEST_NESTING = 16 };

EXPORTED int GC_finalize_on_demand, GC_java_finalization = 1;
EXPORTED void (*GC_finalizer_notifier)(void);
static void (*await_finalize)(void *object);
static _Atomic size_t queued;

ACCESSORS(finalize_on_demand, GC_finalize_on_demand)
ACCESSORS(java_finalization, GC_java_finalization)
ACCESSORS(finalizer_notifier, GC_finalizer_notifier)
ACCESSORS(await_finalize_proc, await_finalize)

void register_finalizer(lull_finalizer finalizer, lull_finalizer_order order, finalizer_function **old_function,
                        void **old_data)
{
    if (is_disclaimed(finalizer.object))
        fail("GC_register_finalizer is not supported for a kind that has a disclaim procedure");
    lull_finalizer old = GC_base(finalizer.object) ? lull()->set_finalizer(finalizer, order) : (lull_finalizer){0};
    if (old_function)
        *old_function = old.function;
    if (old_data)
        *old_data = old.data;
}

#define REGISTRAR(suffix, order)                                                                        \
    EXPORTED void GC_register_finalizer##suffix(void *object, finalizer_function *function, void *data, \
                                                finalizer_function **old_function, void **old_data)     \
    {                                                                                                   \
        register_finalizer((lull_finalizer){function, object, data}, order, old_function, old_data);    \
    }                                                                                                   \
    EXPORTED __typeof__(GC_register_finalizer##suffix) GC_debug_register_finalizer##suffix              \
        __attribute__((alias("GC_register_finalizer" #suffix)));

REGISTRAR(, LULL_BEFORE_REFERENTS)
REGISTRAR(_ignore_self, LULL_BEFORE_OTHERS)
REGISTRAR(_no_order, LULL_UNORDERED)
REGISTRAR(_unreachable, LULL_AFTER_UNORDERED)

/* relaxed, here and below: the lock orders the queue itself. */
void note_finalizable(void *object)
{
    atomic_fetch_add_explicit(&queued, 1, memory_order_relaxed);
    if (await_finalize)
        await_finalize(object);
}

EXPORTED int GC_should_invoke_finalizers(void)
{
    return atomic_load_explicit(&queued, memory_order_relaxed) != 0;
}

EXPORTED int GC_invoke_finalizers(void)
{
    int count = 0;
    for (lull_finalizer next; GC_should_invoke_finalizers() && (next = lull()->take_finalizer()).function; count++) {
        atomic_fetch_sub_explicit(&queued, 1, memory_order_relaxed);
        next.function(next.object, next.data);
        lull_keep_alive(next.object);
    }
    return count;
}

void attend_to_finalizers(void)
{
    static __thread unsigned depth, skipped;
    if (depth && ++skipped < (unsigned)NESTED_PATIENCE << depth)
        return;
    if (!(atomic_fetch_and_explicit(&attention, ~(unsigned)FINALIZERS_QUEUED, memory_order_relaxed) &
          FINALIZERS_QUEUED))
        return;
    skipped = 0;
    depth += depth < DEEPEST_NESTING;
    if (!GC_finalize_on_demand)
        GC_invoke_finalizers();
    else if (GC_finalizer_notifier)
        GC_finalizer_notifier();
    depth = 0;
}

void announce_finalizers(void)
{
    if (GC_should_invoke_finalizers())
        atomic_fetch_or_explicit(&attention, FINALIZERS_QUEUED, memory_order_relaxed);
}

/* A finalizer may register more. */
EXPORTED void GC_finalize_all(void)
{
    do
        lull()->queue_all_finalizers();
    while (GC_invoke_finalizers());
}

/* Links */

static void require_aligned(void **link)
{
    if (!link || (uintptr_t)link % sizeof *link)
        fail("%p is no place for a disappearing link: give an aligned one", (void *)link);
}

/* A target outside the heap never dies. Null is one, but 0 would say that there is no link. */
static int register_link(lull_link_kind kind, void **link, const void *target)
{
    require_aligned(link);
    LOCKED;
    bool is_duplicate = lull()->link_target(kind, link);
    lull()->set_link_target(kind, link, target ? (uintptr_t)target : 1);
    return is_duplicate ? DUPLICATE : SUCCESS;
}

static int unregister_link(lull_link_kind kind, void **link)
{
    LOCKED;
    bool was_registered = lull()->link_target(kind, link);
    if (was_registered)
        lull()->set_link_target(kind, link, 0);
    return was_registered;
}

static int move_link(lull_link_kind kind, void **from, void **to)
{
    require_aligned(to);
    LOCKED;
    uintptr_t target = lull()->link_target(kind, from);
    if (!target || from == to)
        return target ? SUCCESS : NOT_FOUND;
    if (lull()->link_target(kind, to))
        return DUPLICATE;
    lull()->set_link_target(kind, from, 0);
    lull()->set_link_target(kind, to, target);
    return SUCCESS;
}

EXPORTED int GC_general_register_disappearing_link(void **link, const void *target)
{
    return register_link(LULL_SHORT_LINK, link, target);
}

EXPORTED int GC_register_disappearing_link(void **link)
{
    if (!GC_base(link))
        fail("GC_register_disappearing_link got %p, which is in no object of the collector's", (void *)link);
    return register_link(LULL_SHORT_LINK, link, GC_base(link));
}

EXPORTED int GC_unregister_disappearing_link(void **link)
{
    return unregister_link(LULL_SHORT_LINK, link);
}

EXPORTED int GC_move_disappearing_link(void **from, void **to)
{
    return move_link(LULL_SHORT_LINK, from, to);
}

EXPORTED int GC_register_long_link(void **link, const void *target)
{
    return register_link(LULL_LONG_LINK, link, target);
}

EXPORTED int GC_unregister_long_link(void **link)
{
    return unregister_link(LULL_LONG_LINK, link);
}

EXPORTED int GC_move_long_link(void **from, void **to)
{
    return move_link(LULL_LONG_LINK, from, to);
}
