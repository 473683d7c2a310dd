/* Weak references, weak maps and cleaners.
 *
 * Each slot has a key, a weak reference to it, a cleaner on it, and a chain of mappings in which each value is the only
 * way to the next key. Workers let go of keys and take them back through the weak reference, which is what hides an
 * object from a marker. */
#include "../shelf.h"

#include <inttypes.h>
#include <sys/param.h>

enum { BALLAST_PERCENT = 15, HEAP_BYTES_PER_SLOT = 4096, PARCEL_BYTES = 64, LONGEST_CHAIN = 3, TICKETS = 64 };
enum { STRAYS = 64 }; /* keys that stale words may keep alive */

/* It points back to its key, which must not keep the mapping alive. */
typedef struct mapped {
    LULL_REF(parcel) key;
    LULL_REF(parcel) next_key;
} mapped;
LULL_TYPE(mapped, key, next_key);

typedef struct place {
    LULL_REF(parcel) key; /* NULL while it is let go */
    LULL_REF(lull_weak) weak;
    LULL_REF(lull_weak_map) map;
} place;
LULL_TYPE(place, key, weak, map);

/* A cleaner's ticket is a bit of `waiting`, which it clears, and of `held`, which it must find clear.
 * acquire and release on `waiting`: a cleaner has read `held` before its ticket is drawn again. The rest is relaxed,
 * because it is lull that must order a key's last use before its cleaner. */
typedef struct model {
    claim claim;
    bool is_held, was_cleared, was_old;
    unsigned chain_length;
    label names[LONGEST_CHAIN + 1];
    uint64_t ticket; /* 0 if the key has no cleaner */
    uint64_t waiting, held;
} model;

static shelf ballast;
static lull_handle *places, *shared_map;
static model *models;
static size_t slot_count;
/* relaxed: these guard no data. */
static bool cleared_an_old_key, took_back_an_old_key, ran_a_cleaner;

static place *place_at(size_t slot)
{
    return lull_array_get(lull_handle_get(places), slot);
}

static void check_done(int status, const char *what)
{
    if (status != 0)
        fail("expected to %s, found: %s", what, lull_last_error());
}

static void clean(void *native)
{
    size_t slot = (uintptr_t)native / TICKETS;
    uint64_t ticket = (uint64_t)1 << (uintptr_t)native % TICKETS;
    if (__atomic_load_n(&models[slot].held, __ATOMIC_RELAXED) & ticket)
        fail("a cleaner of slot %zu: expected its object to be dead, found it in use", slot);
    if (!(__atomic_fetch_and(&models[slot].waiting, ~ticket, __ATOMIC_RELEASE) & ticket))
        fail("a cleaner of slot %zu: expected it to run once, found it running again", slot);
    make_garbage(1);
    __atomic_store_n(&ran_a_cleaner, true, __ATOMIC_RELAXED);
}

static bool is_waiting(const model *expected, uint64_t ticket)
{
    return __atomic_load_n(&expected->waiting, __ATOMIC_RELAXED) & ticket;
}

static void set_held(model *expected, bool is_held)
{
    expected->is_held = is_held;
    __atomic_store_n(&expected->held, is_held ? expected->ticket : 0, __ATOMIC_RELAXED);
}

/* Returns the ticket. A key gets none while an earlier key's cleaner still has the one drawn. */
static uint64_t add_cleaner(worker *self, size_t slot, const parcel *key)
{
    size_t number = random_below(self, TICKETS);
    uint64_t ticket = (uint64_t)1 << number;
    if (__atomic_fetch_or(&models[slot].waiting, ticket, __ATOMIC_ACQUIRE) & ticket)
        return 0;
    check_done(lull_on_collect(key, clean, (void *)(slot * TICKETS + number)), "register a cleaner");
    return ticket;
}

/* Gives `key` a new chain. An earlier one is cut off at its first mapping. */
static void map_chain(worker *self, lull_weak_map *map, parcel *key, model *expected)
{
    expected->chain_length = (unsigned)random_below(self, LONGEST_CHAIN + 1);
    for (unsigned link = 1; link <= expected->chain_length; link++) {
        mapped *value = required(LULL_NEW(mapped));
        expected->names[link] = label_new(self, PARCEL_BYTES);
        LULL_SET(value, key, key);
        LULL_SET(value, next_key, parcel_new(expected->names[link]));
        check_done(lull_weak_map_set(map, key, value), "add a mapping");
        key = LULL_GET(value, next_key);
    }
    check_done(lull_weak_map_set(map, key, NULL), "remove a mapping");
}

static void check_chain(const lull_weak_map *map, const parcel *key, const model *expected)
{
    for (unsigned link = 0;; link++) {
        parcel_check(key, expected->names[link], link ? "a key held by a mapping's value" : "a weak reference");
        const mapped *value = lull_weak_map_get(map, key);
        if (!value != (link == expected->chain_length))
            fail("a live key at link %u of %u: expected %s mapping, found the value %p", link, expected->chain_length,
                 value ? "no" : "a", (const void *)value);
        if (!value)
            return;
        if (LULL_GET(value, key) != key)
            fail("a mapping: expected the value of the key %p, found that of %p", (const void *)key,
                 (void *)LULL_GET(value, key));
        key = LULL_GET(value, next_key);
    }
}

static void renew(worker *self, size_t slot)
{
    model *expected = &models[slot];
    place *here = place_at(slot);
    set_held(expected, false);
    expected->names[0] = label_new(self, PARCEL_BYTES);
    expected->was_cleared = expected->was_old = false;
    parcel *key = parcel_new(expected->names[0]);
    LULL_SET(here, key, key);
    LULL_SET(here, weak, required(lull_weak_new(key)));
    LULL_SET(here, map, one_in(self, 8) ? required(lull_weak_map_new()) : lull_handle_get(shared_map));
    map_chain(self, LULL_GET(here, map), key, expected);
    expected->ticket = add_cleaner(self, slot, key);
    set_held(expected, true);
}

