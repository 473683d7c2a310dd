#include "heap/plain.h"

#include "heap/described.h"
#include "heap/large.h"

#include <string.h>

/* A thread shares blocks until it has claimed about one, in steps that double from this size. */
enum { FIRST_CLAIM_BYTES = 512, SHARED_REFILLS = 6 };

/* Above 256 bytes, each is the largest size that fits a block so many times. */
const uint16_t plain_class_bytes[PLAIN_CLASSES] = {16,   32,   48,   64,   80,   96,   112,  128,   144,  160,  176,
                                                   192,  208,  224,  240,  256,  288,  336,  384,   448,  512,  576,
                                                   672,  768,  896,  1024, 1168, 1360, 1552, 1808,  2048, 2336, 2720,
                                                   3264, 3632, 4096, 4672, 5456, 6544, 8192, 10912, 16384};
uint8_t plain_class_by_grains[PLAIN_LARGEST / PLAIN_GRAIN + 1];

void plain_begin(heap *heap, bool huge_pages, bool is_pretouched)
{
    heap->plain.is_pretouched = is_pretouched;
    for (size_t grains = 0, size_class = 0; grains < sizeof plain_class_by_grains; grains++) {
        size_class += grains * PLAIN_GRAIN > plain_class_bytes[size_class];
        plain_class_by_grains[grains] = (uint8_t)size_class;
    }
    mapping_advise_huge_pages(heap->plain.blocks, heap->max_bytes / PLAIN_BLOCK * sizeof(plain_block), huge_pages);
    /* release: a thread that acquires this may allocate. */
    atomic_store_explicit(&heap->plain.in_use, true, memory_order_release);
}

static uintptr_t start_of(const heap *heap, const plain_block *block)
{
    return heap->start + (size_t)(block - heap->plain.blocks) * PLAIN_BLOCK;
}

/* 0 while it is empty. Exact for the same reason as shape_slot_at. */
static size_t slots_of(const plain_block *block)
{
    return PLAIN_BLOCK * (load_relaxed(block->shape) >> 32) >> 32;
}

/* On a stack, blocks are numbered from 1. */
static index_links links_of(const heap *heap)
{
    return (index_links){(uintptr_t)&heap->plain.blocks->next - sizeof(plain_block), sizeof(plain_block)};
}

static void push(const heap *heap, index_stack *stack, const plain_block *block)
{
    index_stack_push(stack, links_of(heap), (uint32_t)(block - heap->plain.blocks) + 1);
}

static plain_block *pop(const heap *heap, index_stack *stack)
{
    uint32_t number = index_stack_pop(stack, links_of(heap));
    return number ? &heap->plain.blocks[number - 1] : NULL;
}

/* Scanned regions come from the top and the others from the bottom, so that written pages are listed in long runs. */
static plain_block *take_region(heap *heap, plain_kind kind, unsigned node, bool may_overflow)
{
    region_kind wanted = kind == PLAIN_SCANNED ? REGION_PLAIN : REGION_PLAIN_BYTES;
    size_t index = kind == PLAIN_SCANNED ? heap_take_highest_region(heap, node, wanted, heap->plain.is_pretouched)
                                         : heap_take_region(heap, node, wanted);
    if (index == NO_REGION && may_overflow)
        index = heap_take_overflow_region(heap, wanted);
    if (index == NO_REGION)
        return NULL;
    if (kind == PLAIN_SCANNED)
        region_set_add(heap->scanned, index);
    add_relaxed(heap->plain.region_bytes, heap->region_bytes);
    plain_block *first = heap_plain_block(heap, heap_region_start(heap, index));
    for (plain_block *other = first + heap->region_bytes / PLAIN_BLOCK - 1; other > first; other--)
        push(heap, &heap->plain.empty[kind], other);
    return first;
}

static plain_block *take_block(heap *heap, plain_kind kind, unsigned size_class, unsigned node, bool may_overflow)
{
    plain_space *space = &heap->plain;
    plain_block *block = pop(heap, &space->with_room[kind][size_class]);
    if (block)
        return block;
    static const uint64_t flags[PLAIN_KINDS] = {
        [PLAIN_SCANNED] = SHAPE_IS_SCANNED, [PLAIN_DESCRIBED] = SHAPE_IS_DESCRIBED};
    plain_kind home = kind == PLAIN_BYTES ? PLAIN_BYTES : PLAIN_SCANNED;
    block = pop(heap, &space->empty[home]);
    block = block ? block : pop(heap, &space->released[home]);
    block = block ? block : take_region(heap, home, node, may_overflow);
    if (block) {
        uint64_t bytes = plain_class_bytes[size_class];
        block->size_class = (uint8_t)size_class;
        store_relaxed(block->shape, (UINT32_MAX / bytes + 1) << 32 | flags[kind] | bytes);
    }
    return block;
}

