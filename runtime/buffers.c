/* Direct buffers: counting their bytes, and collecting for them, since the heap's own triggers cannot see those.
 *
 * Threads that reach the limit take turns, and nobody overtakes them, so each gets what its own collection frees. */
#include "collectors/demand.h"
#include "runtime/shortage.h"
#include "runtime/weak.h"
#include "runtime/weak_entries.h"
#include "support/arena.h"
#include "support/metadata.h"
#include "support/schedule.h"

#define LARGEST_STEP (32 * MIB)

LULL_TYPE(lull_buffer);

static struct {
    pthread_mutex_t turn; /* waited for only by safe threads */
    _Atomic unsigned waiting;
    /* The fewest bytes since the last young pause, and the last cycle, that growth brought about. */
    _Atomic size_t young_floor, old_floor;
} growth = {.turn = PTHREAD_MUTEX_INITIALIZER};

void buffers_forget(void)
{
    pthread_mutex_init(&growth.turn, NULL);
    POKE(growth.waiting, 0);
    POKE(growth.young_floor, 0);
    POKE(growth.old_floor, 0);
}

static void *free_blocks(void *list)
{
    direct_blocks_free(list);
    return NULL;
}

void buffers_free_unwanted(collector *gc, mutator *self)
{
    entries_lock(gc, self);
    direct_block *list = gc->direct.unwanted;
    gc->direct.unwanted = NULL;
    size_t bytes = PEEK(gc->direct.bytes);
    POKE(growth.young_floor, MIN(PEEK(growth.young_floor), bytes));
    POKE(growth.old_floor, MIN(PEEK(growth.old_floor), bytes));
    entries_unlock(gc, self);
    if (list)
        safe_call(self, free_blocks, list);
}

static void reap_and_free(collector *gc, mutator *self)
{
    entries_reap_all(gc, self);
    buffers_free_unwanted(gc, self);
}

static void collect_and_free(collector *gc, mutator *self, demand_depth depth)
{
    safe_call(self, meet_demand, &(demand){gc, YOUNG_DIRECT, depth});
    reap_and_free(gc, self);
}

/* A young pause for each step of growth, and a cycle when what is left has doubled or gone half-way to the limit. */
static void follow_growth(collector *gc, mutator *self)
{
    size_t limit = gc->options.max_direct_bytes, step = MIN(limit / 8, LARGEST_STEP);
    size_t bytes = PEEK(gc->direct.bytes), floor = PEEK(growth.young_floor);
    /* relaxed: this only decides which thread collects. */
    if (bytes <= floor + step || !atomic_compare_exchange_strong_explicit(&growth.young_floor, &floor, bytes,
                                                                          memory_order_relaxed, memory_order_relaxed))
        return;
    collect_and_free(gc, self, DEMAND_YOUNG);
    bytes = PEEK(gc->direct.bytes);
    floor = PEEK(growth.old_floor);
    if (bytes > floor + MAX(step, MIN(floor, less_or_zero(limit, floor) / 2)) &&
        safe_call(self, meet_demand, &(demand){gc, YOUNG_DIRECT, DEMAND_START})) {
        POKE(growth.old_floor, bytes);
        reap_and_free(gc, self);
    }
}

static bool try_to_count(collector *gc, size_t bytes)
{
    /* relaxed: only a count. */
    for (size_t counted = PEEK(gc->direct.bytes); bytes <= gc->options.max_direct_bytes - counted;)
        if (atomic_compare_exchange_weak_explicit(&gc->direct.bytes, &counted, counted + bytes, memory_order_relaxed,
                                                  memory_order_relaxed))
            return true;
    return false;
}

