#include "shelf.h"

enum { SMALL_LEAST_BYTES = 32, SMALL_MOST_BYTES = 480 };

static lull_array *parcels_of(const shelf *store)
{
    return lull_handle_get(store->parcels);
}

static label small_label(worker *self)
{
    return label_new(self, random_between(self, SMALL_LEAST_BYTES, SMALL_MOST_BYTES));
}

/* relaxed, here and in shelf_bytes: a sum that guards no data. */
static size_t add_bytes(shelf *store, size_t bytes)
{
    return __atomic_add_fetch(&store->bytes, bytes, __ATOMIC_RELAXED);
}

size_t shelf_bytes(const shelf *store)
{
    return __atomic_load_n(&store->bytes, __ATOMIC_RELAXED);
}

void shelf_prepare(shelf *store, size_t length)
{
    *store = (shelf){.parcels = required(lull_handle_new(required(lull_array_new(length)))),
                     .length = length,
                     .labels = model_new(length, sizeof(label)),
                     .claims = model_new(length, sizeof(claim)),
                     .bytes = length * sizeof(void *)};
}

void shelf_prepare_ballast(shelf *store, worker *self, size_t bytes)
{
    shelf_prepare(store, bytes / ((SMALL_LEAST_BYTES + SMALL_MOST_BYTES) / 2));
    for (size_t slot = 0; slot < store->length; slot++) {
        shelf_put(store, slot, small_label(self), SIZE_MAX);
        worker_advance(self);
    }
}

void shelf_check(const shelf *store, size_t slot)
{
    parcel_check(lull_array_get(parcels_of(store), slot), store->labels[slot], "a slot of the shared array");
}

void shelf_adopt(shelf *store, size_t slot, const parcel *content, label name)
{
    lull_array_set(parcels_of(store), slot, content);
    add_bytes(store, label_bytes(name) - label_bytes(store->labels[slot]));
    store->labels[slot] = name;
}

void shelf_clear(shelf *store, size_t slot)
{
    shelf_check(store, slot);
    shelf_adopt(store, slot, NULL, 0);
}

bool shelf_try_put(shelf *store, size_t slot, label name, size_t most_bytes)
{
    shelf_clear(store, slot);
    bool allowed = add_bytes(store, label_bytes(name)) <= most_bytes;
    parcel *fresh = allowed ? parcel_try_new(name) : NULL;
    if (!fresh) {
        add_bytes(store, -label_bytes(name));
        return !allowed;
    }
    lull_array_set(parcels_of(store), slot, fresh);
    store->labels[slot] = name;
    return true;
}

void shelf_put(shelf *store, size_t slot, label name, size_t most_bytes)
{
    if (!shelf_try_put(store, slot, name, most_bytes))
        fail("expected room for %zu bytes with %zu bytes of parcels alive, found: %s", label_bytes(name),
             shelf_bytes(store), lull_last_error());
}

void shelf_check_any(shelf *store, worker *self)
{
    size_t slot = random_below(self, store->length);
    if (claim_try(&store->claims[slot])) {
        shelf_check(store, slot);
        claim_release(&store->claims[slot]);
    }
}

void shelf_swap_any(shelf *store, worker *self)
{
    size_t first = random_below(self, store->length);
    size_t second = random_below(self, store->length);
    if (!claim_try_both(&store->claims[first], &store->claims[second]))
        return;
    lull_array *parcels = parcels_of(store);
    parcel *moving = lull_array_get(parcels, first);
    lull_array_set(parcels, first, lull_array_get(parcels, second));
    lull_array_set(parcels, second, moving);

    label name = store->labels[first];
    store->labels[first] = store->labels[second];
    store->labels[second] = name;
    claim_release(&store->claims[first]);
    claim_release(&store->claims[second]);
}

void shelf_renew_any(shelf *store, worker *self)
{
    size_t slot = random_below(self, store->length);
    if (claim_try(&store->claims[slot])) {
        shelf_put(store, slot, small_label(self), SIZE_MAX);
        claim_release(&store->claims[slot]);
    }
}

void shelf_audit(const shelf *store, worker *self)
{
    for (size_t slot = 0; slot < store->length; slot++) {
        shelf_check(store, slot);
        worker_advance(self);
    }
}
