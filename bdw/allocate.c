/* Allocating, freeing and finding objects. */
#include "layer.h"

#include <errno.h>
#include <string.h>

enum { GRANULE = 16, BATCH_BYTES = 4096, MOST_IN_BATCH = 128 };

static void *return_null(UNUSED size_t bytes)
{
    return NULL;
}

_Atomic unsigned attention = NOT_STARTED;
_Atomic word freed_bytes;
int GC_all_interior_pointers = 1;
word GC_non_gc_bytes;
EXPORTED void *(*GC_oom_fn)(size_t bytes) = return_null;

ACCESSORS(oom_fn, GC_oom_fn)
ACCESSORS(all_interior_pointers, GC_all_interior_pointers)
ACCESSORS(non_gc_bytes, GC_non_gc_bytes)

/* With interior pointers, one just past the end must still point into the object. */
size_t padded(size_t bytes)
{
    return bytes + (GC_all_interior_pointers && bytes != SIZE_MAX);
}

__attribute__((noinline)) static void *run_out_of_memory(size_t bytes)
{
    warn("GC Warning: out of memory, with a heap of %lu MiB\n", lull()->usage().capacity >> 20);
    return GC_oom_fn(bytes);
}

/* Null if memory has run out. While nothing is collected, what is freed must be used again. */
static void *try_to_allocate(size_t bytes, bool is_scanned, const lull_layout *layout)
{
    const lull_embedding *calls = lull();
    unsigned reasons = atomic_load_explicit(&attention, memory_order_relaxed);
    if (reasons & COLLECTION_ASKED &&
        atomic_fetch_and_explicit(&attention, ~(unsigned)COLLECTION_ASKED, memory_order_acquire) & COLLECTION_ASKED) {
        calls->collect(LULL_COLLECT_AS_ASKED);
        reasons = atomic_load_explicit(&attention, memory_order_relaxed);
    }
    if (reasons & FINALIZERS_QUEUED)
        attend_to_finalizers();
    void *object = reasons & HAS_FREED ? calls->reuse(bytes, is_scanned, layout)
                   : layout            ? calls->allocate_described(bytes, layout)
                   : is_scanned        ? calls->allocate_scanned(bytes)
                                       : calls->allocate_bytes(bytes);
    if (layout)
        watch_if_disclaimed(object, false);
    return object;
}

void *allocate(size_t bytes, bool is_scanned, const lull_layout *layout)
{
    void *object = try_to_allocate(bytes, is_scanned, layout);
    return object ? object : run_out_of_memory(bytes);
}

static inline void *allocate_quickly(size_t bytes, bool is_scanned)
{
    if (UNLIKELY(atomic_load_explicit(&attention, memory_order_acquire))) /* pairs with start */
        return allocate(padded(bytes), is_scanned, NULL);
    const lull_embedding *calls = atomic_load_explicit(&started, memory_order_relaxed);
    void *object = (is_scanned ? calls->allocate_scanned : calls->allocate_bytes)(padded(bytes));
    return UNLIKELY(!object) ? run_out_of_memory(bytes) : object;
}

void *GC_malloc(size_t bytes)
{
    return allocate_quickly(bytes, true);
}

void *GC_malloc_atomic(size_t bytes)
{
    return allocate_quickly(bytes, false);
}

void *allocate_uncollectable(size_t bytes, bool is_scanned, const lull_layout *layout)
{
    void *object = try_to_allocate(bytes, is_scanned, layout);
    if (!object || !lull()->keep(object))
        return run_out_of_memory(bytes);
    __atomic_fetch_add(&GC_non_gc_bytes, lull()->find(object).bytes, __ATOMIC_RELAXED);
    return object;
}

void *GC_malloc_uncollectable(size_t bytes)
{
    return allocate_uncollectable(bytes, true, NULL);
}

void *GC_malloc_atomic_uncollectable(size_t bytes)
{
    return allocate_uncollectable(bytes, false, NULL);
}

EXPORTED void *GC_malloc_ignore_off_page(size_t bytes) __attribute__((alias("GC_malloc")));
EXPORTED void *GC_malloc_stubborn(size_t bytes) __attribute__((alias("GC_malloc")));
EXPORTED void *GC_malloc_atomic_ignore_off_page(size_t bytes) __attribute__((alias("GC_malloc_atomic")));

static bool is_power_of_two(size_t number)
{
    return number && !(number & (number - 1));
}

EXPORTED void *GC_memalign(size_t alignment, size_t bytes)
{
    if (alignment <= GRANULE)
        return GC_malloc(bytes);
    if (!is_power_of_two(alignment))
        return NULL;
    /* The object is padded to its alignment, so that a freed one can serve. */
    if (atomic_load_explicit(&attention, memory_order_relaxed) & HAS_FREED && bytes < SIZE_MAX - alignment) {
        char *object = GC_malloc(bytes + alignment);
        return object ? object + (-(uintptr_t)object & (alignment - 1)) : NULL;
    }
    void *object = lull()->allocate_aligned(alignment, padded(bytes));
    return object ? object : run_out_of_memory(bytes);
}

