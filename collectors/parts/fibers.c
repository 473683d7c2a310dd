#include "collectors/parts/fibers.h"

enum { RECENT = 16 };

typedef struct settling {
    const parts *parts;
    chunk **satb_buffer;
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
        store_relaxed(self->fiber->state, FIBER_RESTLESS);
        return;
    }
    slot_store(&pin->object, object);
    root_tables_repin(parts->roots, parts->heap, pin, 0, object);
    uint32_t number = (uint32_t)(pin - parts->roots->handles);
    parts->fibers->next_pins[number] = self->fiber->first_pin;
    self->fiber->first_pin = number;
    /* A stale word can name an object that was not in the snapshot, and a handle must not outlive its object. */
    satb_log(&parts->barrier->satb, self->satb_buffer, parts->heap, object);
}

void fibers_settle(const parts *parts)
{
    chunk *satb_buffer = NULL;
    settling self;
    ambiguous_scan scan = roots_scan(parts, HOLDS_OBJECTS, pin_for_fiber, &self);
    lull_fiber *fiber, *next;
    cds_list_for_each_entry_safe (fiber, next, &parts->fibers->listed, listed_link) {
        if (load_relaxed(fiber->state) == FIBER_PARKED) {
            store_relaxed(fiber->state, FIBER_RESTING);
        } else if (load_relaxed(fiber->state) == FIBER_RESTING && !load_relaxed(fiber->wakers)) {
            self = (settling){.parts = parts, .satb_buffer = &satb_buffer, .fiber = fiber};
            scan_stack(&scan, &fiber->stack, fiber->high);
            if (load_relaxed(fiber->state) == FIBER_RESTLESS)
                continue;
            cds_list_del(&fiber->listed_link);
            store_relaxed(fiber->listed, false);
        }
    }
    satb_flush(&parts->barrier->satb, &satb_buffer);
}
