/* The types that the program has declared, and visiting an object's reference slots.
 *
 * A layout is a private copy that never changes or goes away, so it outlives a plugin that declared it, and whoever
 * has seen an object may read its layout without a lock. */
#pragma once

#include "heap/object.h"

typedef struct field_run {
    const char *name;
    size_t first, count; /* in words */
} field_run;

typedef struct layout {
    uint64_t header; /* without a size */
    const char *name;
    size_t bytes, alignment;
    const field_run *runs;
    size_t run_count;
    const struct layout *tail; /* null unless the tail holds references */
    size_t tail_first;         /* in words */
} layout;

extern const layout *type_layouts[TYPE_MASK + 1];

/* Gives the descriptor its header. Equal descriptors get the same one. */
void types_register(lull_type_ *type);
void types_lock_for_fork(void);
void types_unlock_after_fork(void);

HOT const layout *layout_of(uint64_t header)
{
    return type_layouts[header >> TYPE_SHIFT & TYPE_MASK];
}

/* The reference field at this word of the struct itself, or null. */
const field_run *layout_run_at(const layout *type, size_t word);
/* The name of the reference field at this word of an object or of its tail, or null if the word is plain. */
const char *layout_field_at(const layout *type, size_t word);

typedef void slot_visitor(void *context, uintptr_t *slot);

HOT void visit_runs(const layout *type, uintptr_t base, uintptr_t from, uintptr_t to, slot_visitor *visit,
                    void *context)
{
    for (const field_run *run = type->runs; run < type->runs + type->run_count; run++) {
        uintptr_t start = base + run->first * WORD, end = MIN(start + run->count * WORD, to);
        for (uintptr_t slot = MAX(start, from); slot < end; slot += WORD)
            visit(context, (uintptr_t *)slot);
    }
}

/* Visits the slots that lie in [from, to). */
HOT void object_visit_between(uintptr_t object, uint64_t header, uintptr_t from, uintptr_t to, slot_visitor *visit,
                              void *context)
{
    const layout *type = layout_of(header);
    uintptr_t end = object_end(object, header), first = object + type->tail_first * WORD;
    to = MIN(to, end);
    visit_runs(type, object, from, to, visit, context);
    if (!type->tail)
        return;
    size_t stride = type->tail->bytes;
    if (stride == WORD) {
        for (uintptr_t slot = MAX(first, from); slot < to; slot += WORD)
            visit(context, (uintptr_t *)slot);
        return;
    }
    for (first += less_or_zero(from, first) / stride * stride; first < to && first + stride <= end; first += stride)
        visit_runs(type->tail, first, from, to, visit, context);
}

HOT void object_visit(uintptr_t object, uint64_t header, slot_visitor *visit, void *context)
{
    if (UNLIKELY(header & HEADER_COMPLEX)) {
        object_visit_between(object, header, object, UINTPTR_MAX, visit, context);
        return;
    }
    for (uint64_t map = header >> MAP_SHIFT; map; map &= map - 1)
        visit(context, (uintptr_t *)object + __builtin_ctzll(map));
}
