/* Direct buffers: dropped, freed on request, and held by nothing but a pointer into their data.
 *
 * The live ones stay below MaxDirectMemorySize and the dropped ones pass it many times over, so a refusal means
 * that dead buffers were not freed. A buffer that is freed too early is overwritten by the next. */
#include "../shelf.h"

#include <inttypes.h>
#include <sys/param.h>

enum { BALLAST_PERCENT = 25, LIVE_PERCENT = 30, GIANT_PERCENT = 45, MOST_WORDS = 2048, STRAYS = 64 };

static shelf ballast;
static lull_handle *buffers;
static label *labels; /* each decides its buffer's length and contents */
static claim *claims, giant_claim;
static size_t slot_count, limit_bytes;
static size_t dropped_bytes; /* relaxed: guards no data */

static size_t words_of(label name)
{
    return 1 + scramble(name) % MOST_WORDS;
}

static lull_buffer *buffer_new(label name)
{
    lull_buffer *fresh = required(lull_buffer_new(words_of(name) * sizeof(uint64_t)));
    uint64_t *words = lull_buffer_data(fresh);
    for (size_t i = 0, count = words_of(name); i < count; i++) {
        if (words[i])
            fail("a new buffer: expected zeroes, found %#" PRIx64 " at %p", words[i], (void *)&words[i]);
        words[i] = name + i;
    }
    return fresh;
}

static void check_words(const uint64_t *words, label name, const char *place)
{
    for (size_t i = 0, count = words_of(name); i < count; i++)
        if (words[i] != name + i)
            fail("%s: expected %#" PRIx64 " at %p, found %#" PRIx64, place, name + i, (const void *)&words[i],
                 words[i]);
}

static lull_buffer *checked_buffer(size_t slot)
{
    lull_buffer *found = lull_array_get(lull_handle_get(buffers), slot);
    size_t bytes = words_of(labels[slot]) * sizeof(uint64_t);
    if (lull_buffer_size(found) != bytes)
        fail("a buffer in the shared array: expected %zu bytes, found %zu", bytes, lull_buffer_size(found));
    check_words(lull_buffer_data(found), labels[slot], "a buffer in the shared array");
    return found;
}

static void fill(worker *self, size_t slot)
{
    labels[slot] = label_new(self, 0);
    lull_array_set(lull_handle_get(buffers), slot, buffer_new(labels[slot]));
}

/* Returns a pointer `offset` words into the data of the buffer that it has dropped. */
static NOINLINE const uint64_t *drop(worker *self, size_t slot, size_t offset)
{
    const uint64_t *data = lull_buffer_data(checked_buffer(slot));
    __atomic_fetch_add(&dropped_bytes, words_of(labels[slot]) * sizeof *data, __ATOMIC_RELAXED);
    fill(self, slot);
    return data + offset;
}

static NOINLINE void churn(worker *self, size_t slot)
{
    if (one_in(self, 4)) {
        lull_buffer_free(checked_buffer(slot));
        fill(self, slot);
    } else {
        drop(self, slot, 0);
    }
    shelf_renew_any(&ballast, self);
    make_garbage(4096);
}

/* Any word of the data will do, and so will one past the end. */
static void hold_by_data(worker *self, size_t slot)
{
    label name = labels[slot];
    size_t offset = one_in(self, 4) ? words_of(name) : random_below(self, words_of(name));
    const uint64_t *volatile inside = drop(self, slot, offset);
    scrub_stack();
    for (size_t steps = random_below(self, 4 * slot_count); steps > 0 && worker_continues(self); steps--)
        churn(self, slot);
    check_words(inside - offset, name, "a buffer held by a pointer into its data");
}

/* It fits only if most dead buffers are freed first. */
static void reach_the_limit(void)
{
    if (!claim_try(&giant_claim))
        return;
    lull_buffer_free(required(lull_buffer_new(limit_bytes / 100 * GIANT_PERCENT)));
    claim_release(&giant_claim);
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        size_t slot = random_below(self, slot_count);
        if (!claim_try(&claims[slot]))
            continue;
        if (one_in(self, slot_count)) {
            worker_doing(self, "holding a buffer by its data");
            hold_by_data(self, slot);
        } else {
            worker_doing(self, "replacing a buffer");
            churn(self, slot);
        }
        claim_release(&claims[slot]);
        worker_doing(self, "asking for a giant buffer");
        if (one_in(self, 4 * slot_count))
            reach_the_limit();
        uint64_t counted = lull_stats_get().direct_bytes;
        if (counted > limit_bytes)
            fail("direct memory: expected at most the limit of %zu bytes, found %" PRIu64, limit_bytes, counted);
    }
}

static void prepare(worker *self, scale size)
{
    shelf_prepare_ballast(&ballast, self, size.heap_bytes / 100 * BALLAST_PERCENT);
    limit_bytes = lull_stats_get().direct_max_bytes;
    size_t least_bytes = 8 * (size_t)(size.threads + STRAYS) * MOST_WORDS * sizeof(uint64_t);
    if (limit_bytes < least_bytes)
        fail("%u threads need a MaxDirectMemorySize of at least %zu bytes", size.threads, least_bytes);
    slot_count = MAX(MIN(limit_bytes, size.heap_bytes) / 100 * LIVE_PERCENT / (MOST_WORDS / 2 * sizeof(uint64_t)), 1);
    labels = model_new(slot_count, sizeof *labels);
    claims = model_new(slot_count, sizeof *claims);
    buffers = required(lull_handle_new(required(lull_array_new(slot_count))));
    for (size_t slot = 0; slot < slot_count; slot++) {
        fill(self, slot);
        worker_advance(self);
    }
}

static void audit(worker *self)
{
    shelf_audit(&ballast, self);
    size_t live = 0;
    for (size_t slot = 0; slot < slot_count; slot++) {
        live += lull_buffer_size(checked_buffer(slot));
        worker_advance(self);
    }
    bool collected = collect_completely();
    /* A dead buffer that is never freed shows as a hang. */
    worker_doing(self, "waiting for dead buffers to be freed");
    while (collected && lull_stats_get().direct_bytes > live + (size_t)STRAYS * MOST_WORDS * sizeof(uint64_t))
        worker_nap(self, 2000);
    if (lull_stats_get().direct_bytes < live)
        fail("direct memory: expected at least %zu bytes, found %" PRIu64, live, lull_stats_get().direct_bytes);
}

static const char *unprovoked(void)
{
    return __atomic_load_n(&dropped_bytes, __ATOMIC_RELAXED) > limit_bytes
               ? NULL
               : "the dropped buffers never added up to MaxDirectMemorySize";
}

const harness buffers_harness = {
    .name = "buffers",
    .purpose = "Direct buffers that are dropped, freed, and held only by their data",
    .heap_mebibytes = 16,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .unprovoked = unprovoked,
};
