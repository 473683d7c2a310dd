/* INV-ONE-COPY: each object is copied, or kept, by one worker, and scanned by that worker alone.
 * A worker claims an object by changing its header to "forwarded to nowhere", and replaces that with the copy's
 * address, or with the header of an object that stays, once the copy and its bits are complete. Others wait for that.
 *
 * A marker or a rebuild of remembered sets may run meanwhile. They read only old objects, and reach a promoted one only
 * through a slot or a bit that was written after it. */
#include "collectors/parts/evacuate.h"

#include "heap/types.h"
#include "support/schedule.h"

#include <string.h>

/* Work items are slot addresses, with this bit if the slot is in an old object or a handle. */
enum { SLOT_IS_OLD = 1 };
/* Items wait in a ring while what they point to is fetched. */
enum { RING = 8 };
#define SURVIVOR_STEP (16 * KIB)

typedef struct survivor_space {
    uintptr_t cursor;
    buffer buffer; /* its end is as far as the survivor capacity has been claimed */
    uintptr_t region_end;
} survivor_space;

typedef struct copier {
    work_stack work;
    /* The heap's geometry, where the compiler can see that stores do not change it. */
    uintptr_t heap_start;
    size_t heap_bytes;
    unsigned region_shift;
    const _Atomic uint8_t *kinds;

    bool shared, greys, has_nodes, survivors_full, old_full;
    unsigned threshold, node;
    uintptr_t holder_tag;
    heap *heap;
    evacuation *whole;
    hole_allocator *promoters;
    remembered_log *log;
    chunk *remembered, *grey;
    scavenge_tally tally;
    survivor_space survivors[MAX_NODES];
    size_t bytes_by_node[MAX_NODES];
} copier;

HOT region_kind kind_of(const copier *self, uintptr_t reference)
{
    size_t offset = reference - self->heap_start;
    return offset < self->heap_bytes ? (region_kind)PEEK(self->kinds[offset >> self->region_shift]) : REGION_FREE;
}

static void note_old_target(copier *self, uintptr_t *slot, uintptr_t reference, region_kind kind, bool slot_is_old)
{
    if (kind == REGION_CANDIDATE && slot_is_old)
        incoming_add(self->heap, slot, reference);
    if (self->greys) {
        const barrier *barrier = self->whole->parts->barrier;
        chunk *full = chunk_append(barrier->pool, &self->grey, reference);
        if (full)
            chunk_push(barrier->pool, barrier->grey, full);
    }
}

HOT void scan_slot(void *context, uintptr_t *slot)
{
    copier *self = context;
    uintptr_t reference = slot_load(slot);
    region_kind kind = kind_of(self, reference);
    if (kind_is_evacuating(kind))
        work_push(&self->work, (uintptr_t)slot | self->holder_tag);
    else if (UNLIKELY(kind == REGION_CANDIDATE || (self->greys && kind > REGION_CANDIDATE)))
        note_old_target(self, slot, reference, kind, self->holder_tag);
}

HOT void scan_object(copier *self, uintptr_t object, uint64_t header, bool is_old)
{
    self->holder_tag = is_old ? SLOT_IS_OLD : 0;
    object_visit(object, header, scan_slot, self);
}

static void retire_survivor_space(copier *self, survivor_space *space)
{
    young_fill(self->heap, space->cursor, space->region_end);
}

static bool extend_survivor_space(copier *self, survivor_space *space, size_t bytes, unsigned node)
{
    if (space->buffer.end - space->cursor < bytes) {
        size_t capacity = self->whole->order->survivor_capacity;
        size_t step = MAX(bytes, MIN(SURVIVOR_STEP, round_up(capacity / 16, WORD)));
        self->survivors_full = COUNT_UP(self->whole->survivor_bytes, step) + step > capacity;
        if (self->survivors_full)
            return false;
        if (space->region_end - space->cursor < bytes) {
            size_t index = young_take_region(self->whole->parts->young, node, REGION_SURVIVOR);
            self->survivors_full = index == NO_REGION;
            if (self->survivors_full)
                return false;
            retire_survivor_space(self, space);
            space->cursor = heap_region_start(self->heap, index);
            space->region_end = heap_region_end(self->heap, index);
            space->buffer = (buffer){space->cursor, space->cursor};
        }
        space->buffer.end = MIN(space->buffer.end + step, space->region_end);
    }
    young_extend(self->heap, &space->buffer, space->cursor, space->cursor + bytes, false);
    return true;
}

