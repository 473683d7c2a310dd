/* lull_malloc and its family. Each object has a byte more than was asked for, so that a pointer just past its end still
 * points into it. */
#include "runtime/plain/malloc.h"

#include "collectors/phases/plain_mode.h"
#include "heap/large.h"
#include "heap/locate.h"
#include "runtime/core/adoption.h"
#include "runtime/core/visit.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/objects/allocate.h"
#include "support/metadata.h"

#include <string.h>

#define LARGEST_ALIGNMENT ((size_t)1 << 30)

static void *enter_plain_mode(void *found)
{
    collector *gc = runtime_collector();
    world_lock(&gc->world);
    bool good = plain_mode_enter(gc, found);
    world_unlock(&gc->world);
    return good ? gc : NULL;
}

static mutator *enter_for_the_first_time(void)
{
    KEEP_ERRNO;
    if (!mutator_current() && !runtime_collector() && lull_init(NULL) != 0)
        return NULL;
    mutator *self = runtime_enter("allocate");
    if (!self || self->plain)
        return self;
    /* acquire: pairs with plain_begin. */
    if (!atomic_load_explicit(&runtime_collector()->heap.plain.in_use, memory_order_acquire)) {
        globals found; /* without a lock of lull's, since a library's constructor may allocate */
        if (!globals_init(&found) || !runtime_adopt_all_threads() || !safe_call(self, enter_plain_mode, &found))
            return NULL;
    }
    self->plain = metadata_allocate(sizeof *self->plain);
    return self->plain ? self : NULL;
}

mutator *plain_enter(void)
{
    mutator *self = mutator_current();
    return LIKELY(self && self->plain && !mutator_is_safe(self)) ? self : enter_for_the_first_time();
}

static void *take_from_own_block(mutator *self, size_t bytes, plain_kind kind)
{
    plain_cache *cache = &self->plain->of[kind][plain_class_for(bytes)];
    no_safepoint_begin(self);
    bool has_more = cache->free || plain_refill_from_own(&runtime_collector()->heap, cache, kind);
    void *object = has_more ? (void *)plain_take(cache) : NULL;
    __asm__ volatile("" : "+r"(object)); /* a stop must find the pointer itself */
    no_safepoint_end(self);
    return object;
}

static void *touch_neighbours(void *object)
{
    heap *heap = &runtime_collector()->heap;
    heap_touch_neighbours(heap, heap_index_of(heap, (uintptr_t)object),
                          heap_kind_of(heap, (uintptr_t)object) == REGION_PLAIN);
    return object;
}

/* A first touch can take milliseconds, and a stop would wait for it. So the thread that starts a region, while it is
 * safe, touches those that come next. A small program keeps its few pages. */
static void *touch_ahead(mutator *self, void *object)
{
    const heap *heap = &runtime_collector()->heap;
    uintptr_t address = (uintptr_t)object;
    bool starts_region = (address & (heap->region_bytes - 1)) == 0 && heap_has(heap, address, HAS_BLOCKS);
    return starts_region && load_relaxed(heap->plain.region_bytes) > 4 * HUGE_PAGE
               ? safe_call(self, touch_neighbours, object)
               : object;
}

ALLOCATOR __attribute__((noinline)) static void *allocate_slowly(size_t bytes, plain_kind kind)
{
    lull_set_no_safepoint_(lull_self_(), 0);
    mutator *self = plain_enter();
    if (!self) {
        error_warn("could not allocate: %s", error_last());
        errno = ENOMEM;
        return NULL;
    }
    bool must_assist = load_relaxed(runtime_collector()->marker.precleaner.pressure);
    void *object = bytes <= PLAIN_LARGEST && !must_assist ? take_from_own_block(self, bytes, kind) : NULL;
    /* A small object has no header, so there it only tells the kinds apart. */
    uint64_t header = kind == PLAIN_BYTES                              ? PLAIN_BYTES_HEADER
                      : kind == PLAIN_SCANNED || bytes > PLAIN_LARGEST ? PLAIN_HEADER
                                                                       : 0;
    return object ? object : touch_ahead(self, runtime_allocate(header, bytes, SPACE_PLAIN));
}

/* A no-safepoint section like that of lull_allocate_aligned_: a request to stop sends it to the slow path. */
HOT void *allocate_exactly(size_t bytes, plain_kind kind)
{
    mutator *self = mutator_current();
    if (UNLIKELY(bytes > PLAIN_LARGEST || !self || !self->plain || mutator_is_safe(self)))
        return allocate_slowly(bytes, kind);
    plain_cache *cache = &self->plain->of[kind][plain_class_for(bytes)];
    lull_set_no_safepoint_(&self->fast, 1);
    if (UNLIKELY(!cache->free || __atomic_load_n(&self->fast.poll, __ATOMIC_RELAXED))) /* relaxed: only a hint */
        return allocate_slowly(bytes, kind);
    void *object = (void *)plain_take(cache);
    __asm__ volatile("" : "+r"(object)); /* as above */
    lull_set_no_safepoint_(&self->fast, 0);
    return object;
}

