#include "runtime/diagnostics/sites.h"

#include "collectors/inspection/graph.h"
#include "heap/young_large.h"
#include "safepoint/safe.h"
#include "support/mapping.h"

#include <string.h>

/* Whole stacks may fill the list this far. The rest is for sites that are cut to their innermost frame. */
#define WHOLE_STACK_BYTES (SITE_LIST_BYTES / 8 * 7)

enum { LEAST_SAMPLES = 1 << 17, HEAP_BYTES_PER_SAMPLE = 16 << 10 };
/* Each new sample looks at a few for dead objects, so the table is used again without anybody's help. */
enum { LOOKS_PER_ADDITION = 4 };

typedef struct sample {
    weak_entry *entry;         /* an object's */
    const lull_handle *handle; /* or this; an unused sample has neither */
    uint32_t site, next;       /* `next` is in the handle's bucket, or among the unused */
    sample_weight weight;
} sample;

typedef struct site_table {
    uint32_t end, first_unused, last_look; /* of the samples, where index 0 is none */
    uint32_t buckets[SITE_BUCKETS];
    site_list sites;
} site_table;

static site_table *table; /* null if sampling is off */
static sample *samples;
static _Atomic size_t touched_bytes;
_Atomic uint32_t sites_of_handles[SITE_BUCKETS];
static extent table_space, sample_space;

static bool commit_sites(size_t bytes)
{
    return extent_commit(&table_space, offsetof(site_table, sites.bytes) + bytes);
}

bool sites_start(const collector *gc)
{
    static const char purpose[] = "allocation sites";
    if (!gc->options.heap_sampling)
        return true;
    size_t capacity = LEAST_SAMPLES + gc->heap.max_bytes / HEAP_BYTES_PER_SAMPLE;
    samples = extent_reserve(&sample_space, capacity * sizeof(sample), purpose);
    if (!samples || !extent_reserve(&table_space, sizeof *table, purpose))
        return false;
    if (!commit_sites(site_bytes(0)))
        return error_set("Could not commit memory for %s: raise `ulimit -d`.", purpose);
    table = table_space.start;
    table->end = 1;
    table->sites.used_bytes = site_bytes(0);
    return true;
}

void sites_stop(void)
{
    extent_free(&table_space);
    extent_free(&sample_space);
    table_space = sample_space = (extent){0};
    table = NULL;
    store_relaxed(touched_bytes, 0);
    for (size_t i = 0; i < SITE_BUCKETS; i++)
        store_relaxed(sites_of_handles[i], 0);
}

size_t sites_bytes(void)
{
    return load_relaxed(touched_bytes);
}

static void lock(collector *gc, mutator *self)
{
    no_safepoint_begin(self);
    pthread_mutex_lock(&weak_first_shard(&gc->weak)->lock);
    CONTEXT_ENTER(WEAK_TABLE_LOCKED);
}

static void unlock(collector *gc, mutator *self)
{
    CONTEXT_LEAVE(WEAK_TABLE_LOCKED);
    pthread_mutex_unlock(&weak_first_shard(&gc->weak)->lock);
    no_safepoint_end(self);
}

static site *site_at(site_list *list, uint32_t offset)
{
    return (site *)(list->bytes + offset);
}

/* Returns the site's offset. That is 0 if it is new and would end beyond `limit`. */
static uint32_t find_site(const uintptr_t *frames, uint32_t depth, size_t limit)
{
    site_list *list = &table->sites;
    uint64_t hash = 0;
    for (uint32_t i = 0; i < depth; i++)
        hash = hash_mix(hash + frames[i]);
    uint32_t *bucket = &table->buckets[hash % SITE_BUCKETS];
    for (uint32_t offset = *bucket; offset; offset = site_at(list, offset)->next)
        if (site_at(list, offset)->depth == depth &&
            memcmp(site_at(list, offset)->frames, frames, depth * sizeof *frames) == 0)
            return offset;
    size_t end = list->used_bytes + site_bytes(depth);
    if (!depth || end > limit || !commit_sites(end))
        return 0;
    site *fresh = site_at(list, (uint32_t)list->used_bytes);
    fresh->next = *bucket;
    fresh->depth = depth;
    memcpy(fresh->frames, frames, depth * sizeof *frames);
    *bucket = (uint32_t)list->used_bytes;
    list->used_bytes = end;
    add_relaxed(touched_bytes, site_bytes(depth));
    return *bucket;
}

