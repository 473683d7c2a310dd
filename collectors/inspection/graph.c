#include "collectors/inspection/graph.h"

#include "heap/large.h"
#include "safepoint/stack.h"
#include "support/foreign_memory.h"

enum { PREFETCH_DISTANCE = 8 };

typedef struct root_search {
    graph *live;
    uintptr_t source;
} root_search;

static void add_root(void *context, uintptr_t object)
{
    const root_search *search = context;
    graph *live = search->live;
    APPEND(live->roots, object, search->source, live->groups.count - 1);
    live->groups.items[live->groups.count - 1].end = live->roots.count;
}

static void open_group(graph *live, root_kind kind, const mutator *thread)
{
    APPEND(live->groups, kind, thread, live->roots.count, live->roots.count);
}

static void gather_handles(graph *live, root_kind wanted)
{
    const root_tables *tables = &live->gc->roots;
    open_group(live, wanted, NULL);
    for (size_t index = 1; index < load_relaxed(tables->handle_end); index++) {
        const lull_handle *handle = &tables->handles[index];
        root_kind kind = heap_kind_of(live->heap, handle->object) == REGION_PERMANENT ? ROOT_PERMANENT
                         : handle_pins(handle)                                        ? ROOT_PIN
                                                                                      : ROOT_HANDLE;
        if (kind == wanted && heap_contains(live->heap, handle->object))
            add_root(&(root_search){live, (uintptr_t)handle}, heap_referent(live->heap, handle->object));
    }
}

/* Empties the pins that stand for the fiber's stack, so that they do not also count as the program's. */
static void gather_fiber(graph *live, const lull_fiber *fiber, ambiguous_scan *scan)
{
    open_group(live, ROOT_FIBER, NULL);
    if (load_relaxed(fiber->listed))
        scan_stack(scan, &fiber->stack, fiber->high);
    for (uint32_t number = fiber->first_pin; number; number = live->gc->fibers.next_pins[number]) {
        lull_handle *pin = &live->gc->roots.handles[number];
        scan->visit(scan->context, heap_referent(live->heap, pin->object));
        pin->object = 0;
    }
}

/* The same for threads, whose stacks are all scanned. */
static void empty_pins(const graph *live, uint32_t first)
{
    for (uint32_t number = first; number; number = live->gc->fibers.next_pins[number])
        live->gc->roots.handles[number].object = 0;
}

/* Word by word, so that each root has its variable's address. */
static void gather_words(void *context, uintptr_t start, uintptr_t end)
{
    ambiguous_scan *scan = context;
    root_search *search = scan->context;
    for (search->source = round_up(start, WORD); search->source + WORD <= end; search->source += WORD)
        scan_range(scan, (const void *)search->source, WORD);
}

static void gather_variables(void *scan, uintptr_t start, uintptr_t end)
{
    foreign_visit_readable(start, end, gather_words, scan);
}

static void gather_globals(graph *live, ambiguous_scan *scan)
{
    open_group(live, ROOT_GLOBAL, NULL);
    globals_visit_data(&live->gc->globals, gather_variables, scan);
    FOR_EACH_MUTATOR (thread, &live->gc->world.threads) {
        open_group(live, ROOT_THREAD_LOCAL, thread);
        globals_visit_thread(&live->gc->globals, thread, gather_variables, scan);
    }
}

