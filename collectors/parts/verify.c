#include "collectors/parts/verify.h"

#include "barriers/remembered_set.h"
#include "barriers/store_shadow.h"
#include "heap/large.h"
#include "heap/locate.h"

#include <stdio.h>
#include <string.h>

typedef struct verifier {
    const parts *parts;
    const heap *heap;
    verify_order order;
    uint64_t *objects, *remembered; /* a bit for each slot: see bit_for */
    uintptr_t previous;             /* the last object whose header was found whole */
    uintptr_t sought, found;        /* for messages: an address, and the object that it is in */
    size_t old_bytes;
    pin_visitor *visit; /* of verify_visit_objects */
    void *context;
} verifier;

typedef void object_check(verifier *self, uintptr_t object);

/* Where the handles' bits start, and after them those of the weak table's words. */
static size_t first_handle_bit(const parts *parts)
{
    return parts->heap->reserved_bytes / WORD;
}

static size_t first_weak_bit(const parts *parts)
{
    return first_handle_bit(parts) + parts->roots->handle_capacity;
}

static size_t bit_for(const verifier *self, uintptr_t address)
{
    const parts *parts = self->parts;
    size_t handle = (address - (uintptr_t)parts->roots->handles) / sizeof(lull_handle);
    if (heap_contains(self->heap, address))
        return (address - self->heap->start) / WORD;
    return handle < parts->roots->handle_capacity
               ? first_handle_bit(parts) + handle
               : first_weak_bit(parts) + (address - (uintptr_t)parts->weak->entries) / WORD;
}

static void set_bit(const verifier *self, uint64_t *bits, uintptr_t address)
{
    bits[bit_for(self, address) / 64] |= (uint64_t)1 << bit_for(self, address) % 64;
}

static bool test_bit(const verifier *self, const uint64_t *bits, uintptr_t address)
{
    return bits[bit_for(self, address) / 64] >> bit_for(self, address) % 64 & 1;
}

static void require(const verifier *self, bool holds, const char *invariant, uintptr_t address)
{
    if (holds)
        return;
    uint64_t header = self->previous ? header_of(self->previous) : 0;
    uintptr_t end = header ? object_end(self->previous, header) : 0;
    if (address - end <= 2 * WORD)
        error_fatal("verification %s failed: %s at %p, just after an object of type %s with %zu bytes: look for a "
                    "write past that object's end",
                    self->order.moment, invariant, (void *)address, layout_of(header)->name, end - self->previous);
    error_fatal("verification %s failed: %s at %p; the program may have written outside an object", self->order.moment,
                invariant, (void *)address);
}

static void visit_young_region(verifier *self, uintptr_t position, uintptr_t end, object_check *check)
{
    while (position < end) {
        uint64_t header = *(const uint64_t *)position;
        size_t stride = header_stride(header);
        require(self, !(header & HEADER_FORWARDED) && stride && stride <= end - position,
                "a header is damaged (INV-PARSABLE)", position);
        if (!(header & HEADER_FILLER))
            check(self, position + WORD);
        position += stride;
    }
}

static void visit_old_region(verifier *self, uintptr_t start, uintptr_t end, object_check *check)
{
    uint64_t before = 0;
    for (uintptr_t span = start; span < end; span += BITMAP_SPAN) {
        uint64_t bits = load_relaxed(*bitmap_word(self->heap->live, span));
        for (uint64_t firsts = bits & ~(bits << 1 | before); firsts; firsts &= firsts - 1)
            check(self, span + (unsigned)__builtin_ctzll(firsts) * WORD);
        before = bits >> 63;
    }
}

static void visit_heap(verifier *self, object_check *check)
{
    const heap *heap = self->heap;
    for (size_t index = 0; index < load_relaxed(heap->region_end); index++) {
        uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
        region_kind kind = heap_kind(heap, index);
        if (kind_has(kind, IS_YOUNG)) {
            visit_young_region(self, start, end, check);
        } else if (kind_has(kind, HAS_BITMAP)) {
            visit_old_region(self, start, end, check);
        } else if (kind == REGION_LARGE) {
            FOR_EACH_LARGE_OBJECT (object, heap, start, end)
                if (large_object_of(heap, object))
                    check(self, object);
        }
    }
}