static void release(uint32_t index)
{
    samples[index] = (sample){.next = table->first_unused};
    table->first_unused = index;
}

static void release_some_dead(weak_table *weak)
{
    if (weak_table_is_clearing(weak)) /* a clearer may still be reading an entry that it has emptied */
        return;
    for (unsigned looks = 0; looks < LOOKS_PER_ADDITION; looks++) {
        table->last_look = (table->last_look + 1) % table->end;
        weak_entry *entry = samples[table->last_look].entry;
        if (entry && !slot_load(&entry->subject)) {
            weak_table_remove(weak, entry);
            release(table->last_look);
        }
    }
}

/* Counts the sample as allocated. Returns its index, or 0 if there is no room to follow it. */
static uint32_t add_sample(collector *gc, const call_stack *stack, sample_weight weight)
{
    uint32_t offset = find_site(stack->frames, stack->depth, WHOLE_STACK_BYTES);
    if (!offset)
        offset = find_site(stack->frames, MIN(stack->depth, 1), SITE_LIST_BYTES);
    for (site_measure measure = 0; measure < SITE_MEASURES; measure++)
        site_at(&table->sites, offset)->allocated[measure] += weight.of[measure];

    release_some_dead(&gc->weak);
    uint32_t index = table->first_unused;
    if (index) {
        table->first_unused = samples[index].next;
    } else if (extent_commit(&sample_space, (table->end + 1) * sizeof(sample))) {
        index = table->end++;
        add_relaxed(touched_bytes, sizeof(sample));
    } else {
        table->sites.unfollowed++;
        return 0;
    }
    samples[index] = (sample){.site = offset, .weight = weight};
    return index;
}

void sites_add_object(collector *gc, mutator *self, const call_stack *stack, sample_weight weight, const void *object)
{
    lock(gc, self);
    uint32_t index = add_sample(gc, stack, weight);
    weak_entry *entry = index ? weak_table_add(&gc->weak, weak_first_shard(&gc->weak), WEAK_REFERENCE, 0) : NULL;
    if (entry) {
        samples[index].entry = entry;
        slot_store(&entry->subject, (uintptr_t)object);
        if (heap_has(&gc->heap, (uintptr_t)object, IS_YOUNG) || young_large_entry_of(&gc->heap, (uintptr_t)object))
            add_relaxed(gc->barrier.log.slots, weak_table_list_young(&gc->weak, entry));
        else
            barrier_remember(&gc->barrier, self, &entry->subject, 0, (uintptr_t)object);
    } else if (index) {
        release(index);
        table->sites.unfollowed++;
    }
    unlock(gc, self);
}

void sites_add_handle(collector *gc, mutator *self, const call_stack *stack, sample_weight weight,
                      const lull_handle *handle)
{
    lock(gc, self);
    uint32_t index = add_sample(gc, stack, weight);
    if (index) {
        samples[index].handle = handle;
        samples[index].next = exchange_relaxed(*sites_bucket_of(handle), index);
    }
    unlock(gc, self);
}

void sites_forget_handle(collector *gc, mutator *self, const lull_handle *handle)
{
    lock(gc, self);
    uint32_t index = load_relaxed(*sites_bucket_of(handle)), previous = 0;
    for (; index && samples[index].handle != handle; index = samples[index].next)
        previous = index;
    if (index) {
        if (previous)
            samples[previous].next = samples[index].next;
        else
            store_relaxed(*sites_bucket_of(handle), samples[index].next);
        release(index);
    }
    unlock(gc, self);
}

void sites_tally(collector *gc, UNUSED const void *question, void *answer)
{
    site_list *list = memcpy(answer, &table->sites, offsetof(site_list, bytes) + table->sites.used_bytes);
    graph live = graph_trace(gc, 0);
    for (const sample *each = samples + 1; each < samples + table->end; each++)
        if (each->handle || (each->entry && each->entry->subject && graph_has(&live, each->entry->subject)))
            for (site_measure measure = 0; measure < SITE_MEASURES; measure++)
                site_at(list, each->site)->in_use[measure] += each->weight.of[measure];
}