HOT uintptr_t place_survivor(copier *self, uint64_t header, size_t bytes, unsigned node)
{
    survivor_space *space = &self->survivors[node];
    size_t padded = bytes + (header & HEADER_ALIGNED);
    if (UNLIKELY(space->buffer.ready - space->cursor < padded) &&
        (self->survivors_full || !extend_survivor_space(self, space, padded, node)))
        return 0;
    uintptr_t start = header_align(header, space->cursor);
    *(uint64_t *)space->cursor = LULL_ONE_WORD_FILLER_; /* overwritten unless the object needs aligning */
    space->cursor = start + bytes;
    return start + WORD;
}

HOT uintptr_t place_old(copier *self, uint64_t header, size_t bytes, unsigned node)
{
    /* Once a search of the whole heap has failed, repeating it for each object would only lengthen the pause. */
    uintptr_t copy =
        self->old_full ? 0 : holes_place(&self->promoters[node], self->heap, header, bytes, node, REGION_OLD);
    self->old_full = !copy;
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
    POKE(heap_region_of(heap, object)->has_stays, true);
    /* release: as for a forwarding address. */
    atomic_store_explicit(header_word(object), header_older(header) | HEADER_STAYS, memory_order_release);
}

__attribute__((noinline)) static void fail_to_copy(copier *self, uintptr_t object, uint64_t header, region_kind kind)
{
    self->tally.failed_objects++;
    evacuate_in_place(self->heap, object, header);
    scan_object(self, object, header, kind != REGION_FROM_YOUNG);
}

/* Returns the object's address from now on, and whether it is young there. */
HOT uintptr_t copy_object(copier *self, uintptr_t object, uint64_t header, region_kind kind, bool *is_young)
{
    size_t bytes = header_moved_bytes(header);
    unsigned node = self->has_nodes ? heap_region_of(self->heap, object)->node : 0, age = header_age(header);
    bool from_old = kind == REGION_FROM_OLD;
    uintptr_t copy = !from_old && age < self->threshold ? place_survivor(self, header, bytes, node) : 0;
    bool survivor = copy != 0;
    if (!survivor && UNLIKELY(!(copy = place_old(self, header, bytes, node)))) {
        fail_to_copy(self, object, header, kind);
        *is_young = kind == REGION_FROM_YOUNG;
        return object;
    }

    copy_words(copy, object, header_bytes(header) - WORD);
    if (UNLIKELY((header & (HEADER_HASHED | HEADER_HASH_STORED)) == HEADER_HASHED)) {
        *(uint64_t *)object_end(copy, header) = heap_address_hash(self->heap, object, header);
        header |= HEADER_HASH_STORED;
    }
    header = header_older(header);
    header_set(copy, header);
    if (survivor)
        self->tally.bytes_by_age[header_age(header)] += bytes;
    else
        heap_add_old(self->heap, copy, bytes);
    SCHEDULE_POINT(FORWARDING);
    /* release: pairs with evacuate, whose caller publishes the copy in a slot. */
    atomic_store_explicit(header_word(object), copy | HEADER_FORWARDED, memory_order_release);

    if (from_old) {
        self->tally.old_bytes += bytes;
        self->tally.old_objects++;
    } else {
        self->tally.young_bytes += bytes;
        self->tally.young_objects++;
        self->tally.survived_again_bytes += age ? bytes : 0;
    }
    if (self->has_nodes)
        self->bytes_by_node[heap_region_of(self->heap, copy)->node] += bytes;
    scan_object(self, copy, header, !survivor);
    *is_young = survivor;
    return copy;
}

HOT uintptr_t evacuate(copier *self, uintptr_t object, region_kind kind, bool *is_young)
{
    for (unsigned turns = 0;;) {
        /* acquire: pairs with the release of a forwarding address. */
        uint64_t header = atomic_load_explicit(header_word(object), memory_order_acquire);
        if (LIKELY(!(header & (HEADER_FORWARDED | HEADER_STAYS)))) {
            SCHEDULE_POINT(CLAIMING);
            /* relaxed: the object itself has not changed since the world stopped. */
            if (!self->shared || atomic_compare_exchange_strong_explicit(header_word(object), &header, HEADER_FORWARDED,
                                                                         memory_order_relaxed, memory_order_relaxed))
                return copy_object(self, object, header, kind, is_young);
        } else if (header != HEADER_FORWARDED) {
            uintptr_t now = header & HEADER_FORWARDED ? header - HEADER_FORWARDED : object;
            *is_young = kind_is_young(kind_of(self, now));
            return now;
        } else {
            os_spin(&turns);
        }
    }
}

HOT void update_slot(copier *self, uintptr_t item)
{
    uintptr_t *slot = (uintptr_t *)(item & ~(uintptr_t)SLOT_IS_OLD), reference = slot_load(slot);
    region_kind kind = kind_of(self, reference);
    if (UNLIKELY(!kind_is_evacuating(kind))) /* it was remembered twice */
        return;
    bool is_young;
    slot_store(slot, evacuate(self, reference, kind, &is_young));
    if (item & SLOT_IS_OLD && is_young)
        remembered_add(self->log, &self->remembered, slot);
}

