#include "safepoint/stack.h"

#include "heap/large.h"
#include "heap/plain.h"
#include "safepoint/own_stack.h"
#include "safepoint/word_filter.h"
#include "support/foreign_memory.h"
#include "support/memcheck.h"

/* Present if the program is built with AddressSanitizer, which can move locals to a fake stack. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address,
                                                                                void **start, void **end);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Stacks have red zones, and a blocked thread's may be written while it is read. */
#define READS_ANY_MEMORY __attribute__((no_sanitize("address", "thread"), noinline))

typedef struct window {
    uintptr_t low, high; /* the second is excluded */
} window;

void *stack_current_fake(void)
{
    return fake_stacks_are_possible() ? __asan_get_current_fake_stack() : NULL;
}

static uintptr_t visit_containing(ambiguous_scan *scan, uintptr_t address)
{
    region_kind kind = heap_kind_of(scan->heap, address);
    if (!kind_has(kind, scan->properties))
        return 0;
    uintptr_t object = kind_has(kind, IS_PARSABLE) ? young_find(&scan->finder, scan->heap, address)
                                                   : heap_object_containing(scan->heap, address);
    if (object)
        scan->visit(scan->context, object);
    return object;
}

/* A word that points into a block of direct memory, or just past it, stands for the block's buffer. */
static void visit_buffers(ambiguous_scan *scan, uintptr_t word)
{
    const direct_block *block = direct_table_find(scan->direct, word);
    if (block)
        visit_containing(scan, slot_load(&block->entry->subject));
    if ((!block || word == block->start) && (block = direct_table_find(scan->direct, word - 1)))
        visit_containing(scan, slot_load(&block->entry->subject));
}

HOT void scan_word(ambiguous_scan *scan, uintptr_t word)
{
    if (LIKELY(word - scan->heap->start > scan->heap->reserved_bytes)) {
        if (UNLIKELY(direct_table_may_hold(scan->direct, word)))
            visit_buffers(scan, word);
        return;
    }
    /* Unless it is inside an object's own words, it may be one past the end of the object before. A plain region
     * starts with no header between. */
    uintptr_t object = visit_containing(scan, word);
    bool follows_typed = word == object && word % PLAIN_BLOCK == 0 && !heap_is_plain(scan->heap, word - 1);
    if (word % WORD == 0 && (!object || word < object || follows_typed))
        visit_containing(scan, word - 1);
}

/* The processor's own prefetching stops at each page. */
enum { FETCH_AHEAD_WORDS = 256, FETCH_FIRST_BYTES = 512, SHORTEST_LANE = FETCH_AHEAD_WORDS / SCAN_LANES };

typedef struct block_filter {
    word_filter heap, direct;
    bool has_direct;
} block_filter;

HOT block_filter block_filter_for(const ambiguous_scan *scan)
{
    uintptr_t low = load_relaxed(scan->direct->low), high = load_relaxed(scan->direct->high);
    return (block_filter){word_filter_for(scan->heap->start, scan->heap->start + scan->heap->reserved_bytes),
                          word_filter_for(low, high), low < high};
}

/* A macro, because a function would not be inlined into one that the sanitizers leave alone. */
#define BLOCK_MAY_NAME_OBJECT(filter, words, ahead)                                       \
    __extension__({                                                                       \
        const filter_words *block = (const filter_words *)(words);                        \
        __builtin_prefetch(ahead);                                                        \
        __builtin_prefetch((ahead) + FILTER_WORDS / 2);                                   \
        filter_signed rejected = {-1, -1, -1, -1};                                        \
        _Pragma("GCC unroll 8") for (size_t i = 0; i < FILTER_WORDS / 2; i++) rejected &= \
            WORD_FILTER_REJECTS((filter).heap, block[i]);                                 \
        for (size_t i = 0; UNLIKELY((filter).has_direct) && i < FILTER_WORDS / 2; i++)    \
            rejected &= WORD_FILTER_REJECTS((filter).direct, block[i]);                   \
        !(rejected[0] & rejected[2]);                                                     \
    })

READS_ANY_MEMORY static void scan_words(ambiguous_scan *scan, const volatile uintptr_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        scan_word(scan, words[i]);
}

