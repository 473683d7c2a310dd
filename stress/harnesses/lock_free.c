/* A stack, a queue and a skip list through LULL_CAS, with no hazard pointers.
 *
 * A fixed set of tokens travels between the stack and the queue. The model holds the label of each token's present
 * parcel, which is renewed at every move, so a token that is lost, doubled or stale is noticed. Only the thread that
 * took a token writes its model, and the CAS that puts the token back publishes that.
 *
 * In the skip list a key is worked on under its claim, while its neighbours change freely.
 *
 * A node that leaves a structure has its links cut. Otherwise a stale pointer to it would keep alive every node that
 * left after it. */
#include "../parcel.h"

#include <inttypes.h>

enum { HEAP_BYTES_PER_TOKEN = 1024, HEAP_BYTES_PER_KEY = 1024, CARGO_BYTES = 128, LEVELS = 12, LONGEST_BURST = 200 };

/* What a cut link holds: a word outside the heap. */
static char cut;
#define CUT ((void *)&cut)

typedef struct cell cell;
struct cell {
    LULL_REF(cell) next;
    LULL_REF(parcel) cargo;
    size_t token;
    unsigned producer;
    uint64_t order; /* among the producer's cells */
};
LULL_TYPE(cell, next, cargo);

typedef struct tower tower;
typedef struct storey {
    LULL_REF(tower) next;
} storey;
LULL_TYPE(storey, next);

/* A tower of no height is a marker: it freezes the link that leads to it, and its one storey holds what followed. */
struct tower {
    LULL_REF(parcel) value;
    size_t key, height;
    storey storeys[];
};
LULL_TYPE_TAIL(tower, storeys, storey, value);

typedef struct structures {
    LULL_REF(cell) top;
    LULL_REF(cell) head; /* the cell that left the queue last */
    LULL_REF(cell) tail;
    LULL_REF(tower) first_tower;
} structures;
LULL_TYPE(structures, top, head, tail, first_tower);

typedef struct key_model {
    claim claim;
    label value;
} key_model;

typedef struct neighbours {
    tower *before[LEVELS], *after[LEVELS];
} neighbours;

static structures *shared; /* permanent */
static label *tokens;
static key_model *keys;
static size_t token_count, key_count;
static unsigned producer_count;

/* The stack and the queue */

static cell *cell_new(worker *self, size_t token)
{
    cell *fresh = required(LULL_NEW(cell));
    tokens[token] = label_new(self, random_below(self, CARGO_BYTES));
    LULL_SET(fresh, cargo, parcel_new(tokens[token]));
    fresh->token = token;
    fresh->producer = self->index;
    fresh->order = self->operations;
    worker_advance(self);
    return fresh;
}

static size_t checked_token(const cell *found)
{
    if (found->token >= token_count || found->producer >= producer_count)
        fail("the cell at %p: expected a token below %zu from a known thread, found %zu from thread %u",
             (const void *)found, token_count, found->token, found->producer);
    parcel_check(LULL_GET(found, cargo), tokens[found->token], "a cell of the stack or the queue");
    return found->token;
}

static void push(cell *fresh)
{
    cell *top = NULL;
    do {
        top = LULL_GET(shared, top);
        LULL_SET(fresh, next, top);
    } while (!LULL_CAS(shared, top, top, fresh));
}

static cell *pop(void)
{
    for (;;) {
        cell *top = LULL_GET(shared, top);
        if (!top)
            return NULL;
        if (LULL_CAS(shared, top, top, LULL_GET(top, next))) {
            LULL_SET(top, next, CUT);
            return top;
        }
    }
}

static void enqueue(cell *fresh)
{
    for (;;) {
        cell *tail = LULL_GET(shared, tail);
        if (LULL_CAS(tail, next, NULL, fresh)) {
            LULL_CAS(shared, tail, tail, fresh);
            return;
        }
        LULL_CAS(shared, tail, tail, LULL_GET(tail, next));
    }
}

/* The head never passes the tail, so a CAS that expects a cell with a cut link fails. */
static cell *dequeue(void)
{
    for (;;) {
        cell *head = LULL_GET(shared, head);
        cell *next = LULL_GET(head, next);
        if (!next)
            return NULL;
        if (head == LULL_GET(shared, tail))
            LULL_CAS(shared, tail, head, next);
        if (LULL_CAS(shared, head, head, next)) {
            LULL_SET(head, next, CUT);
            return next;
        }
    }
}

/* `next_order` has, for each producer, the least order that its next cell may have. */
static void check_order(const cell *found, uint64_t *next_order)
{
    if (found->order < next_order[found->producer])
        fail("the queue: expected thread %u's cell %" PRIu64 " or a later one, found its cell %" PRIu64,
             found->producer, next_order[found->producer], found->order);
    next_order[found->producer] = found->order + 1;
}

static void move_tokens(worker *self, uint64_t *next_order)
{
    worker_doing(self, "moving tokens from the queue to the stack");
    cell *taken = NULL;
    for (size_t moves = random_below(self, LONGEST_BURST); moves && (taken = dequeue()); moves--) {
        size_t token = checked_token(taken);
        check_order(taken, next_order);
        push(cell_new(self, token));
    }
    worker_doing(self, "moving tokens from the stack to the queue");
    for (size_t moves = random_below(self, LONGEST_BURST); moves && (taken = pop()); moves--)
        enqueue(cell_new(self, checked_token(taken)));
}

/* The skip list */

static tower *tower_new(size_t key, size_t height)
{
    tower *fresh = required(LULL_NEW_SIZED(tower, (height ? height : 1) * sizeof(storey)));
    fresh->key = key;
    fresh->height = height;
    return fresh;
}

static bool is_frozen(const tower *link)
{
    return link == CUT || (link && link->height == 0);
}

