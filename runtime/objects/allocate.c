/* The public allocation calls, beyond the inline path. */
#include "runtime/objects/allocate.h"

#include "collectors/control/allocation_failure.h"
#include "collectors/control/concurrent.h"
#include "collectors/control/startup.h"
#include "collectors/control/stress.h"
#include "collectors/phases/cycle.h"
#include "heap/large.h"
#include "heap/plain.h"
#include "runtime/core/command_thread.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/objects/out_of_memory.h"

#include <string.h>

/* Safe, so no pause waits for it; the request keeps the object in place. */
static void *clear_large(void *context)
{
    const allocation *wanted = context;
    memset((void *)wanted->object, 0, prefix_of(wanted->object)->bytes);
    return NULL;
}

static void finish_large(allocation *wanted)
{
    if (wanted->header != PLAIN_BYTES_HEADER)
        safe_call(wanted->thread, clear_large, wanted);
    /* release: pairs with large_visit_slots. */
    atomic_store_explicit(header_word(wanted->object), wanted->header, memory_order_release);
}

/* A large object or a block uses up many small objects' worth of the cycle's runway. And while the rounds over written
 * pages do not shrink, the time that a thread spends helping is time in which it writes none. */
static void assist_for(const allocation *wanted)
{
    size_t slices =
        MAX((wanted->taken_bytes + PAGE) / (2 * PAGE), load_relaxed(wanted->gc->marker.precleaner.pressure));
    while (slices-- && cycle_is_behind(wanted->gc) && safe_call(wanted->thread, concurrent_assist, wanted->gc))
        continue;
}

/* So that the allocation that goes past so many more bytes takes the slow path. */
static void end_inline_path_after(mutator *self, size_t bytes)
{
    no_safepoint_begin(self);
    if (self->open_limit > self->counted + bytes)
        mutator_set_limit(self, self->open_limit = self->counted + bytes);
    no_safepoint_end(self);
}

/* A small plain sample is the first object from its block. So that blocks do not stay in step with a cycle of
 * allocations, and show only one of its sites, a few slots are left unused after a sample. */
static void skip_some_slots(const allocation *wanted, size_t slot_bytes, uint64_t random)
{
    plain_kind kind = wanted->header == PLAIN_HEADER ? PLAIN_SCANNED : wanted->header ? PLAIN_BYTES : PLAIN_DESCRIBED;
    plain_cache *cache = &wanted->thread->plain->of[kind][plain_class_for(slot_bytes)];
    no_safepoint_begin(wanted->thread);
    for (size_t count = hash_mix(random) % (2 + KIB / 4 / slot_bytes); count--;)
        cache->free &= cache->free - 1;
    no_safepoint_end(wanted->thread);
}

ALLOCATOR void *runtime_allocate(uint64_t header, size_t bytes, space space)
{
    mutator *self = runtime_enter("allocate");
    if (!self) {
        error_warn("could not allocate: %s", error_last());
        errno = ENOMEM;
        return NULL;
    }
    collector *gc = runtime_collector();
    safe_require_known_stack(self, __builtin_frame_address(0));
    if (UNLIKELY(load_relaxed(gc->lacks_threads)))
        safe_call(self, collector_restart_threads, gc);
    if (command_thread_is_lacking())
        safe_call(self, command_thread_restart, NULL);
    if (bytes > gc->heap.max_bytes - sizeof(large_prefix))
        return shortage_fail(LULL_SHORTAGE_HEAP, bytes,
                             "no object can be larger than -Xmx, so check the size or raise the limit");
    if (space == SPACE_YOUNG && gc->options.pretenure_bytes && bytes > gc->options.pretenure_bytes)
        space = SPACE_OLD;
    if (UNLIKELY(phase_is_concurrent(collector_phase(gc))) && cycle_is_behind(gc))
        safe_call(self, concurrent_assist, gc);
    bool counts_next = UNLIKELY(gc->options.stress) && space != SPACE_PLAIN && stress_count_allocation(gc, self);

    if (!load_relaxed(self->allocated_bytes)) /* the thread has a new record */
        sampler.noted_bytes = 0;
    allocation wanted = {.gc = gc, .thread = self, .header = header, .bytes = bytes, .space = space};
    for (unsigned tries = 0; !wanted.object;) {
        no_safepoint_begin(self);
        wanted.epoch_seen = load_relaxed(gc->limits.epoch);
        SCHEDULE_POINT(ALLOCATING);
        wanted.outcome = allocation_try(gc, &wanted, false);
        mutator_set_limit(self, self->open_limit);
        no_safepoint_end(self);
        SCHEDULE_POINT(ALLOCATION_TRIED);
        if (wanted.outcome != ALLOCATED)
            safe_call(self, allocation_make_room, &wanted);
        if (wanted.object || wanted.is_out_of_memory)
            allocation_leave_queue(&wanted);
        if (wanted.is_out_of_memory && !shortage_ask_for_help(LULL_SHORTAGE_HEAP, bytes, &tries))
            return shortage_fail(LULL_SHORTAGE_HEAP, bytes,
                                 "a full collection found no room, so keep less alive or raise -Xmx");
        if (wanted.is_out_of_memory)
            wanted.is_out_of_memory = wanted.overhead_exceeded = false;
    }
    if (wanted.overhead_exceeded && space != SPACE_PERMANENT &&
        !shortage_ask_for_help(LULL_SHORTAGE_HEAP, bytes, &(unsigned){0}))
        return shortage_fail(LULL_SHORTAGE_HEAP, bytes, "GC overhead limit exceeded, so keep less alive or raise -Xmx");
    if (allocation_is_large(&wanted))
        finish_large(&wanted);
    if (wanted.taken_bytes || space == SPACE_PLAIN)
        assist_for(&wanted);
    bool is_in_a_block = space == SPACE_PLAIN && !allocation_is_large(&wanted);
    size_t object_bytes = is_in_a_block ? plain_class_bytes[plain_class_for(bytes)] : lull_words_for_(bytes) * WORD;
    uint64_t sample_point = sampler.noted_bytes + sampler.objects.left;
    size_t unsampled = sampler_note_allocation(self, (void *)wanted.object, object_bytes,
                                               load_relaxed(self->allocated_bytes) - sampler.noted_bytes);
    if (is_in_a_block && sampler.objects.mean && sampler.noted_bytes > sample_point)
        skip_some_slots(&wanted, object_bytes, unsampled);
    if (UNLIKELY(unsampled < 2 * YOUNG_STEP))
        end_inline_path_after(self, unsampled);
    if (counts_next)
        end_inline_path_after(self, 0);
    return (void *)wanted.object;
}