READS_ANY_MEMORY static void scan_alone(ambiguous_scan *scan, word_range range)
{
    block_filter filter = block_filter_for(scan);
    for (; range.left >= FILTER_WORDS; range.next += FILTER_WORDS, range.left -= FILTER_WORDS)
        if (BLOCK_MAY_NAME_OBJECT(filter, range.next, range.next + MIN(FETCH_AHEAD_WORDS, range.left - FILTER_WORDS)))
            scan_words(scan, range.next, FILTER_WORDS);
    scan_words(scan, range.next, range.left);
}

/* All lanes are taken. Reads them in turn until one has ended. */
READS_ANY_MEMORY static void scan_until_lane_is_free(ambiguous_scan *scan)
{
    block_filter filter = block_filter_for(scan);
    size_t count = SIZE_MAX;
    for (size_t lane = 0; lane < SCAN_LANES; lane++)
        count = MIN(count, scan->lanes[lane].left / FILTER_WORDS * FILTER_WORDS);
    for (size_t done = 0; done < count; done += FILTER_WORDS) {
        for (const word_range *lane = scan->lanes; lane < scan->lanes + SCAN_LANES; lane++) {
            const uintptr_t *ahead = lane->next + MIN(done + SHORTEST_LANE, lane->left - FILTER_WORDS);
            if (BLOCK_MAY_NAME_OBJECT(filter, lane->next + done, ahead))
                scan_words(scan, lane->next + done, FILTER_WORDS);
        }
    }
    scan->lane_count = 0;
    for (size_t lane = 0; lane < SCAN_LANES; lane++) {
        word_range rest = {scan->lanes[lane].next + count, scan->lanes[lane].left - count};
        if (rest.left < FILTER_WORDS)
            scan_words(scan, rest.next, rest.left);
        else
            scan->lanes[scan->lane_count++] = rest;
    }
}

READS_ANY_MEMORY static void scan_under_valgrind(ambiguous_scan *scan, word_range range)
{
    VALGRIND_DISABLE_ERROR_REPORTING; /* parts of a signal's frame count as unreadable */
    for (size_t i = 0; i < range.left; i++)
        scan_word(scan, memcheck_defined(((const volatile uintptr_t *)range.next)[i]));
    VALGRIND_ENABLE_ERROR_REPORTING;
}

void scan_range(ambiguous_scan *scan, const void *start, size_t bytes)
{
    const uintptr_t *first = (const uintptr_t *)round_up((uintptr_t)start, WORD);
    word_range range = {first, less_or_zero((uintptr_t)start + bytes, (uintptr_t)first) / WORD};
    scan->words += range.left;
    if (UNLIKELY(RUNNING_ON_VALGRIND)) {
        scan_under_valgrind(scan, range);
        return;
    }
    bool gets_lane = scan->interleaves && range.left >= SHORTEST_LANE;
    for (size_t ahead = 0; ahead < (gets_lane ? SHORTEST_LANE : MIN(range.left, FETCH_AHEAD_WORDS));
         ahead += CACHE_LINE / WORD)
        __builtin_prefetch(first + ahead);
    if (!gets_lane) {
        scan_alone(scan, range);
        return;
    }
    if (scan->lane_count == SCAN_LANES)
        scan_until_lane_is_free(scan);
    scan->lanes[scan->lane_count++] = range;
}

void scan_finish(ambiguous_scan *scan)
{
    while (scan->lane_count)
        scan_alone(scan, scan->lanes[--scan->lane_count]);
}

void scan_between(void *scan, uintptr_t start, uintptr_t end)
{
    scan_range(scan, (const void *)start, end - start);
}

void scan_guarded(void *context, uintptr_t start, uintptr_t end)
{
    ambiguous_scan *scan = context;
    bool interleaves = scan->interleaves;
    scan->interleaves = false; /* nothing may be left to read after the visit */
    foreign_visit(start, end, scan_between, scan);
    scan->interleaves = interleaves;
}

void scan_prefetch(const stack_view *stack)
{
    for (size_t offset = 0; offset < FETCH_FIRST_BYTES; offset += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)stack->pointer + offset));
}

