#include "collectors/parts/scavenge.h"

#include "collectors/parts/claims.h"
#include "collectors/parts/roots.h"
#include "collectors/parts/tenure.h"
#include "collectors/parts/weak.h"

#include <string.h>

/* What a stack holds at this age has probably been there for a while. */
enum { LONG_HELD_AGE = 2 };

#define WORK_PER_WORD 0.5
#define WORK_PER_THREAD 300
#define WORK_TO_GATHER_REGION 20
#define WORK_TO_FREE_REGION 100
#define WORK_PER_PIN 30

typedef struct pinning {
    heap *heap;
    const scavenge_order *order;
    work_stack pinned, grey;
    size_t pins;
} pinning;

/* Keeps the object if it is being evacuated. Returns its header from before, or 0 if it is not or was kept already. */
static uint64_t retain(pinning *roots, uintptr_t object)
{
    region_kind kind = heap_kind_of(roots->heap, object);
    if (!kind_has(kind, IS_EVACUATING)) {
        young_large_reach(roots->heap, object, NULL);
        if (roots->order->greys)
            work_push(&roots->grey, object);
        return 0;
    }
    /* relaxed: this only decides who keeps it. Its size, which other workers read, stays. */
    uint64_t header = header_of(object);
    if (header & HEADER_RETAINED ||
        atomic_fetch_or_explicit(header_word(object), HEADER_RETAINED, memory_order_relaxed) & HEADER_RETAINED)
        return 0;
    evacuate_in_place(roots->heap, object, header);
    work_push(&roots->pinned, object);
    roots->pins++;
    return header;
}

/* Or every old slot that points to the object would stay in the log for ever. */
static void promote_if_oldest(heap *heap, uintptr_t object, uint64_t header)
{
    size_t index = heap_index_of(heap, object);
    if (header_age(header) == MAX_AGE && heap_kind(heap, index) == REGION_FROM_YOUNG && !heap_keeps_young(heap, index))
        heap_set_kind(heap, index, REGION_FROM_PROMOTING);
}

static void pin(void *context, uintptr_t object)
{
    pinning *roots = context;
    promote_if_oldest(roots->heap, object, retain(roots, object));
}

static void pin_ambiguous(void *context, uintptr_t object)
{
    pinning *roots = context;
    heap *heap = roots->heap;
    uint64_t header = retain(roots, object);
    if (header ? !heap_has(heap, object, IS_YOUNG) || header_age(header) >= LONG_HELD_AGE
               : roots->order->starts_marking && !heap_has(heap, object, IS_EVACUATING))
        heap_count_ambiguous_pin(heap, object);
    promote_if_oldest(heap, object, header);
}

typedef struct root_scan {
    evacuation *whole;
    unsigned properties;
    _Atomic size_t words, pins;
    root_tasks tasks;
} root_scan;

static void pin_job(void *context, UNUSED unsigned worker_id)
{
    root_scan *all = context;
    const parts *parts = all->whole->parts;
    pinning roots = {.heap = parts->heap, .order = all->whole->order};
    work_open(&roots.pinned, parts->pool, &all->whole->pinned);
    work_open(&roots.grey, parts->pool, parts->barrier->satb.grey);
    root_visitor visitor = {roots_scan(parts, all->properties, pin_ambiguous, &roots), .visit_pinned = pin};
    while (roots_do_task(&all->tasks, &visitor))
        continue;
    work_close(&roots.pinned);
    work_close(&roots.grey);
    add_relaxed(all->words, visitor.scan.words);
    add_relaxed(all->pins, roots.pins);
}

/* Adds the words and the pins to the tally. */
static void pin_sources(evacuation *whole, unsigned sources, unsigned properties, double work, scavenge_tally *tally)
{
    root_scan all = {whole, .properties = properties};
    roots_list(&all.tasks, whole->parts, sources);
    if (!roots_have_tasks(&all.tasks))
        return;
    crew crew = workers_for(whole->parts->workers, work);
    workers_run(whole->parts->workers, crew.count, crew.wakes, pin_job, &all);
    tally->stack_words += load_relaxed(all.words);
    tally->pins += load_relaxed(all.pins);
}

/* Handles come first, so that what they pin is not counted as an ambiguous pin too. */
static void pin_roots(evacuation *whole, bool evacuates, scavenge_result *result)
{
    const parts *parts = whole->parts;
    const scavenge_order *order = whole->order;
    scavenge_tally *tally = &result->tally;
    bool has_large = young_large_exist(parts->heap);
    unsigned collected = IS_EVACUATING | (has_large ? IS_LARGE : 0);
    unsigned properties = order->greys ? HOLDS_OBJECTS : collected;
    pin_sources(whole, ROOTS_YOUNG_PINS | ROOTS_FIBERS, properties, order->fiber_words * WORK_PER_WORD, tally);
    tally->fiber_words = tally->stack_words;

    uint64_t clock = os_now();
    size_t threads = load_relaxed(parts->threads->awake.count) + load_relaxed(parts->threads->dormant.count);
    double work = MAX(order->thread_words * WORK_PER_WORD, (double)threads * WORK_PER_THREAD);
    pin_sources(whole, ROOTS_AMBIGUOUS & ~ROOTS_FIBERS, properties, work, tally);
    if (evacuates || has_large)
        pin_sources(whole, ROOTS_TRACKED, collected, work, tally);
    result->fixed_roots_time = os_lap(&clock);
}

