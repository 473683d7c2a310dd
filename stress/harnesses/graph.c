/* Threads rewire one shared old graph, and hide objects in locals while marking runs.
 *
 * A directory names the current vertices. Their edges may also lead to retired ones, which nothing else reaches.
 * Each vertex carries the only reference to a parcel, so moving that from a vertex that the marker has yet to scan,
 * to one that it has scanned or to a stack, loses the parcel unless the barrier logs it.
 * A vertex and its model change only under the model's claim. */
#include "../parcel.h"

#include <inttypes.h>

enum { EDGES = 3, POCKET_SLOTS = 128, HEAP_BYTES_PER_VERTEX = 1024, CARGO_BYTES = 96 };

typedef struct vertex vertex;
struct vertex {
    LULL_REF(vertex) edges[EDGES];
    LULL_REF(parcel) cargo;
    uint64_t identity;
    size_t place; /* in the directory */
};
LULL_TYPE(vertex, edges, cargo);

typedef struct vertex_model {
    claim claim;
    uint64_t identity, edges[EDGES];
    label cargo;
} vertex_model;

/* Parcels that only a thread's stack holds. */
typedef struct pocket {
    parcel *parcels[POCKET_SLOTS];
    label labels[POCKET_SLOTS];
    size_t next;
} pocket;

static lull_handle *directory;
static vertex_model *models;
static size_t vertex_count;

static vertex *vertex_at(size_t place)
{
    return lull_array_get(lull_handle_get(directory), place);
}

static void check_identity(const vertex *found, uint64_t expected, size_t place, const char *role)
{
    uint64_t identity = found ? found->identity : 0;
    if (identity != expected)
        fail("%s %zu: expected the vertex %#" PRIx64 ", found %#" PRIx64 " at %p", role, place, expected, identity,
             (const void *)found);
}

static vertex *checked_vertex(size_t place)
{
    const vertex_model *model = &models[place];
    vertex *found = vertex_at(place);
    check_identity(found, model->identity, place, "the directory's entry");
    for (size_t edge = 0; edge < EDGES; edge++) {
        const vertex *target = LULL_GET(found, edges[edge]);
        check_identity(target, model->edges[edge], place, "an edge of vertex");
        const vertex *listed = target ? vertex_at(target->place) : NULL;
        if (listed != target && listed->identity == target->identity)
            fail("vertex %zu: expected one object, found copies at %p and %p", target->place, (const void *)listed,
                 (const void *)target);
    }
    parcel_check(LULL_GET(found, cargo), model->cargo, "the cargo of a vertex");
    return found;
}

static void renew_cargo(worker *self, vertex *holder)
{
    label name = label_new(self, random_below(self, CARGO_BYTES));
    LULL_SET(holder, cargo, parcel_new(name));
    models[holder->place].cargo = name;
}

static void rewire(worker *self, vertex *source)
{
    size_t edge = random_below(self, EDGES);
    vertex *target = vertex_at(random_below(self, vertex_count));
    LULL_SET(source, edges[edge], target);
    models[source->place].edges[edge] = target->identity;
}

/* Puts a new vertex in the directory, which takes over the references of `retiring`, if there is one. */
static vertex *install_vertex(worker *self, size_t place, vertex *retiring)
{
    vertex *fresh = required(LULL_NEW(vertex));
    fresh->identity = models[place].identity = label_new(self, 0);
    fresh->place = place;
    if (retiring) {
        for (size_t edge = 0; edge < EDGES; edge++)
            LULL_SET(fresh, edges[edge], LULL_EXCHANGE(retiring, edges[edge], NULL));
        LULL_SET(fresh, cargo, LULL_EXCHANGE(retiring, cargo, NULL));
    }
    lull_array_set(lull_handle_get(directory), place, fresh);
    return fresh;
}

static void change_vertex(worker *self)
{
    size_t place = random_below(self, vertex_count);
    if (!claim_try(&models[place].claim))
        return;
    vertex *chosen = checked_vertex(place);
    if (one_in(self, 4))
        chosen = install_vertex(self, place, chosen);
    if (one_in(self, 2))
        renew_cargo(self, chosen);
    rewire(self, chosen);
    claim_release(&models[place].claim);
    make_garbage(1);
}

