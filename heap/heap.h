/* The heap: one reservation, cut into equal regions, and the tables beside it.
 *
 * The first half of the reservation is the heap proper, -Xmx long, with one range for each node. The second half takes
 * large objects for which pinned or fixed objects leave no run in the first; each region used there borrows its memory
 * from a free one in the first. If pins have left none free, it counts on the unused memory between them instead. So do
 * the overflow regions at the bottom of the second half, which take small objects that fit no gap between pins.
 *
 * A region belongs to whoever cleared its bit in a region_set. Taking and freeing regions is lock-free, because
 * sweepers do it while pauses run.
 *
 * INV-COMMITTED: a region is committed, with its part of each table, before it is first taken, and stays so. The rest
 * of the heap has no access, and the rest of the tables reads as zero.
 * INV-CLEAN-BITMAPS: outside a pause, both bitmaps are clear for free, young and large regions.
 * INV-VALID-FIELDS: every reference in an allocated object, reachable or not, names an allocated object. An old object
 * is allocated if it is in `live`; a large one if it was marked in `live_epoch` or later. */
#pragma once

#include "heap/bitmap.h"
#include "heap/plain_space.h"
#include "heap/region_kind.h"
#include "support/mapping.h"
#include "support/shards.h"
#include "support/topology.h"

#define PAGE ((size_t)4096)
#define NO_REGION SIZE_MAX
#define NO_LENDER ((uint32_t)NO_REGION)

typedef struct region {
    uint32_t salt;        /* changes whenever it is freed; part of identity hashes */
    uint16_t evacuations; /* changes whenever its old objects move, which outdates remembered slots in it */
    uint8_t node;
    uint8_t rank;                    /* while candidates are chosen */
    _Atomic bool has_retained;       /* in a pause */
    _Atomic bool available;          /* swept, and nobody allocates in it */
    _Atomic uint16_t claim;          /* in a scavenge: see collectors/parts/claims.h */
    _Atomic uint32_t pins;           /* lull_pin handles into it */
    _Atomic uint32_t ambiguous_pins; /* objects that stacks and ranges have held for long, as of its last scan */
    uint32_t live_bytes, objects, usable_bytes, longest_hole; /* as of when it became available */
    uint32_t remembered_capacity;                             /* a candidate's remembered set */
    _Atomic size_t remembered_count;
    uintptr_t *remembered_set;
    uint32_t destinations[4]; /* in a compaction */
    uint32_t too_long;        /* see heap/run_search.h */
    uint32_t lender;          /* of a large region in the second half, or NO_LENDER */
} region;

typedef struct region_set {
    _Atomic uint64_t *words;
} region_set;

typedef struct heap_node {
    _Alignas(CACHE_LINE) size_t first, end; /* regions */
    _Atomic size_t gap_first, gap_end;      /* the regions that are not committed; these two only draw closer */
    _Atomic size_t frontier;                /* no region from here on has held small objects */
    _Atomic size_t next_with_holes;
    _Atomic size_t turns, next_in_turn; /* of the quarantine */
    _Atomic uint64_t allocated_bytes, copied_local_bytes, copied_remote_bytes, stolen_local, stolen_remote;
} heap_node;

typedef struct heap {
    uintptr_t start;
    size_t reserved_bytes, max_bytes, region_bytes, region_count; /* the count is of the first half */
    unsigned region_shift;
    bool poisons;                /* fills what it vacates */
    bool quarantines;            /* and is slow to use it again */
    struct store_shadow *shadow; /* null without VerifyStores */

    /* These change only in pauses. */
    bool marking; /* old objects are born marked */
    bitmap live, marks;
    uint64_t epoch, mark_epoch, live_epoch;

    _Atomic uint8_t *kinds;
    _Atomic uint64_t *old_since; /* the epoch in which a region became old or large; else 0 */
    region *regions;
    uint32_t *block_offsets; /* for each young page, how far back a header is */
    _Atomic uint32_t *runs;  /* for each large page, 1 + how many pages back its run starts; 0 if it is unused */
    uint64_t *large_pages;   /* a bit for each page in such a run, or in a span */
    uint32_t *too_long_in_group;
    struct young_large *young_large;
    region_set free, old_with_holes, fixed_with_holes;
    region_set scanned;         /* those that have held an object of lull_malloc's since they were last free */
    region_set backed, touched; /* hints: those that may have memory behind them, and those that have all of it */
    bitmap bitmaps[2];          /* `live` and `marks`, in an order that never changes */
    void *tables;
    size_t table_bytes;
    const topology *machine;
    extent *queues; /* the collector's, which grow ahead of the heap */

    _Alignas(CACHE_LINE) _Atomic size_t free_regions, backed_regions, usable_hole_bytes;
    _Atomic size_t old_bytes, large_bytes;
    _Atomic size_t small_permanent_bytes, large_permanent_bytes; /* parts of those two */
    _Atomic size_t pinned_regions;                               /* that are not large */
    _Atomic size_t region_end;                                   /* no region from here on has been used */
    pthread_mutex_t large_lock, commit_lock;
    size_t committed_bytes;
    _Atomic uint64_t large_serial;
    _Atomic uint64_t with_large_span; /* a bit for each of these that may have pages; it changes under the large lock */
    struct {
        _Alignas(CACHE_LINE) _Atomic uint64_t pages; /* see heap/large.h */
    } large_spans[SHARDS];
    plain_space plain;
    heap_node nodes[MAX_NODES];
    heap_node overflow; /* the second half, as far as it has held small objects */
} heap;

