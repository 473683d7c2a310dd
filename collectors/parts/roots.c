#include "collectors/parts/roots.h"

#include "collectors/parts/embedder_roots.h"
#include "heap/commit.h"
#include "heap/plain.h"
#include "support/foreign_memory.h"

/* A thread's next TLABs are about this share of what it allocated between the last two pauses. */
enum { TLABS_PER_PAUSE = 16 };
enum { ENTRIES_PER_TASK = 256 };

#define WORK_PER_THREAD 100

static void retire_stripe(void *context, size_t stripe)
{
    const parts *parts = context;
    size_t unused = 0;
    chunk *slots = NULL;
    mutator *thread, **interrupted = &parts->threads->in_stripe[stripe].interrupted;
    *interrupted = NULL;
    cds_list_for_each_entry (thread, &parts->threads->awake.lists[stripe], stripe_link) {
        unused += mutator_retire_tlab(thread, parts->heap);
        thread->tlab_bytes = thread->bytes_since_pause / TLABS_PER_PAUSE;
        thread->bytes_since_pause = 0;
        remembered_merge(&parts->barrier->log, &slots, &thread->remembered);
        barrier_flush(parts->barrier, thread);
        if (thread->stack.interrupted) {
            thread->next_interrupted = *interrupted;
            *interrupted = thread;
            add_relaxed(parts->threads->interrupted_count, 1);
        }
    }
    remembered_flush(&parts->barrier->log, &slots);
    if (unused)
        sub_relaxed(parts->young->eden_bytes, unused);
}

void roots_retire_tlabs(const parts *parts)
{
    ASSERT_IN(WORLD_STOPPED);
    registry *threads = parts->threads;
    store_relaxed(threads->interrupted_count, 0);
    workers_share(parts->workers, stripes_in_use(threads->dealt), load_relaxed(threads->awake.count) * WORK_PER_THREAD,
                  retire_stripe, (void *)parts);
    young_make_parsable(parts->young);
}

void roots_list(root_tasks *tasks, const parts *parts, unsigned sources)
{
    ASSERT_IN(WORLD_STOPPED);
    const struct cds_list_head *ranges = &parts->roots->ranges;
    bool has_plain = heap_has_plain(parts->heap);
    uint64_t young_pins = load_relaxed(parts->roots->with_young_pins);
    const uintptr_t bounds[ROOT_SOURCES][2] = {
        {0, young_pins ? SHARDS - (size_t)__builtin_clzll(young_pins) : 0},
        {1, load_relaxed(parts->roots->handle_end)},
        {0, stripes_in_use(parts->threads->dealt)},
        {0, load_relaxed(parts->fibers->listed.count) ? stripes_in_use(parts->fibers->dealt) : 0},
        {(uintptr_t)ranges->next, (uintptr_t)ranges},
        {1, load_relaxed(parts->roots->handle_end)},
        {1, load_relaxed(parts->weak->in_use) ? load_relaxed(parts->weak->end) : 1},
        {0, has_plain},
        {0, has_plain ? parts->globals->large_count : 0},
        {0, has_plain ? load_relaxed(parts->heap->region_end) : 0},
    };
    tasks->parts = parts;
    for (unsigned i = 0; i < ROOT_SOURCES; i++) {
        tasks->end[i] = bounds[i][1];
        store_relaxed(tasks->next[i], sources >> i & 1 ? bounds[i][0] : bounds[i][1]);
    }
}

static void scan_changing_globals(void *scan, uintptr_t start, uintptr_t end)
{
    foreign_visit_copies(start, end, scan_between, scan);
}

static void visit_globals(const parts *parts, root_source source, size_t item, ambiguous_scan *scan)
{
    bool are_changing = globals_are_changing(parts->threads);
    range_visitor *visit = are_changing ? scan_changing_globals : scan_guarded;
    if (source == ROOTS_LARGE_GLOBALS)
        visit(scan, parts->globals->large[item].start, parts->globals->large[item].end);
    else if (parts->embedder)
        embedder_visit_roots(parts->embedder, are_changing, visit, scan);
    else
        globals_visit(parts->globals, parts->threads, are_changing, visit, scan);
}

static void scan_threads(ambiguous_scan *scan, const struct cds_list_head *list)
{
    const mutator *thread;
    cds_list_for_each_entry (thread, list, stripe_link) {
        if (thread->stripe_link.next != list)
            scan_prefetch(&cds_list_entry(thread->stripe_link.next, mutator, stripe_link)->stack);
        scan_thread(scan, thread);
    }
}