static void pass_on(verifier *self, uintptr_t object)
{
    require(self, layout_of(header_of(object)), "a header is damaged", object);
    self->previous = object;
    self->visit(self->context, object);
}

void verify_visit_objects(const parts *parts, pin_visitor *visit, void *context)
{
    ASSERT_IN(WORLD_STOPPED);
    visit_heap(&(verifier){parts, parts->heap, {.moment = "in a pause"}, .visit = visit, .context = context}, pass_on);
}

static void check_block(verifier *self, uintptr_t start)
{
    const plain_block *block = heap_plain_block(self->heap, start);
    size_t bytes = shape_bytes(load_relaxed(block->shape)), allocated = 0;
    for (size_t word = 0; word < sizeof block->bits / sizeof *block->bits; word++)
        allocated += (size_t)__builtin_popcountll(load_relaxed(block->bits[word][self->heap->plain.live]));
    require(self, allocated <= block->counted && block->counted * bytes <= PLAIN_BLOCK && (bytes || !block->counted),
            "a block's count and its bits differ", start);
    self->old_bytes += block->counted * bytes;
}

static void check_region(verifier *self, size_t index)
{
    const heap *heap = self->heap;
    uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
    region_kind kind = heap_kind(heap, index);
    require(self, !kind_has(kind, IS_EVACUATING), "a region is still being evacuated", start);
    require(self, lull_needs_barrier_((void **)start) == heap_stores_slowly(heap, kind), "the barrier's table is wrong",
            start);
    for (uintptr_t block = start; kind_has(kind, HAS_BLOCKS) && block < end; block += PLAIN_BLOCK)
        check_block(self, block);
    /* A free region is checked once it is used; reading its bits here would only cost time. */
    if (kind_has(kind, IS_YOUNG))
        require(self,
                bitmap_find(heap->live, start, end, true) == end && bitmap_find(heap->marks, start, end, true) == end,
                "INV-CLEAN-BITMAPS", start);
}

static void check_header(verifier *self, uintptr_t object)
{
    const heap *heap = self->heap;
    uint64_t header = header_of(object);
    const layout *type = layout_of(header);
    region_kind kind = heap_kind_of(heap, object);
    require(self,
            type && !(header & (HEADER_FORWARDED | HEADER_FILLER | HEADER_RETAINED)) &&
                header >> MAP_SHIFT == type->header >> MAP_SHIFT && (kind == REGION_LARGE) == !header_words(header) &&
                header_align(header, object - WORD) == object - WORD,
            "a header is damaged", object);
    if (kind_has(kind, HAS_BITMAP))
        require(self,
                bitmap_find(heap->live, object, heap_region_end(heap, heap_index_of(heap, object)), false) ==
                    object - WORD + header_bytes(header),
                "an object's size and its bits differ", object);
    self->old_bytes += kind_has(kind, HAS_BITMAP) ? header_bytes(header) : 0;
    set_bit(self, self->objects, object);
    self->previous = object;
}

static void note_if_sought(verifier *self, uintptr_t object)
{
    if (self->sought >= object && self->sought <= object_end(object, header_of(object)))
        self->found = object;
}

typedef struct phrase {
    char text[128];
} phrase;

/* What an address in the heap points at. It walks the whole heap, so it is only for messages. */
static phrase describe_target(verifier *self, uintptr_t address)
{
    self->sought = address;
    self->found = 0;
    visit_heap(self, note_if_sought);
    phrase target = {"at no object"};
    const char *name = self->found ? layout_of(header_of(self->found))->name : NULL;
    if (self->found == address)
        snprintf(target.text, sizeof target.text, "at an object of type %s", name);
    else if (self->found)
        snprintf(target.text, sizeof target.text, "%zu bytes into an object of type %s", address - self->found, name);
    return target;
}

