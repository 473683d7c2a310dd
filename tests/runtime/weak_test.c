/* Weak references and weak maps. */
#include "tests/harness/product.h"

enum { COUNT = 2000, BYTES = 48 };

/* The first three ways to collect are under G1, CMS and Parallel in a pause, and the last two in a cycle. */
enum { WAYS = 5 };

static void start_way(int way, const char *options)
{
    static const int collectors[WAYS] = {G1, CMS, PARALLEL, G1, CMS};
    start_heap(collectors[way], SMALL_HEAP "%s %s", way >= 3 ? "-XX:+ExplicitGCInvokesConcurrent" : "", options);
}

static void collect(void)
{
    scrub_stack();
    lull_collect();
}

static lull_array *weak_references_to(const crowd *members)
{
    lull_array *weak = lull_array_new(members->count);
    for (size_t i = 0; i < members->count; i++)
        lull_array_set(weak, i, lull_weak_new(crowd_member(members, i)));
    return weak;
}

/* Every member's reference must give it. Returns how many of the dropped ones still give something. */
static size_t count_lingering(const crowd *members, const lull_array *weak)
{
    size_t wrong = 0, lingering = 0;
    for (size_t i = 0; i < members->count; i++) {
        void *member = crowd_member(members, i), *target = lull_weak_get(lull_array_get(weak, i));
        wrong += member ? target != member : target && !stamped_intact(target, members->bytes, i);
        lingering += !member && target;
    }
    ck_assert_uint_eq(wrong, 0);
    return lingering;
}

TEST_UNDER_ALL(a_young_pause_clears_dead_targets_and_follows_live_ones)
{
    start_heap(_i, SMALL_HEAP);
    crowd members = crowd_new(COUNT / 4, BYTES);
    lull_array *weak = weak_references_to(&members);
    crowd_thin(&members, 2);
    empty_eden(1);
    expect_between(count_lingering(&members, weak), 0, STRAYS);
    expect_between(crowd_count_moved(&members), COUNT / 8 - STRAYS, COUNT / 8);
    shake_heap();
    expect_between(count_lingering(&members, weak), 0, STRAYS);
}

TEST_EACH(a_collection_clears_old_and_large_targets, 2 * WAYS)
{
    start_way(_i % WAYS, "-XX:MaxTenuringThreshold=0");
    crowd members = _i < WAYS ? crowd_new(COUNT, BYTES) : crowd_new(200, 40 * KIB);
    lull_array *weak = weak_references_to(&members);
    empty_eden(2);
    ck_assert_uint_eq(count_lingering(&members, weak), 0);
    crowd_thin(&members, 4);
    collect();
    expect_between(count_lingering(&members, weak), 0, STRAYS);
    shake_heap();
    expect_between(count_lingering(&members, weak), 0, STRAYS);
}

TEST_ONCE(mixed_pauses_move_targets_keys_and_values)
{
    start_way(3, "-XX:MaxTenuringThreshold=0");
    crowd members = crowd_new(60000, 200);
    lull_array *weak = weak_references_to(&members);
    lull_weak_map *map = lull_weak_map_new();
    for (size_t i = 0; i < members.count; i += 20)
        lull_weak_map_set(map, crowd_member(&members, i), cell_new(i, NULL));
    empty_eden(2);
    crowd_thin(&members, 20);
    collect();
    crowd_count_moved(&members);
    while (!lull_stats_get().mixed_pauses)
        empty_eden(1);
    empty_eden(4);
    ck_assert_uint_gt(crowd_count_moved(&members), 0);
    expect_between(count_lingering(&members, weak), 0, STRAYS);
    for (size_t i = 0; i < members.count; i += 20)
        ck_assert_uint_eq(((cell *)lull_weak_map_get(map, crowd_member(&members, i)))->value, i);
    ck_assert_uint_eq(lull_stats_get().full_pauses, 0);
}

TEST_ONCE(words_outside_the_heap_never_die_and_interior_pointers_are_refused)
{
    start_heap(G1, SMALL_HEAP);
    static const char text[] = "text";
    lull_weak *null = lull_weak_new(NULL), *literal = lull_weak_new(text);
    lull_weak_map *map = lull_weak_map_new();
    ck_assert_int_eq(lull_weak_map_set(map, text, cell_new(7, NULL)), 0);
    shake_heap();
    ck_assert_ptr_null(lull_weak_get(null));
    ck_assert_ptr_eq(lull_weak_get(literal), text);
    ck_assert_uint_eq(((cell *)lull_weak_map_get(map, text))->value, 7);

    ck_assert_ptr_null(lull_weak_new(&cell_new(1, NULL)->value));
    ck_assert_int_eq(errno, EINVAL);
    expect_text(lull_last_error(), "lull_weak_new needs the start of an object");
    ck_assert_int_eq(lull_weak_map_set(map, NULL, text), -1);
    expect_text(lull_last_error(), "needs a key");
    ck_assert_ptr_null(lull_weak_map_get(map, NULL));
    ck_assert_uint_eq(lull_weak_map_count(map), 1);
}

