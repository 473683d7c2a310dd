#include "safepoint/stack.h"

/* Present if the program is built with AddressSanitizer, which can move locals to a fake stack. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void *__asan_get_current_fake_stack(void);
__attribute__((weak, visibility("default"))) void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address,
                                                                                void **start, void **end);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Stacks have red zones, and a blocked thread's may be written while it is read. */
#define READS_ANY_MEMORY __attribute__((no_sanitize("address", "thread"), noinline))

void *stack_current_fake(void)
{
    return __asan_get_current_fake_stack ? __asan_get_current_fake_stack() : NULL;
}

static uintptr_t visit_containing(ambiguous_scan *scan, uintptr_t address)
{
    region_kind kind = heap_kind_of(scan->heap, address);
    if (kind > scan->last_kind)
        return 0;
    uintptr_t object = kind_is_young(kind) || kind == REGION_FROM_PROMOTING
                           ? young_find(&scan->finder, scan->heap, address)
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
    /* Unless it is inside an object's own words, it may be one past the end of the object before. */
    uintptr_t object = visit_containing(scan, word);
    if (word % WORD == 0 && (!object || word < object))
        visit_containing(scan, word - 1);
}

READS_ANY_MEMORY void scan_range(ambiguous_scan *scan, const void *start, size_t bytes)
{
    const volatile uintptr_t *word = (const uintptr_t *)round_up((uintptr_t)start, WORD);
    size_t count = less_or_zero((uintptr_t)start + bytes, (uintptr_t)word) / WORD;
    scan->words += count;
    for (; count; count--)
        scan_word(scan, *word++);
}

READS_ANY_MEMORY static void scan_fake_frames(ambiguous_scan *scan, const stack_view *stack, uintptr_t high)
{
    for (const uintptr_t *word = stack->pointer; (uintptr_t)word < high; word++) {
        void *start, *end;
        if (__asan_addr_is_in_fake_stack(stack->fake_stack, (void *)*word, &start, &end))
            scan_range(scan, start, (size_t)((char *)end - (char *)start));
    }
}

/* memcpy and memcmp may hold one of their pointers only as its distance from the other. */
READS_ANY_MEMORY static void scan_register_pairs(ambiguous_scan *scan, const ucontext_t *context)
{
#ifdef __x86_64__
    const uintptr_t *registers = (const uintptr_t *)context->uc_mcontext.gregs;
    const size_t count = REG_RSP;
#else
    const uintptr_t *registers = (const uintptr_t *)context->uc_mcontext.regs;
    const size_t count = 30;
#endif
    for (size_t first = 0; first < count; first++) {
        for (size_t second = 0; second < count; second++) {
            if (first == second || !registers[first] || !registers[second])
                continue;
            scan_word(scan, registers[first] - registers[second]);
            if (first < second)
                scan_word(scan, registers[first] + registers[second]);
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
READS_ANY_MEMORY static void scan_signal_frames(ambiguous_scan *scan, const stack_view *stack, uintptr_t high)
{
    const ucontext_t *innermost = stack->interrupted;
    scan_register_pairs(scan, innermost);
    if ((uintptr_t)innermost < (uintptr_t)stack->pointer || (uintptr_t)innermost >= high) /* a sanitizer's copy */
        return;
    uintptr_t mark = *(const uintptr_t *)((uintptr_t)innermost + FRAME_MARK_OFFSET);
    for (uintptr_t context = (uintptr_t)innermost + WORD;
         context + offsetof(ucontext_t, uc_mcontext) + sizeof(mcontext_t) <= high; context += WORD)
        if (*(const volatile uintptr_t *)(context + FRAME_MARK_OFFSET) == mark)
            scan_register_pairs(scan, (const ucontext_t *)context);
}

void scan_stack(ambiguous_scan *scan, const stack_view *stack, uintptr_t high)
{
    scan_range(scan, stack->pointer, high - (uintptr_t)stack->pointer);
    if (stack->fake_stack)
        scan_fake_frames(scan, stack, high);
    if (stack->interrupted)
        scan_signal_frames(scan, stack, high);
}

void scan_thread(ambiguous_scan *scan, const mutator *thread)
{
    scan_stack(scan, &thread->stack, thread->running_high);
    if (thread->fiber)
        scan_stack(scan, &thread->own_stack, thread->stack_high);
}