/* Takes the lowest run of set bits out of `*bits`, as [*first, *first + the result). */
HOT size_t take_run(uint64_t *bits, size_t *first)
{
    uint64_t after = *bits + (*bits & -*bits);
    *first = (size_t)__builtin_ctzll(*bits);
    *bits &= after;
    return (after ? (size_t)__builtin_ctzll(after) : 64) - *first;
}

/* Gives the cache up to `most` free slots from the first word of bits, from `next_word` on, that has any. */
static size_t claim(const heap *heap, plain_cache *cache, plain_block *block, plain_kind kind, size_t most)
{
    size_t slots = slots_of(block), bytes = cache->slot_bytes;
    for (size_t word = cache->next_word; word * 64 < slots; word++) {
        _Atomic uint64_t *live = &block->bits[word][heap->plain.live];
        uint64_t free = ~load_relaxed(*live) & UINT64_MAX >> less_or_zero(word * 64 + 64, slots);
        if (!free)
            continue;
        size_t count = (size_t)__builtin_popcountll(free);
        for (; count > most; count--)
            free &= UINT64_MAX >> 1 >> __builtin_clzll(free);
        cache->base = start_of(heap, block) + word * 64 * bytes;
        cache->free = free;
        cache->next_word = (uint8_t)(word + 1);
        for (uint64_t left = free; left;) {
            size_t first, length = take_run(&left, &first);
            if (kind != PLAIN_BYTES)
                memset((void *)(cache->base + first * bytes), 0, length * bytes);
            else
                __builtin_prefetch((void *)(cache->base + first * bytes), 1);
        }
        SCHEDULE_POINT(CLAIMING_SLOTS);
        /* release: whoever finds a slot allocated finds it zeroed. */
        atomic_store_explicit(live, load_relaxed(*live) | free, memory_order_release);
        return count;
    }
    return 0;
}

bool plain_refill_from_own(const heap *heap, plain_cache *cache, plain_kind kind)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    if (cache->block && !claim(heap, cache, cache->block, kind, 64))
        cache->block = NULL;
    return cache->block != NULL;
}

size_t plain_refill(heap *heap, plain_caches *caches, plain_kind kind, unsigned size_class, unsigned node,
                    bool may_overflow)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    plain_block *block = take_block(heap, kind, size_class, node, may_overflow);
    if (!block)
        return 0;
    plain_cache *cache = &caches->of[kind][size_class];
    caches->used[kind] |= (uint64_t)1 << size_class;
    cache->slot_bytes = plain_class_bytes[size_class];
    cache->next_word = 0;
    size_t room = slots_of(block) - block->counted, count = room;
    if (cache->refills < SHARED_REFILLS) {
        size_t most_bytes = (size_t)FIRST_CLAIM_BYTES << cache->refills++;
        count = claim(heap, cache, block, kind, MAX(most_bytes / cache->slot_bytes, 1));
    } else {
        claim(heap, cache, block, kind, 64);
        cache->block = block;
    }
    block->counted = (uint16_t)(block->counted + count);
    if (count < room)
        push(heap, &heap->plain.with_room[kind][size_class], block);
    size_t bytes = count * cache->slot_bytes;
    add_relaxed(heap->plain.slot_bytes, bytes);
    add_relaxed(heap->old_bytes, bytes);
    if (kind != PLAIN_BYTES)
        add_relaxed(heap->plain.scanned_bytes, bytes);
    return bytes;
}

