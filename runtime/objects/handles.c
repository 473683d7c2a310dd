/* Handles, pins and registered ranges. A handle is an old slot outside the heap, so writing one takes the barrier. */
#include "runtime/objects/handles.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/diagnostics/sites.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/objects/store.h"
#include "support/metadata.h"

static void write_handle(mutator *self, lull_handle *handle, const void *object)
{
    collector *gc = runtime_collector();
    uintptr_t after = (uintptr_t)object;
    no_safepoint_begin(self);
    /* An exchange, so that racing writers keep the pin counts right. acq_rel: as for a field. */
    uintptr_t before = __atomic_exchange_n(&handle->object, after, __ATOMIC_ACQ_REL);
    root_tables_repin(&gc->roots, &gc->heap, handle, before, after);
    /* A pin's object does not move, so its slot is never updated. */
    barrier_record(&gc->barrier, self, &handle->object, before, handle_pins(handle) ? 0 : after);
    if (handle_pins(handle))
        barrier_shade(&gc->barrier, self, after);
    store_end_section(gc, self);
}

ALLOCATOR static lull_handle *new_handle(const void *object, bool pins)
{
    mutator *self = runtime_enter("make a handle");
    if (!self) {
        errno = ENOMEM;
        return NULL;
    }
    no_safepoint_begin(self);
    lull_handle *handle = root_tables_new_handle(&runtime_collector()->roots, pins);
    no_safepoint_end(self);
    if (!handle)
        return shortage_fail(LULL_SHORTAGE_HEAP, sizeof *handle,
                             "the handle table is full, so free handles or raise -Xmx");
    write_handle(self, handle, object);
    sampler_note_handle(self, handle);
    return handle;
}

ALLOCATOR lull_handle *lull_handle_new(const void *object)
{
    return new_handle(object, false);
}

ALLOCATOR lull_handle *lull_pin(const void *object)
{
    return new_handle(object, true);
}

void *lull_handle_get(const lull_handle *handle)
{
    runtime_enter_or_abort("read a handle");
    return (void *)slot_load(&handle->object);
}

void lull_handle_set(lull_handle *handle, const void *object)
{
    write_handle(runtime_enter_or_abort("set a handle"), handle, object);
}

void lull_handle_free(lull_handle *handle)
{
    mutator *self = handle ? runtime_enter_if_running("free a handle") : NULL;
    if (!self)
        return;
    write_handle(self, handle, NULL);
    if (UNLIKELY(sites_may_have_handle(handle)))
        sites_forget_handle(runtime_collector(), self, handle);
    no_safepoint_begin(self);
    root_tables_free_handle(&runtime_collector()->roots, handle);
    no_safepoint_end(self);
}

void runtime_add_range(mutator *self, root_range *range)
{
    no_safepoint_begin(self);
    root_tables_add_range(&runtime_collector()->roots, range);
    no_safepoint_end(self);
}

void runtime_remove_range(uintptr_t key, uint64_t last_serial)
{
    mutator *self = runtime_enter_if_running("remove roots");
    if (!self)
        return;
    no_safepoint_begin(self);
    root_range *range = root_tables_remove_range(&runtime_collector()->roots, key, last_serial);
    no_safepoint_end(self);
    metadata_free(range);
}

int lull_roots_add(void *start, size_t bytes)
{
    mutator *self = runtime_enter("add roots");
    if (!self)
        return -1;
    if (!start || bytes > UINTPTR_MAX - (uintptr_t)start)
        return error_set("lull_roots_add needs real memory, not %zu bytes at %p.", bytes, start), -1;
    if (heap_contains(&runtime_collector()->heap, (uintptr_t)start))
        return error_set("lull_roots_add needs memory outside the heap: inside an object, use a LULL_REF."), -1;
    root_range *range = metadata_allocate(sizeof *range);
    if (!range)
        return -1;
    *range = (root_range){.key = (uintptr_t)start, .start = start, .bytes = bytes};
    runtime_add_range(self, range);
    return 0;
}

void lull_roots_remove(void *start)
{
    VISIT_ATTACHED(gc);
    if (gc && !mutator_current())
        error_fatal("could not remove roots: %s", error_last());
    if (gc)
        runtime_remove_range((uintptr_t)start, 0);
}
