#include "collectors/parts/mark.h"

#include "collectors/parts/embedder_roots.h"
#include "collectors/parts/root_marking.h"
#include "collectors/parts/tracer.h"
#include "collectors/parts/weak.h"
#include "heap/commit.h"
#include "heap/plain.h"

static uintptr_t mark_one(void *context, work_stack *work, uintptr_t item)
{
    tracer self = tracer_for(context);
    self.work = *work;
    uintptr_t marked = tracer_step(&self, item);
    *work = self.work;
    return marked;
}

static bool find_work(marker *marker, tracer *self)
{
    return work_depth(&self->work) || preclean_some(&marker->precleaner, &self->work) ||
           work_take(&self->work, self->work.shared) || work_take(&self->work, &marker->grey) ||
           roots_do_task(&marker->handles, &(root_visitor){.scan.context = self, .visit_slot = tracer_grey_slot}) ||
           minor_walk_some(&marker->old_objects, &self->work) || ephemerons_grey_some(&marker->ephemerons, &self->work);
}

void mark_begin(marker *marker)
{
    heap *heap = marker->parts->heap;
    young_large_tenure_all(heap);
    heap->mark_epoch = ++heap->epoch;
    heap->marking = true;
    roots_forget_old_ambiguous_pins(marker->parts);
    roots_list(&marker->handles, marker->parts, ROOTS_HANDLES);
    store_relaxed(marker->work_done, 0);
    marker->ephemerons.parts = marker->parts;
    marker->ephemerons.mark_one = mark_one;
    marker->ephemerons.context = marker;
    preclean_drop_round(&marker->precleaner);
    embedder_begin_marking(marker->parts->embedder, &marker->grey);
    minor_walk_begin(&marker->old_objects, marker->parts);
    if (marker->misses && !heap->plain.marks_stick)
        mapping_discard((void *)marker->misses, mark_misses_bytes(heap));
    store_relaxed(marker->ephemerons.stage, EPHEMERONS_UNSEEN);
}

static void grey_root(void *context, uintptr_t object)
{
    tracer_grey_slot(context, &object);
}

static void grey_young_region(tracer *self, size_t index)
{
    FOR_EACH_YOUNG_OBJECT (object, heap_region_start(self->heap, index), heap_region_end(self->heap, index))
        object_visit(object, header_of(object), tracer_grey_slot, self);
}

void mark_grey_roots_and_young(marker *marker, bool is_first)
{
    const parts *parts = marker->parts;
    tracer self = tracer_for(marker);
    work_open(&self.work, parts->pool, &marker->grey);
    roots_grey_ambiguous(parts, is_first);
    for (size_t i = 0; i < load_relaxed(parts->young->region_count); i++)
        grey_young_region(&self, parts->young->regions[i]);
    work_close(&self.work);
}

bool mark_has_work(const marker *marker)
{
    return !chunk_stack_is_empty(&marker->grey) || roots_have_tasks(&marker->handles) ||
           ephemerons_have_work(&marker->ephemerons) || preclean_has_work(&marker->precleaner) ||
           !minor_walk_is_over(&marker->old_objects);
}

static bool watch_until(marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt)
{
    size_t steps = 0;
    for (bool listed = true; listed;) {
        work_stack pages;
        work_open(&pages, marker->parts->pool, &marker->grey);
        listed = preclean_some(&marker->precleaner, &pages);
        work_close(&pages);
        steps += listed + ephemerons_watch_until(&marker->ephemerons, deadline, interrupt);
        listed &= os_now() < deadline;
    }
    add_relaxed(marker->work_done, steps);
    return steps != 0;
}