void plain_add_large(heap *heap, uintptr_t object, bool is_scanned)
{
    ASSERT_IN(NO_SAFEPOINT | WORLD_STOPPED);
    size_t bytes = large_run_bytes(prefix_of(object)->bytes);
    size_t last = heap_index_of(heap, (uintptr_t)prefix_of(object) + bytes - 1);
    for (size_t index = heap_index_of(heap, object); index <= last; index++) {
        if (is_scanned)
            region_set_add(heap->scanned, index);
        if (heap->marking)
            store_relaxed(heap->old_since[index], heap->mark_epoch - 1);
    }
    if (is_scanned)
        add_relaxed(heap->plain.scanned_bytes, bytes);
    if (heap->marking) /* relaxed: nothing names it yet */
        store_relaxed(prefix_of(object)->marked, heap->mark_epoch - 1);
}

void plain_end_marking(heap *heap)
{
    ASSERT_IN(WORLD_STOPPED);
    plain_space *space = &heap->plain;
    space->live = !space->live;
    memset(space->with_room, 0, sizeof space->with_room);
    memset(space->empty, 0, sizeof space->empty);
    memset(space->released, 0, sizeof space->released);
}

void plain_drop_caches(plain_caches *caches)
{
    for (unsigned kind = 0; caches && kind < PLAIN_KINDS; kind++)
        for (; caches->used[kind]; caches->used[kind] &= caches->used[kind] - 1)
            caches->of[kind][__builtin_ctzll(caches->used[kind])] = (plain_cache){0};
}

