/* Structures that several threads change while collections run. */
#include "tests/harness/product.h"

enum { THREADS = 4, ROUNDS = 5 };

static void start_busy_heap(int collector)
{
    start_heap(collector, "-Xmx64m -Xmn2m -XX:MaxTenuringThreshold=2 %s", concurrent_collect(collector));
}

/* A graph, and a model of it in plain memory. Each vertex has an identity that is never used again. An edge is changed
 * together with the model's, under the lock of the vertex that it leaves. */

enum { EDGES = 2, ENTRIES = 500, LOCKS = 64, MOST_VERTICES = 1 << 20 };

typedef struct vertex {
    LULL_REF(struct vertex) edges[EDGES];
    uint32_t identity;
} vertex;
LULL_TYPE(vertex, edges);

static uint32_t model[MOST_VERTICES][EDGES];
static atomic_uint last_identity;
static pthread_mutex_t locks[LOCKS];
static lull_handle *entries;

static vertex *vertex_new(uint64_t *random)
{
    uint64_t kind = random_below(random, 1000);
    vertex *fresh = kind < 20 ? LULL_NEW_FIXED(vertex) : LULL_NEW_SIZED(vertex, kind == 20 ? 40000 : kind % 100);
    fresh->identity = ++last_identity;
    return fresh;
}

static uint32_t identity_of(const vertex *object)
{
    return object ? object->identity : 0;
}

/* Walks a few edges from an entry, and counts those that differ from the model. */
static vertex *wander(uint64_t *random, int *differences)
{
    vertex *here = lull_array_get(lull_handle_get(entries), random_below(random, ENTRIES));
    for (uint64_t steps = random_below(random, 5); steps > 0; steps--) {
        size_t edge = random_below(random, EDGES);
        lull_mutex_lock(&locks[here->identity % LOCKS]);
        vertex *next = LULL_GET(here, edges[edge]);
        *differences += identity_of(next) != model[here->identity][edge];
        pthread_mutex_unlock(&locks[here->identity % LOCKS]);
        here = next ? next : here;
    }
    return here;
}

static bool rewire(int thread)
{
    static __thread uint64_t random;
    random += (uint64_t)thread;
    int differences = 0;
    vertex *from = wander(&random, &differences), *to = wander(&random, &differences);
    uint64_t choice = random_below(&random, 10), edge = random_below(&random, EDGES);
    if (choice < 4 && last_identity < MOST_VERTICES - THREADS)
        to = vertex_new(&random);
    if (choice % 5 == 0)
        lull_array_set(lull_handle_get(entries), random_below(&random, ENTRIES), to);
    lull_mutex_lock(&locks[from->identity % LOCKS]);
    LULL_SET(from, edges[edge], choice == 9 ? NULL : to);
    model[from->identity][edge] = choice == 9 ? 0 : to->identity;
    pthread_mutex_unlock(&locks[from->identity % LOCKS]);
    return differences == 0;
}

static size_t count_differences(void)
{
    static bool seen[MOST_VERTICES];
    cell *pending = NULL;
    for (size_t i = 0; i < ENTRIES; i++) {
        pending = cell_new(0, pending);
        LULL_SET(pending, data, lull_array_get(lull_handle_get(entries), i));
    }
    size_t differences = 0;
    while (pending) {
        vertex *here = LULL_GET(pending, data);
        pending = LULL_GET(pending, next);
        for (size_t edge = 0; here && !seen[here->identity] && edge < EDGES; edge++) {
            differences += identity_of(LULL_GET(here, edges[edge])) != model[here->identity][edge];
            pending = cell_new(0, pending);
            LULL_SET(pending, data, LULL_GET(here, edges[edge]));
        }
        seen[identity_of(here)] = true;
    }
    return differences;
}

