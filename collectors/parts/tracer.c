#include "collectors/parts/tracer.h"

#include "collectors/parts/embedder_roots.h"
#include "collectors/parts/mark_item.h"
#include "heap/large.h"
#include "heap/plain.h"
#include "support/foreign_memory.h"
#include "support/memcheck.h"

/* Items wait in a ring while their memory is fetched. */
enum { RING = 16 };
enum { WORK_PER_ROUND = 256, SLICE_BYTES = 128 * WORD, SLICE_WORK = 16, PAGE_WORK = 64 };

#define SEGMENT_BYTES (64 * KIB) /* of a large object, which several threads can then scan */

/* The program writes plain memory while it is scanned, and a global may be a sanitizer's red zone. */
#define READS_PLAIN_MEMORY __attribute__((no_sanitize("address", "thread")))

tracer tracer_for(const marker *marker)
{
    const heap *heap = marker->parts->heap;
    return (tracer){.heap = heap,
                    .has_plain = heap_has_plain(heap),
                    .is_under_valgrind = RUNNING_ON_VALGRIND,
                    .queues_bytes = load_relaxed(marker->ephemerons.stage) == EPHEMERONS_WATCHING,
                    .misses = marker->misses,
                    .embedder = marker->parts->embedder};
}

/* Ambiguous words */

static void note_miss(const tracer *self, uintptr_t word)
{
    size_t number = (word - self->heap->start) / WORD;
    if (self->misses) /* relaxed: it is read in a pause */
        atomic_fetch_or_explicit(&self->misses[number / 64], (uint64_t)1 << number % 64, memory_order_relaxed);
}

/* False if the address is in no old object's own words. Promotion may be setting bits meanwhile, lowest first. */
static bool grey_object_around(tracer *self, uintptr_t address)
{
    const heap *heap = self->heap;
    region_kind kind = heap_in_snapshot(heap, address) ? heap_kind_of(heap, address) : REGION_FREE;
    uintptr_t object = 0;
    if (kind == REGION_LARGE) {
        object = large_object_containing(heap, address);
    } else if (kind_has(kind, HAS_BITMAP) && bitmap_test(heap->live, address)) {
        atomic_thread_fence(memory_order_acquire); /* pairs with bitmap_or, for the earlier bits and the object */
        object = bitmap_object_containing(heap->live, address);
    }
    if (object && !heap_is_marked(heap, object))
        work_push(&self->work, object);
    else if (object && kind == REGION_LARGE) /* a new plain one looks marked until plain_add_large */
        note_miss(self, address);
    return object != 0;
}

/* For a word that points into no block, or to the very start of one. */
__attribute__((noinline)) static void grey_other_word(tracer *self, uintptr_t word)
{
    if (grey_object_around(self, word))
        return;
    note_miss(self, word);
    if (word % WORD == 0)
        grey_object_around(self, word - 1); /* it may be just past the end */
}

static void queue_words(void *self, uintptr_t start, uintptr_t end)
{
    work_push(&((tracer *)self)->work, item_for_words(start, end - start));
}

/* For a small one that has just been marked. */
__attribute__((noinline)) static void queue_described(tracer *self, uintptr_t object, size_t bytes)
{
    embedder_note_marked(self->embedder, object, bytes);
    described_visit(object, bytes, object, object + bytes, queue_words, self);
}

/* The heap's geometry, where the compiler can see that stores do not change it. */
typedef struct plain_view {
    uintptr_t start;
    size_t bytes;
    plain_block *blocks;
    unsigned live;
} plain_view;

HOT plain_view view_of(const heap *heap)
{
    return (plain_view){heap->start, heap->reserved_bytes, heap->plain.blocks, heap->plain.live};
}