#define FOR_EACH_BLOCK(block, heap, index)                                            \
    for (plain_block *block = heap_plain_block(heap, heap_region_start(heap, index)), \
                     *block##_end = (block) + (heap)->region_bytes / PLAIN_BLOCK;     \
         (block) < block##_end; (block)++)

static size_t words_of(const plain_block *block)
{
    return (slots_of(block) + 63) / 64;
}

void plain_clear_marks(heap *heap, size_t index)
{
    region_kind kind = heap_kind(heap, index);
    if (kind == REGION_LARGE)
        large_clear_sticky_marks(heap, index);
    if (!kind_has(kind, HAS_BLOCKS))
        return;
    FOR_EACH_BLOCK (block, heap, index)
        for (size_t word = words_of(block); word--;)
            store_relaxed(block->bits[word][!heap->plain.live], 0);
}

static void add_bytes(void *sum, uintptr_t start, uintptr_t end)
{
    *(size_t *)sum += end - start;
}

size_t plain_pages_with_room(const heap *heap, size_t index)
{
    size_t pages = 0;
    if (heap_kind(heap, index) != REGION_PLAIN) {
        size_t used = 0;
        plain_visit_scanned(heap, heap_region_start(heap, index), heap_region_end(heap, index), false, add_bytes,
                            &used);
        return (heap->region_bytes - used) / PAGE;
    }
    FOR_EACH_BLOCK (block, heap, index) {
        size_t slots = slots_of(block), free = slots;
        for (size_t word = words_of(block); word--;)
            free -= (size_t)__builtin_popcountll(load_relaxed(block->bits[word][heap->plain.live]));
        pages += slots ? MIN(free, PLAIN_BLOCK / PAGE) : PLAIN_BLOCK / PAGE;
    }
    return pages;
}

static void poison_free_slots(heap *heap, plain_block *block)
{
    size_t bytes = shape_bytes(load_relaxed(block->shape));
    for (size_t slot = 0; slot < slots_of(block); slot++)
        if (!plain_object_containing(heap, start_of(heap, block) + slot * bytes))
            heap_poison(heap, start_of(heap, block) + slot * bytes, bytes);
}

/* Adds the bytes that live and that have died. */
static void sweep_block(heap *heap, plain_block *block, size_t *live, size_t *dead)
{
    size_t count = 0, bytes = shape_bytes(load_relaxed(block->shape));
    for (size_t word = words_of(block); word--;) {
        uint64_t kept = load_relaxed(block->bits[word][heap->plain.live]);
        _Atomic uint64_t *marks = &block->bits[word][!heap->plain.live]; /* what was allocated, less the revived */
        count += (size_t)__builtin_popcountll(kept);
        store_relaxed(*marks, heap->plain.marks_stick ? kept & load_relaxed(*marks) : 0);
    }
    if (heap->poisons)
        poison_free_slots(heap, block);
    *live += count * bytes;
    *dead += (block->counted - count) * bytes;
    block->counted = (uint16_t)count;
    if (!count)
        store_relaxed(block->shape, 0);
}

size_t plain_sweep_region(heap *heap, size_t index)
{
    ASSERT_IN(IN_SLICE | WORLD_STOPPED);
    plain_space *space = &heap->plain;
    plain_kind kind = heap_kind(heap, index) == REGION_PLAIN ? PLAIN_SCANNED : PLAIN_BYTES;
    size_t live = 0, dead = 0;
    FOR_EACH_BLOCK (block, heap, index)
        sweep_block(heap, block, &live, &dead);
    sub_relaxed(space->slot_bytes, dead);
    sub_relaxed(heap->old_bytes, dead);
    if (kind == PLAIN_SCANNED)
        sub_relaxed(space->scanned_bytes, dead);
    if (!live) {
        sub_relaxed(space->region_bytes, heap->region_bytes);
        heap_free_region(heap, index);
        return 0;
    }
    FOR_EACH_BLOCK (block, heap, index) {
        if (!block->counted)
            push(heap, &space->empty[kind], block);
        else if (block->counted < slots_of(block))
            push(heap,
                 &space->with_room[load_relaxed(block->shape) & SHAPE_IS_DESCRIBED ? PLAIN_DESCRIBED : kind]
                                  [block->size_class],
                 block);
    }
    return live;
}

size_t plain_release_blocks(heap *heap, size_t most_bytes)
{
    ASSERT_IN(IN_SLICE);
    size_t bytes = 0;
    for (unsigned kind = 0; kind < PLAIN_KINDS; kind++) {
        for (plain_block *block; bytes < most_bytes && (block = pop(heap, &heap->plain.empty[kind]));) {
            region_set_remove(heap->touched, heap_index_of(heap, start_of(heap, block)));
            mapping_release((void *)start_of(heap, block), PLAIN_BLOCK);
            push(heap, &heap->plain.released[kind], block);
            bytes += PLAIN_BLOCK;
        }
    }
    return bytes;
}

static void visit_block(const heap *heap, uintptr_t from, uintptr_t to, unsigned which, range_visitor *visit,
                        void *context)
{
    plain_block *block = heap_plain_block(heap, from);
    uint64_t shape = load_relaxed(block->shape);
    size_t bytes = shape_bytes(shape), low = shape_slot_at(shape, from), high = shape_slot_at(shape, to - 1);
    for (size_t word = low / 64; shape && word <= high / 64; word++) {
        /* seq_cst: INV-WRITTEN-PAGES, and it acquires a claim's zeroes. */
        uint64_t bits = atomic_load(&block->bits[word][which]) & UINT64_MAX << less_or_zero(low, word * 64) &
                        UINT64_MAX >> less_or_zero(word * 64 + 63, high);
        while (bits) {
            size_t first, length = take_run(&bits, &first);
            uintptr_t start = start_of(heap, block) + (word * 64 + first) * bytes;
            if (!(shape & SHAPE_IS_DESCRIBED))
                visit(context, MAX(start, from), MIN(start + length * bytes, to));
            else
                for (; length--; start += bytes)
                    described_visit(start, bytes, from, to, visit, context);
        }
    }
}

static void visit_large(const heap *heap, uintptr_t from, uintptr_t to, bool only_marked, range_visitor *visit,
                        void *context)
{
    while (from < to) {
        uintptr_t object = large_object_of(heap, from), end = object ? object + prefix_of(object)->bytes : from + 1;
        /* seq_cst: INV-WRITTEN-PAGES. */
        if (object && header_of(object) == PLAIN_HEADER &&
            (!only_marked || atomic_load(&prefix_of(object)->marked) >= heap->mark_epoch)) {
            if (load_relaxed(prefix_of(object)->is_described))
                described_visit(object, end - object, from, to, visit, context);
            else
                visit(context, MAX(object, from), MIN(end, to));
        }
        from = round_up(MAX(end, from + 1), PAGE);
    }
}

void plain_visit_scanned(const heap *heap, uintptr_t from, uintptr_t to, bool only_marked, range_visitor *visit,
                         void *context)
{
    region_kind kind = heap_kind_of(heap, from);
    if (kind == REGION_LARGE)
        visit_large(heap, from, to, only_marked, visit, context);
    for (uintptr_t end; kind == REGION_PLAIN && from < to; from = end) {
        end = MIN(round_up(from + 1, PLAIN_BLOCK), to);
        visit_block(heap, from, end, heap->plain.live ^ only_marked, visit, context);
    }
}
