#include "collectors/parts/verify_update.h"

#include "collectors/parts/roots.h"
#include "heap/described.h"
#include "heap/large.h"
#include "support/foreign_memory.h"

typedef struct checker {
    const heap *heap;
    const _Atomic uint64_t *misses;
} checker;

static void require_marked(const heap *heap, uintptr_t object, const char *holder, uintptr_t place)
{
    if (object && heap_in_snapshot(heap, object) && !heap_is_marked(heap, object))
        error_fatal("verification at the end of marking failed: %s %p points at the object %p, which marking has "
                    "missed. A device may have written the pointer, or it was hidden for a while (INV-UPDATE)",
                    holder, (void *)place, (void *)object);
}

static void check_root(void *context, uintptr_t object)
{
    require_marked(((const checker *)context)->heap, object, "a stack or a global, with the value", object);
}

__attribute__((no_sanitize("address", "thread"))) static void check_words(const checker *self, uintptr_t start,
                                                                          size_t bytes)
{
    for (uintptr_t place = start; place + WORD <= start + bytes; place += WORD) {
        uintptr_t word = *(const volatile uintptr_t *)place;
        size_t number = (word - self->heap->start) / WORD;
        if (heap_has(self->heap, word, IS_TENURED) && !(load_relaxed(self->misses[number / 64]) >> number % 64 & 1))
            require_marked(self->heap, heap_object_containing(self->heap, word), "the plain word at", place);
    }
}

static void check_between(void *self, uintptr_t start, uintptr_t end)
{
    check_words(self, start, end - start);
}

static void check_object(const checker *self, uintptr_t object, size_t bytes)
{
    if (heap_is_described(self->heap, object))
        described_visit(object, bytes, object, object + bytes, check_between, (void *)self);
    else
        check_words(self, object, bytes);
}

static void check_block(const checker *self, uintptr_t start)
{
    const plain_block *block = heap_plain_block(self->heap, start);
    size_t bytes = shape_bytes(load_relaxed(block->shape));
    for (size_t slot = 0; bytes && slot < PLAIN_BLOCK / bytes; slot++)
        if (load_relaxed(block->bits[slot / 64][!self->heap->plain.live]) >> slot % 64 & 1)
            check_object(self, start + slot * bytes, bytes);
}

void verify_update(const parts *parts, const _Atomic uint64_t *misses)
{
    const heap *heap = parts->heap;
    checker self = {heap, misses};
    root_visitor visitor = {.scan = roots_scan(parts, IS_TENURED, check_root, &self)};
    visitor.scan.is_repeatable = true;
    roots_visit(parts, ROOTS_AMBIGUOUS, visitor);
    for (const address_range *large = parts->globals->large;
         large < parts->globals->large + parts->globals->large_count; large++)
        foreign_visit_readable(large->start, large->end, check_between, &self);
    for (size_t index = 0; index < load_relaxed(heap->region_end); index++) {
        uintptr_t start = heap_region_start(heap, index), end = heap_region_end(heap, index);
        for (uintptr_t block = start; heap_kind(heap, index) == REGION_PLAIN && block < end; block += PLAIN_BLOCK)
            check_block(&self, block);
        if (heap_kind(heap, index) == REGION_LARGE)
            FOR_EACH_LARGE_OBJECT (object, heap, start, end)
                if (header_of(object) == PLAIN_HEADER && heap_is_marked(heap, object))
                    check_object(&self, object, prefix_of(object)->bytes);
    }
}
