#include "collectors/parts/root_marking.h"

#include "collectors/parts/roots.h"
#include "heap/commit.h"

enum { REGIONS_PER_TASK = 1024 };

#define WORK_PER_STACK 500
#define WORK_PER_REGION 5

static void forget_ambiguous_pins(void *context, size_t task)
{
    heap *heap = context;
    size_t end = MIN((task + 1) * REGIONS_PER_TASK, load_relaxed(heap->region_end));
    for (size_t index = task * REGIONS_PER_TASK; (index = heap_next_committed(heap, index)) < end; index++)
        if (kind_has(heap_kind(heap, index), HAS_BITMAP))
            heap_forget_ambiguous_pins(heap, index);
}

void roots_forget_old_ambiguous_pins(const parts *parts)
{
    heap *heap = parts->heap;
    workers_share(parts->workers, load_relaxed(heap->region_end) / REGIONS_PER_TASK + 1,
                  (heap->region_count - load_relaxed(heap->free_regions)) * WORK_PER_REGION, forget_ambiguous_pins,
                  heap);
}

typedef struct greying {
    bool counts_pins;
    root_tasks tasks;
} greying;

typedef struct greyer {
    greying *all;
    chunk *satb_buffer;
} greyer;

static void grey_object(void *context, uintptr_t object)
{
    greyer *self = context;
    const parts *parts = self->all->tasks.parts;
    if (self->all->counts_pins && heap_in_snapshot(parts->heap, object))
        heap_count_ambiguous_pin(parts->heap, object);
    satb_log(&parts->barrier->satb, &self->satb_buffer, parts->heap, object);
}

static void grey_job(void *context, UNUSED unsigned worker_id)
{
    greyer self = {.all = context};
    const parts *parts = self.all->tasks.parts;
    root_visitor visitor = {.scan = roots_scan(parts, IS_TENURED, grey_object, &self)};
    while (roots_do_task(&self.all->tasks, &visitor))
        continue;
    satb_flush(&parts->barrier->satb, &self.satb_buffer);
}

void roots_grey_ambiguous(const parts *parts, bool counts_pins)
{
    greying all = {.counts_pins = counts_pins};
    roots_list(&all.tasks, parts, ROOTS_AMBIGUOUS);
    size_t stacks = load_relaxed(parts->threads->awake.count) + load_relaxed(parts->threads->dormant.count) +
                    load_relaxed(parts->fibers->listed.count);
    crew crew = workers_for(parts->workers, (double)stacks * WORK_PER_STACK);
    workers_run(parts->workers, crew.count, crew.wakes, grey_job, &all);
}