ALLOCATOR void *plain_allocate(size_t bytes, plain_kind kind)
{
    return allocate_exactly(bytes, kind);
}

ALLOCATOR void *plain_allocate_scanned(size_t bytes)
{
    return allocate_exactly(bytes, PLAIN_SCANNED);
}

ALLOCATOR void *plain_allocate_bytes(size_t bytes)
{
    return allocate_exactly(bytes, PLAIN_BYTES);
}

ALLOCATOR void *lull_malloc(size_t bytes)
{
    return allocate_exactly(lull_add_sizes_(bytes, 1), PLAIN_SCANNED);
}

ALLOCATOR void *lull_malloc_bytes(size_t bytes)
{
    return allocate_exactly(lull_add_sizes_(bytes, 1), PLAIN_BYTES);
}

ALLOCATOR void *lull_calloc(size_t count, size_t size)
{
    size_t bytes;
    return lull_malloc(__builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

ALLOCATOR void *plain_allocate_aligned(size_t alignment, size_t bytes, plain_kind kind)
{
    if (!alignment || alignment & (alignment - 1) || alignment > LARGEST_ALIGNMENT) {
        error_set("An alignment must be a power of two up to 1 GiB, not %zu.", alignment);
        errno = EINVAL;
        return NULL;
    }
    for (unsigned size_class = 0; size_class < PLAIN_CLASSES; size_class++)
        if (plain_class_bytes[size_class] >= bytes && plain_class_bytes[size_class] % alignment == 0)
            return plain_allocate(plain_class_bytes[size_class], kind);
    size_t padded = lull_add_sizes_(MAX(bytes, PLAIN_LARGEST + 1), less_or_zero(alignment, PLAIN_GRAIN));
    uintptr_t object = (uintptr_t)plain_allocate(padded, kind);
    if (object)
        prefix_of(object)->inset = (uint32_t)(round_up(object, alignment) - object);
    return (void *)round_up(object, alignment);
}

ALLOCATOR void *lull_aligned_alloc(size_t alignment, size_t bytes)
{
    return plain_allocate_aligned(alignment, lull_add_sizes_(bytes, 1), PLAIN_SCANNED);
}

/* The signal may stop the thread half-way, for a pause that swaps the bits which say what is allocated. */
static uintptr_t object_around(const heap *heap, uintptr_t address)
{
    for (;;) {
        uint64_t epoch = heap->live_epoch;
        atomic_signal_fence(memory_order_seq_cst);
        uintptr_t object = heap_is_plain(heap, address) ? heap_object_containing(heap, address) : 0;
        atomic_signal_fence(memory_order_seq_cst);
        if (epoch == heap->live_epoch)
            return object;
    }
}

plain_object plain_find(const heap *heap, const void *pointer)
{
    uintptr_t address = (uintptr_t)pointer, object = object_around(heap, address);
    if (!object)
        return (plain_object){0};
    region_kind kind = heap_kind_of(heap, object);
    if (kind != REGION_LARGE)
        return (plain_object){(char *)object, heap_plain_slot(heap, object).bytes,
                              kind == REGION_PLAIN ? PLAIN_SCANNED : PLAIN_BYTES};
    const large_prefix *prefix = prefix_of(object);
    return address < object + prefix->inset
               ? (plain_object){0}
               : (plain_object){(char *)object + prefix->inset, prefix->bytes - prefix->inset,
                                header_of(object) == PLAIN_HEADER ? PLAIN_SCANNED : PLAIN_BYTES};
}

ALLOCATOR void *plain_resize(const heap *heap, plain_object old, size_t bytes, size_t spare)
{
    size_t needed = lull_add_sizes_(bytes, spare);
    if (needed <= old.bytes && (needed > old.bytes / 2 || old.bytes == PLAIN_GRAIN)) {
        if (old.kind == PLAIN_SCANNED) /* what is cut off must keep nothing alive */
            memset(old.start + bytes, 0, old.bytes - bytes);
        return old.start;
    }
    /* Room to grow into, or many small steps would copy a large object as often. */
    size_t ahead = old.bytes + old.bytes / 4;
    bool looks_ahead = needed > MAX(old.bytes, PLAIN_LARGEST) && ahead < heap_free_bytes(heap) / 4;
    void *fresh = plain_allocate(looks_ahead ? MAX(needed, ahead) : needed, old.kind);
    return fresh ? memcpy(fresh, old.start, MIN(bytes, old.bytes)) : NULL;
}

ALLOCATOR void *lull_realloc(void *pointer, size_t bytes)
{
    if (!pointer)
        return lull_malloc(bytes);
    const collector *gc = runtime_collector() && runtime_enter("allocate") ? runtime_collector() : NULL;
    plain_object old = gc ? plain_find(&gc->heap, pointer) : (plain_object){0};
    if (old.start != pointer)
        error_fatal("lull_realloc got %p, which %s", pointer,
                    old.start ? "points into an object and not to its start"
                              : "did not come from lull_malloc or its family");
    return plain_resize(&gc->heap, old, bytes, 1);
}
