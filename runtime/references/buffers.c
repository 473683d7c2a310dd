/* Direct buffers: counting their bytes, and collecting for them, since the heap's own triggers cannot see those.
 *
 * Threads that reach the limit take turns, and nobody overtakes them, so each gets what its own collection frees. */
#include "runtime/references/buffers.h"
#include "collectors/control/requests.h"
#include "collectors/control/service.h"
#include "runtime/diagnostics/sampler.h"
#include "runtime/objects/out_of_memory.h"
#include "runtime/references/cleaners.h"
#include "runtime/references/entries.h"
#include "runtime/references/weak.h"
#include "support/arena.h"
#include "support/metadata.h"

#define LARGEST_STEP (32 * MIB)

LULL_TYPE(lull_buffer);

static struct {
    pthread_mutex_t turn; /* waited for only by safe threads */
    _Atomic unsigned waiting;
} growth = {.turn = PTHREAD_MUTEX_INITIALIZER};

void buffers_after_fork(void)
{
    pthread_mutex_init(&growth.turn, NULL);
    store_relaxed(growth.waiting, 0);
}

static void reap_and_free(collector *gc, mutator *self)
{
    entries_reap_all(gc, self);
    entries_free_buffers(gc, self);
}

static void collect_and_free(collector *gc, mutator *self, request_depth depth)
{
    safe_call(self, request_run, &(collection_request){gc, YOUNG_DIRECT, depth});
    reap_and_free(gc, self);
}

/* A young pause for each step of growth, and a cycle when what is left has doubled or gone half-way to the limit. */
static void follow_growth(collector *gc, mutator *self)
{
    size_t limit = gc->options.max_direct_bytes, step = MIN(limit / 8, LARGEST_STEP);
    size_t bytes = load_relaxed(gc->direct.bytes), floor = load_relaxed(gc->direct.young_floor);
    /* relaxed: this only decides which thread collects. */
    if (bytes <= floor + step || !cas_relaxed(gc->direct.young_floor, &floor, bytes))
        return;
    collect_and_free(gc, self, REQUEST_YOUNG);
    bytes = load_relaxed(gc->direct.bytes);
    floor = load_relaxed(gc->direct.old_floor);
    if (bytes > floor + MAX(step, MIN(floor, less_or_zero(limit, floor) / 2)) &&
        safe_call(self, request_run, &(collection_request){gc, YOUNG_DIRECT, REQUEST_START})) {
        store_relaxed(gc->direct.old_floor, bytes);
        reap_and_free(gc, self);
    }
}

static bool try_to_count(collector *gc, size_t bytes)
{
    /* relaxed: only a count. */
    for (size_t counted = load_relaxed(gc->direct.bytes); bytes <= gc->options.max_direct_bytes - counted;)
        if (cas_relaxed(gc->direct.bytes, &counted, counted + bytes))
            return true;
    return false;
}

static bool count_after_collecting(collector *gc, mutator *self, size_t bytes)
{
    add_relaxed(growth.waiting, 1);
    SCHEDULE_POINT(AWAITING_DIRECT_MEMORY);
    lull_mutex_lock(&growth.turn);
    bool counted = try_to_count(gc, bytes);
    /* A cycle spares what dead objects have kept alive until its start, so a full pause has the last word. */
    const request_depth depths[] = {REQUEST_YOUNG, REQUEST_CYCLE, REQUEST_FULL};
    for (size_t i = 0; !counted && i < (gc->plan.marks_concurrently ? 3 : 2); i++) {
        collect_and_free(gc, self, depths[i]);
        counted = try_to_count(gc, bytes);
    }
    pthread_mutex_unlock(&growth.turn);
    sub_relaxed(growth.waiting, 1);
    return counted;
}

static bool count(collector *gc, mutator *self, size_t bytes)
{
    if (bytes > gc->options.max_direct_bytes)
        return shortage_fail(LULL_SHORTAGE_DIRECT, bytes, "no buffer can be larger than -XX:MaxDirectMemorySize");
    follow_growth(gc, self);
    if (!load_relaxed(growth.waiting) && try_to_count(gc, bytes))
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
    entries_lock(self, weak_first_shard(&gc->weak));
    weak_entry *entry = block->entry =
        entries_add(gc, self, weak_first_shard(&gc->weak), WEAK_BUFFER, 0, buffer, block);
    if (entry) {
        direct_table_add(&gc->direct, block);
        *buffer = (lull_buffer){block, (void *)block->start, block->bytes};
    }
    entries_unlock(gc, self, weak_first_shard(&gc->weak));
    return entry != NULL;
}

ALLOCATOR lull_buffer *lull_buffer_new(size_t bytes)
{
    lull_buffer *buffer = LULL_NEW(lull_buffer);
    collector *gc = runtime_collector();
    mutator *self = mutator_current();
    if (!buffer || !cleaners_start(gc) || !count(gc, self, bytes))
        return NULL;
    service_note_allocation(gc, 0);
    /* So that a busy cleaner thread does not let dead buffers pile up. */
    entries_free_buffers(gc, self);
    direct_block *block = safe_call(self, new_block, &bytes);
    if (!block) {
        sub_relaxed(gc->direct.bytes, bytes);
        shortage_fail(LULL_SHORTAGE_DIRECT, bytes, "the system has no more, so lower -XX:MaxDirectMemorySize");
        return NULL;
    }
    for (bool has_collected = false; !register_block(gc, self, buffer, block);) {
        if (!entries_make_room(gc, self, &has_collected)) {
            sub_relaxed(gc->direct.bytes, bytes);
            safe_call(self, entries_free_blocks, block);
            return NULL;
        }
    }
    sampler_note_direct_bytes(self, buffer, bytes);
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
    entries_lock(self, weak_first_shard(&gc->weak));
    direct_block *block = buffer->block;
    if (block) {
        *buffer = (lull_buffer){0};
        weak_table_remove(&gc->weak, block->entry);
        direct_table_remove(&gc->direct, block);
    }
    entries_unlock(gc, self, weak_first_shard(&gc->weak));
    entries_free_buffers(gc, self);
}