/* It holds the result of a thread that is exiting. */
READS_ANY_MEMORY bool scan_descriptor_may_name_object(const ambiguous_scan *scan, const mutator *thread)
{
    bool found = false;
    for (const uintptr_t *slot = (const uintptr_t *)thread->locals_high; (uintptr_t)slot < thread->stack_high; slot++) {
        uintptr_t word = memcheck_defined(*slot);
        found |= word - scan->heap->start <= scan->heap->reserved_bytes || direct_table_may_hold(scan->direct, word);
    }
    return found;
}

READS_ANY_MEMORY static void scan_fake_frames(ambiguous_scan *scan, const stack_view *stack, uintptr_t high,
                                              window part)
{
    fake_frame frame = {0};
    for (const uintptr_t *word = (const uintptr_t *)part.low; (uintptr_t)word < part.high; word++) {
        /* gcc may keep only the address just past a frame. */
        for (uintptr_t address = *word, tries = 2; tries; tries--, address--) {
            /* The sanitizer knows the running stack's frames even while their shadow is being written. */
            void *start, *end;
            if (stack->fake_stack && __asan_addr_is_in_fake_stack(stack->fake_stack, (void *)address, &start, &end)) {
                if ((uintptr_t)start != frame.start)
                    scan_guarded(scan, (uintptr_t)start, (uintptr_t)end);
                frame = (fake_frame){(uintptr_t)start, (uintptr_t)end};
            } else if (fake_frame_find(address, (uintptr_t)stack->pointer, high, &frame)) {
                scan_guarded(scan, frame.start, frame.end);
            }
        }
    }
}

/* INV-NEAR-REGISTERS: an object stays if the interrupted code can still work out its address.
 * Vector code rounds a pointer down to a block of up to four 64-byte vectors, runs it up to a block past the end, and
 * holds a second pointer only as its distance from the first. So whatever lies within REACH of a general register, or
 * of the sum or difference of two, counts as pointed to. */
enum { REACH = 256, RECENT_WINDOWS = 8 };

typedef struct register_scan {
    ambiguous_scan *scan;
    window recent[RECENT_WINDOWS]; /* visited already: most sums only add a small number to a pointer */
    size_t windows;
} register_scan;

static void visit_neighbour(ambiguous_scan *scan, uintptr_t object)
{
    scan->words++;
    scan->visit(scan->context, object);
}

/* The window lies within one page. */
static void visit_objects_in(ambiguous_scan *scan, window part)
{
    const heap *heap = scan->heap;
    region_kind kind = heap_kind_of(heap, part.low);
    if (!kind_has(kind, scan->properties))
        return;
    if (kind_has(kind, IS_PARSABLE)) {
        for (uintptr_t object = young_find_header(&scan->finder, heap, part.low) + WORD; object - WORD < part.high;
             object += header_stride(header_of(object)))
            if (!(header_of(object) & HEADER_FILLER))
                visit_neighbour(scan, object);
    } else if (kind_has(kind, HAS_BITMAP)) {
        uintptr_t end = round_up(part.high, BITMAP_SPAN), object = bitmap_object_containing(heap->live, part.low);
        for (object = object ? object : bitmap_next_object(heap->live, part.low, end); object < part.high;
             object = bitmap_next_object(heap->live, object, end))
            visit_neighbour(scan, object);
    } else if (kind_has(kind, HAS_BLOCKS)) {
        for (uintptr_t address = part.low, last = 0; address < round_up(part.high, PLAIN_GRAIN);
             address += PLAIN_GRAIN) {
            uintptr_t object = plain_object_containing(heap, MIN(address, part.high - 1));
            if (object && object != last)
                visit_neighbour(scan, last = object);
        }
    } else if (kind == REGION_LARGE) {
        uintptr_t object = large_object_of(heap, part.low);
        if (object && object < part.high && object + prefix_of(object)->bytes > part.low)
            visit_neighbour(scan, object);
    }
}