static void gather_remembered(verifier *self)
{
    const heap *heap = self->heap;
    for (const chunk *part = (const chunk *)self->parts->barrier->log.full.head; part;
         part = (const chunk *)part->node.next)
        for (const uintptr_t *slot = part->words; slot < part->words + part->count; slot++) {
            if (heap_contains(heap, *slot) &&
                !(heap_has(heap, *slot, TAKES_BARRIER) && heap_object_containing(heap, *slot)))
                error_fatal("verification %s failed: the remembered slot %p is in no old object (INV-REMEMBERED)",
                            self->order.moment, (void *)*slot);
            if (self->order.log_is_fresh && test_bit(self, self->remembered, *slot))
                error_fatal("verification %s failed: the slot %p is remembered twice (INV-LOGGED-ONCE)",
                            self->order.moment, (void *)*slot);
            set_bit(self, self->remembered, *slot);
        }
    for (size_t index = 0; self->order.sets_complete && index < heap->region_count; index++) {
        const region *candidate = &heap->regions[index];
        if (heap_kind(heap, index) != REGION_CANDIDATE)
            continue;
        for (size_t i = 0; i < MIN(load_relaxed(candidate->remembered_count), candidate->remembered_capacity); i++) {
            const uintptr_t *slot = remembered_set_slot(heap, candidate->remembered_set[i]);
            if (slot && heap_contains(heap, *slot) && heap_index_of(heap, *slot) == index)
                set_bit(self, self->remembered, (uintptr_t)slot);
        }
    }
}

static bool names_object(const verifier *self, uintptr_t target)
{
    if (heap_is_plain(self->heap, target))
        return heap_object_containing(self->heap, target) != 0;
    return target % WORD == 0 && test_bit(self, self->objects, target);
}

/* VerifyStores names such a slot, and keeps its target in place through a range, so it needs no remembering. */
static bool is_left_to_store_check(const verifier *self, const uintptr_t *slot)
{
    if (!self->heap->shadow || !heap_contains(self->heap, (uintptr_t)slot))
        return false;
    const root_range *kept = cds_list_entry(self->parts->roots->ranges.next, root_range, link);
    return *store_shadow_of(self->heap, slot) != store_digest(*slot) || memmem(kept->start, kept->bytes, slot, WORD);
}

/* What is wrong with the slot, or null. `holder` is 0 for a handle. */
static const char *slot_problem(const verifier *self, uintptr_t holder, const uintptr_t *slot)
{
    const heap *heap = self->heap;
    uintptr_t target = *slot;
    if (!heap_contains(heap, target))
        return NULL;
    if (!names_object(self, target))
        return "A reference needs an object's start. If it was one, it went stale: it was stored without the barrier "
               "(use LULL_SET), or kept in a global or in malloc memory (use a handle). -DLULL_CHECKED may find the "
               "line (INV-VALID-FIELDS)";
    region_kind kind = heap_kind_of(heap, target);
    bool holder_is_young = heap_has(heap, holder, IS_YOUNG);
    const region *target_region = heap_region_of(heap, target);
    bool in_built_set = kind == REGION_CANDIDATE && self->order.sets_complete &&
                        load_relaxed(target_region->remembered_count) <= target_region->remembered_capacity &&
                        !(holder && heap_region_of(heap, (uintptr_t)slot) == target_region);
    bool pinned = !holder && handle_pins((const lull_handle *)slot);
    if (!holder_is_young && !pinned && (kind_has(kind, IS_YOUNG) || in_built_set) &&
        !test_bit(self, self->remembered, (uintptr_t)slot) && !is_left_to_store_check(self, slot))
        return "It was stored without the barrier: use LULL_SET or LULL_COPY, never memcpy or qsort (INV-REMEMBERED)";
    if (self->order.marks_complete && !kind_has(kind, IS_YOUNG) && !heap_is_marked(heap, target) &&
        (!holder || holder_is_young || heap_is_marked(heap, holder)))
        return "Marking missed that object, because another reference to it was overwritten without the barrier: use "
               "LULL_SET or LULL_COPY, never memset or memcpy (INV-SNAPSHOT)";
    return NULL;
}

