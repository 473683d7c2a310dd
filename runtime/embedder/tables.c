/* An embedder's kept objects, finalizers, links and ranges. Handles are made and freed outside the lock. */
#include "collectors/parts/finalizers.h"
#include "collectors/parts/links.h"
#include "runtime/embedder/calls.h"

bool embedded_keep(void *object)
{
    embedder *self = embedder_current();
    lull_handle *root = lull_handle_new(object);
    if (!root)
        return false;
    embedded_lock();
    ((address_entry *)address_table_put(&self->kept, (uintptr_t)object))->value = (uintptr_t)root;
    store_relaxed(self->kept_count, self->kept.count);
    embedded_unlock();
    return true;
}

/* relaxed: whoever has a kept object has seen a count that includes it. */
static lull_handle *root_of(const void *object, bool removes)
{
    embedder *self = embedder_current();
    if (!load_relaxed(self->kept_count))
        return NULL;
    embedded_lock();
    address_entry *entry = address_table_find(&self->kept, (uintptr_t)object);
    lull_handle *root = entry ? (lull_handle *)entry->value : NULL;
    if (entry && removes) {
        address_table_remove(&self->kept, entry);
        store_relaxed(self->kept_count, self->kept.count);
    }
    embedded_unlock();
    return root;
}

bool embedded_release(void *object)
{
    lull_handle *root = root_of(object, true);
    if (root)
        lull_handle_free(root);
    return root != NULL;
}

bool embedded_is_kept(const void *object)
{
    return root_of(object, false) != NULL;
}

/* For an entry that has left the table or the queue. */
static lull_finalizer give_out(const finalizer_entry *gone)
{
    if (gone->root)
        lull_handle_free(gone->root);
    return (lull_finalizer){(void (*)(void *, void *))gone->entry.value, (void *)gone->entry.key, gone->data};
}

lull_finalizer embedded_set_finalizer(lull_finalizer finalizer, lull_finalizer_order order)
{
    embedder *self = embedder_current();
    bool needs_root = finalizer.function && heap_is_plain(self->parts->heap, (uintptr_t)finalizer.data) &&
                      embedded_find(finalizer.data).start;
    lull_handle *root = needs_root ? lull_handle_new(finalizer.data) : NULL;
    if (needs_root && !root)
        error_fatal("could not register a finalizer: %s", error_last());
    embedded_lock();
    finalizer_entry *entry = address_table_put(&self->finalizers, (uintptr_t)finalizer.object), old = *entry;
    entry->entry.value = (uintptr_t)finalizer.function;
    entry->data = finalizer.data;
    entry->root = root;
    entry->order = order;
    if (!finalizer.function)
        address_table_remove(&self->finalizers, entry);
    embedded_unlock();
    lull_keep_alive(finalizer.object);
    return give_out(&old);
}

lull_finalizer embedded_take_finalizer(void)
{
    embedder *self = embedder_current();
    finalizer_entry taken = {0};
    runtime_enter_or_abort("run a finalizer");
    embedded_lock();
    if (load_relaxed(self->chore) == CHORE_QUEUE_FINALIZERS)
        embedded_finish_collection();
    finalizers_take(self, &taken);
    embedded_unlock();
    return give_out(&taken);
}

void embedded_queue_all_finalizers(void)
{
    embedder *self = embedder_current();
    embedded_lock();
    embedding_finish_chores(runtime_collector());
    for (size_t cursor = self->finalizers.count; cursor;)
        finalizers_queue(self, address_table_walk(&self->finalizers, &cursor));
    embedded_unlock();
}

uintptr_t embedded_link_target(lull_link_kind kind, void **link)
{
    const address_entry *entry = address_table_find(&embedder_current()->links[kind], (uintptr_t)link);
    return entry ? entry->value : 0;
}

void embedded_set_link_target(lull_link_kind kind, void **link, uintptr_t target)
{
    links_set_target(embedder_current(), kind, (uintptr_t)link, target);
}

static void add_range(word_list *ranges, uintptr_t start, uintptr_t end)
{
    for (size_t i = 0; i < ranges->count; i += 2) {
        if (ranges->words[i] == start) {
            ranges->words[i + 1] = MAX(ranges->words[i + 1], end);
            return;
        }
    }
    if (start < end)
        word_list_add_pair(ranges, start, end);
}

void embedded_add_roots(uintptr_t start, uintptr_t end)
{
    add_range(&embedder_current()->ranges, start, end);
}

void embedded_remove_roots(uintptr_t start, uintptr_t end)
{
    word_list *ranges = &embedder_current()->ranges;
    for (size_t i = ranges->count; i; i -= 2) {
        if (start <= ranges->words[i - 2] && ranges->words[i - 1] <= end) {
            ranges->words[i - 1] = word_list_pop(ranges);
            ranges->words[i - 2] = word_list_pop(ranges);
        }
    }
}

/* A large global is scanned whole, beside the program. One that has an exclusion becomes an ordinary one. */
void embedded_exclude_roots(uintptr_t start, uintptr_t end)
{
    collector *gc = runtime_collector();
    add_range(&embedder_current()->exclusions, start, end);
    bool has_closed = gate_close(&gc->gate);
    for (address_range *large = gc->globals.large; large < gc->globals.large + gc->globals.large_count; large++) {
        if (start < large->end && large->start < end) {
            gc->globals.large_bytes = less_or_zero(gc->globals.large_bytes, large->end - large->start);
            large->end = large->start;
        }
    }
    if (has_closed)
        gate_open(&gc->gate);
}

void embedded_forget_exclusions(void)
{
    embedder_current()->exclusions.count = 0;
}