/* The lowest block that includes the address or lies above it, or null. */
static const direct_block *first_block_from(const direct_table *table, uintptr_t address)
{
    const direct_block *first = NULL;
    for (const direct_block *block = table->root; block;) {
        bool is_below = block->start + MAX(block->bytes, 1) <= address;
        first = is_below ? first : block;
        block = block->children[is_below];
    }
    return first;
}

static void visit_window(ambiguous_scan *scan, window whole)
{
    for (window part = {.high = whole.low}; (part.low = part.high) < whole.high;) {
        part.high = MIN(round_up(part.low + 1, PAGE), whole.high);
        visit_objects_in(scan, part);
    }
    for (const direct_block *block = first_block_from(scan->direct, whole.low); block && block->start < whole.high;
         block = first_block_from(scan->direct, block->start + MAX(block->bytes, 1)))
        visit_containing(scan, slot_load(&block->entry->subject));
}

static void visit_unless_recent(register_scan *self, window wanted)
{
    for (window *seen = self->recent; seen < self->recent + MIN(self->windows, RECENT_WINDOWS); seen++) {
        if (wanted.low > seen->high || wanted.high < seen->low)
            continue;
        if (wanted.low < seen->low)
            visit_window(self->scan, (window){wanted.low, seen->low});
        if (wanted.high > seen->high)
            visit_window(self->scan, (window){seen->high, wanted.high});
        *seen = (window){MIN(seen->low, wanted.low), MAX(seen->high, wanted.high)};
        return;
    }
    self->recent[self->windows++ % RECENT_WINDOWS] = wanted;
    visit_window(self->scan, wanted);
}

HOT bool is_near(uintptr_t word, uintptr_t low, uintptr_t high)
{
    return word + REACH >= low && word < high + REACH;
}

/* A pointer just past the end counts too, so the window opens a word earlier. */
HOT void scan_around(register_scan *self, uintptr_t word)
{
    const heap *heap = self->scan->heap;
    const direct_table *direct = self->scan->direct;
    if (UNLIKELY(is_near(word, heap->start, heap->start + heap->reserved_bytes + 1) ||
                 (direct->root && is_near(word, load_relaxed(direct->low), load_relaxed(direct->high)))))
        visit_unless_recent(self, (window){(word - REACH - 1) & ~(WORD - 1), round_up(word + REACH + 1, WORD)});
}

READS_ANY_MEMORY static void scan_registers(ambiguous_scan *scan, const ucontext_t *context)
{
#ifdef __x86_64__
    const uintptr_t *saved = (const uintptr_t *)context->uc_mcontext.gregs;
    enum { COUNT = REG_RSP };
#else
    const uintptr_t *saved = (const uintptr_t *)context->uc_mcontext.regs;
    enum { COUNT = 31 };
#endif
    register_scan self = {.scan = scan};
    uintptr_t registers[COUNT];
    for (size_t first = 0; first < COUNT; first++) {
        registers[first] = memcheck_defined(saved[first]);
        if (!registers[first])
            continue;
        scan_around(&self, registers[first]);
        for (size_t second = 0; second < first; second++) {
            if (!registers[second])
                continue;
            scan_around(&self, registers[first] + registers[second]);
            scan_around(&self, registers[first] - registers[second]);
            scan_around(&self, registers[second] - registers[first]);
        }
    }
}

/* Where, from its context, every signal frame has the same word: the handler's return address on x86-64, and the magic
 * number and size of the floating-point record on aarch64. */
#ifdef __x86_64__
#define FRAME_MARK_OFFSET (-WORD)
#else
#define FRAME_MARK_OFFSET offsetof(ucontext_t, uc_mcontext.__reserved)
#endif

/* The stop signal may have come in a host's handler, and that one in memcpy. A false find only pins something. */
READS_ANY_MEMORY static void scan_signal_frames(ambiguous_scan *scan, const stack_view *stack, uintptr_t high,
                                                window part)
{
    uintptr_t innermost = (uintptr_t)stack->interrupted;
    if (innermost < (uintptr_t)stack->pointer || innermost >= high) /* a sanitizer's copy */
        return;
    uintptr_t mark = *(const uintptr_t *)(innermost + FRAME_MARK_OFFSET);
    for (uintptr_t context = MAX(innermost, part.low) + WORD;
         context + offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t) <= part.high; context += WORD)
        if (*(const volatile uintptr_t *)(context + FRAME_MARK_OFFSET) == mark)
            scan_registers(scan, (const ucontext_t *)context);
}