static void drain(copier *self)
{
    const workers *gang = self->whole->parts->workers;
    uintptr_t ring[RING];
    for (size_t in = 0, out = 0;;) {
        while (in - out < RING && work_depth(&self->work)) {
            uintptr_t item = ring[in++ % RING] = work_pop(&self->work);
            uintptr_t reference = slot_load((uintptr_t *)(item & ~(uintptr_t)SLOT_IS_OLD));
            __builtin_prefetch((void *)(reference - WORD), 1);
            __builtin_prefetch((void *)(reference + 7 * WORD));
        }
        if (in == out) {
            if (!work_take(&self->work, self->work.shared))
                return;
            continue;
        }
        update_slot(self, ring[out++ % RING]);
        if (out % 64 == 0)
            workers_feed_idle(gang, &self->work);
    }
}

/* Takes entries of the log or of a candidate's set. */
static void scan_remembered(copier *self, const uintptr_t *entries, size_t count, bool stamped)
{
    self->tally.slots += count;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * RING < count)
            __builtin_prefetch((void *)(entries[i + 2 * RING] << 16 >> 16), 1);
        uintptr_t *slot = stamped ? incoming_slot(self->heap, entries[i]) : (uintptr_t *)entries[i];
        /* An object that is itself being evacuated is scanned if it lives. */
        if (!slot || kind_of(self, (uintptr_t)slot) == REGION_FROM_OLD)
            continue;
        uintptr_t reference = slot_load(slot);
        region_kind kind = kind_of(self, reference);
        if (kind_is_evacuating(kind))
            work_push(&self->work, (uintptr_t)slot | SLOT_IS_OLD);
        else if (kind == REGION_CANDIDATE && !stamped)
            incoming_add(self->heap, slot, reference);
    }
}

static void scan_roots(copier *self)
{
    evacuation *whole = self->whole;
    chunk_pool *pool = whole->parts->pool;
    for (chunk *part; (part = chunk_pop(pool, &whole->pinned)); chunk_release(pool, part)) {
        for (uintptr_t *object = part->words; object < part->words + part->count; object++)
            scan_object(self, *object, header_of(*object), kind_of(self, *object) != REGION_FROM_YOUNG);
        drain(self);
    }
    for (chunk *part; (part = chunk_pop(pool, &whole->slots)); chunk_release(pool, part)) {
        scan_remembered(self, part->words, part->count, false);
        drain(self);
    }
    for (size_t next; (next = COUNT_UP(whole->next_old_region, 1)) < whole->order->old_region_count;) {
        const region *source = &self->heap->regions[whole->order->old_regions[next]];
        scan_remembered(self, source->incoming, PEEK(source->incoming_count), true);
        drain(self);
    }
}

static void hand_in(copier *self, unsigned nodes)
{
    const barrier *barrier = self->whole->parts->barrier;
    remembered_flush(self->log, &self->remembered);
    if (self->grey)
        chunk_push(barrier->pool, barrier->grey, self->grey);
    if (!self->has_nodes)
        self->bytes_by_node[0] = self->tally.young_bytes + self->tally.old_bytes;
    for (unsigned node = 0; node < nodes; node++) {
        heap_node *figures = &self->heap->nodes[node];
        retire_survivor_space(self, &self->survivors[node]);
        COUNT_UP(*(node == self->node ? &figures->copied_local_bytes : &figures->copied_remote_bytes),
                 self->bytes_by_node[node]);
    }
    size_t counts[sizeof self->tally / sizeof(size_t)];
    memcpy(counts, &self->tally, sizeof counts);
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (counts[i])
            COUNT_UP(self->whole->tally[i], counts[i]);
}

void evacuate_job(void *context, unsigned seat)
{
    evacuation *whole = context;
    const parts *parts = whole->parts;
    heap *heap = parts->heap;
    unsigned nodes = heap->machine->nodes;
    copier self = {.heap_start = heap->start,
                   .heap_bytes = heap->reserved_bytes,
                   .region_shift = heap->region_shift,
                   .kinds = heap->kinds,
                   .shared = whole->order->seats > 1,
                   .greys = whole->order->starts_marking,
                   .has_nodes = nodes > 1,
                   .threshold = whole->order->tenuring_threshold,
                   .node = topology_current_node(heap->machine),
                   .heap = heap,
                   .whole = whole,
                   .promoters = parts->promoters + (size_t)seat * nodes,
                   .log = &parts->barrier->log};
    workers_open_stack(parts->workers, seat, &self.work);
    scan_roots(&self);
    while (workers_find_work(parts->workers, seat, &self.work))
        drain(&self);
    hand_in(&self, nodes);
}