static void check_fields(verifier *self, uintptr_t object)
{
    uint64_t header = header_of(object);
    const layout *type = layout_of(header);
    const uintptr_t *words = (const uintptr_t *)object;
    size_t count = (type->tail ? object_end(object, header) - object : type->bytes) / WORD;
    for (size_t word = 0; word < count; word++) {
        if (!heap_contains(self->heap, words[word]))
            continue;
        const char *field = layout_field_at(type, word);
        const char *problem = field ? slot_problem(self, object, &words[word]) : NULL;
        if (problem && type == type_layouts[TYPE_ARRAY])
            error_fatal("verification %s failed: slot %zu of the lull_array %p, at offset %zu, points %s. %s",
                        self->order.moment, word - type->tail_first, (void *)object, word * WORD,
                        describe_target(self, words[word]).text, problem);
        if (problem)
            error_fatal(
                "verification %s failed: field %s of %s at offset %zu (object %p) holds %p, which points %s. %s",
                self->order.moment, field, type->name, word * WORD, (void *)object, (void *)words[word],
                describe_target(self, words[word]).text, problem);
    }
}

/* At the end of marking. */
static bool is_alive(const verifier *self, uintptr_t reference)
{
    return reference && (!heap_in_snapshot(self->heap, reference) || heap_is_marked(self->heap, reference));
}

static void check_weak_entry(const verifier *self, const weak_entry *entry)
{
    const uintptr_t *slots[] = {&entry->subject, &entry->owner, &entry->value};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        uintptr_t target = *slots[i];
        if (!heap_contains(self->heap, target))
            continue;
        require(self, names_object(self, target) || weak_table_is_clearing(self->parts->weak),
                "a weak slot names no object (INV-WEAK-SLOTS)", target);
        if (slots[i] == &entry->value && self->order.marks_complete && is_alive(self, entry->subject) &&
            is_alive(self, entry->owner))
            require(self, is_alive(self, target), "a live mapping's value is not marked (INV-EPHEMERONS)", target);
        if (slots[i] != &entry->value && heap_has(self->heap, target, IS_YOUNG))
            require(self, load_relaxed(entry->state) & WEAK_LISTED, "a weak slot's young object is not listed", target);
    }
}

void verify_heap(const parts *parts, verify_order order)
{
    ASSERT_IN(WORLD_STOPPED);
    const heap *heap = parts->heap;
    size_t bytes =
        round_up((first_weak_bit(parts) + load_relaxed(parts->weak->end) * sizeof(weak_entry) / WORD) / 8 + 1, PAGE);
    uint64_t *bits = mapping_new(2 * bytes, "the verifier");
    if (!bits)
        error_fatal("%s", error_last());
    verifier self = {
        .parts = parts, .heap = heap, .order = order, .objects = bits, .remembered = bits + bytes / sizeof *bits};

    for (size_t index = 0; index < load_relaxed(heap->region_end); index++)
        check_region(&self, index);
    visit_heap(&self, check_header);
    require(&self, !order.is_swept || self.old_bytes == load_relaxed(heap->old_bytes),
            "the count of old bytes is wrong", heap->start);
    gather_remembered(&self);
    visit_heap(&self, check_fields);
    for (size_t index = 1; index < load_relaxed(parts->roots->handle_end); index++) {
        const uintptr_t *slot = &parts->roots->handles[index].object;
        const char *problem = slot_problem(&self, 0, slot);
        if (problem)
            error_fatal("verification %s failed: the handle %p holds %p, which points %s. %s", order.moment,
                        (const void *)slot, (void *)*slot, describe_target(&self, *slot).text, problem);
    }
    for (size_t index = 1; index < load_relaxed(parts->weak->end); index++)
        check_weak_entry(&self, &parts->weak->entries[index]);
    mapping_free(bits, 2 * bytes);
}
