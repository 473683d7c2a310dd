/* An embedder's objects: describing, finding and reusing them.
 *
 * A freed object stays allocated, so reusing it is like any other store. The lists are dropped when marking ends. */
#include "collectors/parts/embedder_roots.h"
#include "runtime/embedder/calls.h"
#include "runtime/plain/malloc.h"

#include <string.h>

/* Above the blocks' classes, each power of two has eight. */
enum { STEP_BITS = 3, FIRST_LARGE_POWER = __builtin_ctz(PLAIN_LARGEST) };

#define WORTH_RELEASING (256 * KIB)

static void trace_nothing(UNUSED void *object, UNUSED size_t bytes, UNUSED const lull_layout *layout)
{
}

/* Of a freed object that had a `trace`. It may stay marked for many cycles, while its link goes stale. */
static const lull_layout freed_layout = {.trace = trace_nothing};

static void *describe(void *start, const lull_layout *layout)
{
    if (!start)
        return NULL;
    const heap *heap = &runtime_collector()->heap;
    uintptr_t object = (uintptr_t)start;
    size_t bytes = plain_find(heap, start).bytes;
    mutator *self = mutator_current();
    no_safepoint_begin(self);
    if (bytes > PLAIN_LARGEST)
        atomic_store(&prefix_of(object)->is_described, true);
    const lull_layout *before = atomic_exchange(described_layout_word(object, bytes), layout);
    atomic_thread_fence(memory_order_seq_cst); /* INV-TRACED */
    bool is_listed = before && before->trace;  /* if it is marked: it was freed and is being reused */
    if (heap->marking && !is_listed && heap_is_marked(heap, object))
        embedder_note_marked(embedder_current(), object, bytes);
    no_safepoint_end(self);
    return start;
}

void *embedded_allocate_described(size_t bytes, const lull_layout *layout)
{
    return describe(plain_allocate(lull_add_sizes_(bytes, WORD), PLAIN_DESCRIBED), layout);
}

void *embedded_allocate_aligned(size_t alignment, size_t bytes)
{
    return plain_allocate_aligned(alignment, bytes, PLAIN_SCANNED);
}

lull_plain_object embedded_find(const void *pointer)
{
    const heap *heap = &runtime_collector()->heap;
    plain_object found = plain_find(heap, pointer);
    lull_plain_object object = {found.start, found.bytes, .is_scanned = found.kind != PLAIN_BYTES};
    if (found.start && object.is_scanned && heap_is_described(heap, (uintptr_t)found.start)) {
        const lull_layout *layout = described_layout((uintptr_t)found.start, found.bytes);
        object.layout = layout == &freed_layout ? NULL : layout;
        object.bytes -= WORD;
    }
    return object;
}

void embedded_visit_objects(lull_object_visitor *visit, void *context)
{
    const heap *heap = &runtime_collector()->heap;
    for (uintptr_t address = heap->start; address < heap_region_start(heap, load_relaxed(heap->region_end));) {
        lull_plain_object object = embedded_find((const void *)address);
        if (object.start)
            visit(context, object);
        address = object.start ? round_up((uintptr_t)object.start + object.bytes, PLAIN_GRAIN)
                  : heap_kind_of(heap, address) == REGION_FREE ? heap_region_end(heap, heap_index_of(heap, address))
                                                               : address + PLAIN_GRAIN;
    }
}

static unsigned step_shift(size_t bytes)
{
    return 63 - (unsigned)__builtin_clzll(bytes) - STEP_BITS;
}

/* The largest class that an object of this size can serve. */
static uintptr_t *list_for(plain_kind kind, size_t bytes)
{
    if (bytes <= PLAIN_LARGEST)
        return &embedder_current()->freed[kind][plain_class_for(bytes)];
    size_t powers = step_shift(bytes) + STEP_BITS - FIRST_LARGE_POWER;
    size_t steps = (bytes >> step_shift(bytes)) - (1 << STEP_BITS);
    return &embedder_current()->freed[kind][PLAIN_CLASSES + (powers << STEP_BITS) + steps];
}

static plain_kind kind_of(bool is_scanned, const lull_layout *layout)
{
    return layout ? PLAIN_DESCRIBED : is_scanned ? PLAIN_SCANNED : PLAIN_BYTES;
}

void embedded_free(lull_plain_object object)
{
    size_t bytes = object.bytes + (object.layout ? WORD : 0);
    uintptr_t start = heap_referent(&runtime_collector()->heap, (uintptr_t)object.start);
    if (!start)
        return;
    bytes += (uintptr_t)object.start - start; /* an aligned one starts earlier */
    object.start = (char *)start;
    if (bytes >= WORTH_RELEASING)
        mapping_release(object.start, object.bytes);
    embedded_lock();
    if (object.layout && object.layout->trace)
        atomic_store(described_layout_word(start, bytes), &freed_layout);
    uintptr_t *list = list_for(kind_of(object.is_scanned, object.layout), bytes);
    *(uintptr_t *)object.start = *list;
    *list = (uintptr_t)object.start;
    embedded_unlock();
}

void *embedded_reuse(size_t bytes, bool is_scanned, const lull_layout *layout)
{
    const heap *heap = &runtime_collector()->heap;
    plain_kind kind = kind_of(is_scanned, layout);
    if (bytes > heap->max_bytes || !plain_enter())
        return NULL;
    bytes += layout ? WORD : 0;
    if (bytes > PLAIN_LARGEST)
        bytes = round_up(bytes, (size_t)1 << step_shift(bytes));
    embedded_lock();
    uintptr_t *list = list_for(kind, bytes);
    void *object = (void *)*list;
    if (object)
        *list = *(const uintptr_t *)object;
    __asm__ volatile("" : "+r"(object)); /* a stop must find the pointer itself */
    embedded_unlock();
    if (object && bytes > PLAIN_LARGEST)
        prefix_of((uintptr_t)object)->inset = 0;
    if (!object)
        object = plain_allocate(bytes, kind);
    else if (kind != PLAIN_BYTES)
        memset(object, 0, embedded_find(object).bytes);
    return layout ? describe(object, layout) : object;
}
