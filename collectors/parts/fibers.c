#include "collectors/parts/fibers.h"

void fibers_scan(const parts *parts, ambiguous_scan *scan)
{
    const lull_fiber *fiber;
    cds_list_for_each_entry (fiber, &parts->fibers->listed, listed_link)
        if (PEEK(fiber->state) != FIBER_RUNNING)
            scan_stack(scan, &fiber->stack, fiber->high);
}

enum { RECENT = 16 };

typedef struct settling {
    const parts *parts;
    work_stack *grey;
    lull_fiber *fiber;
    uintptr_t recent[RECENT]; /* a stack tends to name an object several times */
} settling;

static void pin_for_fiber(void *context, uintptr_t object)
{
    settling *self = context;
    const parts *parts = self->parts;
    uintptr_t *recent = &self->recent[hash_mix(object) % RECENT];
    if (*recent == object)
        return;
    *recent = object;
    lull_handle *pin = root_tables_new_handle(parts->roots, true);
    if (!pin) {
        POKE(self->fiber->state, FIBER_RESTLESS);
        return;
    }
    slot_store(&pin->object, object);
    root_tables_repin(parts->roots, parts->heap, pin, 0, object);
    uint32_t number = (uint32_t)(pin - parts->roots->handles);
    parts->fibers->next_pins[number] = self->fiber->first_pin;
    self->fiber->first_pin = number;
    /* A stale word can name an object that was not in the snapshot, and a handle must not outlive its object. */
    if (parts->heap->marking && heap_in_snapshot(parts->heap, object))
        work_push(self->grey, object);
}

void fibers_settle(const parts *parts)
{
    if (cds_list_empty(&parts->fibers->listed))
        return;
    work_stack grey;
    work_open(&grey, parts->pool, parts->barrier->grey);
    settling self;
    ambiguous_scan scan = {parts->heap, parts->direct, REGION_LARGE, pin_for_fiber, &self, .words = 0};
    lull_fiber *fiber, *next;
    cds_list_for_each_entry_safe (fiber, next, &parts->fibers->listed, listed_link) {
        if (PEEK(fiber->state) == FIBER_PARKED) {
            POKE(fiber->state, FIBER_RESTING);
        } else if (PEEK(fiber->state) == FIBER_RESTING && !PEEK(fiber->wakers)) {
            self = (settling){.parts = parts, .grey = &grey, .fiber = fiber};
            scan_stack(&scan, &fiber->stack, fiber->high);
            if (PEEK(fiber->state) == FIBER_RESTLESS)
                continue;
            cds_list_del(&fiber->listed_link);
            POKE(fiber->listed, false);
        }
    }
    work_close(&grey);
}
