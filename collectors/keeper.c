#include "collectors/keeper.h"

#include "collectors/budget.h"
#include "collectors/cycle.h"
#include "collectors/demand.h"
#include "heap/release.h"
#include "support/arena.h"
#include "support/error.h"
#include "support/schedule.h"

#define SPIKE_IS_OVER_AFTER (2 * SECOND)
#define BREATH (50 * MICROSECOND)         /* between steps, so that phases can change and the program can run */
#define CLEANERS_TURN (200 * MILLISECOND) /* in which they free what a periodic collection found */
#define SMALLEST_HEAP (4 * MIB)

static void *run_keeper(void *context);

static bool start_thread(collector *gc)
{
    keeper *self = &gc->keeper;
    self->has_thread = self->has_thread || os_thread_start(&self->thread, "lull-keeper", run_keeper, gc);
    return self->has_thread;
}

static void call_keeper(keeper *self)
{
    atomic_fetch_add_explicit(&self->calls, 1, memory_order_release); /* release: pairs with run_keeper */
    os_wake(&self->calls, 1);
}

static void give_work(collector *gc)
{
    if (!gc->keeper.has_thread && PEEK(gc->keeper.quitting))
        return;
    if (start_thread(gc))
        call_keeper(&gc->keeper);
    else
        error_warn("unused memory is not given back: %s", error_last());
}

/* Leaves the live data twice its size to fill, and the young generation a third of the whole or what -Xmn says.
 * `is_fresh` says that a marking has just ended. */
static void shrink(collector *gc, bool is_fresh)
{
    keeper *self = &gc->keeper;
    budget *budget = &gc->budget;
    size_t live = PEEK(gc->figures.live_bytes), before = PEEK(budget->capacity);
    size_t wanted = 3 * live + gc->options.young_bytes / 2 * 3;
    wanted = MAX(MAX(wanted, gc->options.initial_heap_bytes), MAX(SMALLEST_HEAP, 4 * gc->heap.region_bytes));
    /* What has become old since the marking may be alive, so the rest has to wait for the next one. */
    size_t possible = MAX(wanted, heap_tenured_bytes(&gc->heap) / 2 * 3 + young_used_bytes(&gc->young));
    self->has_timer = false;
    if (possible == wanted || is_fresh) {
        self->shrink_at = 0;
        self->peak_bytes = live;
    }
    if (round_up(possible, gc->heap.region_bytes) >= before)
        return;
    POKE(budget->capacity, round_up(possible, gc->heap.region_bytes));
    budget->young_goal = MIN(budget->young_goal, possible / (gc->options.new_ratio + 1));
    budget->pacer.room_after_cycle = MIN(budget->pacer.room_after_cycle, (double)(possible - live) / 2);
    budget_renew(gc, false);
    self->has_surplus = true;
    log_line(LOG_GC_LULL_ERGO, LOG_INFO, "Shrink the heap from %zuK to %zuK: %zuK are alive", before / KIB,
             PEEK(budget->capacity) / KIB, live / KIB);
}

static bool spike_has_passed(const collector *gc)
{
    return PEEK(gc->figures.live_bytes) < gc->keeper.peak_bytes / 2 && gc->keeper.peak_bytes > SMALLEST_HEAP / 2 &&
           PEEK(gc->budget.capacity) > gc->options.initial_heap_bytes;
}

void keeper_note_size(collector *gc)
{
    if (gc->options.always_pretouch && PEEK(gc->budget.capacity) > gc->keeper.touched_bytes)
        give_work(gc);
}

void keeper_note_live(collector *gc)
{
    keeper *self = &gc->keeper;
    self->peak_bytes = MAX(self->peak_bytes, PEEK(gc->figures.live_bytes));
    if (!spike_has_passed(gc)) {
        self->shrink_at = 0;
        self->has_timer = false;
    } else if (!self->shrink_at) {
        self->shrink_at = os_now() + SPIKE_IS_OVER_AFTER;
        self->has_timer = true;
        give_work(gc);
    } else if (os_now() >= self->shrink_at) {
        shrink(gc, true);
        give_work(gc);
    }
    keeper_note_size(gc);
}

void keeper_note_request(collector *gc, size_t tenured_before)
{
    gc->keeper.peak_bytes = MAX(gc->keeper.peak_bytes, tenured_before);
    if (spike_has_passed(gc))
        shrink(gc, true);
    if (gc->keeper.has_surplus)
        give_work(gc);
}

/* False if lull is stopping. */
static bool pass_gate(collector *gc)
{
    while (!PEEK(gc->keeper.quitting)) {
        os_sleep(BREATH);
        if (cycle_enter_gate(gc))
            return true;
    }
    return false;
}

/* The free regions' part of a heap of this size. */
static size_t free_within(const heap *heap, size_t size)
{
    return less_or_zero(size, heap->max_bytes - heap_free_bytes(heap));
}