/* On failure sets the last error; heap_destroy cleans up either way. */
bool heap_init(heap *heap, const topology *machine, size_t max_bytes, size_t region_bytes);
void heap_destroy(heap *heap);
/* With the world's lock: commits the regions that heap_touch would back. */
void heap_commit_next(heap *heap, size_t bytes);
void heap_advise_huge_pages(heap *heap, bool wanted);
/* Backs the first `bytes` of free regions, shared among the nodes, and their tables, as far as they are committed. */
void heap_touch(heap *heap, size_t bytes);
/* With the world's lock: commits and backs the next `bytes` that each node in use will give out, so that a pause makes
 * no system call and takes no page fault there. */
void heap_touch_ahead(heap *heap, size_t bytes);
/* For plain memory: backs the free regions that follow one, for more than a huge page. */
void heap_touch_neighbours(heap *heap, size_t index, bool downward);

/* The lowest free region of the node, or of the nearest node that has one; NO_REGION if there is none. */
size_t heap_take_region(heap *heap, unsigned node, region_kind kind);
size_t heap_take_highest_region(heap *heap, unsigned node, region_kind kind, bool prefers_touched);
/* Takes this very region if it is free and can be committed. */
bool heap_claim_region(heap *heap, size_t index, region_kind kind);
/* The lowest free region of the second half, or NO_REGION. */
size_t heap_take_overflow_region(heap *heap, region_kind kind);
void heap_set_backed(heap *heap, size_t index, bool backed);
/* Its bitmaps must be clear. */
void heap_free_region(heap *heap, size_t index);
/* Also keeps `old_since` and the inline barrier's table. */
void heap_set_kind(heap *heap, size_t index, region_kind kind);
/* For concurrent walks: the region's kind if it has been old since before `epoch` began, and otherwise free. */
region_kind heap_kind_if_old(const heap *heap, size_t index, uint64_t epoch);
/* A hole_visitor on the heap. */
void heap_poison(void *context, uintptr_t start, size_t bytes);
/* Poisons what lies between the objects of an old region that nobody allocates in. */
void heap_poison_holes(heap *heap, size_t index);

/* In a pause: counts an object that an ambiguous root holds, as a pin would be. */
void heap_count_ambiguous_pin(heap *heap, uintptr_t object);
void heap_forget_ambiguous_pins(heap *heap, size_t index);

/* The hash of a small object that has been asked for one and has not moved since. */
uint64_t heap_address_hash(const heap *heap, uintptr_t object, uint64_t header);

/* False if it was there already. */
bool region_set_add(region_set set, size_t index);
/* False if it was not there. */
bool region_set_remove(region_set set, size_t index);
/* The first member in [from, to), or NO_REGION. */
size_t region_set_find(region_set set, size_t from, size_t to);

static inline bool region_set_has(region_set set, size_t index)
{
    return load_relaxed(set.words[index / 64]) >> index % 64 & 1;
}

HOT bool heap_contains(const heap *heap, uintptr_t address)
{
    return address - heap->start < heap->reserved_bytes;
}

HOT size_t heap_index_of(const heap *heap, uintptr_t address)
{
    return (address - heap->start) >> heap->region_shift;
}

HOT region *heap_region_of(const heap *heap, uintptr_t address)
{
    return &heap->regions[heap_index_of(heap, address)];
}

HOT uintptr_t heap_region_start(const heap *heap, size_t index)
{
    return heap->start + (index << heap->region_shift);
}

HOT uintptr_t heap_region_end(const heap *heap, size_t index)
{
    return heap_region_start(heap, index + 1);
}

HOT region_kind heap_kind(const heap *heap, size_t index)
{
    return (region_kind)load_relaxed(heap->kinds[index]);
}

/* A word outside the heap counts as free. */
HOT region_kind heap_kind_of(const heap *heap, uintptr_t address)
{
    return heap_contains(heap, address) ? heap_kind(heap, heap_index_of(heap, address)) : REGION_FREE;
}

HOT bool heap_has(const heap *heap, uintptr_t address, unsigned properties)
{
    return kind_has(heap_kind_of(heap, address), properties);
}

/* Whether the region has been old since before `epoch` began. One load, so the answer holds even while a young pause
 * frees the region and uses it again. */
HOT bool heap_was_old(const heap *heap, size_t index, uint64_t epoch)
{
    return load_relaxed(heap->old_since[index]) - 1 < epoch - 1;
}

/* Whether the current marking has to decide about this reference. */
HOT bool heap_in_snapshot(const heap *heap, uintptr_t reference)
{
    return heap_contains(heap, reference) && heap_was_old(heap, heap_index_of(heap, reference), heap->mark_epoch);
}

