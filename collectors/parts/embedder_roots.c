#include "collectors/parts/embedder_roots.h"

#include "collectors/parts/links.h"

#include <string.h>

enum { PAGES_AHEAD = 8, LONGEST_PREFETCH = 2 * KIB };

void embedder_begin_pushes(embedder *self, bool skips_marked)
{
    self->pushed.count = 0;
    self->skips_marked = skips_marked;
    memset(self->recent, 0, sizeof self->recent);
}

/* Parked fibers mostly lie at equal distances, each on a page of its own. A wrong guess does no harm. */
static void prefetch_later_range(embedder *self, uintptr_t start, uintptr_t end)
{
    uintptr_t stride = start - self->last_start;
    self->last_start = start;
    if (++self->ranges_pushed % PAGES_AHEAD == 0)
        for (size_t i = PAGES_AHEAD; i < 2 * PAGES_AHEAD; i++) /* the walks of the page tables overlap */
            __builtin_prefetch((const void *)(start + i * stride), 0, 2);
    for (size_t offset = 0; offset < MIN(end - start, LONGEST_PREFETCH); offset += CACHE_LINE)
        __builtin_prefetch((const void *)(start + stride + offset), 0, 2);
}

__attribute__((no_sanitize("address", "thread"))) void embedder_push(embedder *self, uintptr_t start, uintptr_t end)
{
    const heap *heap = self->parts->heap;
    const uintptr_t heap_start = heap->start, heap_bytes = heap->reserved_bytes;
    if (end > start + CACHE_LINE && !heap_contains(heap, start))
        prefetch_later_range(self, start, end);
    for (uintptr_t place = round_up(start, WORD); place + WORD <= end; place += WORD) {
        uintptr_t word = *(const volatile uintptr_t *)place;
        if (LIKELY(word - heap_start >= heap_bytes))
            continue;
        uintptr_t *recent = &self->recent[word / PLAIN_GRAIN % RECENT_WORDS];
        if (*recent != word && !(self->skips_marked && heap_is_marked(heap, word)))
            word_list_add(&self->pushed, word);
        *recent = word;
    }
}

typedef struct filter {
    const word_list *exclusions;
    range_visitor *visit;
    void *context;
} filter;

static void visit_unless_excluded(void *context, uintptr_t start, uintptr_t end)
{
    const filter *self = context;
    while (start < end) {
        uintptr_t gap = end, after = end; /* the lowest exclusion that is left */
        for (size_t i = 0; i < self->exclusions->count; i += 2) {
            const uintptr_t *range = &self->exclusions->words[i];
            if (range[1] > start && range[0] < gap) {
                gap = range[0];
                after = range[1];
            }
        }
        if (start < gap)
            self->visit(self->context, start, gap);
        start = after;
    }
}

static void visit_list(const word_list *list, range_visitor *visit, void *context)
{
    visit(context, (uintptr_t)list->words, (uintptr_t)list->words + list->count * WORD);
}

void embedder_visit_roots(const embedder *self, bool are_changing, range_visitor *visit, void *context)
{
    ASSERT_IN(WORLD_STOPPED);
    filter included = {&self->exclusions, visit, context};
    if (self->calls.wants_globals())
        globals_visit(self->parts->globals, self->parts->threads, are_changing, visit_unless_excluded, &included);
    for (size_t i = 0; i < self->ranges.count; i += 2)
        visit_unless_excluded(&included, self->ranges.words[i], self->ranges.words[i + 1]);
    visit_list(&self->pushed, visit, context);
    visit_list(&self->queue, visit, context);
}

bool embedder_ranges_hold(const embedder *self, uintptr_t address)
{
    for (size_t i = 0; i < self->ranges.count; i += 2)
        if (self->ranges.words[i] <= address && address < self->ranges.words[i + 1])
            return true;
    return false;
}

/* Queues the words that point into plain memory; the marker looks them up. False if there are others. */
static bool grey_pushed(embedder *self, size_t first_word, chunk_stack *grey)
{
    bool are_all_plain = true;
    work_stack work;
    work_open(&work, self->parts->pool, grey);
    for (const uintptr_t *word = self->pushed.words + first_word; word < self->pushed.words + self->pushed.count;
         word++)
        if (heap_is_plain(self->parts->heap, *word))
            work_push(&work, *word);
        else
            are_all_plain &= heap_kind_of(self->parts->heap, *word) == REGION_FREE;
    work_close(&work);
    return are_all_plain;
}

void embedder_begin_marking(embedder *self, chunk_stack *grey)
{
    if (!self)
        return;
    store_relaxed(self->traced_count, 0);
    self->tracing_time = 0;
    links_forget_sifting(self);
    if (grey_pushed(self, 0, grey)) /* they pin nothing, so the pause need not look them up */
        self->pushed.count = 0;
}

void embedder_note_marked(embedder *self, uintptr_t object, size_t bytes)
{
    const lull_layout *layout = described_layout(object, bytes);
    if (!layout || !layout->trace)
        return;
    size_t index = add_relaxed(self->traced_count, 1); /* relaxed: the list is read in a pause */
    if (!extent_commit(&self->traced, (index + 1) * WORD))
        error_fatal("could not list an object with a mark procedure: the process is out of memory");
    ((uintptr_t *)self->traced.start)[index] = object;
}

void embedder_trace(uintptr_t object, size_t bytes)
{
    const lull_layout *layout = described_layout(object, bytes);
    if (layout && layout->trace)
        layout->trace((void *)object, bytes - WORD, layout);
}

bool embedder_trace_listed(embedder *self, size_t *done, chunk_stack *grey)
{
    ASSERT_IN(WORLD_STOPPED);
    const heap *heap = self->parts->heap;
    size_t first_word = self->pushed.count, count = load_relaxed(self->traced_count);
    if (*done == count)
        return false;
    self->skips_marked = true;
    for (; *done < count; ++*done) {
        uintptr_t object = ((const uintptr_t *)self->traced.start)[*done];
        bool is_large = heap_kind_of(heap, object) == REGION_LARGE;
        embedder_trace(object, is_large ? prefix_of(object)->bytes : heap_plain_slot(heap, object).bytes);
    }
    grey_pushed(self, first_word, grey);
    return true;
}
