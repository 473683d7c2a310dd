/* The ways in which an old object could escape concurrent marking. */
#include "tests/harness/product.h"

enum { COUNT = 300, BYTES = 1000 };

/* Objects of the same size take the place of any that were freed by mistake. */
static void collect_and_overwrite(void)
{
    scrub_stack();
    lull_collect();
    crowd_new(5 * COUNT, BYTES);
}

enum { IN_EDEN, SURVIVING, PINNED, PROMOTED, HOLDER_STATES };

TEST_UNDER_ALL(old_objects_named_only_by_young_ones_are_marked)
{
    for (int state = 0; state < HOLDER_STATES; state++) {
        start_heap(_i, "-Xmx32m -Xmn4m -XX:PretenureSizeThreshold=512 -XX:MaxTenuringThreshold=%d %s",
                   state == PROMOTED ? 0 : 15, concurrent_collect(_i));
        cell *holders = NULL;
        for (size_t i = 0; i < COUNT; i++) {
            holders = cell_new(i, holders);
            LULL_SET(holders, data, stamped_new(BYTES, i));
            if (state == PINNED)
                lull_pin(holders);
        }
        empty_eden(state == SURVIVING);
        collect_and_overwrite();
        size_t intact = 0;
        for (; holders; holders = LULL_GET(holders, next))
            intact += stamped_intact(LULL_GET(holders, data), BYTES, holders->value);
        ck_assert_uint_eq(intact, COUNT);
        stop_heap();
    }
}

/* Each thread has a row of places, and each place is the only holder of an old token. The thread keeps swapping tokens
 * between places, by every operation that overwrites a reference, so that many get behind the marker. */

enum { BY_SET, BY_CAS, BY_EXCHANGE, BY_COPY, BY_ARRAY_COPY, BY_HANDLE_SET, BY_HANDLE_FREE, BY_YOUNG_HOLDER, WAYS };
enum { THREADS = 2, PLACES = 400 * WAYS };

static struct row {
    lull_handle *handles[PLACES]; /* of the token, or of the cell or array that holds it */
    uint64_t seeds[PLACES];
    uint64_t random;
} rows[THREADS];

static void *swap_token(struct row *row, size_t place, void *token)
{
    lull_handle **handle = &row->handles[place];
    void *target = lull_handle_get(*handle), *previous = target;
    cell *holder = target, replacement = {0};
    lull_array *carrier = NULL;
    switch (place % WAYS) {
    case BY_SET:
        previous = LULL_GET(holder, data);
        LULL_SET(holder, data, token);
        return previous;
    case BY_CAS:
        previous = LULL_GET(holder, data);
        return LULL_CAS(holder, data, previous, token) ? previous : NULL;
    case BY_EXCHANGE:
        return LULL_EXCHANGE(holder, data, token);
    case BY_COPY:
        previous = LULL_GET(holder, data);
        LULL_SET(&replacement, data, token);
        LULL_COPY(cell, holder, token ? &replacement : NULL, 1);
        return previous;
    case BY_ARRAY_COPY:
        previous = lull_array_get(target, 0);
        carrier = lull_array_new(1);
        lull_array_set(carrier, 0, token);
        lull_array_copy(target, 0, carrier, 0, 1);
        return previous;
    case BY_HANDLE_SET:
        lull_handle_set(*handle, token);
        return previous;
    case BY_HANDLE_FREE:
        lull_handle_free(*handle);
        *handle = lull_handle_new(token);
        return previous;
    default:
        previous = LULL_GET(holder, data);
        holder = LULL_NEW(cell);
        LULL_SET(holder, data, token);
        lull_handle_set(*handle, holder);
        return previous;
    }
}

/* Tokens are born young, old or large, also while marking runs. */
static size_t token_bytes(uint64_t seed)
{
    return seed % 500 == 0 ? 40000 : seed % 4 == 0 ? 24 : 200;
}

static bool swap_two_tokens(int thread)
{
    struct row *row = &rows[thread];
    size_t first = random_below(&row->random, PLACES), second = (first + 1 + random_below(&row->random, 99)) % PLACES;
    uint64_t seed = row->seeds[first];
    void *token = swap_token(row, first, NULL);
    bool intact = stamped_intact(token, token_bytes(seed), seed);
    if (random_below(&row->random, 50) == 0) {
        seed = random_below(&row->random, 1000000);
        token = stamped_new(token_bytes(seed), seed);
    }
    swap_token(row, first, swap_token(row, second, token));
    row->seeds[first] = row->seeds[second];
    row->seeds[second] = seed;
    return intact;
}

TEST_UNDER_ALL(tokens_moved_behind_the_marker_survive)
{
    start_heap(_i, SMALL_HEAP "-XX:PretenureSizeThreshold=128 -XX:MaxTenuringThreshold=1 %s", concurrent_collect(_i));
    cell *ballast = list_new(30000); /* makes marking last */
    for (size_t i = 0; i < THREADS * PLACES; i++) {
        struct row *row = &rows[i / PLACES];
        size_t place = i % PLACES;
        row->handles[place] =
            lull_handle_new(place % WAYS == BY_ARRAY_COPY ? (void *)lull_array_new(1) : LULL_NEW(cell));
        row->seeds[place] = row->random = i;
        swap_token(row, place, stamped_new(token_bytes(i), i));
    }
    step_through_collections(THREADS, 6, swap_two_tokens);
    ck_assert(list_intact(ballast, 30000));
}

static lull_handle *lists[THREADS];

/* Nearly everything that these threads allocate survives, until a whole list dies. */
static bool grow_a_list(int thread)
{
    enum { LONGEST = 20000 };
    cell *list = lull_handle_get(lists[thread]);
    bool intact = true;
    if (list && list->value == LONGEST) {
        intact = list_intact(list, LONGEST);
        for (; list; list = LULL_GET(list, next))
            intact &= stamped_intact(LULL_GET(list, data), list->value % 50 ? 40 : BYTES, list->value);
    }
    list = cell_new(list ? list->value + 1 : 1, list);
    LULL_SET(list, data, stamped_new(list->value % 50 ? 40 : BYTES, list->value));
    lull_handle_set(lists[thread], list);
    return intact;
}

TEST_UNDER_ALL(objects_promoted_as_marking_starts_and_runs_survive)
{
    start_heap(_i, SMALL_HEAP "-XX:PretenureSizeThreshold=512 %s", concurrent_collect(_i));
    for (int i = 0; i < THREADS; i++)
        lists[i] = lull_handle_new(NULL);
    while (lull_stats_get().allocated_bytes < 30 * MIB)
        step_through_collections(THREADS, 2, grow_a_list);
}

Suite *test_suite(void)
{
    return registered_suite("marking");
}
