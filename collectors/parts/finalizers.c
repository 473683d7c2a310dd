#include "collectors/parts/finalizers.h"

#include "collectors/parts/embedder_roots.h"

typedef struct span {
    uintptr_t start;
    size_t bytes;
    bool is_scanned;
} span;

static span object_around(const heap *heap, uintptr_t address)
{
    if (heap_kind_of(heap, address) == REGION_LARGE) {
        uintptr_t object = heap_large_around(heap, address);
        return (span){object, prefix_of(object)->bytes, header_of(object) == PLAIN_HEADER};
    }
    plain_slot slot = heap_plain_slot(heap, address);
    return (span){slot.start, slot.bytes, heap_kind_of(heap, address) == REGION_PLAIN};
}

/* For a dead word. False if it points to a free slot. relaxed: the sweep starts after the chores have ended. */
static bool revive(embedder *self, uintptr_t word)
{
    const heap *heap = self->parts->heap;
    if (heap_kind_of(heap, word) == REGION_LARGE) {
        large_prefix *prefix = prefix_of(heap_large_around(heap, word));
        store_relaxed(prefix->marked, heap->epoch); /* as if it were new (INV-STICKY) */
        self->revived_bytes += prefix->bytes;
        return true;
    }
    plain_slot slot = heap_plain_slot(heap, word);
    if (!(load_relaxed(slot.bits[!heap->plain.live]) & slot.bit))
        return false;
    store_relaxed(slot.bits[heap->plain.live], load_relaxed(slot.bits[heap->plain.live]) | slot.bit);
    store_relaxed(slot.bits[!heap->plain.live], load_relaxed(slot.bits[!heap->plain.live]) & ~slot.bit); /* likewise */
    self->revived_bytes += slot.bytes;
    return true;
}

static void push_words(void *self, uintptr_t start, uintptr_t end)
{
    embedder_push(self, start, end);
}

/* `grey` holds pairs: where to go on scanning an object, and whether its pointers to itself count. */
static void grey(embedder *self, uintptr_t address, bool follows_itself)
{
    span object = object_around(self->parts->heap, address);
    if (object.is_scanned)
        word_list_add_pair(&self->grey, object.start, follows_itself);
}

/* Scans up to a page of the last grey object. */
static void revive_some(embedder *self)
{
    const heap *heap = self->parts->heap;
    bool follows_itself = word_list_pop(&self->grey);
    uintptr_t from = word_list_pop(&self->grey);
    span object = object_around(heap, from);
    uintptr_t to = MIN(from + PAGE, object.start + object.bytes);
    if (to < object.start + object.bytes)
        word_list_add_pair(&self->grey, to, follows_itself);

    embedder_begin_pushes(self, false);
    if (!heap_is_described(heap, from)) {
        embedder_push(self, from, to);
    } else {
        described_visit(object.start, object.bytes, from, to, push_words, self);
        if (from == object.start)
            embedder_trace(object.start, object.bytes);
    }
    while (self->pushed.count) {
        uintptr_t word = word_list_pop(&self->pushed);
        if ((follows_itself || word - object.start >= object.bytes) && embedder_finds_dead(heap, word) &&
            revive(self, word))
            grey(self, word, true);
    }
}

/* What a dead object with an ordered finalizer reaches is revived, and so waits for a later collection. */
static bool order_next(embedder *self, size_t *cursor)
{
    const finalizer_entry *next = address_table_walk(&self->finalizers, cursor);
    if (next && embedder_finds_dead(self->parts->heap, next->entry.key)) {
        word_list_add(&self->dying, next->entry.key);
        if (next->order != LULL_UNORDERED)
            grey(self, next->entry.key, next->order != LULL_BEFORE_OTHERS);
    }
    return next != NULL;
}

void finalizers_queue(embedder *self, finalizer_entry *entry)
{
    void *object = (void *)entry->entry.key;
    word_list_add_pair(&self->queue, entry->entry.key, entry->entry.value);
    word_list_add_pair(&self->queue, (uintptr_t)entry->data, (uintptr_t)entry->root);
    address_table_remove(&self->finalizers, entry);
    self->calls.on_finalizable(object);
}

bool finalizers_take(embedder *self, finalizer_entry *taken)
{
    if (!self->queue.count || load_relaxed(self->chore) == CHORE_QUEUE_FINALIZERS)
        return false;
    taken->root = (lull_handle *)word_list_pop(&self->queue);
    taken->data = (void *)word_list_pop(&self->queue);
    taken->entry.value = word_list_pop(&self->queue);
    taken->entry.key = word_list_pop(&self->queue);
    return true;
}

bool finalizers_step(embedder *self, chore chore, size_t *cursor)
{
    const heap *heap = self->parts->heap;
    word_list *dying = &self->dying;
    if (self->grey.count) {
        revive_some(self);
        return true;
    }
    if (chore == CHORE_ORDER_FINALIZERS)
        return order_next(self, cursor);
    *cursor = MIN(*cursor, dying->count);
    if (!*cursor)
        return false;
    uintptr_t object = dying->words[--*cursor];
    bool is_dead = embedder_finds_dead(heap, object);
    if (chore == CHORE_CHOOSE_FINALIZERS) {
        if (!is_dead)
            dying->words[*cursor] = word_list_pop(dying);
        return true;
    }
    /* A walk may have met it twice. */
    finalizer_entry *entry = address_table_find(&self->finalizers, object);
    if (chore == CHORE_REVIVE_REFERENTS) {
        if (entry && is_dead && entry->order == LULL_UNORDERED)
            grey(self, object, true);
        return true;
    }
    dying->count--;
    if (entry && (is_dead || entry->order != LULL_AFTER_UNORDERED)) {
        if (is_dead)
            revive(self, object);
        finalizers_queue(self, entry);
    }
    return true;
}