/* A small plain object is marked at once, and queued only to be scanned. */
HOT void mark_word(tracer *self, plain_view heap, uintptr_t word)
{
    plain_block *block = &heap.blocks[(word - heap.start) / PLAIN_BLOCK];
    uint64_t shape = load_relaxed(block->shape);
    if (UNLIKELY(!shape || word % PLAIN_BLOCK == 0)) {
        grey_other_word(self, word);
        if (!shape)
            return;
    }
    size_t number = shape_slot_at(shape, word);
    _Atomic uint64_t *bits = block->bits[number / 64];
    uint64_t bit = (uint64_t)1 << number % 64;
    if (load_relaxed(bits[!heap.live]) & bit)
        return;
    /* acquire: pairs with claiming, for the zeroes. */
    if (UNLIKELY(!(atomic_load_explicit(&bits[heap.live], memory_order_acquire) & bit))) {
        note_miss(self, word);
        return;
    }
    if (atomic_fetch_or(&bits[!heap.live], bit) & bit) /* seq_cst: INV-WRITTEN-PAGES */
        return;
    uintptr_t object = word - word % PLAIN_BLOCK + number * shape_bytes(shape);
    if (shape & SHAPE_IS_SCANNED)
        work_push(&self->work, item_for_words(object, shape_bytes(shape)));
    else if (UNLIKELY(shape & SHAPE_IS_DESCRIBED))
        queue_described(self, object, shape_bytes(shape));
    else if (UNLIKELY(self->queues_bytes))
        work_push(&self->work, item_for_words(object, 0));
}

/* Words wait in a ring while their blocks' bits are fetched. */
HOT void mark_word_later(tracer *self, plain_view heap, uintptr_t word)
{
    if (word - heap.start > heap.bytes)
        return;
    const plain_block *block = &heap.blocks[(word - heap.start) / PLAIN_BLOCK];
    __builtin_prefetch(block, 1);
    __builtin_prefetch((const char *)block + CACHE_LINE, 1);
    self->words[self->words_in++ % WORD_RING] = word;
    if (self->words_in - self->words_out == WORD_RING)
        mark_word(self, heap, self->words[self->words_out++ % WORD_RING]);
}

/* False if no word was waiting. */
HOT bool mark_next_word(tracer *self, plain_view heap)
{
    if (self->words_in == self->words_out)
        return false;
    mark_word(self, heap, self->words[self->words_out++ % WORD_RING]);
    return true;
}

/* Inlined only where there is no sanitizer. */
READS_PLAIN_MEMORY static inline uintptr_t read_word(uintptr_t address)
{
    return *(const volatile uintptr_t *)address;
}

/* A copied struct brings padding that was never written. */
__attribute__((noinline, cold)) static void scan_under_valgrind(tracer *self, uintptr_t start, uintptr_t end)
{
    for (; start < end; start += WORD)
        mark_word_later(self, view_of(self->heap), memcheck_defined(read_word(start)));
}

HOT void scan_words_of(tracer *self, plain_view heap, uintptr_t start, uintptr_t end)
{
    if (UNLIKELY(self->is_under_valgrind)) {
        scan_under_valgrind(self, start, end);
        return;
    }
    for (; start < end; start += WORD)
        mark_word_later(self, heap, read_word(start));
}

static void scan_words(void *self, uintptr_t start, uintptr_t end)
{
    scan_words_of(self, view_of(((const tracer *)self)->heap), start, end);
}

/* Objects */

static void scan_large_slice(tracer *self, uintptr_t object, uintptr_t from)
{
    /* acquire: a root may name the object while finish_large still clears it, and the real header comes after that. */
    uint64_t header = atomic_load_explicit(header_word(object), memory_order_acquire);
    uintptr_t end = object_end(object, header);
    if (from + SLICE_BYTES < end && (from + SLICE_BYTES - object) % SEGMENT_BYTES)
        work_push(&self->work, (from + SLICE_BYTES) | ITEM_CONTINUATION);
    if (header == PLAIN_HEADER && load_relaxed(prefix_of(object)->is_described))
        described_visit(object, end - object, from, from + SLICE_BYTES, scan_words, self);
    else if (header == PLAIN_HEADER)
        scan_words(self, from, MIN(from + SLICE_BYTES, end));
    else
        object_visit_between(object, header, from, from + SLICE_BYTES, tracer_grey_slot, self);
}

static void mark_large(tracer *self, uintptr_t object, uint64_t header)
{
    _Atomic uint64_t *marked = &prefix_of(object)->marked;
    uint64_t epoch = self->heap->mark_epoch;
    /* seq_cst: INV-WRITTEN-PAGES. */
    if (load_relaxed(*marked) >= epoch || atomic_exchange(marked, epoch) >= epoch ||
        !(header_has_references(header) || header == PLAIN_HEADER))
        return;
    if (atomic_load(&prefix_of(object)->is_described)) /* seq_cst: INV-TRACED */
        embedder_note_marked(self->embedder, object, prefix_of(object)->bytes);
    for (uintptr_t segment = object; segment < object_end(object, header); segment += SEGMENT_BYTES)
        work_push(&self->work, segment | ITEM_CONTINUATION);
}