EXPORTED int GC_posix_memalign(void **result, size_t alignment, size_t bytes)
{
    if (alignment < sizeof(void *) || !is_power_of_two(alignment))
        return EINVAL;
    void *object = GC_memalign(alignment, bytes);
    if (object)
        *result = object;
    return object ? 0 : ENOMEM;
}

char *GC_strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = GC_malloc_atomic(length + 1);
    if (!copy) {
        errno = ENOMEM;
        return NULL;
    }
    copy[length] = '\0';
    return memcpy(copy, text, length);
}

char *GC_strdup(const char *text)
{
    return text ? GC_strndup(text, SIZE_MAX) : NULL;
}

/* The links of pointer-free objects keep nothing alive, so the array holds the batch until the program has it. */
EXPORTED void GC_generic_malloc_many(size_t bytes, int kind, void **result)
{
    void *batch[MOST_IN_BATCH], *list = NULL;
    size_t wanted = BATCH_BYTES / (bytes > BATCH_BYTES / MOST_IN_BATCH ? bytes : BATCH_BYTES / MOST_IN_BATCH),
           count = 0;
    bytes = bytes ? bytes : GRANULE;
    do {
        batch[count] = kind > KIND_NORMAL ? GC_generic_malloc(bytes, kind)
                       : count ? (kind == KIND_NORMAL ? lull()->allocate_scanned : lull()->allocate_bytes)(bytes)
                               : try_to_allocate(bytes, kind == KIND_NORMAL, NULL);
    } while (batch[count] && ++count < wanted && !(atomic_load_explicit(&attention, memory_order_relaxed) & HAS_FREED));
    for (size_t i = count; i--; list = batch[i])
        *(void **)batch[i] = list;
    *result = list;
    explicit_bzero(batch, count * sizeof *batch);
}

EXPORTED void *GC_malloc_many(size_t bytes)
{
    void *list;
    GC_generic_malloc_many(padded(bytes), KIND_NORMAL, &list);
    return list;
}

/* The next collection finds an object that is not offered for reuse. */
void GC_free(void *pointer)
{
    if (!pointer)
        return;
    const lull_embedding *calls = lull();
    lull_plain_object object = calls->find(pointer);
    if (!object.start)
        return;
    atomic_fetch_add_explicit(&freed_bytes, object.bytes, memory_order_relaxed);
    if (object.layout)
        watch_if_disclaimed(pointer, true);
    if (object.layout && object.layout->trace) { /* which minor cycles go on calling, since it stays marked */
        LOCKED;
        memset(object.start, 0, object.bytes);
    }
    if (calls->release(object.start))
        __atomic_fetch_sub(&GC_non_gc_bytes, object.bytes, __ATOMIC_RELAXED);
    if (!callbacks.forbids_collection())
        return;
    calls->free(object);
    if (!(atomic_load_explicit(&attention, memory_order_relaxed) & HAS_FREED))
        atomic_fetch_or_explicit(&attention, HAS_FREED, memory_order_relaxed);
}

void *GC_realloc(void *pointer, size_t bytes)
{
    if (!pointer)
        return GC_malloc(bytes);
    if (!bytes) {
        GC_free(pointer);
        return NULL;
    }
    lull_plain_object old = lull()->find(pointer);
    if (!old.start)
        fail("GC_realloc got %p, which is no object of the collector's", pointer);
    size_t room = old.bytes - (size_t)((char *)pointer - old.start), needed = padded(bytes);
    if (needed <= room && (needed > room / 2 || room <= GRANULE)) {
        if (old.is_scanned) /* what is cut off must keep nothing alive */
            memset((char *)pointer + bytes, 0, room - bytes);
        return pointer;
    }
    /* Room to grow into, or many small steps would copy a large object as often. */
    size_t ahead = room > BATCH_BYTES && needed > room && needed < room + room / 8 ? room + room / 8 : needed;
    bool is_kept = lull()->is_kept(old.start);
    void *fresh = (is_kept ? allocate_uncollectable : allocate)(ahead, old.is_scanned, old.layout);
    if (!fresh)
        return NULL;
    memcpy(fresh, pointer, bytes < room ? bytes : room);
    if (is_kept || old.layout || callbacks.forbids_collection())
        GC_free(pointer);
    return fresh;
}

void *GC_base(void *pointer)
{
    return started ? lull()->find(pointer).start : NULL;
}

EXPORTED size_t GC_size(const void *object)
{
    return lull()->find(object).bytes;
}

EXPORTED int GC_is_heap_ptr(const void *pointer)
{
    return GC_base((void *)pointer) != NULL;
}

typedef struct enumeration {
    void (*visit)(void *object, size_t bytes, void *data);
    void *data;
} enumeration;

static void enumerate(void *context, lull_plain_object object)
{
    const enumeration *order = context;
    order->visit(object.start, object.bytes, order->data);
}

EXPORTED void GC_enumerate_reachable_objects_inner(void (*visit)(void *, size_t, void *), void *data)
{
    lull()->visit_objects(enumerate, &(enumeration){visit, data});
}
