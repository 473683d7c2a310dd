/* Stores into old objects, and copying references. barriers/write_barrier.h says why they are safe. */
#include "runtime/objects/store.h"
#include "barriers/store_shadow.h"
#include "collectors/control/allocation_failure.h"
#include "collectors/control/concurrent.h"
#include "heap/types.h"
#include "runtime/core/attach.h"

#include <string.h>

enum { LONGEST_BACKLOG = 32 };

void store_help_collector(collector *gc, mutator *self)
{
    self->has_filled_buffer = false;
    if (remembered_is_too_long(&gc->barrier.log))
        safe_call(self, allocation_shorten_log, gc);
    else if (collector_phase(gc) == PHASE_MARKING && !self->satb_buffer &&
             add_relaxed(gc->cycle.backlog, 1) > LONGEST_BACKLOG)
        safe_call(self, concurrent_assist, gc);
}

HOT mutator *begin_store(void)
{
    mutator *self = mutator_current();
    if (UNLIKELY(!self || mutator_is_safe(self)))
        self = runtime_enter_or_abort("store a reference");
    SCHEDULE_POINT(BEFORE_STORE);
    no_safepoint_begin(self);
    return self;
}

HOT void end_store(mutator *self, void **slot, const void *before, const void *after)
{
    collector *gc = runtime_collector();
    SCHEDULE_POINT(STORE_UNRECORDED);
    /* The inline test can be wrong for memory outside the heap, which shares the table's entries. */
    if (heap_has(&gc->heap, (uintptr_t)slot, TAKES_BARRIER) && !heap_is_plain(&gc->heap, (uintptr_t)slot))
        barrier_record(&gc->barrier, self, (uintptr_t *)slot, (uintptr_t)before, (uintptr_t)after);
    store_end_section(gc, self);
}

/* Under VerifyStores: all three kinds of store, with a null `expected` for the two that always succeed. */
__attribute__((noinline, cold)) static void *store_with_shadow(mutator *self, void **slot, const void *const *expected,
                                                               const void *value)
{
    const heap *heap = &runtime_collector()->heap;
    pthread_mutex_lock(&heap->shadow->lock);
    void *before = expected ? (void *)*expected : __atomic_exchange_n(slot, (void *)value, __ATOMIC_ACQ_REL);
    bool stored = !expected ||
                  __atomic_compare_exchange_n(slot, &before, (void *)value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    if (stored && heap_contains(heap, (uintptr_t)slot))
        *store_shadow_of(heap, (uintptr_t *)slot) = store_digest((uintptr_t)value);
    pthread_mutex_unlock(&heap->shadow->lock);
    if (stored)
        end_store(self, slot, before, value);
    else
        no_safepoint_end(self);
    return before;
}

/* The orders from here on are those of the inline paths. */
__attribute__((noinline)) static void store_and_record(void **slot, const void *value)
{
    mutator *self = begin_store();
    if (UNLIKELY(runtime_collector()->heap.shadow)) {
        store_with_shadow(self, slot, NULL, value);
        return;
    }
    void *before = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    __atomic_store_n(slot, (void *)value, __ATOMIC_RELEASE);
    end_store(self, slot, before, value);
}

/* Most stores between old objects need no record, and so need not wait for the old value. Such a store often misses
 * the cache, and later ones queue behind it. So this path saves no register: its calls are all tail calls. */
void lull_store_slow_(void **slot, const void *value)
{
    mutator *self = mutator_current();
    if (LIKELY(self && !mutator_is_safe(self)) && no_safepoint_try_begin(self)) {
        const heap *heap = &runtime_collector()->heap;
        if (!heap->marking && !heap->shadow && !heap_has(heap, (uintptr_t)value, IS_REMEMBERED | IS_LARGE)) {
            SCHEDULE_POINT(STORE_UNRECORDED);
            __atomic_store_n(slot, (void *)value, __ATOMIC_RELEASE);
            no_safepoint_end(self);
            return;
        }
        no_safepoint_end_without_poll(self);
    }
    store_and_record(slot, value);
}

bool lull_cas_slow_(void **slot, const void *expected, const void *desired)
{
    mutator *self = begin_store();
    if (UNLIKELY(runtime_collector()->heap.shadow))
        return store_with_shadow(self, slot, &expected, desired) == expected;
    void *seen = (void *)expected;
    if (!__atomic_compare_exchange_n(slot, &seen, (void *)desired, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
        no_safepoint_end(self);
        return false;
    }
    end_store(self, slot, expected, desired);
    return true;
}

void *lull_exchange_slow_(void **slot, const void *value)
{
    mutator *self = begin_store();
    if (UNLIKELY(runtime_collector()->heap.shadow))
        return store_with_shadow(self, slot, NULL, value);
    void *before = __atomic_exchange_n(slot, (void *)value, __ATOMIC_ACQ_REL);
    end_store(self, slot, before, value);
    return before;
}

void lull_index_failed_(size_t index, size_t length)
{
    error_fatal("index %zu is out of range for an array of length %zu", index, length);
}

/* Copies word by word, in the direction that an overlap needs. A null `type` makes every word a reference. */
static void copy_words(const layout *type, void **to, void *const *from, size_t words)
{
    bool backward = from && (uintptr_t)to > (uintptr_t)from;
    for (size_t done = 0; done < words; done++) {
        size_t word = backward ? words - 1 - done : done;
        if (!type || layout_run_at(type, word % (type->bytes / WORD))) {
            lull_store_(to + word, from ? lull_load_(from + word) : NULL);
            lull_safepoint();
        } else if (from) {
            memmove(to + word, from + word, WORD);
        } else {
            memset(to + word, 0, WORD);
        }
    }
    lull_keep_alive(to);
    lull_keep_alive(from);
}

void lull_copy_(const lull_type_ *type, void *to, const void *from, size_t count)
{
    const layout *shape = layout_of(type->header);
    if (shape->run_count)
        copy_words(shape, to, from, count * type->size / WORD);
    else if (from)
        memmove(to, from, count * type->size);
    else
        memset(to, 0, count * type->size);
}

static void **checked_slots(const lull_array *array, size_t start, size_t count)
{
    if (start > array->lull_length_ || count > array->lull_length_ - start)
        error_fatal("%zu slots from index %zu are out of range for an array of length %zu", count, start,
                    array->lull_length_);
    return (void **)(array + 1) + start;
}

void lull_array_copy(lull_array *to, size_t at, const lull_array *from, size_t start, size_t count)
{
    copy_words(NULL, checked_slots(to, at, count), checked_slots(from, start, count), count);
}
