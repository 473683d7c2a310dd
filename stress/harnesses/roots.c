/* Handles, pins, ranges and wild stack words.
 *
 * Each worker owns roots of every kind, each the only way to one parcel. Parcels travel between them, and through a
 * shared array where they grow old. Memory from malloc is no root, so the model can keep a pinned parcel's address
 * without keeping the parcel in place. */
#include "../shelf.h"

#include <sys/param.h>

enum { BALLAST_PERCENT = 25, ROOTS_IN_ALL = 4096, LEAST_ROOTS = 12, WILD_WORDS = 32, PARCEL_BYTES = 256 };

typedef enum root_kind { HANDLE, PIN, RANGE, HANDLE_AGAIN, FIXED, PERMANENT, KINDS } root_kind;

static const char *const kind_names[KINDS] = {
    [HANDLE] = "a handle",          [PIN] = "a pin",
    [RANGE] = "a registered range", [HANDLE_AGAIN] = "a handle that was set",
    [FIXED] = "a fixed object",     [PERMANENT] = "a permanent object",
};

typedef struct box {
    LULL_REF(parcel) content;
} box;
LULL_TYPE(box, content);

typedef struct root {
    label name;
    lull_handle *handle;
    void *address; /* of a parcel that must not move, or of the box */
} root;

typedef struct estate {
    root *roots;
    uintptr_t *range; /* a word for each root: a pointer into its parcel, or a wild word */
} estate;

static shelf ballast;
static estate *estates;
static size_t estate_count, root_count, heap_bytes;

static root_kind kind_of(size_t index)
{
    return (root_kind)(index % KINDS);
}

static void check_address(const root *held, const char *what)
{
    void *found = lull_handle_get(held->handle);
    if (found != held->address)
        fail("%s: expected it to stay at %p, found it at %p", what, held->address, found);
}

static parcel *checked_parcel(const estate *owned, size_t index)
{
    const root *held = &owned->roots[index];
    root_kind kind = kind_of(index);
    if (kind == PIN || kind == FIXED || (kind == RANGE && held->handle))
        check_address(held, kind_names[kind]);

    parcel *found = NULL;
    if (kind == FIXED || kind == PERMANENT)
        found = LULL_GET((box *)held->address, content);
    else
        found = kind == RANGE ? held->address : lull_handle_get(held->handle);
    parcel_check(found, held->name, kind_names[kind]);
    return found;
}

static void replace_handle(root *held, lull_handle *fresh)
{
    if (held->handle)
        lull_handle_free(held->handle);
    held->handle = fresh;
}

/* Any byte will do, and so will one past the end. Half of these parcels have a handle too, which shows at once if
 * they move. */
static void hold_in_range(worker *self, const estate *owned, size_t index, parcel *content)
{
    size_t bytes = label_bytes(content->label) - sizeof(label);
    /* relaxed: only pauses read the range. */
    __atomic_store_n(&owned->range[index], (uintptr_t)content + (one_in(self, 4) ? bytes : random_below(self, bytes)),
                     __ATOMIC_RELAXED);
    replace_handle(&owned->roots[index], one_in(self, 2) ? required(lull_handle_new(content)) : NULL);
}

static void hold(worker *self, const estate *owned, size_t index, parcel *content, label name)
{
    root *held = &owned->roots[index];
    root_kind kind = kind_of(index);
    held->name = name;
    if (kind == HANDLE_AGAIN && held->handle) {
        lull_handle_set(held->handle, content);
    } else if (kind == FIXED || kind == PERMANENT) {
        if (kind == FIXED && (!held->address || one_in(self, 16))) {
            box *fresh = required(LULL_NEW_FIXED(box));
            replace_handle(held, required(lull_handle_new(fresh)));
            held->address = fresh;
        } else if (!held->address) {
            held->address = required(LULL_NEW_PERMANENT(box));
        }
        LULL_SET((box *)held->address, content, content);
    } else {
        if (kind == RANGE)
            hold_in_range(self, owned, index, content);
        else
            replace_handle(held, required(kind == PIN ? lull_pin(content) : lull_handle_new(content)));
        held->address = content;
    }
    lull_keep_alive(content);
}

static void renew(worker *self, const estate *owned, size_t index)
{
    label name = label_new(self, random_below(self, PARCEL_BYTES));
    hold(self, owned, index, parcel_new(name), name);
}

static void swap_roots(worker *self, const estate *owned, size_t first, size_t second)
{
    parcel *one = checked_parcel(owned, first);
    parcel *other = checked_parcel(owned, second);
    label name = owned->roots[first].name;
    hold(self, owned, first, other, owned->roots[second].name);
    hold(self, owned, second, one, name);
}

