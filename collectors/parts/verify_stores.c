#include "collectors/parts/verify_stores.h"

#include "barriers/store_shadow.h"
#include "collectors/parts/verify.h"
#include "heap/locate.h"
#include "heap/types.h"
#include "support/metadata.h"

#define KEPT_BYTES (8 * MIB)

bool store_check_init(store_check *self, const parts *parts)
{
    heap *heap = parts->heap;
    self->parts = parts;
    heap->shadow = mapping_new(store_shadow_bytes(heap), "the verifier");
    self->targets = mapping_new(KEPT_BYTES, "the verifier");
    self->kept = heap->shadow && self->targets ? metadata_allocate(sizeof *self->kept) : NULL;
    if (!self->kept)
        return false;
    pthread_mutex_init(&heap->shadow->lock, NULL);
    self->kept->start = self->targets;
    self->kept->key = (uintptr_t)self->targets;
    cds_list_add(&self->kept->link, &parts->roots->ranges); /* first, where verify_heap looks for it */
    return true;
}

void store_check_destroy(store_check *self)
{
    if (!self->parts)
        return;
    heap *heap = self->parts->heap;
    mapping_free(heap->shadow, store_shadow_bytes(heap));
    heap->shadow = NULL;
    mapping_free(self->targets, KEPT_BYTES);
}

typedef struct visit {
    store_check *check;
    uintptr_t object;
} visit;

static void warn_once(store_check *self, uintptr_t object, const uintptr_t *slot, uintptr_t target)
{
    const heap *heap = self->parts->heap;
    uint64_t header = header_of(object);
    size_t type = header >> TYPE_SHIFT & TYPE_MASK, offset = (uintptr_t)slot - object;
    if (self->warned_types[type / 64] >> type % 64 & 1)
        return;
    self->warned_types[type / 64] |= (uint64_t)1 << type % 64;
    error_warn("field %s of %s at offset %zu points to an object of type %s, but was written without the barrier: use "
               "LULL_SET, LULL_COPY or lull_array_sort, never memcpy or qsort, and put no LULL_REF in a union with "
               "plain data",
               layout_field_at(layout_of(header), offset / WORD), layout_of(header)->name, offset,
               heap_is_plain(heap, target) ? type_layouts[TYPE_PLAIN]->name : layout_of(header_of(target))->name);
}

static void compare_slot(void *context, uintptr_t *slot)
{
    const visit *at = context;
    store_check *self = at->check;
    const heap *heap = self->parts->heap;
    if (!heap_contains(heap, *slot) || *store_shadow_of(heap, slot) == store_digest(*slot))
        return;
    uintptr_t target = heap_object_containing(heap, *slot);
    if (!target)
        return; /* which verify_heap reports */
    warn_once(self, at->object, slot, target);
    if (self->kept->bytes < KEPT_BYTES) {
        self->targets[self->kept->bytes / WORD] = *slot;
        self->kept->bytes += WORD;
    }
}

static void compare_object(void *self, uintptr_t object)
{
    object_visit(object, header_of(object), compare_slot, &(visit){self, object});
}

void store_check_compare(store_check *self)
{
    verify_visit_objects(self->parts, compare_object, self);
}

static void renew_slot(void *heap, uintptr_t *slot) /* NOLINT(readability-non-const-parameter) */
{
    *store_shadow_of(heap, slot) = store_digest(*slot);
}

static void renew_object(void *heap, uintptr_t object)
{
    object_visit(object, header_of(object), renew_slot, heap);
}

void store_check_renew(store_check *self)
{
    verify_visit_objects(self->parts, renew_object, self->parts->heap);
}