static void gather_roots(graph *live)
{
    root_search search = {.live = live};
    ambiguous_scan scan = {.heap = live->heap,
                           .direct = &live->gc->direct,
                           .properties = HOLDS_OBJECTS,
                           .visit = add_root,
                           .context = &search};
    const lull_fiber *fiber;
    cds_list_for_each_entry (fiber, &live->gc->fibers.all, link) {
        search.source = (uintptr_t)fiber;
        if (load_relaxed(fiber->state) != FIBER_RUNNING)
            gather_fiber(live, fiber, &scan);
    }
    for (size_t stripe = 0; stripe < STRIPES; stripe++)
        empty_pins(live, live->gc->world.threads.in_stripe[stripe].first_stale_pin);
    FOR_EACH_MUTATOR (thread, &live->gc->world.threads)
        empty_pins(live, thread->first_pin);
    for (root_kind kind = ROOT_PERMANENT; kind <= ROOT_PIN; kind++)
        gather_handles(live, kind);
    if (heap_has_plain(live->heap))
        gather_globals(live, &scan);
    const root_range *range;
    cds_list_for_each_entry (range, &live->gc->roots.ranges, link) {
        open_group(live, ROOT_RANGE, NULL);
        search.source = (uintptr_t)range->start;
        scan_guarded(&scan, (uintptr_t)range->start, (uintptr_t)range->start + range->bytes);
    }
    search.source = 0;
    FOR_EACH_MUTATOR (thread, &live->gc->world.threads) {
        open_group(live, thread == mutator_current() ? ROOT_CALLER : ROOT_THREAD, thread);
        scan_thread(&scan, thread);
    }
}

typedef struct edge_search {
    const heap *heap;
    uintptr_t holder;
    edge_visitor *visit;
    void *context;
    const uintptr_t *slot; /* in a plain holder */
} edge_search;

HOT void visit_edge(const edge_search *search, const uintptr_t *slot, uintptr_t target)
{
    search->visit(search->context, target, (uint32_t)MIN(((uintptr_t)slot - search->holder) / WORD, LAST_WORD));
}

HOT void visit_slot(void *context, uintptr_t *slot)
{
    const edge_search *search = context;
    uintptr_t target = slot_load(slot);
    if (heap_contains(search->heap, target))
        visit_edge(search, slot, heap_referent(search->heap, target));
}

static void visit_word(void *context, uintptr_t target)
{
    const edge_search *search = context;
    visit_edge(search, search->slot, target);
}

/* As in marking, these words name no direct buffer, and a plain object's spare byte stands for its end. */
static void visit_words(const graph *live, edge_search *search)
{
    const heap *heap = live->heap;
    ambiguous_scan scan = {heap, &live->gc->direct, HOLDS_OBJECTS, visit_word, search, .words = 0};
    const uintptr_t *end = (const uintptr_t *)graph_object_end(live, search->holder);
    for (search->slot = (const uintptr_t *)search->holder; search->slot < end; search->slot++) {
        uintptr_t word = *search->slot, target;
        if (!heap_contains(heap, word))
            continue;
        if (!heap_is_plain(heap, word))
            scan_range(&scan, search->slot, WORD);
        else if ((target = heap_object_containing(heap, word)))
            visit_word(search, target);
    }
}

static bool is_alive(const graph *live, uintptr_t reference)
{
    return !heap_contains(live->heap, reference) || graph_has(live, heap_referent(live->heap, reference));
}

/* A value is reached from its key, or from its map if the key came before the map. Afterwards it counts as the key's.
 */
static void visit_entry(const graph *live, uintptr_t object, const weak_entry *entry, edge_visitor *visit,
                        void *context)
{
    weak_kind kind = load_relaxed(entry->kind);
    bool *was_scanned = &live->subject_was_scanned[entry - live->gc->weak.entries];
    uintptr_t subject = heap_referent(live->heap, entry->subject);
    *was_scanned |= object == subject;
    if (kind == WEAK_BUFFER || !is_alive(live, entry->subject) || !is_alive(live, entry->owner))
        return;
    bool is_from_owner = object != subject && heap_contains(live->heap, subject);
    if (is_from_owner && live->is_traced)
        visit(context, subject, BY_WEAK);
    else if (kind == WEAK_MAPPING && heap_contains(live->heap, entry->value) && (!is_from_owner || *was_scanned))
        visit(context, heap_referent(live->heap, entry->value), BY_MAPPING);
}

void graph_visit_edges(const graph *live, uintptr_t object, edge_visitor *visit, void *context)
{
    edge_search search = {live->heap, object, visit, context, NULL};
    uint64_t header =
        heap_has(live->heap, object, HAS_BLOCKS) ? type_of(live->heap, object)->header : header_of(object);
    if (header == PLAIN_HEADER)
        visit_words(live, &search);
    else
        object_visit(object, header, visit_slot, &search);
    for (const weak_tie *tie = weak_index_find(&live->weak, object); tie; tie = weak_tie_from(tie->next, object))
        visit_entry(live, object, tie->entry, visit, context);
}