/* These three return the work that it was. */
HOT size_t mark_typed(tracer *self, uintptr_t object)
{
    bitmap marks = self->heap->marks;
    if (bitmap_test(marks, object))
        return 1;
    uint64_t header = header_of(object);
    if (UNLIKELY(!header_words(header)))
        mark_large(self, object, header);
    else if (bitmap_add(marks, object, header_bytes(header), true))
        object_visit(object, header, tracer_grey_slot, self);
    return UNLIKELY(header & HEADER_COMPLEX) ? 1 + header_words(header) / 8 : 1;
}

__attribute__((noinline)) static size_t mark_other_item(tracer *self, uintptr_t item)
{
    const heap *heap = self->heap;
    uintptr_t address = item & ITEM_ADDRESS;
    if (item & ITEM_CONTINUATION) {
        scan_large_slice(self, large_object_of(heap, address), address);
        return SLICE_WORK;
    }
    if (item & ITEM_PAGE && item_words(item)) {
        foreign_visit_copies(address, address + item_words(item) * WORD, scan_words, self);
        return item_words(item) * WORD / PAGE * PAGE_WORK;
    }
    if (item & ITEM_PAGE) {
        plain_visit_scanned(heap, address, address + PAGE, true, queue_words,
                            self); /* so that they are fetched ahead */
        return PAGE_WORK;
    }
    /* A reference may point anywhere into a plain object. */
    region_kind kind = heap_kind_of(heap, item);
    if (kind_has(kind, HAS_BLOCKS)) {
        mark_word(self, view_of(heap), item);
        return 1;
    }
    /* A young pause may have queued a large object that is newer than the marking, and the next one freed it. */
    if (!kind_has(kind, IS_TENURED) || !heap_in_snapshot(heap, item))
        return 1;
    uintptr_t object = kind == REGION_LARGE ? large_object_of(heap, item) : item;
    return object ? mark_typed(self, object) : 1;
}

/* `has_plain` is a constant. */
HOT size_t mark_item(tracer *self, plain_view heap, uintptr_t item, bool has_plain)
{
    if (has_plain && LIKELY(item & ITEM_WORDS)) {
        uintptr_t start = item & ITEM_ADDRESS;
        scan_words_of(self, heap, start, start + item_words(item) * WORD);
        return 1 + item_words(item) / 8;
    }
    return has_plain || UNLIKELY(item & ITEM_CONTINUATION) ? mark_other_item(self, item) : mark_typed(self, item);
}

HOT size_t round_with(tracer *self, bool has_plain)
{
    uintptr_t ring[RING];
    plain_view heap = view_of(self->heap);
    size_t done = 0;
    for (size_t in = 0, out = 0;;) {
        while (done < WORK_PER_ROUND && in - out < RING && work_depth(&self->work)) {
            uintptr_t item = ring[in++ % RING] = work_pop(&self->work);
            if (has_plain && LIKELY(item & ITEM_WORDS)) {
                __builtin_prefetch((void *)(item & ITEM_ADDRESS));
                __builtin_prefetch((void *)((item & ITEM_ADDRESS) + 3 * WORD));
                continue;
            }
            __builtin_prefetch((void *)(item - WORD));
            __builtin_prefetch((void *)(item + WORD));
            __builtin_prefetch((void *)bitmap_word(self->heap->marks, item), 1);
        }
        if (in != out)
            done += mark_item(self, heap, ring[out++ % RING], has_plain);
        else if (!has_plain || !mark_next_word(self, heap))
            return done;
    }
}

size_t tracer_round(tracer *self)
{
    return self->has_plain ? round_with(self, true) : round_with(self, false);
}

uintptr_t tracer_step(tracer *self, uintptr_t item)
{
    uintptr_t object = item & ITEM_ADDRESS;
    bool is_new = item & ITEM_WORDS || (item == object && !heap_is_marked(self->heap, object));
    mark_item(self, view_of(self->heap), item, true);
    while (mark_next_word(self, view_of(self->heap)))
        continue;
    return is_new ? heap_referent(self->heap, object) : 0;
}
