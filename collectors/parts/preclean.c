#include "collectors/parts/preclean.h"

#include "collectors/parts/mark_item.h"
#include "heap/plain.h"

#define TIME_PER_PAGE (2 * MICROSECOND) /* to rescan one that is full of pointers */
/* Protecting a written window takes about a slice. Listing a clean one is ten times as fast. */
#define SHORT_WINDOW (2 * MIB)
#define LONG_WINDOW (16 * MIB)
#define LONGEST_GAP (2 * MIB) /* that is cheaper to list than to make another call for */
#define GLOBALS_PER_ITEM (4 * PAGE)

/* A setback is a round that did not halve, or a remark that gave up. The first ones raise the pressure, steeply,
 * because the program takes faults for as long as the rounds last. Every two of the others double the remark's time. */
enum { FIRST_PRESSURE = 32, PRESSURE_STEP = 16, PRESSING_SETBACKS = 3 };

static const globals *globals_of(const precleaner *self)
{
    return self->parts->globals;
}

bool preclean_start_tracking(precleaner *self)
{
    const heap *heap = self->parts->heap;
    written_pages_close(&self->pages);
    self->has_protected = false;
    bool good = written_pages_open(&self->pages) &&
                written_pages_watch(&self->pages, heap->start, heap->start + heap->reserved_bytes);
    for (size_t i = 0; good && i < globals_of(self)->large_count; i++)
        good = written_pages_watch(&self->pages, globals_of(self)->large[i].start, globals_of(self)->large[i].end);
    if (!good)
        written_pages_close(&self->pages);
    return good;
}

static void begin_round(precleaner *self, int action, size_t window_bytes)
{
    self->action = action;
    self->window_bytes = MAX(window_bytes, self->parts->heap->region_bytes);
    self->has_protected = action == ROUND_PROTECTS ||
                          (self->has_protected && (action == ROUND_LISTS || self->parts->heap->plain.marks_stick));
    store_relaxed(self->written, 0);
    store_relaxed(self->next[0], self->parts->heap->start);
    for (size_t i = 0; i < globals_of(self)->large_count; i++)
        store_relaxed(self->next[1 + i], globals_of(self)->large[i].start);
}

void preclean_drop_round(precleaner *self)
{
    for (size_t i = 0; i <= MOST_LARGE_GLOBALS; i++)
        store_relaxed(self->next[i], 0);
}

static size_t all_pages(const precleaner *self)
{
    return (load_relaxed(self->parts->heap->plain.scanned_bytes) + globals_of(self)->large_bytes) / PAGE;
}

static uint64_t with_patience(const precleaner *self, uint64_t budget)
{
    return budget << MIN(less_or_zero(self->setbacks, PRESSING_SETBACKS) / 2, 20);
}

static void begin_protecting(precleaner *self, size_t expected_pages)
{
    self->rounds++;
    self->written_before = expected_pages;
    begin_round(self, ROUND_PROTECTS, expected_pages > all_pages(self) / 32 ? SHORT_WINDOW : LONG_WINDOW);
}

void preclean_begin(precleaner *self, uint64_t budget)
{
    self->rounds = self->setbacks = 0;
    store_relaxed(self->pressure, 0);
    /* Protected before anything is marked, a page that stays unwritten is scanned only once. */
    if (written_pages_are_tracked(&self->pages) && all_pages(self) > budget / TIME_PER_PAGE)
        begin_protecting(self, SIZE_MAX);
}

static void suffer_setback(precleaner *self)
{
    if (self->setbacks++ < PRESSING_SETBACKS)
        store_relaxed(self->pressure, MAX(PRESSURE_STEP * load_relaxed(self->pressure), FIRST_PRESSURE));
}

bool preclean_advance(precleaner *self, uint64_t budget)
{
    ASSERT_IN(GATE_CLOSED);
    /* The round that came before the trace says nothing about what is being written. */
    size_t written = self->rounds > 1 ? load_relaxed(self->written) : all_pages(self);
    if (!written_pages_are_tracked(&self->pages) || written <= with_patience(self, budget) / TIME_PER_PAGE)
        return false;
    if (self->rounds > 2 && written > self->written_before / 2)
        suffer_setback(self);
    begin_protecting(self, written);
    return true;
}

uint64_t preclean_begin_remark(precleaner *self, uint64_t budget)
{
    ASSERT_IN(WORLD_STOPPED);
    self->written_before = load_relaxed(self->written);
    begin_round(self, ROUND_LISTS, LONG_WINDOW);
    return written_pages_are_tracked(&self->pages) ? with_patience(self, budget) : OS_FOREVER / 2;
}

void preclean_resume(precleaner *self, bool has_new_roots)
{
    if (has_new_roots) {
        self->setbacks = 0;
        store_relaxed(self->pressure, 0);
    } else {
        suffer_setback(self);
    }
    begin_protecting(self, MAX(self->written_before, load_relaxed(self->written)));
}

