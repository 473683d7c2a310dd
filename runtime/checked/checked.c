/* -DLULL_CHECKED for fields and arrays. The caller's pointers keep the objects in place, so what a lookup has found
 * stays true afterwards. */
#include "runtime/checked/roots.h"

#include "heap/locate.h"
#include "heap/types.h"
#include "lull/checked.h"
#include "runtime/core/visit.h"

/* An address, and the object that it is in. */
typedef struct position {
    uintptr_t object;
    const layout *type; /* null if there is no object */
    size_t offset;
} position;

/* A small plain object has none, and gets that of a large one. */
static uint64_t header_at(const heap *heap, uintptr_t object)
{
    region_kind kind = heap_kind_of(heap, object);
    return kind == REGION_PLAIN         ? PLAIN_HEADER
           : kind == REGION_PLAIN_BYTES ? PLAIN_BYTES_HEADER
                                        : locate_header_of(object);
}

static uintptr_t end_of(uintptr_t object)
{
    const heap *heap = &runtime_collector()->heap;
    return heap_has(heap, object, HAS_BLOCKS) ? object + heap_plain_slot(heap, object).bytes
                                              : object_end(object, locate_header_of(object));
}

static position locate(mutator *self, const void *address, uintptr_t limit)
{
    no_safepoint_begin(self);
    const heap *heap = &runtime_collector()->heap;
    uintptr_t object = locate_object_around(heap, (uintptr_t)address, limit);
    const layout *type = object ? layout_of(header_at(heap, object)) : NULL;
    no_safepoint_end(self);
    return (position){object, type, (uintptr_t)address - object};
}

static bool is_object(mutator *self, const void *address)
{
    no_safepoint_begin(self);
    bool found = locate_is_object(&runtime_collector()->heap, (uintptr_t)address);
    no_safepoint_end(self);
    return found;
}

static bool is_in_heap(const void *address)
{
    return heap_contains(&runtime_collector()->heap, (uintptr_t)address);
}

/* Only a running thread can look into the heap, so this is a managed call. */
static void *name_of_holder(void *address)
{
    position at = locate(mutator_current(), address, UINTPTR_MAX);
    return (void *)(at.type ? at.type->name : NULL);
}

static _Noreturn void fail_at(const void *address, const char *site, const char *problem)
{
    const char *holder = address ? lull_call_managed(name_of_holder, (void *)address) : NULL;
    error_fatal("%s%s%s: %s", site, holder ? " in " : "", holder ? holder : "", problem);
}

static mutator *require_running(const void *address, const char *site)
{
    mutator *self = mutator_current();
    if (!runtime_collector())
        error_fatal("%s: lull is not running: call lull_init first", site);
    if (!self)
        fail_at(address, site, "this thread is not attached, so objects may move under it: call lull_thread_attach");
    if (mutator_is_safe(self))
        fail_at(address, site, BLOCKING_ADVICE);
    return self;
}

#define STALE_ADVICE "it was kept in a global, in malloc memory or in a plain field, where it needs a handle"

static void require_start(mutator *self, const void *slot, const void *value, const char *site)
{
    if (!is_in_heap(value) || is_object(self, value))
        return;
    char problem[256];
    position at = locate(self, value, UINTPTR_MAX);
    if (!at.type)
        at = locate(self, (const char *)value - 1, UINTPTR_MAX); /* one past the end */
    if (at.type)
        snprintf(problem, sizeof problem,
                 "the value points %zu bytes into an object of type %s: use the object's start, and keep the offset "
                 "beside it",
                 (uintptr_t)value - at.object, at.type->name);
    else
        snprintf(problem, sizeof problem, "the value %p points at no object: " STALE_ADVICE, value);
    fail_at(slot, site, problem);
}