TEST_UNDER_ALL(a_graph_rewired_by_several_threads_agrees_with_its_model)
{
    start_busy_heap(_i);
    for (size_t i = 0; i < LOCKS; i++)
        pthread_mutex_init(&locks[i], NULL);
    entries = lull_handle_new(lull_array_new(ENTRIES));
    uint64_t random = 1;
    for (size_t i = 0; i < ENTRIES; i++)
        lull_array_set(lull_handle_get(entries), i, vertex_new(&random));
    step_through_collections(THREADS, ROUNDS, rewire);
    ck_assert_uint_eq(count_differences(), 0);
}

/* Values go round between a Treiber stack and a Michael-Scott queue, in a new cell each time. */

enum { VALUES = 2000 };

static cell *stack, *queue_head, *queue_tail; /* permanent; `next` is the pointer */

static void push(uint64_t value)
{
    cell *fresh = cell_new(value, NULL), *top;
    do {
        top = LULL_GET(stack, next);
        LULL_SET(fresh, next, top);
    } while (!LULL_CAS(stack, next, top, fresh));
}

static uint64_t pop(void)
{
    cell *top = LULL_GET(stack, next);
    while (top && !LULL_CAS(stack, next, top, LULL_GET(top, next)))
        top = LULL_GET(stack, next);
    return top ? top->value : 0;
}

static void enqueue(uint64_t value)
{
    cell *fresh = cell_new(value, NULL);
    for (bool linked = false; !linked;) {
        cell *tail = LULL_GET(queue_tail, next);
        linked = LULL_CAS(tail, next, NULL, fresh);
        LULL_CAS(queue_tail, next, tail, LULL_GET(tail, next));
    }
}

static uint64_t dequeue(void)
{
    for (;;) {
        cell *head = LULL_GET(queue_head, next), *first = LULL_GET(head, next);
        if (!first)
            return 0;
        if (LULL_CAS(queue_head, next, head, first))
            return first->value;
    }
}

static bool circulate(int thread)
{
    uint64_t value = thread % 2 ? pop() : dequeue();
    if (value)
        (thread % 2 ? enqueue : push)(value);
    make_garbage(KIB);
    return value <= VALUES;
}

TEST_UNDER_ALL(lock_free_structures_lose_nothing)
{
    start_busy_heap(_i);
    stack = LULL_NEW_PERMANENT(cell);
    queue_head = LULL_NEW_PERMANENT(cell);
    queue_tail = LULL_NEW_PERMANENT(cell);
    LULL_SET(queue_head, next, cell_new(0, NULL));
    LULL_SET(queue_tail, next, LULL_GET(queue_head, next));
    for (uint64_t value = 1; value <= VALUES; value++)
        (value % 2 ? enqueue : push)(value);
    step_through_collections(THREADS, ROUNDS, circulate);

    int seen[VALUES + 1] = {0};
    for (uint64_t value = dequeue(); value; value = dequeue())
        push(value);
    for (uint64_t value = pop(); value; value = pop())
        seen[value]++;
    for (size_t value = 1; value <= VALUES; value++)
        ck_assert_msg(seen[value] == 1, "value %zu was seen %d times", value, seen[value]);
}

enum { SLOTS = 5000 };

/* Half the threads shift the array to and fro, while the others read and replace its lists. */
static bool copy_or_read(int thread)
{
    static __thread uint64_t random;
    lull_array *array = lull_handle_get(entries);
    size_t slot = random_below(&random, SLOTS), other = random_below(&random, SLOTS);
    if (thread % 2)
        lull_array_copy(array, slot, array, other, (SLOTS - (slot > other ? slot : other)) % 500);
    else
        lull_array_set(array, other, list_new(3));
    make_garbage(KIB);
    return list_intact(lull_array_get(array, slot), 3);
}

TEST_UNDER_ALL(racing_copies_and_stores_show_whole_objects)
{
    start_busy_heap(_i);
    entries = lull_handle_new(lull_array_new(SLOTS));
    for (size_t slot = 0; slot < SLOTS; slot++)
        lull_array_set(lull_handle_get(entries), slot, list_new(3));
    step_through_collections(THREADS, ROUNDS, copy_or_read);
}

Suite *test_suite(void)
{
    return registered_suite("sharing");
}