static void reach(graph *live, uintptr_t object, size_t holder, uint32_t way)
{
    if (graph_has(live, object))
        return;
    if (holder >= UINT32_MAX)
        snapshot_fail(EOVERFLOW);
    live->reached[graph_word_of(live, object) / 64] |= (uint64_t)1 << graph_word_of(live, object) % 64;
    APPEND(live->nodes, object, (uint32_t)holder, way);
}

static void reach_from_scanned(void *context, uintptr_t target, uint32_t way)
{
    graph *live = context;
    reach(live, target, live->scanned, way);
}

static void trace_from(graph *live, root_kind last_kind, uintptr_t except)
{
    for (size_t index = 0; index < live->roots.count; index++) {
        const graph_root *root = &live->roots.items[index];
        if (live->groups.items[root->group].kind <= last_kind && root->object != except)
            reach(live, root->object, index, BY_ROOT);
    }
    for (; live->scanned < live->nodes.count; live->scanned++) {
        if (live->scanned + PREFETCH_DISTANCE < live->nodes.count)
            __builtin_prefetch((void *)(live->nodes.items[live->scanned + PREFETCH_DISTANCE].object - WORD));
        graph_visit_edges(live, live->nodes.items[live->scanned].object, reach_from_scanned, live);
    }
}

graph graph_trace(const collector *gc, uintptr_t asked)
{
    graph live = {.gc = gc,
                  .heap = &gc->heap,
                  .reached = snapshot_memory(gc->heap.reserved_bytes / WORD / 8),
                  .weak = weak_index_build(&gc->heap, &gc->weak),
                  .subject_was_scanned = snapshot_memory(load_relaxed(gc->weak.end))};
    gather_roots(&live);
    trace_from(&live, ROOT_RANGE, 0);
    trace_from(&live, ROOT_THREAD, 0);
    trace_from(&live, ROOT_CALLER, asked);
    trace_from(&live, ROOT_CALLER, 0);
    live.is_traced = true;
    return live;
}

uintptr_t graph_object_end(const graph *live, uintptr_t object)
{
    return heap_has(live->heap, object, HAS_BLOCKS) ? object + heap_plain_slot(live->heap, object).bytes
                                                    : object_end(object, header_of(object));
}

size_t graph_object_bytes(const graph *live, uintptr_t object)
{
    if (heap_has(live->heap, object, HAS_BLOCKS))
        return heap_plain_slot(live->heap, object).bytes;
    uint64_t header = header_of(object);
    size_t bytes = header_words(header) ? header_bytes(header) : large_run_bytes(prefix_of(object)->bytes);
    for (const weak_tie *tie = weak_index_find(&live->weak, object); tie; tie = weak_tie_from(tie->next, object))
        if (load_relaxed(tie->entry->kind) == WEAK_BUFFER)
            bytes += ((const direct_block *)tie->entry->owner)->bytes;
    return bytes;
}

field_place field_place_of(const layout *holder, uint32_t way)
{
    field_place place = {.owner = holder};
    if (way >= LAST_WORD || header_is_plain(holder->header))
        return place;
    size_t word = way;
    if (holder->tail && word >= holder->tail_first) {
        size_t stride = holder->tail->bytes / WORD;
        place = (field_place){.owner = holder->tail, .in_tail = true, .element = (word - holder->tail_first) / stride};
        word = (word - holder->tail_first) % stride;
    }
    place.run = layout_run_at(place.owner, word);
    place.index = word - place.run->first;
    return place;
}

void graph_tally_types(collector *gc, const void *question, void *answer)
{
    (void)question;
    graph live = graph_trace(gc, 0);
    for (size_t index = 0; index < live.nodes.count; index++) {
        uintptr_t object = live.nodes.items[index].object;
        type_tally *tally = &((type_tallies *)answer)->of[type_number_of(live.heap, object)];
        tally->type = type_of(live.heap, object);
        tally->objects++;
        tally->bytes += graph_object_bytes(&live, object);
    }
}
