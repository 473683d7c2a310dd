/* Asking for collections, forbidding them, and telling the program of them. */
#include "layer.h"

#include <string.h>

typedef enum bdw_event {
    START,
    MARK_START,
    MARK_END,
    RECLAIM_START,
    RECLAIM_END,
    END,
    PRE_STOP_WORLD,
    POST_STOP_WORLD,
    PRE_START_WORLD,
    POST_START_WORLD,
} bdw_event;

enum { CLEARED_STACK_BYTES = 2048 };

static int never_stop(void)
{
    return 0;
}

int GC_dont_gc;
word GC_gc_no;
EXPORTED void (*GC_on_heap_resize)(word bytes);
static void (*on_collection_event)(bdw_event event);
static void (*start_callback)(void);
static int (*stop_function)(void) = never_stop;
static int is_manual, is_incremental, unmaps;
static __thread bool is_asking;

ACCESSORS(on_heap_resize, GC_on_heap_resize)
ACCESSORS(on_collection_event, on_collection_event)
ACCESSORS(start_callback, start_callback)
ACCESSORS(stop_func, stop_function)
ACCESSORS(disable_automatic_collection, is_manual)
ACCESSORS(force_unmap_on_gcollect, unmaps)

EXPORTED word GC_get_gc_no(void)
{
    return GC_gc_no;
}

static void announce(bdw_event event)
{
    if (on_collection_event)
        on_collection_event(event);
}

static void announce_size(void)
{
    static size_t announced;
    size_t size = lull()->usage().capacity;
    if (size != announced && GC_on_heap_resize)
        GC_on_heap_resize(size);
    announced = size;
}

/* A program may lock in its start callback and unlock in its roots callback, so each stop has both. */
static void on_event(lull_embedder_event event)
{
    static const bdw_event names[] = {
        [LULL_COLLECTION_BEGINS] = START,   [LULL_STOPPING] = PRE_STOP_WORLD, [LULL_STOPPED] = POST_STOP_WORLD,
        [LULL_MARKING_BEGINS] = MARK_START, [LULL_MARKING_ENDS] = MARK_END,   [LULL_RESUMING] = PRE_START_WORLD,
        [LULL_RESUMED] = POST_START_WORLD,  [LULL_COLLECTION_ENDS] = END};
    count_event(event);
    switch (event) {
    case LULL_STOPPING:
        if (start_callback)
            start_callback();
        update_toggle_refs();
        break;
    case LULL_ROOTS_WANTED:
        announce_size();
        push_toggle_refs();
        if (GC_push_other_roots)
            GC_push_other_roots();
        return;
    case LULL_MARKING_ENDS:
        GC_gc_no++;
        atomic_fetch_and_explicit(&attention, ~(unsigned)HAS_FREED, memory_order_relaxed);
        break;
    case LULL_COLLECTION_ENDS:
        announce_finalizers();
        announce(RECLAIM_START);
        announce(RECLAIM_END);
        break;
    default:
        break;
    }
    announce(names[event]);
}

static bool forbids_collection(void)
{
    return __atomic_load_n(&GC_dont_gc, __ATOMIC_RELAXED) || (is_manual && !is_asking); /* the lock orders it */
}

static bool wants_globals(void)
{
    return !GC_no_dls;
}

static void ask_for_collection(void)
{
    atomic_fetch_or_explicit(&attention, COLLECTION_ASKED, memory_order_release); /* pairs with try_to_allocate */
}

const lull_embedder callbacks = {forbids_collection, wants_globals, on_event, note_finalizable, ask_for_collection};

EXPORTED void GC_disable(void)
{
    if (!started) {
        GC_dont_gc++;
        return;
    }
    LOCKED;
    __atomic_fetch_add(&GC_dont_gc, 1, __ATOMIC_RELAXED);
}

EXPORTED void GC_enable(void)
{
    __atomic_fetch_sub(&GC_dont_gc, 1, __ATOMIC_RELEASE); /* a pause that this allows sees the caller's writes */
}

EXPORTED int GC_is_disabled(void)
{
    return __atomic_load_n(&GC_dont_gc, __ATOMIC_RELAXED) != 0;
}

/* Words that earlier calls left below the caller would otherwise show through lull's frames. */
EXPORTED __attribute__((noinline)) void *GC_clear_stack(void *result)
{
    char unused[CLEARED_STACK_BYTES];
    explicit_bzero(unused, sizeof unused);
    return result;
}

static int collect(lull_collection what, int (*should_stop)(void))
{
    const lull_embedding *calls = lull();
    calls->lock();
    word before = GC_gc_no;
    bool is_refused = GC_is_disabled() || should_stop();
    calls->unlock();
    if (is_refused)
        return 0;
    GC_clear_stack(NULL);
    is_asking = true;
    calls->collect(what);
    is_asking = false;
    attend_to_finalizers();
    return __atomic_load_n(&GC_gc_no, __ATOMIC_RELAXED) != before;
}

EXPORTED int GC_try_to_collect(int (*should_stop)(void))
{
    return collect(unmaps ? LULL_COLLECT_AND_SHRINK : LULL_WHOLE_CYCLE, should_stop);
}

EXPORTED void GC_gcollect(void)
{
    GC_try_to_collect(stop_function);
}

EXPORTED void GC_gcollect_and_unmap(void)
{
    collect(LULL_COLLECT_AND_SHRINK, never_stop);
}

EXPORTED int GC_collect_a_little(void)
{
    bool has_more = lull()->collect(LULL_HELP_CYCLE) && !forbids_collection();
    attend_to_finalizers();
    return has_more;
}

/* lull's cycles are incremental in any case. */
EXPORTED void GC_enable_incremental(void)
{
    lull();
    is_incremental = 1;
}

EXPORTED int GC_is_incremental_mode(void)
{
    return is_incremental;
}

EXPORTED void GC_start_incremental_collection(void)
{
    if (is_incremental)
        lull()->collect(LULL_START_CYCLE);
}

EXPORTED int GC_expand_hp(size_t bytes)
{
    LOCKED;
    return lull()->expand_heap(bytes);
}

EXPORTED void GC_set_max_heap_size(word bytes)
{
    heap_limit = bytes;
    if (!started)
        return;
    LOCKED;
    lull()->limit_heap(bytes);
}