static void scan_fibers(ambiguous_scan *scan, const struct cds_list_head *list)
{
    const lull_fiber *fiber;
    cds_list_for_each_entry (fiber, list, listed_link) {
        if (fiber->listed_link.next != list)
            scan_prefetch(&cds_list_entry(fiber->listed_link.next, lull_fiber, listed_link)->stack);
        if (load_relaxed(fiber->state) != FIBER_RUNNING)
            scan_stack(scan, &fiber->stack, fiber->high);
    }
}

static void visit_root(const parts *parts, root_source source, uintptr_t item, root_visitor *visitor)
{
    void *context = visitor->scan.context;
    if (source == ROOTS_HANDLES) {
        visitor->visit_slot(context, &parts->roots->handles[item].object);
    } else if (source == ROOTS_WEAK_SLOTS) {
        visitor->visit_slot(context, &parts->weak->entries[item].subject);
        visitor->visit_slot(context, &parts->weak->entries[item].owner);
        visitor->visit_slot(context, &parts->weak->entries[item].value);
    } else if (source == ROOTS_PINS) {
        const lull_handle *handle = &parts->roots->handles[item];
        if (handle_pins(handle) && heap_contains(parts->heap, handle->object) &&
            !heap_is_plain(parts->heap, handle->object))
            visitor->visit_pinned(context, handle->object);
    } else if (source == ROOTS_YOUNG_PINS) {
        root_tables_visit_young_pins(parts->roots, item, parts->heap, visitor->visit_pinned, context);
    } else if (source == ROOTS_THREADS) {
        scan_threads(&visitor->scan, &parts->threads->awake.lists[item]);
        scan_threads(&visitor->scan, &parts->threads->dormant.lists[item]);
    } else if (source == ROOTS_FIBERS) {
        scan_fibers(&visitor->scan, &parts->fibers->listed.lists[item]);
    } else if (source & (ROOTS_GLOBALS | ROOTS_LARGE_GLOBALS)) {
        visit_globals(parts, source, item, &visitor->scan);
    } else if (source == ROOTS_PLAIN) {
        if (region_set_has(parts->heap->scanned, item))
            plain_visit_scanned(parts->heap, heap_region_start(parts->heap, item), heap_region_end(parts->heap, item),
                                false, scan_between, &visitor->scan);
    } else {
        const root_range *range = cds_list_entry((struct cds_list_head *)item, root_range, link);
        scan_guarded(&visitor->scan, (uintptr_t)range->start, (uintptr_t)range->start + range->bytes);
    }
}

/* The first item of the next task, and the end of this one's. */
static uintptr_t after_task(const root_tasks *tasks, unsigned number, uintptr_t first, uintptr_t *end)
{
    root_source source = (root_source)(1 << number);
    if (source == ROOTS_RANGES) {
        *end = first + 1;
        return (uintptr_t)((struct cds_list_head *)first)->next;
    }
    bool is_table = source & (ROOTS_PINS | ROOTS_HANDLES | ROOTS_WEAK_SLOTS);
    *end = MIN(first + (is_table ? ENTRIES_PER_TASK : 1), tasks->end[number]);
    return source == ROOTS_PLAIN ? MIN(heap_next_committed(tasks->parts->heap, *end), tasks->end[number]) : *end;
}

bool roots_do_task(root_tasks *tasks, root_visitor *visitor)
{
    for (unsigned i = 0; i < ROOT_SOURCES; i++) {
        for (uintptr_t end, first = load_relaxed(tasks->next[i]); first != tasks->end[i];) {
            /* relaxed: this only decides who does the task. */
            if (!cas_relaxed(tasks->next[i], &first, after_task(tasks, i, first, &end)))
                continue;
            visitor->scan.interleaves = 1 << i & (ROOTS_THREADS | ROOTS_FIBERS);
            for (uintptr_t item = first; item < end; item++)
                visit_root(tasks->parts, (root_source)(1 << i), item, visitor);
            return true;
        }
    }
    scan_finish(&visitor->scan);
    visitor->scan.interleaves = false;
    return false;
}

bool roots_have_tasks(const root_tasks *tasks)
{
    bool found = false;
    for (unsigned i = 0; i < ROOT_SOURCES; i++)
        found |= load_relaxed(tasks->next[i]) != tasks->end[i];
    return found;
}

size_t roots_visit(const parts *parts, unsigned sources, root_visitor visitor)
{
    root_tasks tasks;
    roots_list(&tasks, parts, sources);
    while (roots_do_task(&tasks, &visitor))
        continue;
    return visitor.scan.words;
}
