/* The object that a pointer points into. */
#include "collectors/parts/roots.h"
#include "collectors/phases/pause.h"
#include "heap/locate.h"
#include "runtime/core/visit.h"
#include "runtime/plain/malloc.h"

typedef struct inquiry {
    collector *gc;
    uintptr_t address, object;
} inquiry;

/* Young regions can be parsed only while the world is stopped. */
static void *find_in_a_stop(void *context)
{
    inquiry *asked = context;
    collector *gc = asked->gc;
    world_lock(&gc->world);
    uint64_t began = os_now();
    bool has_stopped = world_stop(&gc->world);
    if (has_stopped) {
        roots_retire_tlabs(&gc->parts);
        asked->object = heap_object_containing(&gc->heap, asked->address);
        world_resume(&gc->world);
    }
    pause_count_stall(gc, has_stopped ? STALL_ALLOCATION : STALL_ABANDONED_STOP, os_now() - began);
    world_unlock(&gc->world);
    return has_stopped ? asked : NULL;
}

static uintptr_t find_typed(collector *gc, mutator *self, uintptr_t address)
{
    inquiry asked = {gc, address, 0};
    no_safepoint_begin(self);
    asked.object = locate_object_around(&gc->heap, address, UINTPTR_MAX);
    /* Now and then a young object's data looks like a header. */
    bool is_doubtful = asked.object && locate_object_around(&gc->heap, address, asked.object);
    no_safepoint_end(self);
    while (is_doubtful && !safe_call(self, find_in_a_stop, &asked))
        continue;
    return asked.object <= address ? asked.object : 0;
}

static plain_object find(const void *pointer)
{
    KEEP_ERRNO;
    VISIT_ATTACHED(gc);
    if (!gc || !heap_contains(&gc->heap, (uintptr_t)pointer))
        return (plain_object){0};
    mutator *self = runtime_enter_or_abort("look for an object");
    no_safepoint_begin(self);
    plain_object found = plain_find(&gc->heap, pointer);
    bool is_plain = heap_is_plain(&gc->heap, (uintptr_t)pointer);
    no_safepoint_end(self);
    if (is_plain)
        return (plain_object){found.start, less_or_zero(found.bytes, 1), found.kind};
    uintptr_t object = find_typed(gc, self, (uintptr_t)pointer);
    return (plain_object){(char *)object, .bytes = object ? object_end(object, header_of(object)) - object : 0};
}

void *lull_base_of(const void *pointer)
{
    return find(pointer).start;
}

size_t lull_size_of(const void *pointer)
{
    return find(pointer).bytes;
}
