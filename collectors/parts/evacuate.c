/* INV-ONE-COPY: each object is copied, or kept, by one worker, and scanned by that worker alone.
 * A worker claims an object by changing its header to "forwarded to nowhere", and replaces that with the copy's
 * address, or with the header of a retained object, once the copy and its bits are complete. Others wait for that.
 * The owner of a region (claims.h) needs no claim.
 *
 * A marker or a rebuild of remembered sets may run meanwhile. They read only old objects, and reach a promoted one only
 * through a slot or a bit that was written after it. */
#include "collectors/parts/evacuate.h"

#include "barriers/remembered_set.h"
#include "collectors/parts/claims.h"
#include "heap/types.h"

#include <string.h>

/* Work items are slot addresses, with this bit if the slot is in an old object or a handle. */
enum { SLOT_IS_OLD = 1 };
/* Items wait in a ring while what they point to is fetched. */
enum { RING = 16, BATCH = 32 };
enum { FETCH_AHEAD_BYTES = 512 }; /* of a copy */
enum { UNUSUAL_FLAGS = HEADER_FLAGS & ~HEADER_ALIGNED };
#define SURVIVOR_STEP (16 * KIB)

typedef struct plab {
    uintptr_t cursor;
    tlab tlab; /* its end is as far as the survivor capacity has been claimed */
    uintptr_t region_end;
} plab;

typedef struct copier {
    work_stack work;
    /* The heap's geometry, where the compiler can see that stores do not change it. */
    uintptr_t heap_start;
    size_t heap_bytes;
    unsigned region_shift;
    const _Atomic uint8_t *kinds;
    const region *regions;

    bool greys, has_nodes, survivors_full;
    size_t too_long; /* objects of this size find no old room */
    unsigned threshold, node, worker_id;
    worker_pool *workers;
    heap *heap;
    evacuation *whole;
    hole_allocator *promoters;
    remembered_log *log;
    chunk *remembered, *grey, *to_retained;
    scavenge_tally tally;
    size_t young_bytes[2][MAX_AGE + 1]; /* promoted and kept young, by their age before */
    plab survivors[MAX_NODES];
    size_t bytes_by_node[MAX_NODES];
} copier;

HOT uintptr_t *slot_of(uintptr_t item)
{
    return (uintptr_t *)(item & ~(uintptr_t)SLOT_IS_OLD);
}

HOT region_kind kind_of(const copier *self, uintptr_t reference)
{
    size_t offset = reference - self->heap_start;
    return offset < self->heap_bytes ? (region_kind)load_relaxed(self->kinds[offset >> self->region_shift])
                                     : REGION_FREE;
}

static void note_old_target(copier *self, uintptr_t *slot, uintptr_t reference, region_kind kind, bool slot_is_old)
{
    if (kind == REGION_CANDIDATE && slot_is_old)
        remembered_set_add(self->heap, slot, reference);
    if (kind == REGION_LARGE && young_large_exist(self->heap))
        young_large_reach(self->heap, reference, slot_is_old ? slot : NULL);
    const satb_queue *queue = &self->whole->parts->barrier->satb;
    if (self->greys && heap_in_snapshot(self->heap, reference))
        chunk_add(queue->pool, &self->grey, queue->grey, reference);
}

typedef struct scanning {
    copier *copier;
    uintptr_t tag;
    bool greys;
} scanning;

HOT void scan_slot(void *context, uintptr_t *slot)
{
    const scanning *scan = context;
    copier *self = scan->copier;
    uintptr_t reference = slot_load(slot);
    region_kind kind = kind_of(self, reference);
    if (kind_has(kind, IS_EVACUATING))
        work_push(&self->work, (uintptr_t)slot | scan->tag);
    else if (UNLIKELY(kind == REGION_CANDIDATE || kind == REGION_LARGE || (scan->greys && kind_has(kind, IS_TENURED))))
        note_old_target(self, slot, reference, kind, scan->tag);
}

__attribute__((noinline)) static void scan_object(copier *self, uintptr_t object, uint64_t header, bool is_old)
{
    object_visit(object, header, scan_slot, &(scanning){self, is_old ? SLOT_IS_OLD : 0, self->greys});
}

__attribute__((noinline)) static bool extend_plab(copier *self, plab *lab, size_t bytes, unsigned node)
{
    if (lab->tlab.end - lab->cursor < bytes) {
        size_t capacity = self->whole->order->survivor_capacity;
        size_t step = MAX(bytes, MIN(SURVIVOR_STEP, round_up(capacity / 16, WORD)));
        self->survivors_full = add_relaxed(self->whole->survivor_bytes, step) + step > capacity;
        if (self->survivors_full)
            return false;
        if (lab->region_end - lab->cursor < bytes) {
            size_t index = young_take_region(self->whole->parts->young, node, REGION_SURVIVOR);
            self->survivors_full = index == NO_REGION;
            if (self->survivors_full)
                return false;
            young_fill(self->heap, lab->cursor, lab->region_end);
            lab->cursor = heap_region_start(self->heap, index);
            lab->region_end = heap_region_end(self->heap, index);
            lab->tlab = (tlab){lab->cursor, lab->cursor};
        }
        lab->tlab.end = MIN(lab->tlab.end + step, lab->region_end);
    }
    young_extend(self->heap, &lab->tlab, lab->cursor, lab->cursor + bytes, false);
    return true;
}

