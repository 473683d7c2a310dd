#include "collectors/parts/roots.h"

#include "collectors/parts/embedder_roots.h"
#include "heap/plain.h"

/* A thread's next TLABs are about this share of what it allocated between the last two pauses. */
enum { TLABS_PER_PAUSE = 16 };
enum { ENTRIES_PER_TASK = 256 };

void roots_retire_tlabs(const parts *parts)
{
    ASSERT_IN(WORLD_STOPPED);
    size_t unused = 0;
    FOR_EACH_MUTATOR (thread, parts->threads) {
        unused += mutator_retire_tlab(thread, parts->heap);
        thread->tlab_bytes = thread->bytes_since_pause / TLABS_PER_PAUSE;
        thread->bytes_since_pause = 0;
        barrier_flush(parts->barrier, thread);
    }
    sub_relaxed(parts->young->eden_bytes, unused);
    young_make_parsable(parts->young);
}

void roots_list(root_tasks *tasks, const parts *parts, unsigned sources)
{
    ASSERT_IN(WORLD_STOPPED);
    const struct cds_list_head *threads = &parts->threads->mutators, *fibers = &parts->fibers->listed,
                               *ranges = &parts->roots->ranges;
    bool has_plain = heap_has_plain(parts->heap);
    const uintptr_t bounds[ROOT_SOURCES][2] = {
        {0, 1},
        {1, load_relaxed(parts->roots->handle_end)},
        {(uintptr_t)threads->next, (uintptr_t)threads},
        {(uintptr_t)fibers->next, (uintptr_t)fibers},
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

static void scan_between(void *scan, uintptr_t start, uintptr_t end)
{
    scan_range(scan, (const void *)start, end - start);
}

static void visit_root(const parts *parts, root_source source, uintptr_t item, root_visitor *visitor)
{
    void *context = visitor->scan.context;
    struct cds_list_head *link = (struct cds_list_head *)item;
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
        root_tables_visit_young_pins(parts->roots, parts->heap, visitor->visit_pinned, context);
    } else if (source == ROOTS_THREADS) {
        scan_thread(&visitor->scan, cds_list_entry(link, mutator, link));
    } else if (source == ROOTS_FIBERS) {
        const lull_fiber *fiber = cds_list_entry(link, lull_fiber, listed_link);
        if (load_relaxed(fiber->state) != FIBER_RUNNING)
            scan_stack(&visitor->scan, &fiber->stack, fiber->high);
    } else if (source == ROOTS_GLOBALS && parts->embedder) {
        embedder_visit_roots(parts->embedder, scan_between, &visitor->scan);
    } else if (source == ROOTS_GLOBALS) {
        globals_visit(parts->globals, parts->threads, scan_between, &visitor->scan);
    } else if (source == ROOTS_LARGE_GLOBALS) {
        scan_between(&visitor->scan, parts->globals->large[item].start, parts->globals->large[item].end);
    } else if (source == ROOTS_PLAIN) {
        if (region_set_has(parts->heap->scanned, item))
            plain_visit_scanned(parts->heap, heap_region_start(parts->heap, item), heap_region_end(parts->heap, item),
                                false, scan_between, &visitor->scan);
    } else {
        const root_range *range = cds_list_entry(link, root_range, link);
        scan_range(&visitor->scan, range->start, range->bytes);
    }
}

bool roots_do_task(root_tasks *tasks, root_visitor *visitor)
{
    for (unsigned i = 0; i < ROOT_SOURCES; i++) {
        bool is_list = ROOTS_LISTS >> i & 1;
        for (uintptr_t first = load_relaxed(tasks->next[i]); first != tasks->end[i];) {
            uintptr_t after = is_list ? (uintptr_t)((struct cds_list_head *)first)->next
                                      : MIN(first + ENTRIES_PER_TASK, tasks->end[i]);
            /* relaxed: this only decides who does the task. */
            if (!cas_relaxed(tasks->next[i], &first, after))
                continue;
            for (uintptr_t item = first; item < (is_list ? first + 1 : after); item++)
                visit_root(tasks->parts, (root_source)(1 << i), item, visitor);
            return true;
        }
    }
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
