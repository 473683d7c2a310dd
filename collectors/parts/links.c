#include "collectors/parts/links.h"

enum { FEWEST_TO_SIFT = 2048 };

void links_set_target(embedder *self, lull_link_kind kind, uintptr_t link, uintptr_t target)
{
    ASSERT_IN(WORLD_LOCKED);
    address_table *table = &self->links[kind];
    address_entry *entry = address_table_put(table, link);
    entry->value = target;
    if (!target)
        address_table_remove(table, entry);
    if (target && kind == LULL_SHORT_LINK && self->has_suspects) {
        word_list_add_pair(&self->suspects, link, target);
        self->has_suspects = self->suspects.count < 4 * table->capacity; /* or the table is the shorter walk */
    }
}

void links_forget_sifting(embedder *self)
{
    self->has_sifted = self->has_suspects = false;
    self->suspects.count = 0;
}

bool links_begin_sifting(embedder *self)
{
    if (self->has_sifted || self->links[LULL_SHORT_LINK].count < FEWEST_TO_SIFT)
        return false;
    return self->has_sifted = self->has_suspects = true;
}

bool links_sift(embedder *self, size_t *cursor)
{
    const heap *heap = self->parts->heap;
    const address_entry *entry = address_table_walk(&self->links[LULL_SHORT_LINK], cursor);
    if (entry && heap_contains(heap, entry->value) && !heap_is_marked(heap, entry->value))
        word_list_add_pair(&self->suspects, entry->key, entry->value);
    return entry != NULL;
}

bool links_prune(embedder *self, lull_link_kind kind, size_t *cursor)
{
    address_entry *entry = address_table_walk(&self->links[kind], cursor);
    if (entry && embedder_finds_dead(self->parts->heap, entry->key))
        address_table_remove(&self->links[kind], entry);
    return entry != NULL;
}

static void clear_if_dead(const heap *heap, address_table *table, address_entry *entry)
{
    if (!entry || !embedder_finds_dead(heap, entry->value))
        return;
    *(void **)entry->key = NULL;
    address_table_remove(table, entry);
}

void links_clear_dead(embedder *self, lull_link_kind kind)
{
    ASSERT_IN(WORLD_STOPPED);
    const heap *heap = self->parts->heap;
    address_table *table = &self->links[kind];
    if (kind == LULL_SHORT_LINK && self->has_suspects) {
        for (size_t i = self->suspects.count; i; i -= 2)
            if (embedder_finds_dead(heap, self->suspects.words[i - 1]))
                clear_if_dead(heap, table, address_table_find(table, self->suspects.words[i - 2]));
        return;
    }
    for (size_t cursor = table->count; cursor;)
        clear_if_dead(heap, table, address_table_walk(table, &cursor));
}

bool links_have_dead_target(const embedder *self, lull_link_kind kind)
{
    for (size_t i = 0; i < self->links[kind].count; i++)
        if (embedder_finds_dead(self->parts->heap, ((address_entry *)address_table_at(&self->links[kind], i))->value))
            return true;
    return false;
}