HOT uintptr_t place_survivor(copier *self, uint64_t header, size_t bytes, unsigned node)
{
    plab *lab = &self->survivors[node];
    size_t padded = bytes + (header & HEADER_ALIGNED);
    if (UNLIKELY(lab->tlab.ready - lab->cursor < padded) &&
        (self->survivors_full || !extend_plab(self, lab, padded, node)))
        return 0;
    uintptr_t start = header_align(header, lab->cursor);
    if (header & HEADER_ALIGNED)
        *(uint64_t *)lab->cursor = LULL_ONE_WORD_FILLER_; /* overwritten if the object is aligned anyway */
    lab->cursor = start + bytes;
    return start + WORD;
}

HOT uintptr_t place_old(copier *self, uint64_t header, size_t bytes, unsigned node)
{
    /* Once a search of the whole heap has failed, repeating it for each object would only lengthen the pause. Much
     * shorter ones may still fit. */
    if (UNLIKELY(bytes >= self->too_long))
        return 0;
    uintptr_t copy = holes_place(&self->promoters[node], self->heap, header, bytes, node, REGION_OLD);
    if (UNLIKELY(!copy))
        self->too_long = bytes / 2;
    return copy;
}

/* `bytes` is a positive multiple of a word. */
HOT void copy_words(uintptr_t to, uintptr_t from, size_t bytes)
{
    if (bytes > 64) {
        memcpy((void *)to, (void *)from, bytes);
    } else if (bytes > 32) {
        memcpy((void *)to, (void *)from, 32);
        memcpy((void *)(to + bytes - 32), (void *)(from + bytes - 32), 32);
    } else if (bytes >= 16) {
        memcpy((void *)to, (void *)from, 16);
        memcpy((void *)(to + bytes - 16), (void *)(from + bytes - 16), 16);
    } else {
        memcpy((void *)to, (void *)from, WORD);
    }
}

void evacuate_in_place(heap *heap, uintptr_t object, uint64_t header)
{
    bitmap_add(heap->marks, object, header_bytes(header), true);
    store_relaxed(heap_region_of(heap, object)->has_retained, true);
    /* release: as for a forwarding address. */
    atomic_store_explicit(header_word(object), header_older(header) | HEADER_RETAINED, memory_order_release);
}

/* The slot keeps its value, so this may happen to it several times: the leader drops the duplicates. */
static void finish_slot_to_retained(copier *self, uintptr_t item, uintptr_t object)
{
    if (item & SLOT_IS_OLD && kind_of(self, object) == REGION_FROM_YOUNG)
        chunk_add(self->log->pool, &self->to_retained, &self->whole->to_retained, (uintptr_t)slot_of(item));
}