/* A local array may have a guard page. Only whole pages are asked about, so a shallow stack costs no system call. */
static uintptr_t readable_end(uintptr_t low, uintptr_t high)
{
    uintptr_t last = high & -PAGE, gap = foreign_readable_end(round_up(low, PAGE), last);
    return gap < last ? gap : high;
}

void scan_stack(ambiguous_scan *scan, const stack_view *stack, uintptr_t high)
{
    for (window part = {.low = (uintptr_t)stack->pointer}; part.low < high; part.low = part.high + PAGE) {
        part.high = scan->knows_no_gap ? high : readable_end(part.low, high);
        scan->has_met_gap |= part.high < high;
        scan_between(scan, part.low, part.high);
        if (fake_stacks_are_possible())
            scan_fake_frames(scan, stack, high, part);
        if (stack->interrupted) {
            VALGRIND_DISABLE_ERROR_REPORTING;
            scan_signal_frames(scan, stack, high, part);
            VALGRIND_ENABLE_ERROR_REPORTING;
        }
        if (part.high < high)
            scan_guarded(scan, part.high, part.high + PAGE);
    }
    if (stack->interrupted) {
        VALGRIND_DISABLE_ERROR_REPORTING;
        scan_registers(scan, stack->interrupted);
        VALGRIND_ENABLE_ERROR_REPORTING;
    }
}

uintptr_t stack_cold_end(const mutator *thread)
{
    uintptr_t top = (uintptr_t)thread->stack.pointer;
    if (!stacks_are_unannounced || (top >= thread->running_low && top <= thread->running_high))
        return thread->running_high;
    const char *bottom = thread->stack_bottom ? *thread->stack_bottom : NULL;
    if (top < (uintptr_t)bottom && !mutator_owns(thread, bottom - 1))
        return (uintptr_t)bottom;
    bool has_grown =
        top < thread->stack_low && own_stack_follow(thread->stack_low, thread->stack_high, (void *)top) <= top;
    return has_grown ? thread->stack_high : 0;
}

static void scan_own_stack(ambiguous_scan *scan, const mutator *thread, const stack_view *stack)
{
    if (heap_has_plain(scan->heap) || (uintptr_t)stack->pointer >= thread->locals_low) {
        scan_stack(scan, stack, thread->stack_high);
        return;
    }
    if (!thread->has_idle_descriptor)
        __builtin_prefetch((const void *)thread->locals_high);
    scan_stack(scan, stack, thread->locals_low);
    if (!thread->has_idle_descriptor)
        scan_range(scan, (const void *)thread->locals_high, thread->stack_high - thread->locals_high);
}

void scan_thread(ambiguous_scan *scan, const mutator *thread)
{
    /* Asking the kernel would double the cost of a dormant thread, whose frames only another thread can protect. */
    uint64_t epoch = thread->activity == THREAD_AWAKE ? 0 : foreign_protection_epoch();
    scan->knows_no_gap = epoch && thread->whole_at == epoch;
    scan->has_met_gap = false;
    uintptr_t cold_end = stack_cold_end(thread);
    if (cold_end == thread->stack_high)
        scan_own_stack(scan, thread, &thread->stack);
    else if (cold_end)
        scan_stack(scan, &thread->stack, cold_end);
    if (thread->swapped_at && cold_end == thread->stack_high && !scan->is_repeatable)
        scan_guarded(scan, thread->swapped_at, MAX(thread->swapped_at, (uintptr_t)thread->stack.pointer));
    if (thread->stack.detour) {
        stack_view detour = thread->stack;
        detour.pointer = detour.detour;
        scan_stack(scan, &detour, detour.detour_high);
    }
    if (thread->fiber)
        scan_own_stack(scan, thread, &thread->own_stack);
    if (!scan->knows_no_gap) /* only one worker scans a thread */
        ((mutator *)thread)->whole_at = scan->has_met_gap ? 0 : epoch;
    scan->knows_no_gap = false;
}