TEST_EACH(a_value_that_points_to_its_key_does_not_keep_the_entry, WAYS)
{
    start_way(_i, "-XX:MaxTenuringThreshold=0");
    crowd keys = crowd_new(COUNT, BYTES);
    lull_weak_map *map = lull_weak_map_new();
    for (size_t i = 0; i < COUNT; i++) {
        cell *value = cell_new(i, NULL);
        LULL_SET(value, data, crowd_member(&keys, i));
        lull_weak_map_set(map, crowd_member(&keys, i), value);
    }
    empty_eden(2);
    collect();
    ck_assert_uint_eq(lull_weak_map_count(map), COUNT);
    crowd_thin(&keys, 2);
    collect();
    expect_between(lull_weak_map_count(map), COUNT / 2, COUNT / 2 + STRAYS);
    shake_heap();
    for (size_t i = 0; i < COUNT; i += 2) {
        const cell *value = lull_weak_map_get(map, crowd_member(&keys, i));
        ck_assert(value && value->value == i && LULL_GET(value, data) == crowd_member(&keys, i));
    }
}

/* Each value is the key of the entry before it in the table: the order that repeated passes would be quadratic in. */
__attribute__((noinline)) static lull_handle *chain_new(lull_weak_map *map, size_t length)
{
    cell *value = cell_new(0, NULL);
    for (size_t i = 1; i <= length; i++) {
        cell *key = cell_new(i, NULL);
        lull_weak_map_set(map, key, value);
        value = key;
    }
    return lull_handle_new(value);
}

__attribute__((noinline)) static size_t chain_length(const lull_weak_map *map, const lull_handle *first)
{
    size_t length = 0;
    for (const cell *key = lull_handle_get(first), *value; (value = lull_weak_map_get(map, key)); key = value)
        length += value->value == key->value - 1;
    return length;
}

TEST_EACH(a_long_chain_of_entries_lives_by_its_first_key, WAYS)
{
    enum { LENGTH = 100000 };
    start_way(_i, "-XX:MaxTenuringThreshold=0" VERIFY_AFTER_ONLY);
    lull_weak_map *map = lull_weak_map_new();
    lull_handle *first = chain_new(map, LENGTH);
    empty_eden(2);
    collect();
    ck_assert_uint_eq(chain_length(map, first), LENGTH);
    ck_assert_uint_eq(lull_weak_map_count(map), LENGTH);
}

TEST_EACH(values_die_with_their_maps, WAYS)
{
    start_way(_i, "-XX:MaxTenuringThreshold=0");
    crowd values = crowd_new(COUNT, BYTES);
    lull_array *weak = weak_references_to(&values), *maps = lull_array_new(COUNT);
    cell *key = cell_new(0, NULL);
    for (size_t i = 0; i < COUNT; i++) {
        lull_array_set(maps, i, lull_weak_map_new());
        lull_weak_map_set(lull_array_get(maps, i), key, crowd_member(&values, i));
    }
    crowd_thin(&values, COUNT);
    empty_eden(2);
    collect();
    ck_assert_uint_eq(count_lingering(&values, weak), COUNT - 1);
    for (size_t i = 0; i < COUNT; i++) {
        if (i % 2)
            lull_array_set(maps, i, NULL);
        else if (i % 4)
            lull_weak_map_set(lull_array_get(maps, i), key, NULL);
    }
    collect();
    expect_between(count_lingering(&values, weak), COUNT / 4 - 1, COUNT / 4 + STRAYS);
    lull_keep_alive(key);
    lull_keep_alive(maps);
}

TEST_EACH(dead_entries_are_used_again, 3)
{
    start_way(_i, UNVERIFIED);
    lull_weak_map *map = lull_weak_map_new();
    for (size_t i = 0; i < 1000000; i++) {
        lull_weak_new(cell_new(i, NULL));
        lull_weak_map_set(map, cell_new(i, NULL), "value");
    }
    /* Never using one again would take 96 MB. */
    expect_between(lull_stats_get().metadata_bytes, 0, 48 * MIB);
}

static lull_handle *shared_weak, *shared_strong, *shared_map;

/* Makes weakly held lists strong and drops them again, so that reads race with marking and clearing. */
static bool revive_and_drop(int thread)
{
    static __thread uint64_t random;
    random += (uint64_t)thread;
    lull_array *weak = lull_handle_get(shared_weak), *strong = lull_handle_get(shared_strong);
    lull_weak_map *map = lull_handle_get(shared_map);
    size_t index = random_below(&random, COUNT);
    const lull_weak *reference = lull_array_get(weak, index);
    cell *list = reference ? lull_weak_get(reference) : NULL;
    if (!list) {
        list = list_new(3);
        lull_weak_map_set(map, list, list_new(2));
        lull_array_set(weak, index, lull_weak_new(list));
    }
    const cell *displaced = lull_array_get(strong, index % 256);
    lull_array_set(strong, index % 256, list);
    return list_intact(list, 3) &&
           (!displaced || (list_intact(displaced, 3) && list_intact(lull_weak_map_get(map, displaced), 2)));
}

TEST_EACH(a_target_that_is_read_during_a_collection_stays_whole, WAYS)
{
    start_way(_i, "-XX:MaxTenuringThreshold=1");
    shared_weak = lull_handle_new(lull_array_new(COUNT));
    shared_strong = lull_handle_new(lull_array_new(256));
    shared_map = lull_handle_new(lull_weak_map_new());
    step_through_collections(2, 20, revive_and_drop);
}

Suite *test_suite(void)
{
    return registered_suite("weak");
}
