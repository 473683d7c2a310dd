/* Sole pointers that move among plain objects, typed objects, handles, a weak map, globals, thread-locals and stacks.
 *
 * Each place holds the only pointer to a packet, at any offset into it or just past it. A thread carries one packet
 * from place to place and swaps it for what is there, so packets keep going from where marking has not been yet to
 * where it has. The model has each place's stamp, and no pointer.
 *
 * In `plain` a young pause can scan all plain memory, so typed objects move. In `plain-large` it cannot, and marking
 * needs rounds over the written pages. In both, most garbage is plain and new, so that minor cycles pay. */
#include "../harness.h"

#include <inttypes.h>

enum { SHARED_PLACES = 512, OWN_PLACES = 8, HOPS = 24, STRIDE_WORDS = 72, LARGE_PACKET_BYTES = 20 << 10 };
enum { BALLAST_PERCENT = 15, LARGE_BALLAST_PERCENT = 25, LINK_BYTES = 16 };

typedef enum place_kind {
    IN_GLOBAL,
    IN_SMALL_OBJECT,
    IN_LARGE_OBJECT,
    IN_OLD_ARRAY,
    IN_NEW_OBJECT,
    IN_HANDLE,
    IN_PIN,
    IN_WEAK_MAP,
    SHARED_KINDS,
    IN_THREAD_LOCAL = SHARED_KINDS,
    IN_KEY,
    ON_STACK,
    KINDS
} place_kind;

static const char *const kind_names[KINDS] = {
    "a global", "a small plain object", "a large plain object", "an old array",  "a new typed object", "a handle",
    "a pin",    "a weak map",           "a thread-local",       "a pthread key", "the stack"};

typedef struct wrapper {
    LULL_REF(void) inside;
    uint64_t stamp;
} wrapper;
LULL_TYPE(wrapper, inside);

typedef struct packet {
    uint64_t stamp;
    wrapper *typed; /* which holds the stamp again, in unscanned plain memory */
} packet;

typedef struct load {
    char *pointer;
    uint64_t stamp; /* 0 with no pointer */
} load;

/* The places lie far apart, so that a page is written only now and then. */
static char *in_globals[SHARED_PLACES][STRIDE_WORDS];
static _Thread_local char *in_thread_locals[OWN_PLACES];
static pthread_key_t keys[OWN_PLACES];
static struct {
    char **small_objects[SHARED_PLACES], *(*large_object)[STRIDE_WORDS];
    lull_array *old_array, *new_objects;
    lull_handle *handles[SHARED_PLACES], *pins[SHARED_PLACES];
    lull_weak_map *map;
    void *ballast;
} * shared;

static uint64_t stamps[SHARED_KINDS][SHARED_PLACES];
static claim claims[SHARED_KINDS][SHARED_PLACES];

static NOINLINE load load_new(worker *self)
{
    size_t bytes = sizeof(packet) + (one_in(self, 500) ? LARGE_PACKET_BYTES : random_below(self, 200));
    uint64_t stamp = random_word(self) | 1, *copy = required(lull_malloc_bytes(sizeof stamp));
    packet *fresh = required(one_in(self, 8) ? lull_realloc(required(lull_malloc(1)), bytes) : lull_malloc(bytes));
    if (fresh->stamp || fresh->typed)
        fail("a new plain object: expected zeroes at %p, found %#" PRIx64, (void *)fresh, fresh->stamp);
    *fresh = (packet){stamp, required(LULL_NEW(wrapper))};
    fresh->typed->stamp = *copy = stamp;
    LULL_SET(fresh->typed, inside, copy);
    return (load){(char *)fresh + random_below(self, bytes + 1), stamp};
}

static NOINLINE void check(load found, place_kind kind)
{
    if (!found.stamp && !found.pointer)
        return;
    const packet *whole = lull_base_of(found.pointer);
    if (!whole || whole->stamp != found.stamp)
        fail("a pointer in %s: expected packet %#" PRIx64 " around %p, found %s", kind_names[kind], found.stamp,
             (void *)found.pointer, whole ? "another" : "free memory");
    const uint64_t *copy = whole->typed->stamp == found.stamp ? LULL_GET(whole->typed, inside) : NULL;
    if (!copy || lull_base_of(copy) != copy || *copy != found.stamp)
        fail("the packet at %p, from %s: expected its typed object whole at %p, found it moved or freed",
             (const void *)whole, kind_names[kind], (void *)whole->typed);
}

static char *exchange_word(char **word, char *after)
{
    char *before = *word;
    *word = after;
    return before;
}

static char *exchange_handle(lull_handle *handle, char *after)
{
    char *before = lull_handle_get(handle);
    lull_handle_set(handle, after);
    return before;
}

/* The stores into a young object take no barrier. */
static char *exchange_wrapper(size_t place, char *after)
{
    wrapper *old = lull_array_get(shared->new_objects, place), *fresh = required(LULL_NEW(wrapper));
    LULL_SET(fresh, inside, after);
    lull_array_set(shared->new_objects, place, fresh);
    return old ? LULL_EXCHANGE(old, inside, NULL) : NULL;
}