bool mark_until(marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt)
{
    ASSERT_IN(IN_SLICE | WORLD_STOPPED);
    if (!mark_has_work(marker))
        return false;
    if (load_relaxed(marker->ephemerons.stage) == EPHEMERONS_WATCHING)
        return watch_until(marker, deadline, interrupt);
    tracer self = tracer_for(marker);
    size_t done = 0;
    work_open(&self.work, marker->parts->pool, &marker->grey);
    while (find_work(marker, &self)) {
        /* Or a thread that comes to help would find nothing, and allocate on. */
        if (work_depth(&self.work) > 1 && chunk_stack_is_empty(&marker->grey))
            work_share(&self.work);
        SCHEDULE_POINT(MARKER_HOLDS_WORK);
        done += tracer_round(&self);
        if ((interrupt && load_relaxed(*interrupt) & 1) || os_now() >= deadline)
            break;
    }
    work_close(&self.work);
    add_relaxed(marker->work_done, done);
    return true;
}

typedef struct remarking {
    marker *marker;
    uint64_t budget;
    root_tasks roots;
    _Atomic size_t next_young;
    _Atomic uint64_t deadline; /* the budget starts when the roots have been scanned */
} remarking;

static void remark_job(void *context, UNUSED unsigned worker_id)
{
    remarking *all = context;
    const parts *parts = all->marker->parts;
    tracer self = tracer_for(all->marker);
    work_open(&self.work, parts->pool, &all->marker->grey);
    root_visitor visitor = {.scan = roots_scan(parts, IS_TENURED, grey_root, &self)};
    while (roots_do_task(&all->roots, &visitor))
        continue;
    for (size_t next; (next = add_relaxed(all->next_young, 1)) < load_relaxed(parts->young->region_count);)
        grey_young_region(&self, parts->young->regions[next]);
    work_close(&self.work);
    uint64_t none = 0;
    cas_relaxed(all->deadline, &none, os_now() + all->budget); /* relaxed: only a time */
    mark_until(all->marker, load_relaxed(all->deadline), NULL);
}

void mark_rescan_until(marker *marker, uint64_t budget, unsigned worker_count)
{
    remarking all = {marker, .budget = preclean_begin_remark(&marker->precleaner, budget)};
    roots_list(&all.roots, marker->parts, ROOTS_AMBIGUOUS);
    workers_run(marker->parts->workers, worker_count, all.budget > MILLISECOND, remark_job, &all);
    /* A helper may have left work after the leader ran out of it. */
    mark_until(marker, load_relaxed(all.deadline), NULL);
}

static void mark_job(void *context, unsigned worker_id)
{
    marker *marker = context;
    worker_pool *workers = marker->parts->workers;
    tracer self = tracer_for(marker);
    size_t done = 0;
    workers_open_stack(workers, worker_id, &self.work);
    while (find_work(marker, &self) || workers_find_work(workers, worker_id, &self.work)) {
        done += tracer_round(&self);
        workers_feed_idle(workers, &self.work);
    }
    add_relaxed(marker->work_done, done);
}

void mark_with_workers(marker *marker, unsigned worker_count)
{
    workers_run(marker->parts->workers, worker_count, true, mark_job, marker);
    if (ephemerons_advance(&marker->ephemerons))
        workers_run(marker->parts->workers, worker_count, true, mark_job, marker);
    if (ephemerons_advance(&marker->ephemerons))
        ephemerons_watch_until(&marker->ephemerons, OS_FOREVER, NULL);
}

void mark_end(marker *marker)
{
    ASSERT_IN(GATE_CLOSED);
    const parts *parts = marker->parts;
    heap *heap = parts->heap;
    bitmap marked = heap->marks;
    heap->marks = heap->live;
    heap->live = marked;
    heap->live_epoch = heap->mark_epoch;
    heap->epoch++;
    heap->marking = false;

    if (heap_has_plain(heap)) {
        plain_end_marking(heap);
        FOR_EACH_MUTATOR (thread, parts->threads)
            plain_drop_caches(thread->plain);
    }
    weak_begin_clearing(parts->weak);
    remembered_drop_dead(&parts->barrier->log, heap);
    holes_withdraw_all(heap);
    for (size_t i = 0; i < (size_t)parts->workers->count * heap->machine->nodes; i++)
        holes_reset(&parts->promoters[i]);
    spaces_reset(parts->spaces);
}
