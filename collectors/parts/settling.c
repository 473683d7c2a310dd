#include "collectors/parts/settling.h"

#include "collectors/parts/roots.h"
#include "safepoint/dormancy.h"

enum { RECENT = 16 };

#define WORK_PER_THREAD 20
#define WORK_PER_STACK 500

typedef struct settling {
    const parts *parts;
    const mutator *leader; /* which is about to run */
    bool stacks_are_private;
    _Atomic size_t words;
} settling;

/* One worker's. */
typedef struct pinner {
    settling *all;
    ambiguous_scan scan;
    chunk *satb_buffer;

    /* For the stack at hand. */
    uint32_t *first_pin, *last_link;
    bool lacks_handles;
    uintptr_t recent[RECENT]; /* a stack tends to name an object several times */
} pinner;

static void pin_object(pinner *self, uintptr_t object)
{
    const parts *parts = self->all->parts;
    lull_handle *pin = root_tables_new_handle(parts->roots, true);
    if (!pin) {
        self->lacks_handles = true;
        return;
    }
    slot_store(&pin->object, object);
    root_tables_repin(parts->roots, parts->heap, pin, 0, object);
    uint32_t number = (uint32_t)(pin - parts->roots->handles), *link = &parts->fibers->next_pins[number];
    self->last_link = *self->first_pin ? self->last_link : link;
    *link = *self->first_pin;
    *self->first_pin = number;
    /* A stale word can name an object that was not in the snapshot, and a handle must not outlive its object. */
    satb_log(&parts->barrier->satb, &self->satb_buffer, parts->heap, object);
}

static void note_object(void *context, uintptr_t object)
{
    pinner *self = context;
    uintptr_t *recent = &self->recent[hash_mix(object) % RECENT];
    if (*recent == object)
        return;
    *recent = object;
    pin_object(self, object);
}

/* False if there were too few handles. */
static bool pin_stack(pinner *self, const stack_view *stack, uintptr_t high, uint32_t *first_pin)
{
    self->first_pin = first_pin;
    self->lacks_handles = false;
    for (size_t i = 0; i < RECENT; i++)
        self->recent[i] = 0;
    scan_stack(&self->scan, stack, high);
    return !self->lacks_handles;
}

static void pinner_open(pinner *self, settling *all)
{
    self->all = all;
    self->scan = roots_scan(all->parts, HOLDS_OBJECTS, note_object, self);
    self->satb_buffer = NULL;
    self->last_link = NULL;
}

static void pinner_close(pinner *self)
{
    satb_flush(&self->all->parts->barrier->satb, &self->satb_buffer);
    if (self->scan.words)
        add_relaxed(self->all->words, self->scan.words);
}

static void settle_thread(pinner *self, mutator *thread)
{
    bool is_whole = pin_stack(self, &thread->stack, thread->stack_high, &thread->first_pin);
    thread->last_pin_link = self->last_link;
    if (!is_whole)
        return;
    stripes_remove(&self->all->parts->threads->dormant, &thread->stripe_link);
    thread->activity = THREAD_SETTLED;
    thread->has_known_strays = false;
}

static void settle_stripe_of_threads(void *context, size_t stripe)
{
    settling *all = context;
    registry *threads = all->parts->threads;
    pinner self;
    pinner_open(&self, all);
    mutator *thread, *next;
    cds_list_for_each_entry_safe (thread, next, &threads->awake.lists[stripe], stripe_link) {
        if (thread == all->leader || !dormancy_begin(threads, thread))
            continue;
        if (all->stacks_are_private && !thread->fiber && !thread->stack.detour &&
            stack_cold_end(thread) == thread->stack_high)
            settle_thread(&self, thread);
        else
            thread->has_idle_descriptor = !scan_descriptor_may_name_object(&self.scan, thread);
    }
    pinner_close(&self);
}

void settle_threads(const parts *parts, bool stacks_are_private)
{
    const registry *threads = parts->threads;
    workers_share(parts->workers, stripes_in_use(threads->dealt),
                  load_relaxed(threads->awake.count) * (stacks_are_private ? WORK_PER_STACK : WORK_PER_THREAD),
                  settle_stripe_of_threads,
                  &(settling){parts, mutator_current(), .stacks_are_private = stacks_are_private});
}

static void settle_stripe_of_fibers(void *context, size_t stripe)
{
    settling *all = context;
    stripes *listed = &all->parts->fibers->listed;
    pinner self;
    pinner_open(&self, all);
    lull_fiber *fiber, *next;
    cds_list_for_each_entry_safe (fiber, next, &listed->lists[stripe], listed_link) {
        if (load_relaxed(fiber->state) == FIBER_PARKED) {
            store_relaxed(fiber->state, FIBER_RESTING);
        } else if (load_relaxed(fiber->state) == FIBER_RESTING && !load_relaxed(fiber->wakers)) {
            if (pin_stack(&self, &fiber->stack, fiber->high, &fiber->first_pin)) {
                stripes_remove(listed, &fiber->listed_link);
                store_relaxed(fiber->listed, false);
            } else {
                store_relaxed(fiber->state, FIBER_RESTLESS);
            }
        }
    }
    pinner_close(&self);
}

size_t settle_fibers(const parts *parts)
{
    const fiber_table *fibers = parts->fibers;
    size_t count = load_relaxed(fibers->listed.count);
    settling all = {.parts = parts};
    if (count)
        workers_share(parts->workers, stripes_in_use(fibers->dealt), count * WORK_PER_STACK, settle_stripe_of_fibers,
                      &all);
    return load_relaxed(all.words);
}

static void free_stale_pins_of_stripe(void *context, size_t stripe)
{
    const parts *parts = context;
    chunk *satb_buffer = NULL;
    for (uint32_t *number = &parts->threads->in_stripe[stripe].first_stale_pin; *number;) {
        lull_handle *pin = &parts->roots->handles[*number];
        *number = parts->fibers->next_pins[*number];
        uintptr_t object = slot_load(&pin->object);
        /* The handle stood for a stack that the start of marking did not scan (INV-SNAPSHOT). */
        satb_log(&parts->barrier->satb, &satb_buffer, parts->heap, object);
        slot_store(&pin->object, 0);
        root_tables_repin(parts->roots, parts->heap, pin, object, 0);
        root_tables_free_handle(parts->roots, pin);
    }
    satb_flush(&parts->barrier->satb, &satb_buffer);
}

void settle_free_stale_pins(const parts *parts)
{
    ASSERT_IN(WORLD_STOPPED);
    size_t count = exchange_relaxed(parts->threads->unsettled_count, 0);
    if (count)
        workers_share(parts->workers, stripes_in_use(parts->threads->dealt), count * WORK_PER_STACK,
                      free_stale_pins_of_stripe, (void *)parts);
}