static _Noreturn void fail_at_plain_word(position at, const char *site)
{
    const layout *type = at.type;
    if (!type)
        error_fatal("%s: there is no object here: the index is out of range, or the pointer is stale because " //
                    STALE_ADVICE,
                    site);
    if (type == type_layouts[TYPE_BYTES])
        error_fatal("%s: the object is from lull_alloc_bytes, which holds no references: allocate it with LULL_NEW",
                    site);
    if (type->header == PLAIN_BYTES_HEADER)
        error_fatal("%s: the object is from lull_malloc_bytes, which is never scanned: allocate it with lull_malloc",
                    site);
    if (!type->tail && at.offset >= type->bytes)
        error_fatal("%s in %s: offset %zu is in its tail, which is not traced: declare it with LULL_TYPE_TAIL(%s, ...) "
                    "and list the field in the element's LULL_TYPE",
                    site, type->name, at.offset, type->name);
    bool in_tail = type->tail && at.offset >= type->tail_first * WORD;
    error_fatal("%s in %s: the field at offset %zu is not traced: list it in LULL_TYPE(%s, ...)", site, type->name,
                at.offset, in_tail ? type->tail->name : type->name);
}

static void require_root(mutator *self, const void *slot, bool may_get_object, const char *site)
{
    if (checked_is_root(self, slot))
        return;
    if (!checked_is_in_a_fiber(self, slot, false))
        error_fatal("%s: %p is in no object, stack or registered range, so it is no root: allocate the struct "
                    "with LULL_NEW, keep a handle in it instead, or register it with lull_roots_add",
                    site, slot);
    if (may_get_object)
        error_fatal("%s: %p is on the stack of a parked fiber, which pauses may skip: use lull_fiber_store", site,
                    slot);
}

static void require_slot(mutator *self, const void *slot, bool may_get_object, const char *site)
{
    if (!is_in_heap(slot)) {
        require_root(self, slot, may_get_object, site);
        return;
    }
    position nearest = locate(self, slot, UINTPTR_MAX);
    for (position at = nearest; at.type; at = locate(self, slot, at.object))
        if (at.type->header == PLAIN_HEADER || layout_field_at(at.type, at.offset / WORD))
            return;
    fail_at_plain_word(nearest, site);
}

void lull_check_load_(const void *slot, const char *site)
{
    require_running(slot, site);
}

void lull_check_store_(const void *slot, const void *value, const char *site)
{
    mutator *self = require_running(slot, site);
    require_slot(self, slot, is_in_heap(value), site);
    require_start(self, slot, value, site);
}

/* Checking the first and the last element finds a wrong type and a wrong count. */
void lull_check_copy_(const lull_type_ *type, const void *to, size_t count, const char *site)
{
    const layout *shape = layout_of(type->header);
    if (!count || !shape->run_count)
        return;
    mutator *self = require_running(to, site);
    const char *last = (const char *)to + (count - 1) * type->size;
    if (is_in_heap(to)) {
        position at = locate(self, to, UINTPTR_MAX), outer = at;
        while (outer.type && (uintptr_t)last + type->size > end_of(outer.object))
            outer = locate(self, to, outer.object);
        if (at.type && !outer.type)
            error_fatal("%s in %s: %zu elements from offset %zu run past the end of the object", site, at.type->name,
                        count, at.offset);
    }
    for (const field_run *run = shape->runs; run < shape->runs + shape->run_count; run++) {
        require_slot(self, (const char *)to + run->first * WORD, true, site);
        require_slot(self, last + (run->first + run->count - 1) * WORD, true, site);
    }
}

void *lull_check_array_(const lull_array *array, const char *site)
{
    mutator *self = require_running(array, site);
    if (!is_object(self, array) ||
        layout_of(header_at(&runtime_collector()->heap, (uintptr_t)array)) != type_layouts[TYPE_ARRAY])
        fail_at(array, site, "this is no array from lull_array_new, or its pointer is stale because " STALE_ADVICE);
    return (void *)array;
}

void *lull_check_value_(const void *value, const char *site)
{
    if (visit_finds_in_heap(value) && (mutator_current() || runtime_enter_if_running("check an object")))
        require_start(checked_enter(site), NULL, value, site);
    return (void *)value;
}