void preclean_end(precleaner *self)
{
    store_relaxed(self->pressure, 0);
    if (self->has_protected)
        begin_round(self, ROUND_UNPROTECTS, SHORT_WINDOW);
}

/* The first run of scanned regions from `from` on, cut to a window; empty if there is none. */
static address_range heap_window(const precleaner *self, uintptr_t from)
{
    const heap *heap = self->parts->heap;
    size_t end = load_relaxed(heap->region_end), first = region_set_find(heap->scanned, heap_index_of(heap, from), end);
    if (first == NO_REGION)
        return (address_range){0};
    /* Windows are aligned, so that protecting one need not split a huge page. */
    end = MIN(end, round_up(first + 1, self->window_bytes >> heap->region_shift));
    size_t gap = self->action == ROUND_PROTECTS ? 0 : LONGEST_GAP >> heap->region_shift, last = first;
    for (size_t next; (next = region_set_find(heap->scanned, last + 1, MIN(last + 2 + gap, end))) != NO_REGION;)
        last = next;
    return (address_range){heap_region_start(heap, first), heap_region_end(heap, last)};
}

static address_range global_window(const precleaner *self, address_range whole, uintptr_t from)
{
    return from < whole.end ? (address_range){from, MIN(from + self->window_bytes, whole.end)} : (address_range){0};
}

static bool claim_window(precleaner *self, address_range *window)
{
    for (size_t i = 0; i <= globals_of(self)->large_count; i++) {
        for (uintptr_t from = load_relaxed(self->next[i]); from;) {
            *window = i ? global_window(self, globals_of(self)->large[i - 1], from) : heap_window(self, from);
            /* relaxed: this only decides who lists the window. */
            if (!cas_relaxed(self->next[i], &from, window->end))
                continue;
            if (window->end)
                return true;
            break;
        }
    }
    return false;
}

typedef struct listing {
    const heap *heap;
    work_stack *work;
    size_t pages;
} listing;

static void note_marked(void *found, UNUSED uintptr_t start, UNUSED uintptr_t end)
{
    *(bool *)found = true;
}

static void ignore_pages(UNUSED void *context, UNUSED uintptr_t start, UNUSED uintptr_t end)
{
}

static void queue_pages(void *context, uintptr_t start, uintptr_t end)
{
    listing *self = context;
    SCHEDULE_POINT(PAGES_PROTECTED);
    if (!heap_contains(self->heap, start)) {
        for (uintptr_t from = start; from < end; from += GLOBALS_PER_ITEM)
            work_push(self->work, item_for_globals(from, MIN(end - from, GLOBALS_PER_ITEM)));
        self->pages += (end - start) / PAGE;
        return;
    }
    for (uintptr_t page = start; page < end; page += PAGE) {
        bool has_marks = false;
        plain_visit_scanned(self->heap, page, page + PAGE, true, note_marked, &has_marks);
        if (has_marks) {
            work_push(self->work, page | ITEM_PAGE);
            self->pages++;
        }
    }
}

/* A page that stays protected and unwritten saves the next minor cycle a rescan. One that is written costs a fault. */
static bool stays_protected(const heap *heap, address_range window)
{
    if (!heap->plain.marks_stick || !heap_contains(heap, window.start))
        return heap->plain.marks_stick;
    size_t pages = 0;
    for (uintptr_t start = window.start; start < window.end; start += heap->region_bytes)
        pages += plain_pages_with_room(heap, heap_index_of(heap, start));
    return pages < (window.end - window.start) / PAGE / 2;
}

bool preclean_some(precleaner *self, work_stack *work)
{
    address_range window;
    if (!claim_window(self, &window))
        return false;
    if (self->action == ROUND_UNPROTECTS) {
        if (!stays_protected(self->parts->heap, window))
            written_pages_unprotect(&self->pages, window.start, window.end);
        return true;
    }
    listing found = {self->parts->heap, work, 0};
    bool protects = self->action == ROUND_PROTECTS;
    /* Nothing marks a global, so a marking's first round takes them all: an earlier one may have left them protected.
     */
    bool takes_all =
        self->rounds == protects && !found.heap->plain.marks_stick && !heap_contains(found.heap, window.start);
    written_pages_list(&self->pages, window.start, window.end, protects, takes_all ? ignore_pages : queue_pages,
                       &found);
    if (takes_all)
        queue_pages(&found, window.start, window.end);
    add_relaxed(self->written, found.pages);
    return true;
}

bool preclean_has_work(const precleaner *self)
{
    uintptr_t any = 0;
    for (size_t i = 0; i <= MOST_LARGE_GLOBALS; i++)
        any |= load_relaxed(self->next[i]);
    return any != 0;
}