static void swap_cargo(worker *self)
{
    size_t first = random_below(self, vertex_count);
    size_t second = random_below(self, vertex_count);
    if (!claim_try_both(&models[first].claim, &models[second].claim))
        return;
    vertex *one = vertex_at(first);
    vertex *other = vertex_at(second);
    parcel *moving = LULL_GET(one, cargo);
    LULL_SET(one, cargo, LULL_GET(other, cargo));
    LULL_SET(other, cargo, moving);

    label name = models[first].cargo;
    models[first].cargo = models[second].cargo;
    models[second].cargo = name;
    claim_release(&models[first].claim);
    claim_release(&models[second].claim);
}

/* Exchanges a vertex's cargo for the parcel that has been in the pocket longest. */
static void hide_cargo(worker *self, pocket *hidden)
{
    size_t place = random_below(self, vertex_count);
    if (!claim_try(&models[place].claim))
        return;
    size_t slot = hidden->next++ % POCKET_SLOTS;
    parcel *returning = hidden->parcels[slot];
    label name = hidden->labels[slot];
    parcel_check(returning, name, "a parcel hidden on a stack");

    vertex *holder = checked_vertex(place);
    hidden->parcels[slot] = LULL_GET(holder, cargo);
    hidden->labels[slot] = models[place].cargo;
    if (one_in(self, 2))
        LULL_SET(holder, cargo, returning);
    else if (!LULL_CAS(holder, cargo, hidden->parcels[slot], returning))
        fail("vertex %zu: expected an uncontended LULL_CAS to succeed, found that it failed", place);
    models[place].cargo = name;
    claim_release(&models[place].claim);
}

/* So few stores that this thread's log of them is still unpublished when marking ends. */
static void hide_slowly(worker *self, pocket *hidden)
{
    worker_doing(self, "hiding parcels on its stack");
    for (size_t steps = random_below(self, 2 * (size_t)POCKET_SLOTS); steps && worker_continues(self); steps--) {
        hide_cargo(self, hidden);
        worker_nap(self, 1000);
    }
}

static void swap_without_polling(worker *self)
{
    worker_doing(self, "swapping parcels without polling");
    for (size_t steps = random_below(self, 50000); steps && worker_continues(self); steps--)
        swap_cargo(self);
}

static void change_quickly(worker *self)
{
    worker_doing(self, "rewiring the graph");
    for (size_t steps = random_below(self, 100000); steps && worker_continues(self); steps--) {
        change_vertex(self);
        if (one_in(self, 4))
            swap_cargo(self);
    }
}

static void work(worker *self)
{
    pocket hidden = {0};
    /* Neighbours start in different roles. */
    for (unsigned turn = self->index; worker_continues(self); turn += 1 + one_in(self, 4)) {
        if (turn % 2 == 0)
            change_quickly(self);
        else if (one_in(self, 3))
            swap_without_polling(self);
        else
            hide_slowly(self, &hidden);
    }
    for (size_t slot = 0; slot < POCKET_SLOTS; slot++)
        parcel_check(hidden.parcels[slot], hidden.labels[slot], "a parcel hidden on a stack");
}

static void prepare(worker *self, scale size)
{
    vertex_count = size.heap_bytes / HEAP_BYTES_PER_VERTEX;
    models = model_new(vertex_count, sizeof *models);
    directory = required(lull_handle_new(required(lull_array_new(vertex_count))));
    for (size_t place = 0; place < vertex_count; place++) {
        renew_cargo(self, install_vertex(self, place, NULL));
        worker_advance(self);
    }
    for (size_t edge = 0; edge < vertex_count * EDGES; edge++) {
        rewire(self, vertex_at(edge / EDGES));
        worker_advance(self);
    }
}

static void audit(worker *self)
{
    for (size_t place = 0; place < vertex_count; place++) {
        checked_vertex(place);
        worker_advance(self);
    }
}

const harness graph_harness = {
    .name = "graph",
    .purpose = "Threads rewire one shared old graph, and hide objects in locals while marking runs",
    .heap_mebibytes = 24,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
};