/* Unlinks the frozen towers that it meets. False if another thread got in the way. */
static bool try_find(size_t key, neighbours *found)
{
    tower *left = LULL_GET(shared, first_tower);
    for (size_t level = LEVELS; level-- > 0;) {
        tower *right = LULL_GET(left, storeys[level].next);
        if (is_frozen(right))
            return false;
        while (right) {
            tower *beyond = LULL_GET(right, storeys[level].next);
            if (beyond == CUT)
                return false;
            if (is_frozen(beyond)) {
                beyond = LULL_GET(beyond, storeys[0].next);
                if (!LULL_CAS(left, storeys[level].next, right, beyond))
                    return false;
            } else if (right->key < key) {
                left = right;
            } else {
                break;
            }
            right = beyond;
        }
        found->before[level] = left;
        found->after[level] = right;
    }
    return true;
}

static tower *find(size_t key, neighbours *found)
{
    while (!try_find(key, found))
        lull_safepoint();
    return found->after[0] && found->after[0]->key == key ? found->after[0] : NULL;
}

static tower *checked_tower(size_t key, neighbours *around)
{
    tower *found = find(key, around);
    parcel_check(found ? LULL_GET(found, value) : NULL, keys[key].value, "a key of the skip list");
    return found;
}

static tower *insert(worker *self, size_t key, neighbours *around)
{
    tower *fresh = tower_new(key, 1 + (size_t)__builtin_ctzll(random_word(self) | 1U << (LEVELS - 1)));
    for (size_t level = 0; level < fresh->height;) {
        LULL_SET(fresh, storeys[level].next, around->after[level]);
        if (LULL_CAS(around->before[level], storeys[level].next, around->after[level], fresh))
            level++;
        else
            find(key, around);
    }
    return fresh;
}

static void erase(tower *doomed, neighbours *around)
{
    for (size_t level = doomed->height; level-- > 0;) {
        tower *marker = tower_new(0, 0);
        tower *next = NULL;
        do {
            next = LULL_GET(doomed, storeys[level].next);
            LULL_SET(marker, storeys[0].next, next);
        } while (!LULL_CAS(doomed, storeys[level].next, next, marker));
    }
    find(doomed->key, around);
    for (size_t level = 0; level < doomed->height; level++)
        LULL_SET(doomed, storeys[level].next, CUT);
}

static void change_key(worker *self)
{
    size_t key = random_below(self, key_count);
    if (!claim_try(&keys[key].claim))
        return;
    neighbours around;
    tower *found = checked_tower(key, &around);
    if (found && one_in(self, 2)) {
        erase(found, &around);
        keys[key].value = 0;
    } else {
        found = found ? found : insert(self, key, &around);
        label name = label_new(self, random_below(self, CARGO_BYTES));
        parcel_check(LULL_EXCHANGE(found, value, parcel_new(name)), keys[key].value, "an exchanged value");
        keys[key].value = name;
    }
    claim_release(&keys[key].claim);
}

static void look_up_key(worker *self)
{
    size_t key = random_below(self, key_count);
    neighbours around;
    if (claim_try(&keys[key].claim)) {
        checked_tower(key, &around);
        claim_release(&keys[key].claim);
    }
}

/* The harness */

static void work(worker *self)
{
    uint64_t *next_order = model_new(producer_count, sizeof *next_order);
    while (worker_continues(self)) {
        move_tokens(self, next_order);
        bool only_reads = one_in(self, 8);
        worker_doing(self, only_reads ? "searching the skip list without polling" : "changing the skip list");
        for (size_t steps = random_below(self, LONGEST_BURST / 2); steps && worker_continues(self); steps--)
            (only_reads ? look_up_key : change_key)(self);
    }
    free(next_order);
}

static void prepare(worker *self, scale size)
{
    token_count = size.heap_bytes / HEAP_BYTES_PER_TOKEN;
    key_count = size.heap_bytes / HEAP_BYTES_PER_KEY;
    producer_count = size.threads + 1;
    tokens = model_new(token_count, sizeof *tokens);
    keys = model_new(key_count, sizeof *keys);

    shared = required(LULL_NEW_PERMANENT(structures));
    LULL_SET(shared, head, required(LULL_NEW(cell)));
    LULL_SET(shared, tail, LULL_GET(shared, head));
    LULL_SET(shared, first_tower, tower_new(0, LEVELS));
    for (size_t token = 0; token < token_count; token++) {
        (token % 4 ? enqueue : push)(cell_new(self, token));
        change_key(self);
    }
}

/* Adds a chain's tokens to `seen`, and returns their number. */
static size_t count_tokens(worker *self, const cell *chain, bool *seen)
{
    size_t count = 0;
    for (; chain; chain = LULL_GET(chain, next), count++) {
        size_t token = checked_token(chain);
        if (seen[token])
            fail("token %zu: expected it once, found it twice", token);
        seen[token] = true;
        worker_advance(self);
    }
    return count;
}

static void audit(worker *self)
{
    bool *seen = model_new(token_count, sizeof *seen);
    size_t stacked = count_tokens(self, LULL_GET(shared, top), seen);
    size_t queued = count_tokens(self, LULL_GET(LULL_GET(shared, head), next), seen);
    free(seen);
    if (stacked + queued != token_count)
        fail("expected %zu tokens, found %zu on the stack and %zu in the queue", token_count, stacked, queued);

    for (size_t key = 0; key < key_count; key++) {
        neighbours around;
        checked_tower(key, &around);
        worker_advance(self);
    }
}

const harness lock_free_harness = {
    .name = "lock-free",
    .purpose = "Stack, queue and skip list through LULL_CAS",
    .heap_mebibytes = 24,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
};