/* Keeps the lowest free regions, which are used first, as far as the heap's size goes. */
static void release_regions(collector *gc, size_t size)
{
    heap *heap = &gc->heap;
    size_t kept = free_within(heap, size) / heap->machine->nodes;
    for (const heap_node *node = heap->nodes; node < heap->nodes + heap->machine->nodes; node++) {
        size_t index = release_skip_free(heap, node->first, node->end, kept);
        while ((index = release_find(heap, index, node->end)) != NO_REGION && pass_gate(gc)) {
            index = release_free_regions(heap, index, node->end);
            SCHEDULE_POINT(REGIONS_RELEASED);
            cycle_leave_gate(gc);
        }
    }
}

/* Where nothing old moves, a few survivors in each region would keep all the memory. */
static void release_holes(collector *gc, size_t most_bytes)
{
    for (size_t index = 0; most_bytes && index < gc->heap.region_count;) {
        if (heap_kind(&gc->heap, index) == REGION_FREE) {
            index++;
            continue;
        }
        if (!pass_gate(gc))
            return;
        /* Only in these phases is every available region one that has been swept. */
        bool is_swept = collector_phase(gc) <= PHASE_MARKING;
        for (uint64_t deadline = os_now() + BREATH;
             is_swept && most_bytes && index < gc->heap.region_count && os_now() < deadline;)
            most_bytes = less_or_zero(most_bytes, release_region_holes(&gc->heap, index++));
        cycle_leave_gate(gc);
        if (!is_swept)
            return;
    }
}

/* An idle program makes no young pauses, so the mixed ones are made for it. */
static void finish_cycle(collector *gc)
{
    for (uint64_t cycle = PEEK(gc->cycle.started);
         collector_phase(gc) != PHASE_IDLE && PEEK(gc->cycle.started) == cycle && !PEEK(gc->keeper.quitting);
         os_sleep(MILLISECOND)) {
        relief_drive_cycle(gc);
        if (collector_phase(gc) == PHASE_MIXING)
            meet_demand(&(demand){gc, YOUNG_PERIODIC, DEMAND_YOUNG});
    }
}

static void collect_for_idleness(collector *gc)
{
    meet_demand(&(demand){gc, YOUNG_PERIODIC, DEMAND_CYCLE});
    finish_cycle(gc);
    world_lock(&gc->world);
    shrink(gc, true);
    gc->keeper.has_surplus = false;
    world_unlock(&gc->world);
    /* An idle program has no use for the room that the heap's size allows it. */
    size_t size = gc->options.always_pretouch ? PEEK(gc->budget.capacity) : gc->options.initial_heap_bytes;
    release_regions(gc, size);
    if (!gc->options.always_pretouch)
        release_holes(gc, less_or_zero(gc->heap.max_bytes - heap_free_bytes(&gc->heap), size));
}

static void *run_keeper(void *context)
{
    collector *gc = context;
    keeper *self = &gc->keeper;
    uint64_t interval = (uint64_t)(gc->options.periodic_interval_millis * MILLISECOND);
    for (uint64_t rested_since = 0, purge_at = OS_FOREVER;;) {
        /* acquire: a keeper that sees a call also sees that it must quit. */
        uint32_t calls = atomic_load_explicit(&self->calls, memory_order_acquire);
        if (PEEK(self->quitting))
            return NULL;
        world_lock(&gc->world);
        uint64_t now = os_now();
        if (self->has_timer && now >= self->shrink_at)
            shrink(gc, false);
        size_t size = PEEK(gc->budget.capacity);
        bool has_grown = gc->options.always_pretouch && size > self->touched_bytes;
        self->touched_bytes = size;
        bool has_surplus = self->has_surplus;
        self->has_surplus = false;
        uint64_t shrink_at = self->has_timer ? self->shrink_at : OS_FOREVER;
        uint64_t collect_at = interval ? MAX(gc->last_collection_end, rested_since) + interval : OS_FOREVER;
        world_unlock(&gc->world);

        if (has_grown)
            heap_touch(&gc->heap, free_within(&gc->heap, size));
        if (has_surplus) {
            release_regions(gc, size);
            purge_at = now;
        } else if (now >= purge_at) {
            arena_purge();
            purge_at = OS_FOREVER;
        } else if (now >= collect_at) {
            collect_for_idleness(gc);
            rested_since = os_now();
            purge_at = MIN(purge_at, rested_since + CLEANERS_TURN);
        } else {
            uint64_t next = MIN(MIN(shrink_at, collect_at), purge_at);
            os_wait(&self->calls, calls, next == OS_FOREVER ? OS_FOREVER : next - now);
        }
    }
}

bool keeper_start(collector *gc)
{
    return !(gc->options.periodic_interval_millis > 0 || gc->keeper.has_timer) || start_thread(gc);
}

void keeper_stop(collector *gc)
{
    /* Under the lock, because a cycle that is just ending may start the thread. */
    world_lock(&gc->world);
    POKE(gc->keeper.quitting, true);
    bool has_thread = gc->keeper.has_thread;
    world_unlock(&gc->world);
    call_keeper(&gc->keeper);
    if (has_thread)
        os_thread_join(gc->keeper.thread);
}