static bool count_after_collecting(collector *gc, mutator *self, size_t bytes)
{
    COUNT_UP(growth.waiting, 1);
    SCHEDULE_POINT(AWAITING_DIRECT_MEMORY);
    lull_mutex_lock(&growth.turn);
    bool counted = try_to_count(gc, bytes);
    /* A cycle spares what dead objects have kept alive until its start, so a full pause has the last word. */
    const demand_depth depths[] = {DEMAND_YOUNG, DEMAND_CYCLE, DEMAND_FULL};
    for (size_t i = 0; !counted && i < (gc->plan.marks_concurrently ? 3 : 2); i++) {
        collect_and_free(gc, self, depths[i]);
        counted = try_to_count(gc, bytes);
    }
    pthread_mutex_unlock(&growth.turn);
    COUNT_DOWN(growth.waiting, 1);
    return counted;
}

static bool count(collector *gc, mutator *self, size_t bytes)
{
    if (bytes > gc->options.max_direct_bytes)
        return shortage_fail(LULL_SHORTAGE_DIRECT, bytes, "no buffer can be larger than -XX:MaxDirectMemorySize");
    follow_growth(gc, self);
    if (!PEEK(growth.waiting) && try_to_count(gc, bytes))
        return true;
    for (unsigned calls = 0; !count_after_collecting(gc, self, bytes);)
        if (!shortage_ask_for_help(LULL_SHORTAGE_DIRECT, bytes, &calls))
            return shortage_fail(LULL_SHORTAGE_DIRECT, bytes,
                                 "a collection found no room, so free buffers or raise -XX:MaxDirectMemorySize");
    return true;
}

static void *new_block(void *size)
{
    size_t bytes = *(const size_t *)size;
    direct_block *block = metadata_allocate(sizeof *block);
    void *data = block ? arena_allocate(MAX(bytes, 1)) : NULL;
    if (!data) {
        metadata_free(block);
        return NULL;
    }
    *block = (direct_block){.start = (uintptr_t)data, .bytes = bytes};
    return block;
}

static bool register_block(collector *gc, mutator *self, lull_buffer *buffer, direct_block *block)
{
    entries_lock(gc, self);
    weak_entry *entry = block->entry = entries_add(gc, self, WEAK_BUFFER, 0, buffer, block);
    if (entry) {
        direct_table_add(&gc->direct, block);
        *buffer = (lull_buffer){block, (void *)block->start, block->bytes};
    }
    entries_unlock(gc, self);
    return entry != NULL;
}

lull_buffer *lull_buffer_new(size_t bytes)
{
    lull_buffer *buffer = LULL_NEW(lull_buffer);
    collector *gc = runtime_collector();
    mutator *self = mutator_current();
    if (!buffer || !cleaners_start(gc) || !count(gc, self, bytes))
        return NULL;
    /* So that a busy cleaner thread does not let dead buffers pile up. */
    buffers_free_unwanted(gc, self);
    direct_block *block = safe_call(self, new_block, &bytes);
    if (!block) {
        COUNT_DOWN(gc->direct.bytes, bytes);
        shortage_fail(LULL_SHORTAGE_DIRECT, bytes, "the system has no more, so lower -XX:MaxDirectMemorySize");
        return NULL;
    }
    for (bool has_collected = false; !register_block(gc, self, buffer, block);) {
        if (!entries_make_room(gc, self, &has_collected)) {
            COUNT_DOWN(gc->direct.bytes, bytes);
            safe_call(self, free_blocks, block);
            return NULL;
        }
    }
    return buffer;
}

void *lull_buffer_data(const lull_buffer *buffer)
{
    return lull_opaque_(buffer->data);
}

size_t lull_buffer_size(const lull_buffer *buffer)
{
    return buffer->bytes;
}

void lull_buffer_free(lull_buffer *buffer)
{
    if (!buffer)
        return;
    mutator *self = runtime_enter_or_abort("free a buffer");
    collector *gc = runtime_collector();
    entries_lock(gc, self);
    direct_block *block = buffer->block;
    if (block) {
        *buffer = (lull_buffer){0};
        weak_table_remove(&gc->weak, block->entry);
        direct_table_remove(&gc->direct, block);
    }
    entries_unlock(gc, self);
    buffers_free_unwanted(gc, self);
}