static void swap_with_ballast(worker *self, const estate *owned, size_t index)
{
    size_t slot = random_below(self, ballast.length);
    if (!claim_try(&ballast.claims[slot]))
        return;
    lull_array *parcels = lull_handle_get(ballast.parcels);
    parcel *leaving = checked_parcel(owned, index);
    label name = owned->roots[index].name;
    shelf_check(&ballast, slot);
    hold(self, owned, index, lull_array_get(parcels, slot), ballast.labels[slot]);
    shelf_adopt(&ballast, slot, leaving, name);
    claim_release(&ballast.claims[slot]);
}

/* A word near or far from an address that an object once had: into dead objects, headers, free space and the edges of
 * pages and regions. */
static uintptr_t wild_word(worker *self, const estate *owned)
{
    uintptr_t once = (uintptr_t)owned->roots[random_below(self, root_count)].address;
    uintptr_t far = once - heap_bytes + random_below(self, 2 * heap_bytes);
    uintptr_t edge = far & ~(uintptr_t)0 << random_between(self, 3, 20);
    const uintptr_t choices[] = {once, once - 8, once + random_below(self, 4096), far, edge, edge - 8, edge + 8};
    return choices[random_below(self, COUNT_OF(choices))];
}

static void register_range(const estate *owned)
{
    if (lull_roots_add(owned->range, root_count * sizeof *owned->range) != 0)
        fail("expected to register a range, found: %s", lull_last_error());
}

/* The old range is freed as soon as it is removed. */
static void move_range(estate *owned)
{
    uintptr_t *earlier = owned->range;
    owned->range = model_new(root_count, sizeof *owned->range);
    register_range(owned);
    for (size_t index = 0; index < root_count; index++)
        __atomic_store_n(&owned->range[index], earlier[index], __ATOMIC_RELAXED);
    lull_roots_remove(earlier);
    free(earlier);
}

static NOINLINE void change_roots(worker *self, estate *owned)
{
    /* The early roots change often, and the late ones last through many pauses. */
    size_t index = random_below(self, 1 + (root_count - 1) / ((size_t)1 << random_below(self, 6)));
    checked_parcel(owned, random_below(self, root_count));
    if (one_in(self, 3))
        swap_roots(self, owned, index, random_below(self, index + 1));
    else if (one_in(self, 2))
        swap_with_ballast(self, owned, index);
    else
        renew(self, owned, index);

    if (kind_of(index) != RANGE)
        __atomic_store_n(&owned->range[index], wild_word(self, owned), __ATOMIC_RELAXED);
    if (one_in(self, 2048))
        move_range(owned);
}

static void work(worker *self)
{
    estate *owned = &estates[self->index];
    volatile uintptr_t wild[WILD_WORDS] = {0};
    while (worker_continues(self)) {
        worker_doing(self, "changing its roots");
        change_roots(self, owned);
        wild[random_below(self, 1 + random_below(self, WILD_WORDS))] = wild_word(self, owned);
        worker_doing(self, "renewing old objects");
        for (size_t steps = random_below(self, 16); steps > 0; steps--) {
            shelf_renew_any(&ballast, self);
            make_garbage(512);
        }
    }
    (void)wild[0];
}

static void prepare(worker *self, scale size)
{
    heap_bytes = size.heap_bytes;
    shelf_prepare_ballast(&ballast, self, heap_bytes / 100 * BALLAST_PERCENT);
    estate_count = size.threads;
    root_count = MAX(LEAST_ROOTS, ROOTS_IN_ALL / estate_count);
    estates = model_new(estate_count, sizeof *estates);
    for (estate *owned = estates; owned < estates + estate_count; owned++) {
        owned->roots = model_new(root_count, sizeof *owned->roots);
        owned->range = model_new(root_count, sizeof *owned->range);
        register_range(owned);
        for (size_t index = 0; index < root_count; index++)
            renew(self, owned, index);
        worker_advance(self);
    }
}

static void audit(worker *self)
{
    shelf_audit(&ballast, self);
    for (size_t owner = 0; owner < estate_count; owner++)
        for (size_t index = 0; index < root_count; index++)
            checked_parcel(&estates[owner], index);
}

const harness roots_harness = {
    .name = "roots",
    .purpose = "Handles, pins, ranges and wild stack words",
    .heap_mebibytes = 24,
    .requests = REQUEST_COMPACTIONS,
    .prepare = prepare,
    .work = work,
    .audit = audit,
};