/* What the inline barrier's table says of the kind. */
static inline bool heap_stores_slowly(const heap *heap, region_kind kind)
{
    return kind_has(kind, heap->shadow ? HOLDS_OBJECTS : IS_TENURED) && !kind_has(kind, HAS_BLOCKS);
}

/* Whether vacated memory is left alone for now. It is used again sooner once room gets short. */
static inline bool heap_is_quarantining(const heap *heap)
{
    return heap->quarantines && load_relaxed(heap->free_regions) > heap->region_count / 4 * 3;
}

HOT bool heap_has_plain(const heap *heap)
{
    return load_relaxed(heap->plain.in_use);
}

HOT plain_block *heap_plain_block(const heap *heap, uintptr_t address)
{
    return &heap->plain.blocks[(address - heap->start) / PLAIN_BLOCK];
}

HOT plain_slot heap_plain_slot(const heap *heap, uintptr_t address)
{
    return block_slot(heap_plain_block(heap, address), address);
}

/* The large object, allocated or dead, whose run includes the address, or 0. */
HOT uintptr_t heap_large_around(const heap *heap, uintptr_t address)
{
    /* acquire: a run is published after its prefix. */
    size_t back = atomic_load_explicit(&heap->runs[(address - heap->start) / PAGE], memory_order_acquire);
    return back ? address - address % PAGE - (back - 1) * PAGE + sizeof(large_prefix) : 0;
}

/* Whether the word points into plain memory. */
HOT bool heap_is_plain(const heap *heap, uintptr_t address)
{
    region_kind kind = heap_has_plain(heap) ? heap_kind_of(heap, address) : REGION_FREE;
    uintptr_t large = kind == REGION_LARGE ? heap_large_around(heap, address) : 0;
    return large ? header_is_plain(header_of(large)) : kind_has(kind, HAS_BLOCKS);
}

/* The start of the old object that a reference names. One that names a plain object may point anywhere into it. */
HOT uintptr_t heap_referent(const heap *heap, uintptr_t reference)
{
    region_kind kind = heap_has_plain(heap) ? heap_kind_of(heap, reference) : REGION_FREE;
    return kind == REGION_LARGE         ? heap_large_around(heap, reference)
           : kind_has(kind, HAS_BLOCKS) ? heap_plain_slot(heap, reference).start
                                        : reference;
}

/* For a reference to an old object: whether marking has found it or, if not `marked`, whether it is allocated. */
HOT bool heap_has_bit(const heap *heap, uintptr_t reference, bool marked)
{
    region_kind kind = heap_kind_of(heap, reference);
    if (kind == REGION_LARGE) {
        uintptr_t object = heap_referent(heap, reference);
        return object && load_relaxed(prefix_of(object)->marked) >= (marked ? heap->mark_epoch : heap->live_epoch);
    }
    if (kind_has(kind, HAS_BLOCKS)) {
        plain_slot slot = heap_plain_slot(heap, reference);
        return load_relaxed(slot.bits[heap->plain.live ^ marked]) & slot.bit;
    }
    return bitmap_test(marked ? heap->marks : heap->live, reference);
}

HOT bool heap_is_marked(const heap *heap, uintptr_t reference)
{
    return heap_has_bit(heap, reference, true);
}

/* Records a finished object in an old region that the caller owns. */
HOT void heap_add_old(heap *heap, uintptr_t object, size_t bytes)
{
    bitmap_add(heap->live, object, bytes, false);
    if (heap->marking) /* markers write only in the regions of their snapshot */
        bitmap_add(heap->marks, object, bytes, heap_in_snapshot(heap, object));
}

/* A region with a pin never comes free. If each long-lived pin made its region old, a few thousand would leave no
 * whole region for eden or large objects. So once a quarter of the regions have pins, those with only a few stay eden,
 * where the gaps are used again and later pins join the earlier ones. */
static inline bool heap_is_pin_fragmented(const heap *heap)
{
    return load_relaxed(heap->pinned_regions) >= MAX(heap->region_count / 4, 1);
}

static inline bool heap_keeps_young(const heap *heap, size_t index)
{
    uint32_t pins = load_relaxed(heap->regions[index].pins) + load_relaxed(heap->regions[index].ambiguous_pins);
    return pins && pins < heap->region_bytes / KIB && heap_is_pin_fragmented(heap);
}

static inline size_t heap_free_bytes(const heap *heap)
{
    return load_relaxed(heap->free_regions) << heap->region_shift;
}

static inline size_t heap_backed_bytes(const heap *heap)
{
    return load_relaxed(heap->backed_regions) << heap->region_shift;
}

static inline size_t heap_tenured_bytes(const heap *heap)
{
    return load_relaxed(heap->old_bytes) + load_relaxed(heap->large_bytes);
}

/* In small objects. */
static inline size_t heap_typed_old_bytes(const heap *heap)
{
    return less_or_zero(load_relaxed(heap->old_bytes), load_relaxed(heap->plain.slot_bytes));
}