static NOINLINE char *exchange(place_kind kind, size_t place, char *after, char **on_stack)
{
    char *before;
    switch (kind) {
    case IN_GLOBAL:
        return exchange_word(in_globals[place], after);
    case IN_SMALL_OBJECT:
        /* Some are replaced, so that there are always objects that marking has not seen. */
        before = exchange_word(shared->small_objects[place], NULL);
        if (place % 2)
            shared->small_objects[place] = required(lull_malloc(STRIDE_WORDS * sizeof(char *)));
        *shared->small_objects[place] = after;
        return before;
    case IN_LARGE_OBJECT:
        return exchange_word(shared->large_object[place], after);
    case IN_OLD_ARRAY:
        before = lull_array_get(shared->old_array, place);
        lull_array_set(shared->old_array, place, after);
        return before;
    case IN_NEW_OBJECT:
        return exchange_wrapper(place, after);
    case IN_HANDLE:
        return exchange_handle(shared->handles[place], after);
    case IN_PIN:
        return exchange_handle(shared->pins[place], after);
    case IN_WEAK_MAP:
        before = lull_weak_map_get(shared->map, shared->small_objects[place & ~(size_t)1] + place % 2);
        if (lull_weak_map_set(shared->map, shared->small_objects[place & ~(size_t)1] + place % 2, after) != 0)
            fail("expected a weak map to take a plain key, found: %s", lull_last_error());
        return before;
    case IN_THREAD_LOCAL:
        return exchange_word(&in_thread_locals[place], after);
    case IN_KEY:
        before = pthread_getspecific(keys[place]);
        pthread_setspecific(keys[place], after);
        return before;
    default:
        return exchange_word(&on_stack[place], after);
    }
}

static load swap(place_kind kind, size_t place, load carried, uint64_t *stamp, char **on_stack)
{
    load found = {exchange(kind, place, carried.pointer, on_stack), *stamp};
    *stamp = carried.stamp;
    check(found, kind);
    return found;
}

static void work(worker *self)
{
    uint64_t own_stamps[KINDS - SHARED_KINDS][OWN_PLACES] = {0};
    char *on_stack[OWN_PLACES] = {0};
    while (worker_continues(self)) {
        load carried = load_new(self);
        for (unsigned hop = 0; hop < HOPS; hop++) {
            place_kind kind = (place_kind)random_below(self, KINDS);
            size_t place = random_below(self, kind < SHARED_KINDS ? SHARED_PLACES : OWN_PLACES);
            if (kind >= SHARED_KINDS) {
                carried = swap(kind, place, carried, &own_stamps[kind - SHARED_KINDS][place], on_stack);
            } else if (claim_try(&claims[kind][place])) {
                carried = swap(kind, place, carried, &stamps[kind][place], on_stack);
                claim_release(&claims[kind][place]);
            }
        }
        make_garbage(one_in(self, 16) ? random_below(self, 2048) : 0);
        required(lull_malloc_bytes(random_below(self, 4096)));
        /* Each move greys something, and hides a mistake in an earlier one. So some rest until marking has ended. */
        if (one_in(self, 64))
            worker_nap(self, 500);
    }
}

static void prepare_with(worker *self, size_t ballast_bytes)
{
    shared = required(lull_malloc(sizeof *shared));
    shared->large_object = required(lull_calloc(SHARED_PLACES, sizeof *shared->large_object));
    shared->old_array = required(lull_array_new(SHARED_PLACES));
    shared->new_objects = required(lull_array_new(SHARED_PLACES));
    shared->map = required(lull_weak_map_new());
    for (size_t place = 0; place < SHARED_PLACES; place++) {
        shared->small_objects[place] = required(lull_malloc(STRIDE_WORDS * sizeof(char *)));
        shared->handles[place] = required(lull_handle_new(NULL));
        shared->pins[place] = required(lull_pin(NULL));
    }
    for (size_t place = 0; place < OWN_PLACES; place++)
        if (pthread_key_create(&keys[place], NULL) != 0)
            fail("cannot make a pthread key");
    for (size_t bytes = 0; bytes < ballast_bytes; bytes += LINK_BYTES) {
        void **link = required(lull_malloc(sizeof *link));
        *link = shared->ballast;
        shared->ballast = link;
        worker_advance(self);
    }
}

static void prepare(worker *self, scale size)
{
    prepare_with(self, size.heap_bytes / 100 * BALLAST_PERCENT);
}

static void prepare_large(worker *self, scale size)
{
    prepare_with(self, size.heap_bytes / 100 * LARGE_BALLAST_PERCENT);
}

static void audit(worker *self)
{
    for (place_kind kind = 0; kind < SHARED_KINDS; kind++) {
        for (size_t place = 0; place < SHARED_PLACES; place++, worker_advance(self)) {
            load found = swap(kind, place, (load){0}, &stamps[kind][place], NULL);
            swap(kind, place, found, &stamps[kind][place], NULL);
        }
    }
    for (void **link = shared->ballast; link; link = *link, worker_advance(self))
        if (lull_base_of(link) != link)
            fail("a list of plain objects: expected one at %p, found free memory", (void *)link);
}

const harness plain_harness = {
    .name = "plain",
    .purpose = "Sole pointers that move among plain memory, typed objects and every kind of root",
    .heap_mebibytes = 24,
    .cycle_options = "-XX:MaxGCPauseMillis=7",
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .needs_minor_cycle = true,
};

const harness plain_large_harness = {
    .name = "plain-large",
    .purpose = "The same with more plain memory than a pause can scan",
    .heap_mebibytes = 32,
    .cycle_options = "-XX:MaxGCPauseMillis=1",
    .requests = REQUEST_CYCLES,
    .prepare = prepare_large,
    .work = work,
    .audit = audit,
    .needs_minor_cycle = true,
};
