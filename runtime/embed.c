/* Starting lull for an embedder, and steering it. */
#include "collectors/control/concurrent.h"
#include "collectors/control/requests.h"
#include "collectors/control/startup.h"
#include "collectors/parts/embedder_roots.h"
#include "collectors/parts/finalizers.h"
#include "collectors/phases/limits.h"
#include "runtime/commands/collect.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/embedder/calls.h"
#include "runtime/plain/malloc.h"
#include "support/metadata.h"

#include <string.h>

static void push(const void *start, const void *end)
{
    if (embedding_lock_depth)
        embedder_push(embedder_current(), (uintptr_t)start, (uintptr_t)end);
}

static void enter_thread(char *const *bottom)
{
    mutator *self = mutator_current() ? mutator_current() : runtime_enter_or_abort("attach a thread");
    self->stack_bottom = bottom;
}

static void limit_heap(size_t bytes)
{
    collector *gc = runtime_collector();
    store_relaxed(gc->parts.embedder->heap_limit, bytes);
    gc->options.soft_max_heap_bytes = bytes ? MIN(bytes / 8 * 7, gc->heap.max_bytes) : gc->heap.max_bytes;
    limits_renew(gc);
}

static bool expand_heap(size_t bytes)
{
    collector *gc = runtime_collector();
    size_t limit = load_relaxed(gc->parts.embedder->heap_limit), capacity = gc->ergonomics.limits.capacity;
    if (bytes > less_or_zero(MIN(limit ? limit : SIZE_MAX, gc->heap.max_bytes), capacity))
        return false;
    gc->options.initial_heap_bytes = capacity + bytes;
    ergonomics_expand(&gc->ergonomics, capacity + bytes);
    limits_renew(gc);
    return true;
}

static bool collect(lull_collection what)
{
    KEEP_ERRNO;
    collector *gc = runtime_collector();
    mutator *self = plain_enter();
    if (!self)
        error_fatal("could not collect: %s", error_last());
    if (load_relaxed(gc->lacks_threads))
        safe_call(self, collector_restart_threads, gc);
    if (what == LULL_HELP_CYCLE)
        safe_call(self, concurrent_assist, gc);
    else if (what == LULL_COLLECT_AND_SHRINK)
        lull_collect();
    else if (what == LULL_COLLECT_AS_ASKED)
        command_collect_in_program();
    else if (!gc->options.disable_explicit_gc && (what == LULL_WHOLE_CYCLE || gc->plan.marks_concurrently))
        safe_call(self, request_run,
                  &(collection_request){gc, YOUNG_EXPLICIT, what == LULL_WHOLE_CYCLE ? REQUEST_CYCLE : REQUEST_START});
    return phase_is_concurrent(collector_phase(gc));
}

static lull_usage usage(void)
{
    const collector *gc = runtime_collector();
    const embedder *self = gc->parts.embedder;
    size_t used = collector_used_bytes(gc), limit = load_relaxed(self->heap_limit);
    bool is_locked = embedding_lock_depth;
    return (lull_usage){.start = gc->heap.start,
                        .end = gc->heap.start + gc->heap.reserved_bytes,
                        .capacity = MAX(MIN(load_relaxed(gc->limits.capacity), limit ? limit : SIZE_MAX), used),
                        .used = used,
                        .allocated = collector_inflow(gc),
                        .finalizers = is_locked ? self->finalizers.count : 0,
                        .links = is_locked ? self->links[LULL_SHORT_LINK].count + self->links[LULL_LONG_LINK].count : 0,
                        .kept = load_relaxed(self->kept_count),
                        .markers = gc->plan.full_workers,
                        .stop_signal = gc->world.signal};
}

static const lull_embedding calls = {
    .allocate_scanned = plain_allocate_scanned,
    .allocate_bytes = plain_allocate_bytes,
    .allocate_described = embedded_allocate_described,
    .allocate_aligned = embedded_allocate_aligned,
    .find = embedded_find,
    .free = embedded_free,
    .reuse = embedded_reuse,
    .keep = embedded_keep,
    .release = embedded_release,
    .is_kept = embedded_is_kept,
    .set_finalizer = embedded_set_finalizer,
    .take_finalizer = embedded_take_finalizer,
    .queue_all_finalizers = embedded_queue_all_finalizers,
    .lock = embedded_lock,
    .unlock = embedded_unlock,
    .finish_collection = embedded_finish_collection,
    .link_target = embedded_link_target,
    .set_link_target = embedded_set_link_target,
    .add_roots = embedded_add_roots,
    .remove_roots = embedded_remove_roots,
    .exclude_roots = embedded_exclude_roots,
    .forget_exclusions = embedded_forget_exclusions,
    .visit_objects = embedded_visit_objects,
    .limit_heap = limit_heap,
    .expand_heap = expand_heap,
    .stop_others = embedded_stop_others,
    .resume_others = embedded_resume_others,
    .push = push,
    .enter_thread = enter_thread,
    .may_wait_here = embedded_may_wait_here,
    .collect = collect,
    .usage = usage,
};

const lull_embedding *lull_embed_(const lull_embedder *callbacks, const char *options, const char *version)
{
    KEEP_ERRNO;
    if (strcmp(version, LULL_VERSION) != 0)
        return error_set("liblull is version %s, and the library on top of it needs %s.", LULL_VERSION, version), NULL;
    if (runtime_collector())
        return error_set("The program has started lull itself, so it cannot stand in for another collector."), NULL;
    stacks_are_unannounced = true;
    if (lull_init(options) != 0 || !plain_enter() || !embedded_prepare_for_forks())
        return NULL;
    collector *gc = runtime_collector();
    embedder *self = metadata_allocate(sizeof *self);
    /* Each of the smallest objects may be listed twice. */
    if (!self || !extent_reserve(&self->traced, gc->heap.max_bytes, "the objects with mark procedures"))
        return NULL;
    self->parts = &gc->parts;
    self->calls = *callbacks;
    self->finalizers.entry_bytes = sizeof(finalizer_entry);
    self->kept.entry_bytes = self->links[LULL_SHORT_LINK].entry_bytes = self->links[LULL_LONG_LINK].entry_bytes =
        sizeof(address_entry);
    sampler_pass_over_library((void *)callbacks);
    embedded_lock();
    gc->parts.embedder = self;
    embedded_unlock();
    return &calls;
}