/* Of the workers that have one slot, only the one that changes it logs it (INV-LOGGED-ONCE). */
static void finish_slot_to_forwarded(copier *self, uintptr_t item, uintptr_t object, uintptr_t copy)
{
    if (!(item & SLOT_IS_OLD) || !kind_has(kind_of(self, copy), IS_YOUNG))
        slot_store(slot_of(item), copy);
    /* release: as slot_store. */
    else if (__atomic_compare_exchange_n(slot_of(item), &object, copy, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        remembered_add(self->log, &self->remembered, slot_of(item));
}

__attribute__((noinline)) static void fail_to_copy(copier *self, uintptr_t item, uintptr_t object, uint64_t header)
{
    self->tally.failed_objects++;
    evacuate_in_place(self->heap, object, header);
    scan_object(self, object, header, kind_of(self, object) != REGION_FROM_YOUNG);
    finish_slot_to_retained(self, item, object);
}

/* `usual` is a constant: true for a young object that was never hashed, in a pause that knows no nodes and greys
 * nothing. */
HOT void finish_copy(copier *self, uintptr_t item, uintptr_t object, uint64_t header, uintptr_t copy, bool is_young,
                     bool usual)
{
    size_t bytes = header_moved_bytes(header);
    __builtin_prefetch((void *)(copy + FETCH_AHEAD_BYTES), 1);
    copy_words(copy, object, header_bytes(header) - WORD);
    if (UNLIKELY((header & (HEADER_HASHED | HEADER_HASH_STORED)) == HEADER_HASHED)) {
        *(uint64_t *)object_end(copy, header) = heap_address_hash(self->heap, object, header);
        header |= HEADER_HASH_STORED;
    }
    header_set(copy, header_older(header));
    if (!is_young)
        heap_add_old(self->heap, copy, bytes);
    slot_store(slot_of(item), copy); /* first, so that another worker with this slot does not log it too */
    SCHEDULE_POINT(FORWARDING);
    /* release: pairs with the loads of headers below, whose callers publish the copy in a slot. */
    atomic_store_explicit(header_word(object), copy | HEADER_FORWARDED, memory_order_release);

    if (!usual && kind_of(self, object) == REGION_FROM_OLD) {
        self->tally.old_bytes += bytes;
        self->tally.old_objects++;
    } else {
        self->young_bytes[is_young][header_age(header)] += bytes;
        self->tally.young_objects++;
    }
    if (!usual && self->has_nodes)
        self->bytes_by_node[heap_region_of(self->heap, copy)->node] += bytes;
    if (is_young && item & SLOT_IS_OLD)
        remembered_add(self->log, &self->remembered, slot_of(item));
    if (usual)
        object_visit(copy, header, scan_slot, &(scanning){self, is_young ? 0 : SLOT_IS_OLD, false});
    else
        scan_object(self, copy, header, !is_young);
}

HOT void copy_object(copier *self, uintptr_t item, uintptr_t object, uint64_t header, bool usual)
{
    size_t bytes = header_moved_bytes(header);
    unsigned node = !usual && self->has_nodes ? heap_region_of(self->heap, object)->node : 0;
    bool may_stay_young = header_age(header) < self->threshold && (usual || kind_of(self, object) != REGION_FROM_OLD);
    uintptr_t copy = may_stay_young ? place_survivor(self, header, bytes, node) : 0;
    if (copy)
        finish_copy(self, item, object, header, copy, true, usual);
    else if (LIKELY(copy = place_old(self, header, bytes, node)))
        finish_copy(self, item, object, header, copy, false, usual);
    else
        fail_to_copy(self, item, object, header);
}

/* relaxed: the object itself has not changed since the world stopped. */
HOT bool claim_object(uintptr_t object, uint64_t header)
{
    SCHEDULE_POINT(CLAIMING);
    return atomic_compare_exchange_strong_explicit(header_word(object), &header, HEADER_FORWARDED, memory_order_relaxed,
                                                   memory_order_relaxed);
}

__attribute__((noinline)) static void update_any_slot(copier *self, uintptr_t item)
{
    uintptr_t object = slot_load(slot_of(item));
    region_kind kind = kind_of(self, object);
    if (UNLIKELY(!kind_has(kind, IS_EVACUATING))) /* it was remembered twice */
        return;
    for (unsigned turns = 0;;) {
        /* acquire: pairs with the release of a forwarding address. */
        uint64_t header = atomic_load_explicit(header_word(object), memory_order_acquire);
        if (!(header & (HEADER_FORWARDED | HEADER_RETAINED))) {
            bool is_own = kind != REGION_FROM_OLD &&
                          claims_settle(self->workers, self->worker_id, heap_region_of(self->heap, object));
            if (is_own || claim_object(object, header)) {
                copy_object(self, item, object, header, false);
                return;
            }
        } else if (!(header & HEADER_FORWARDED)) {
            finish_slot_to_retained(self, item, object);
            return;
        } else if (header != HEADER_FORWARDED) {
            finish_slot_to_forwarded(self, item, object, header - HEADER_FORWARDED);
            return;
        } else {
            os_spin(&turns);
        }
    }
}

/* Only young regions that are being evacuated have a claim. */
HOT void update_slot(copier *self, uintptr_t item)
{
    uintptr_t object = slot_load(slot_of(item));
    unsigned claim = claims_read(&self->regions[(object - self->heap_start) >> self->region_shift]);
    uint64_t header = header_of(object);
    if (LIKELY(!(header & UNUSUAL_FLAGS) && !(self->greys | self->has_nodes) &&
               (claim == CLAIM_OWNED + self->worker_id || (claim == CLAIM_SHARED && claim_object(object, header)))))
        copy_object(self, item, object, header & ~(uint64_t)UNUSUAL_FLAGS, true);
    else
        update_any_slot(self, item);
}

HOT uintptr_t fetch_next(copier *self)
{
    uintptr_t item = work_pop(&self->work), reference = slot_load(slot_of(item));
    __builtin_prefetch((void *)(reference - WORD), 1);
    __builtin_prefetch((void *)(reference + 7 * WORD));
    return item;
}

static void drain(copier *self)
{
    uintptr_t ring[RING];
    for (size_t in = 0, out = 0; in != out || work_depth(&self->work) || work_take(&self->work, self->work.shared);) {
        claims_open_batch(self->workers, self->worker_id);
        for (size_t end = out + BATCH; out != end;) {
            while (in - out < RING && work_depth(&self->work))
                ring[in++ % RING] = fetch_next(self);
            if (in == out)
                break;
            update_slot(self, ring[out++ % RING]);
        }
        claims_close_batch(self->workers, self->worker_id);
        workers_feed_idle(self->workers, &self->work);
    }
}

/* Takes entries of the log or of a candidate's set. */
static void scan_remembered(copier *self, const uintptr_t *entries, size_t count, bool stamped)
{
    self->tally.slots += count;
    for (size_t i = 0; i < count; i++) {
        if (i + RING < count)
            __builtin_prefetch((void *)(entries[i + RING] << 16 >> 16), 1);
        uintptr_t *slot = stamped ? remembered_set_slot(self->heap, entries[i]) : (uintptr_t *)entries[i];
        /* An object that is itself being evacuated is scanned if it lives. */
        if (!slot || kind_of(self, (uintptr_t)slot) == REGION_FROM_OLD)
            continue;
        uintptr_t reference = slot_load(slot);
        region_kind kind = kind_of(self, reference);
        if (kind_has(kind, IS_EVACUATING))
            work_push(&self->work, (uintptr_t)slot | SLOT_IS_OLD);
        else if (kind == REGION_CANDIDATE && !stamped)
            remembered_set_add(self->heap, slot, reference);
        else if (kind == REGION_LARGE && !stamped)
            young_large_reach(self->heap, reference, slot);
    }
}

static void scan_roots(copier *self)
{
    evacuation *whole = self->whole;
    chunk_pool *pool = whole->parts->pool;
    FOR_EACH_POPPED (part, pool, &whole->pinned) {
        for (uintptr_t *object = part->words; object < part->words + part->count; object++)
            scan_object(self, *object, header_of(*object), kind_of(self, *object) != REGION_FROM_YOUNG);
        drain(self);
    }
    FOR_EACH_POPPED (part, pool, &whole->slots) {
        scan_remembered(self, part->words, part->count, false);
        drain(self);
    }
    for (size_t next; (next = add_relaxed(whole->next_old_region, 1)) < whole->order->old_region_count;) {
        const region *source = &self->heap->regions[whole->order->old_regions[next]];
        scan_remembered(self, source->remembered_set, load_relaxed(source->remembered_count), true);
        drain(self);
    }
}

static void hand_in(copier *self, unsigned nodes)
{
    remembered_flush(self->log, &self->remembered);
    chunk_flush(self->log->pool, &self->to_retained, &self->whole->to_retained);
    satb_flush(&self->whole->parts->barrier->satb, &self->grey);
    for (unsigned age = 0; age <= MAX_AGE; age++) {
        size_t bytes = self->young_bytes[false][age] + self->young_bytes[true][age];
        self->tally.young_bytes += bytes;
        self->tally.survived_by_age[age] = bytes;
        self->tally.bytes_by_age[MIN(age + 1, MAX_AGE)] += self->young_bytes[true][age];
    }
    if (!self->has_nodes)
        self->bytes_by_node[0] = self->tally.young_bytes + self->tally.old_bytes;
    for (unsigned node = 0; node < nodes; node++) {
        heap_node *figures = &self->heap->nodes[node];
        young_fill(self->heap, self->survivors[node].cursor, self->survivors[node].region_end);
        add_relaxed(*(node == self->node ? &figures->copied_local_bytes : &figures->copied_remote_bytes),
                    self->bytes_by_node[node]);
    }
    size_t counts[sizeof self->tally / sizeof(size_t)];
    memcpy(counts, &self->tally, sizeof counts);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (counts[i])
            add_relaxed(self->whole->tally[i], counts[i]);
}

void evacuate_job(void *context, unsigned worker_id)
{
    evacuation *whole = context;
    const parts *parts = whole->parts;
    heap *heap = parts->heap;
    unsigned nodes = heap->machine->nodes;
    copier self = {.heap_start = heap->start,
                   .heap_bytes = heap->reserved_bytes,
                   .region_shift = heap->region_shift,
                   .kinds = heap->kinds,
                   .regions = heap->regions,
                   .too_long = SIZE_MAX,
                   .worker_id = worker_id,
                   .workers = parts->workers,
                   .greys = whole->order->greys,
                   .has_nodes = nodes > 1,
                   .threshold = whole->order->tenuring_threshold,
                   .node = topology_current_node(heap->machine),
                   .heap = heap,
                   .whole = whole,
                   .promoters = parts->promoters + (size_t)worker_id * nodes,
                   .log = &parts->barrier->log};
    workers_open_stack(parts->workers, worker_id, &self.work);
    scan_roots(&self);
    while (workers_find_work(parts->workers, worker_id, &self.work))
        drain(&self);
    hand_in(&self, nodes);
}