/* Returns the bytes promoted in place. */
static size_t finish_region(const parts *parts, size_t index)
{
    heap *heap = parts->heap;
    region *source = &heap->regions[index];
    region_kind kind = heap_kind(heap, index);
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    store_relaxed(source->claim, CLAIM_NONE);
    if (kind == REGION_FROM_OLD) {
        sub_relaxed(heap->old_bytes, source->live_bytes);
        bitmap_clear(heap->live, start, end);
    }
    if (!load_relaxed(source->has_retained)) {
        heap_free_region(heap, index);
        return 0;
    }
    store_relaxed(source->has_retained, false);
    FOR_EACH_OBJECT (object, heap->marks, start, end)
        header_set(object, header_of(object) & ~(uint64_t)HEADER_RETAINED);
    if (kind == REGION_FROM_YOUNG) {
        young_keep_region(parts->young, index);
        bitmap_clear(heap->marks, start, end);
        return 0;
    }
    bitmap_copy(heap->live, heap->marks, start, end);
    if (!heap->marking)
        bitmap_clear(heap->marks, start, end);
    heap_set_kind(heap, index, REGION_OLD);
    heap_poison_holes(heap, index);
    size_t bytes = holes_offer(heap, index).bytes;
    add_relaxed(heap->old_bytes, bytes);
    return kind == REGION_FROM_OLD ? 0 : bytes;
}

/* The collection set, as tasks. */
typedef struct region_tasks {
    const parts *parts;
    const scavenge_order *order;
    uint32_t *regions;
    size_t young_count, count; /* the young ones come first */
    _Atomic size_t promoted_bytes;
} region_tasks;

static void finish_task(void *context, size_t number)
{
    region_tasks *all = context;
    size_t bytes = finish_region(all->parts, all->regions[number]);
    if (bytes)
        add_relaxed(all->promoted_bytes, bytes);
}

/* Makes young regions old as they are. All of them must go, so that no new old object points to a young one. */
static void tenure_task(void *context, size_t number)
{
    region_tasks *all = context;
    add_relaxed(all->promoted_bytes, tenure_region(all->parts->heap, all->regions[number], all->order->has_candidates));
}

static void gather_task(void *context, size_t number)
{
    const region_tasks *all = context;
    heap *heap = all->parts->heap;
    bool is_young = number < all->young_count;
    uint32_t index = is_young ? all->parts->young->regions[number] : all->order->old_regions[number - all->young_count];
    all->regions[number] = index;
    heap_set_kind(heap, index, is_young ? REGION_FROM_YOUNG : REGION_FROM_OLD);
    if (!is_young)
        heap->regions[index].evacuations++;
    heap_forget_ambiguous_pins(heap, index);
}

scavenge_result scavenge(const parts *parts, const scavenge_order *order, uint32_t *scratch)
{
    heap *heap = parts->heap;
    worker_pool *workers = parts->workers;
    scavenge_result result = {0};
    uint64_t clock = os_now();
    region_tasks set = {parts, order, scratch, .young_count = load_relaxed(parts->young->region_count)};
    set.count = set.young_count + order->old_region_count;
    workers_share(workers, set.count, set.count * WORK_TO_GATHER_REGION, gather_task, &set);
    young_forget(parts->young);
    evacuation whole = {.parts = parts, .order = order};
    size_t logged = remembered_take(&parts->barrier->log, &whole.slots);
    if (order->promotes_everything) {
        workers_share(workers, set.count, (uint64_t)order->copy_work, tenure_task, &set);
        add_relaxed(heap->old_bytes, load_relaxed(set.promoted_bytes));
        set.count = 0;
        result.tenured_large_bytes = young_large_tenure_all(heap);
        if (!order->has_candidates) /* nothing else is remembered now */
            chunk_stack_clear(parts->pool, &whole.slots);
    } else {
        young_large_begin_pause(heap);
        pin_roots(&whole, set.count != 0, &result);
    }
    result.roots_time = os_lap(&clock);

    crew copiers = workers_for(workers, order->promotes_everything && !order->has_candidates ? 0 : order->copy_work);
    workers_run(workers, copiers.count, copiers.wakes, evacuate_job, &whole);
    result.workers_wanted = copiers.count;
    result.workers_used = workers->workers_used;
    remembered_add_distinct(&parts->barrier->log, &whole.to_retained);
    result.tenured_large_bytes +=
        young_large_judge(heap, order->large_freedom, order->large_are_due, order->most_large_pauses);
    size_t weak_entries = weak_after_evacuation(parts, logged);
    result.copy_time = os_lap(&clock);

    workers_share(workers, set.count, set.count * WORK_TO_FREE_REGION + result.tally.pins * WORK_PER_PIN, finish_task,
                  &set);
    if (young_large_free_dead(heap))
        remembered_drop_dead(&parts->barrier->log, heap);
    scavenge_tally roots = result.tally;
    scavenge_tally *tally = &result.tally;
    memcpy(tally, (const void *)whole.tally, sizeof *tally);
    size_t survivor_bytes = 0;
    for (unsigned age = 0; age <= MAX_AGE; age++)
        survivor_bytes += tally->bytes_by_age[age];
    store_relaxed(parts->young->survivor_bytes, survivor_bytes);
    add_relaxed(heap->old_bytes, tally->young_bytes - survivor_bytes + tally->old_bytes);
    tally->promoted_bytes = tally->young_bytes - survivor_bytes + load_relaxed(set.promoted_bytes);
    tally->slots += weak_entries;
    tally->stack_words = roots.stack_words;
    tally->fiber_words = roots.fiber_words;
    tally->pins = roots.pins;
    result.finish_time = os_lap(&clock);
    return result;
}