ALLOCATOR void *lull_allocate_slow_(uint64_t header, size_t bytes)
{
    mutator *self = mutator_current();
    if (self && !mutator_is_safe(self) && bytes <= MAX_SMALL_BYTES && !(header & HEADER_ALIGNED)) {
        /* This need not wait for a fork, whose child settles either cursor (INV-SPLIT-BUMP). */
        lull_set_no_safepoint_(&self->fast, 1);
        /* With no TLAB, or one that a pause has taken meanwhile, the cursor means nothing. */
        self->fast.cursor = self->tlab.end ? self->fast.cursor - lull_words_for_(bytes) * WORD : 0;
    }
    lull_set_no_safepoint_(lull_self_(), 0);
    return runtime_allocate(header, bytes, SPACE_YOUNG);
}

ALLOCATOR void *lull_new_fixed_(const lull_type_ *type)
{
    return runtime_allocate(type->header, type->size, SPACE_FIXED);
}

ALLOCATOR void *lull_new_fixed_sized_(const lull_type_ *type, size_t bytes)
{
    if (type->alignment <= 2 * WORD || bytes <= MAX_SMALL_BYTES)
        return runtime_allocate(type->header, bytes, SPACE_FIXED);
    error_set("An object of type %s needs an alignment of %zu, and so may have %zu bytes at most, not %zu.", type->name,
              type->alignment, MAX_SMALL_BYTES, bytes);
    errno = EINVAL;
    return NULL;
}

ALLOCATOR void *lull_new_permanent_(const lull_type_ *type)
{
    /* A handle that is never freed makes its fields roots. */
    lull_handle *root = lull_handle_new(NULL);
    if (!root)
        return NULL;
    collector *gc = runtime_collector();
    size_t bytes = type->size > MAX_SMALL_BYTES ? large_run_bytes(type->size) : lull_words_for_(type->size) * WORD;
    void *object = add_relaxed(gc->permanent_bytes_promised, bytes) + bytes <= gc->options.max_permanent_bytes
                       ? runtime_allocate(type->header, type->size, SPACE_PERMANENT)
                       : shortage_fail(LULL_SHORTAGE_HEAP, type->size,
                                       "the permanent generation is full, so raise -XX:MaxPermSize");
    if (object) {
        lull_handle_set(root, object);
    } else {
        sub_relaxed(gc->permanent_bytes_promised, bytes);
        lull_handle_free(root);
    }
    return object;
}

ALLOCATOR char *lull_strdup(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = lull_allocate_(LULL_BYTES_HEADER_, bytes); /* text needs no alignment */
    return copy ? memcpy(copy, text, bytes) : NULL;
}

ALLOCATOR lull_array *lull_array_new(size_t length)
{
    size_t bytes = length < SIZE_MAX / WORD ? sizeof(lull_array) + length * WORD : SIZE_MAX;
    lull_array *array = lull_allocate_(type_layouts[TYPE_ARRAY]->header, bytes);
    if (array)
        array->lull_length_ = length;
    return array;
}

uint64_t lull_identity_hash(const void *pointer)
{
    uintptr_t object = (uintptr_t)pointer;
    if (!visit_finds_in_heap(pointer))
        return hash_mix(object);
    VISIT_ATTACHED(gc);
    if (!gc || !heap_contains(&gc->heap, object))
        return hash_mix(object);
    if (!mutator_current())
        error_fatal("could not take an identity hash: %s", error_last());
    mutator *self = runtime_enter("take an identity hash");
    no_safepoint_begin(self);
    bool is_plain = heap_is_plain(&gc->heap, object);
    uint64_t header = is_plain ? 0 : header_of(object), hash;
    if (is_plain) {
        hash = hash_mix(object);
    } else if (!header_words(header)) {
        hash = prefix_of(object)->hash;
    } else if (header & HEADER_HASH_STORED) {
        hash = *(const uint64_t *)object_end(object, header);
    } else {
        uint64_t salted = header | HEADER_HASHED | (load_relaxed(gc->counters.pauses.count) & SALT_MASK) << SALT_SHIFT;
        /* relaxed: the header is all that changes. If it fails, another thread has chosen the salt. */
        if (!(header & HEADER_HASHED) &&
            atomic_compare_exchange_strong_explicit(header_word(object), &header, salted, memory_order_relaxed,
                                                    memory_order_relaxed))
            header = salted;
        hash = heap_address_hash(&gc->heap, object, header);
    }
    no_safepoint_end(self);
    return hash;
}

void lull_type_register_(lull_type_ *type)
{
    types_register(type);
}
