#include "collectors/parts/mark.h"

#include "collectors/parts/weak.h"
#include "heap/large.h"
#include "heap/types.h"

/* A work item is an object or, with this bit, the address at which to go on scanning a large one. */
enum { CONTINUATION = 1 };
/* Items wait in a ring while their header and their bits are fetched. */
enum { RING = 16 };
enum { WORK_PER_ROUND = 256, SLICE_BYTES = 128 * WORD, SLICE_WORK = 16 };

typedef struct tracer {
    work_stack work;
    const heap *heap;
} tracer;

HOT void grey_slot(void *context, uintptr_t *slot)
{
    tracer *self = context;
    uintptr_t reference = slot_load(slot);
    if (heap_in_snapshot(self->heap, reference))
        work_push(&self->work, reference);
}

static void scan_large_slice(tracer *self, uintptr_t object, uintptr_t from)
{
    /* acquire: a root may name the object while finish_large still clears it, and the real header comes after that. */
    uint64_t header = atomic_load_explicit(header_word(object), memory_order_acquire);
    if (from + SLICE_BYTES < object_end(object, header))
        work_push(&self->work, (from + SLICE_BYTES) | CONTINUATION);
    object_visit_between(object, header, from, from + SLICE_BYTES, grey_slot, self);
}

static void mark_large(tracer *self, uintptr_t object, uint64_t header)
{
    _Atomic uint64_t *marked = &prefix_of(object)->marked;
    /* relaxed: this only decides who scans. */
    if (load_relaxed(*marked) < self->heap->mark_epoch &&
        atomic_exchange_explicit(marked, self->heap->mark_epoch, memory_order_relaxed) < self->heap->mark_epoch &&
        header_has_references(header))
        scan_large_slice(self, object, object);
}

/* Returns the work that it was. */
HOT size_t mark_item(tracer *self, uintptr_t item)
{
    if (UNLIKELY(item & CONTINUATION)) {
        scan_large_slice(self, large_object_of(self->heap, item), item - CONTINUATION);
        return SLICE_WORK;
    }
    bitmap marks = self->heap->marks;
    if (bitmap_test(marks, item))
        return 1;
    uint64_t header = header_of(item);
    if (UNLIKELY(!header_words(header)))
        mark_large(self, item, header);
    else if (bitmap_add(marks, item, header_bytes(header), true))
        object_visit(item, header, grey_slot, self);
    return UNLIKELY(header & HEADER_COMPLEX) ? 1 + header_words(header) / 8 : 1;
}

static bool mark_one(const heap *heap, work_stack *work, uintptr_t item)
{
    tracer self = {.work = *work, .heap = heap};
    bool is_new = !(item & CONTINUATION) && !heap_is_marked(self.heap, item);
    mark_item(&self, item);
    *work = self.work;
    return is_new;
}

/* Does about one round of what is on the private stack. Returns the work done. */
static size_t mark_round(tracer *self)
{
    uintptr_t ring[RING];
    size_t done = 0;
    for (size_t in = 0, out = 0;;) {
        while (done < WORK_PER_ROUND && in - out < RING && work_depth(&self->work)) {
            uintptr_t item = ring[in++ % RING] = work_pop(&self->work);
            __builtin_prefetch((void *)(item - WORD));
            __builtin_prefetch((void *)(item + WORD));
            __builtin_prefetch((void *)bitmap_word(self->heap->marks, item), 1);
        }
        if (in == out)
            return done;
        done += mark_item(self, ring[out++ % RING]);
    }
}

static bool find_work(marker *marker, tracer *self)
{
    return work_depth(&self->work) || work_take(&self->work, self->work.shared) ||
           work_take(&self->work, &marker->grey) ||
           roots_do_task(&marker->handles, &(root_visitor){.scan.context = self, .visit_slot = grey_slot}) ||
           ephemerons_grey_some(&marker->ephemerons, &self->work);
}

void mark_begin(marker *marker)
{
    heap *heap = marker->parts->heap;
    heap->mark_epoch = ++heap->epoch;
    heap->marking = true;
    for (size_t index = 0; index < load_relaxed(heap->region_end); index++) /* the scan of the roots counts them anew */
        if (!kind_has(heap_kind(heap, index), IS_YOUNG))
            heap_forget_ambiguous_pins(heap, index);
    roots_list(&marker->handles, marker->parts, ROOTS_HANDLES);
    store_relaxed(marker->work_done, 0);
    marker->ephemerons.parts = marker->parts;
    marker->ephemerons.mark_one = mark_one;
    store_relaxed(marker->ephemerons.stage, EPHEMERONS_UNSEEN);
}

static void grey_root(void *context, uintptr_t object)
{
    heap *heap = (struct heap *)((tracer *)context)->heap;
    if (heap_in_snapshot(heap, object))
        heap_count_ambiguous_pin(heap, object);
    grey_slot(context, &object);
}

void mark_grey_roots_and_young(marker *marker)
{
    const parts *parts = marker->parts;
    tracer self = {.heap = parts->heap};
    work_open(&self.work, parts->pool, &marker->grey);
    roots_visit(parts, ROOTS_AMBIGUOUS, (root_visitor){.scan = roots_scan(parts, IS_TENURED, grey_root, &self)});
    for (size_t i = 0; i < load_relaxed(parts->young->region_count); i++) {
        size_t index = parts->young->regions[i];
        FOR_EACH_YOUNG_OBJECT (object, heap_region_start(self.heap, index), heap_region_end(self.heap, index))
            object_visit(object, header_of(object), grey_slot, &self);
    }
    work_close(&self.work);
}

bool mark_has_work(const marker *marker)
{
    return !chunk_stack_is_empty(&marker->grey) || roots_have_tasks(&marker->handles) ||
           ephemerons_have_work(&marker->ephemerons);
}

bool mark_until(marker *marker, uint64_t deadline, const _Atomic uint32_t *interrupt)
{
    ASSERT_IN(IN_SLICE | WORLD_STOPPED);
    if (!mark_has_work(marker))
        return false;
    if (load_relaxed(marker->ephemerons.stage) == EPHEMERONS_WATCHING) {
        size_t steps = ephemerons_watch_until(&marker->ephemerons, deadline, interrupt);
        add_relaxed(marker->work_done, steps);
        return steps != 0;
    }
    tracer self = {.heap = marker->parts->heap};
    size_t done = 0;
    work_open(&self.work, marker->parts->pool, &marker->grey);
    while (find_work(marker, &self)) {
        SCHEDULE_POINT(MARKER_HOLDS_WORK);
        done += mark_round(&self);
        if ((interrupt && load_relaxed(*interrupt) & 1) || os_now() >= deadline)
            break;
    }
    work_close(&self.work);
    add_relaxed(marker->work_done, done);
    return true;
}

static void mark_job(void *context, unsigned worker_id)
{
    marker *marker = context;
    worker_pool *workers = marker->parts->workers;
    tracer self = {.heap = marker->parts->heap};
    size_t done = 0;
    workers_open_stack(workers, worker_id, &self.work);
    while (find_work(marker, &self) || workers_find_work(workers, worker_id, &self.work)) {
        done += mark_round(&self);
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

    weak_begin_clearing(parts->weak);
    remembered_drop_dead(&parts->barrier->log, heap);
    holes_withdraw_all(heap);
    for (size_t i = 0; i < (size_t)parts->workers->count * heap->machine->nodes; i++)
        holes_reset(&parts->promoters[i]);
    holes_reset(&parts->spaces[SPACE_OLD]);
    holes_reset(&parts->spaces[SPACE_FIXED]);
}