/* Reads the weak reference and checks all that it leads to. */
static parcel *checked_key(size_t slot)
{
    model *expected = &models[slot];
    const place *here = place_at(slot);
    parcel *key = lull_weak_get(LULL_GET(here, weak));
    if (expected->is_held && key != LULL_GET(here, key))
        fail("a weak reference to a live object: expected %p, found %p", (void *)LULL_GET(here, key), (void *)key);
    if (!key) {
        expected->was_cleared = true;
        if (expected->was_old)
            __atomic_store_n(&cleared_an_old_key, true, __ATOMIC_RELAXED);
        return NULL;
    }
    if (expected->was_cleared)
        fail("a weak reference that has read NULL: expected NULL again, found %p", (void *)key);
    check_chain(LULL_GET(here, map), key, expected);
    if (expected->ticket && !is_waiting(expected, expected->ticket))
        fail("a weak reference to an object whose cleaner has run: expected NULL, found %p", (void *)key);
    expected->was_old = lull_space_of(key) == LULL_SPACE_OLD;
    return key;
}

static void clean_now(model *expected, const parcel *key)
{
    uint64_t ticket = expected->ticket;
    expected->ticket = 0;
    set_held(expected, expected->is_held);
    lull_clean_now(key);
    lull_keep_alive(key);
    if (is_waiting(expected, ticket))
        fail("lull_clean_now: expected the cleaner to have run, found it waiting");
}

static NOINLINE void visit(worker *self, size_t slot)
{
    model *expected = &models[slot];
    place *here = place_at(slot);
    parcel *key = checked_key(slot);
    if (!key || one_in(self, 16)) {
        renew(self, slot);
    } else if (one_in(self, 16)) {
        map_chain(self, LULL_GET(here, map), key, expected);
    } else if (one_in(self, 64)) {
        clean_now(expected, key);
    } else if (!expected->is_held) {
        LULL_SET(here, key, key);
        set_held(expected, true);
        if (expected->was_old)
            __atomic_store_n(&took_back_an_old_key, true, __ATOMIC_RELAXED);
    } else if (one_in(self, 2)) {
        set_held(expected, false);
        LULL_SET(here, key, NULL);
    }
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        worker_doing(self, "using a weak reference");
        /* The early slots change often, and the late ones grow old. */
        size_t slot = random_below(self, MAX(slot_count >> random_below(self, 3) * 3, 1));
        if (claim_try(&models[slot].claim)) {
            visit(self, slot);
            claim_release(&models[slot].claim);
        }
        worker_doing(self, "renewing old objects");
        shelf_renew_any(&ballast, self);
        make_garbage(512);
    }
}

static void prepare(worker *self, scale size)
{
    shelf_prepare_ballast(&ballast, self, size.heap_bytes / 100 * BALLAST_PERCENT);
    slot_count = size.heap_bytes / HEAP_BYTES_PER_SLOT;
    models = model_new(slot_count, sizeof *models);
    places = required(lull_handle_new(required(lull_array_new(slot_count))));
    shared_map = required(lull_handle_new(required(lull_weak_map_new())));
    for (size_t slot = 0; slot < slot_count; slot++) {
        lull_array_set(lull_handle_get(places), slot, required(LULL_NEW(place)));
        renew(self, slot);
        worker_advance(self);
    }
}

static size_t count_overdue_cleaners(void)
{
    size_t count = 0;
    for (const model *each = models; each < models + slot_count; each++)
        count += (size_t)__builtin_popcountll(__atomic_load_n(&each->waiting, __ATOMIC_RELAXED) & ~each->held);
    return count;
}

/* A cleaner that never runs shows as a hang. */
static void await_cleaners(worker *self)
{
    worker_doing(self, "waiting for the cleaners of dead objects");
    for (size_t before = SIZE_MAX, now; (now = count_overdue_cleaners()) > STRAYS; before = now) {
        if (now < before)
            worker_advance(self);
        worker_nap(self, 2000);
    }
}

static void audit(worker *self)
{
    shelf_audit(&ballast, self);
    bool collected = collect_completely();
    size_t kept = 0, mappings = 0;
    for (size_t slot = 0; slot < slot_count; slot++) {
        kept += checked_key(slot) && !models[slot].is_held;
        if (models[slot].is_held && LULL_GET(place_at(slot), map) == lull_handle_get(shared_map))
            mappings += models[slot].chain_length;
        worker_advance(self);
    }
    if (!collected)
        return;
    if (kept > STRAYS)
        fail("weak references to dead objects: expected NULL after lull_collect, found %zu that are not", kept);
    size_t counted = lull_weak_map_count(lull_handle_get(shared_map));
    if (counted < mappings || counted > mappings + (size_t)STRAYS * LONGEST_CHAIN)
        fail("a weak map after lull_collect: expected %zu mappings, found %zu", mappings, counted);
    await_cleaners(self);
}

static const char *unprovoked(void)
{
    if (!__atomic_load_n(&cleared_an_old_key, __ATOMIC_RELAXED))
        return "no weak reference to an old object was cleared";
    if (!__atomic_load_n(&took_back_an_old_key, __ATOMIC_RELAXED))
        return "no old object was taken back through its weak reference";
    return __atomic_load_n(&ran_a_cleaner, __ATOMIC_RELAXED) ? NULL : "no cleaner ran";
}

const harness weak_harness = {
    .name = "weak",
    .purpose = "Weak references, chains in weak maps, and cleaners",
    .heap_mebibytes = 16,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .unprovoked = unprovoked,
};
