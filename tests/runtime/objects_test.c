/* Types, allocation and the operations on reference fields. */
#include "tests/harness/product.h"

typedef struct entry {
    uint64_t key;
    LULL_REF(cell) value;
} entry;
LULL_TYPE(entry, value);

typedef struct nested {
    LULL_REF(cell) first;
    char gap[1000];
    entry inner;
    LULL_REF(cell) children[70];
} nested;
LULL_TYPE(nested, first, inner.value, children);

typedef struct table {
    LULL_REF(cell) first;
    entry entries[];
} table;
LULL_TYPE_TAIL(table, entries, entry, first);

typedef struct text {
    LULL_REF(cell) owner;
    uint64_t words[];
} text;
LULL_TYPE(text, owner);

typedef struct aligned {
    _Alignas(16) uint64_t value;
    LULL_REF(struct aligned) next;
    LULL_REF(void) spacer;
} aligned;
LULL_TYPE(aligned, next, spacer);

/* A holder in each space that takes a different path through the barrier. */
enum { YOUNG, FIXED, PERMANENT, ON_STACK, SPACES };

static cell *holder_in(int home, cell *on_stack)
{
    switch (home) {
    case YOUNG:
        return LULL_NEW(cell);
    case FIXED:
        return LULL_NEW_FIXED(cell);
    case PERMANENT:
        return LULL_NEW_PERMANENT(cell);
    default:
        return on_stack;
    }
}

TEST_UNDER_ALL(new_objects_are_zeroed_in_reused_memory)
{
    static const size_t sizes[] = {0, 1, 7, 8, 9, 100, 4096, 32759, 32760, 32761, 262136, 262144, 700001};
    static const char zeros[700001];
    start_heap(_i, "-Xmx16m -Xmn1m");
    size_t faults = 0;
    for (int round = 0; round < 40; round++) {
        for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
            char *bytes = lull_alloc_bytes(sizes[i]);
            ck_assert_ptr_nonnull(bytes);
            faults += (uintptr_t)bytes % 8 != 0 || memcmp(bytes, zeros, sizes[i]) != 0;
            memset(bytes, 0xEE, sizes[i]);
        }
        nested *fixed = LULL_NEW_FIXED(nested), *permanent = LULL_NEW_PERMANENT(nested);
        faults += memcmp(fixed, zeros, sizeof *fixed) != 0 || memcmp(permanent, zeros, sizeof *permanent) != 0;
        memset(fixed->gap, 0xEE, sizeof fixed->gap);
    }
    ck_assert_uint_eq(faults, 0);
    ck_assert_ptr_ne(lull_alloc_bytes(0), lull_alloc_bytes(0));
}

static size_t count_aligned(const aligned *list)
{
    size_t count = 0;
    for (; list; list = LULL_GET(list, next))
        count += (uintptr_t)list % 16 == 0 && list->value == 42;
    return count;
}

TEST_UNDER_ALL(alignment_holds_wherever_an_object_moves)
{
    start_heap(_i, SMALL_HEAP "-XX:MaxTenuringThreshold=1");
    aligned *list = NULL;
    for (size_t i = 0; i < 1000; i++) {
        aligned *fresh = i % 100 == 0   ? LULL_NEW_FIXED(aligned)
                         : i % 100 == 1 ? LULL_NEW_PERMANENT(aligned)
                                        : LULL_NEW_SIZED(aligned, i % 100 == 2 ? 40000 : i % 3 * 8);
        fresh->value = 42;
        LULL_SET(fresh, next, list);
        LULL_SET(fresh, spacer, lull_alloc_bytes(i % 5 * 8));
        if (i % 7 == 0)
            lull_identity_hash(fresh);
        list = fresh;
    }
    for (int pause = 0; pause < 3; pause++) {
        ck_assert_uint_eq(count_aligned(list), 1000);
        empty_eden(1);
    }
    for (aligned *each = list; each; each = LULL_GET(each, next))
        LULL_SET(each, spacer, NULL);
    lull_collect();
    ck_assert_uint_eq(count_aligned(list), 1000);
}

TEST_UNDER_ALL(nested_fields_and_whole_arrays_are_traced)
{
    start_heap(_i, SMALL_HEAP);
    nested *holders[] = {LULL_NEW(nested), LULL_NEW_FIXED(nested), LULL_NEW_PERMANENT(nested)};
    for (size_t i = 0; i < LENGTH_OF(holders); i++) {
        LULL_SET(holders[i], first, list_new(100));
        LULL_SET(&holders[i]->inner, value, list_new(101));
        for (size_t child = 0; child < 70; child++)
            LULL_SET(holders[i], children[child], list_new(child));
    }
    shake_heap();
    for (size_t i = 0; i < LENGTH_OF(holders); i++) {
        ck_assert(list_intact(LULL_GET(holders[i], first), 100));
        ck_assert(list_intact(LULL_GET(holders[i], inner.value), 101));
        for (size_t child = 0; child < 70; child++)
            ck_assert(list_intact(LULL_GET(holders[i], children[child]), child));
    }
}

/* Each entry's key and its cell's value are its index. */
static table *table_new(size_t count)
{
    table *fresh = LULL_NEW_SIZED(table, count * sizeof(entry));
    for (size_t i = 0; i < count; i++) {
        fresh->entries[i].key = i;
        LULL_SET(fresh, entries[i].value, cell_new(i, NULL));
    }
    return fresh;
}

static bool entries_count_from(const entry *entries, size_t count, uint64_t first)
{
    for (size_t i = 0; i < count; i++)
        if (entries[i].key != first + i || LULL_GET(&entries[i], value)->value != first + i)
            return false;
    return true;
}

TEST_UNDER_ALL(a_typed_tail_is_traced)
{
    static const size_t counts[] = {0, 1, 100, 2047, 2048, 40000};
    start_heap(_i, SMALL_HEAP);
    lull_array *tables = lull_array_new(LENGTH_OF(counts));
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        table *fresh = table_new(counts[i]);
        LULL_SET(fresh, first, list_new(3));
        lull_identity_hash(fresh);
        lull_array_set(tables, i, fresh);
    }
    shake_heap();
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        table *kept = lull_array_get(tables, i);
        ck_assert(list_intact(LULL_GET(kept, first), 3));
        ck_assert(entries_count_from(kept->entries, counts[i], 0));
    }
}

TEST_UNDER_ALL(a_plain_tail_is_left_alone)
{
    start_heap(_i, SMALL_HEAP);
    capture(STDERR_FILENO); /* the verifier may warn of these words */
    crowd members = crowd_new(200, 100);
    text *plain = LULL_NEW_SIZED(text, 200 * sizeof(uint64_t));
    LULL_SET(plain, owner, list_new(3));
    for (size_t i = 0; i < 200; i++)
        plain->words[i] = ~members.addresses[i];
    shake_heap();
    for (size_t i = 0; i < 200; i++)
        ck_assert_uint_eq(plain->words[i], ~members.addresses[i]);
    ck_assert_uint_ge(crowd_count_moved(&members), 200 - STRAYS);
    ck_assert(list_intact(LULL_GET(plain, owner), 3));
}

TEST_UNDER_ALL(words_outside_the_heap_are_left_alone)
{
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    void *outside = malloc(1);
    void *words[] = {"literal", outside, (void *)1, (void *)0xFFFFFFFF, (void *)0x1000000000001, (void *)UINTPTR_MAX};
    cell *list = NULL;
    for (size_t i = 0; i < 100 * LENGTH_OF(words); i++) {
        cell *fresh = holder_in((int)(i / LENGTH_OF(words) % ON_STACK), NULL);
        fresh->value = i;
        LULL_SET(fresh, next, list);
        LULL_SET(fresh, data, words[i % LENGTH_OF(words)]);
        list = fresh;
    }
    shake_heap();
    for (; list; list = LULL_GET(list, next))
        ck_assert_ptr_eq(LULL_GET(list, data), words[list->value % LENGTH_OF(words)]);
    free(outside);
}

TEST_UNDER_ALL(cas_and_exchange_work_in_every_space)
{
    start_heap(_i, SMALL_HEAP);
    for (int home = 0; home < SPACES; home++) {
        cell local = {0}, *holder = holder_in(home, &local), *first = list_new(1), *second = list_new(2);
        ck_assert(!LULL_CAS(holder, next, first, second));
        ck_assert_ptr_null(LULL_GET(holder, next));
        ck_assert(LULL_CAS(holder, next, NULL, first));
        ck_assert_ptr_eq(LULL_EXCHANGE(holder, next, second), first);
        ck_assert(LULL_CAS(holder, next, second, list_new(30)));
        ck_assert_ptr_null(LULL_EXCHANGE(holder, data, list_new(40)));
        empty_eden(2);
        ck_assert(list_intact(LULL_GET(holder, next), 30));
        ck_assert(list_intact(LULL_GET(holder, data), 40));
    }
}

static cell *counted(cell *object, int *evaluations)
{
    ++*evaluations;
    return object;
}

TEST_ONCE(macros_evaluate_each_argument_once)
{
    start_heap(G1, SMALL_HEAP);
    cell *object = LULL_NEW(cell);
    int counts[3] = {0};
    LULL_SET(counted(object, &counts[0]), next, counted(object, &counts[1]));
    ck_assert_ptr_eq(LULL_GET(counted(object, &counts[0]), next), object);
    ck_assert(LULL_CAS(counted(object, &counts[0]), next, counted(object, &counts[1]), counted(NULL, &counts[2])));
    LULL_EXCHANGE(counted(object, &counts[0]), next, counted(object, &counts[1]));
    LULL_COPY(cell, counted(object, &counts[0]), counted(object, &counts[1]), !!counted(object, &counts[2]));
    ck_assert_ptr_nonnull(LULL_NEW_SIZED(cell, !!counted(object, &counts[2])));
    ck_assert_int_eq(counts[0], 5);
    ck_assert_int_eq(counts[1], 4);
    ck_assert_int_eq(counts[2], 3);
}

static void check_copies(size_t count)
{
    table *shifted = table_new(count), *copy = LULL_NEW_SIZED(table, count * sizeof(entry));
    LULL_COPY(entry, copy->entries, shifted->entries, count);
    LULL_COPY(entry, shifted->entries + 10, shifted->entries, count - 10);
    LULL_COPY(entry, copy->entries, copy->entries + 5, count - 5);
    LULL_COPY(entry, copy->entries + count - 5, NULL, 5);
    entry local[4];
    LULL_COPY(entry, local, table_new(4)->entries, 4);
    shake_heap();
    ck_assert(entries_count_from(shifted->entries, 10, 0));
    ck_assert(entries_count_from(shifted->entries + 10, count - 10, 0));
    ck_assert(entries_count_from(copy->entries, count - 5, 5));
    ck_assert_mem_eq(copy->entries + count - 5, (entry[5]){0}, 5 * sizeof(entry));
    LULL_COPY(entry, copy->entries, local, 4);
    ck_assert(entries_count_from(copy->entries, 4, 0));
}

TEST_UNDER_ALL(copy_moves_overlapping_structs_and_clears)
{
    start_heap(_i, SMALL_HEAP);
    check_copies(100);
    check_copies(10000);
}

TEST_UNDER_ALL(fixed_objects_never_move_and_are_collected)
{
    enum { COUNT = 2000 };
    static uintptr_t addresses[COUNT];
    start_heap(_i, SMALL_HEAP);
    lull_array *kept = lull_array_new(COUNT);
    for (size_t i = 0; i < COUNT; i++) {
        LULL_NEW_FIXED(nested);
        nested *fixed = LULL_NEW_FIXED(nested);
        LULL_SET(fixed, first, list_new(2));
        lull_array_set(kept, i, fixed);
        addresses[i] = hide(fixed);
    }
    shake_heap();
    size_t intact = 0;
    for (size_t i = 0; i < COUNT; i++) {
        nested *fixed = lull_array_get(kept, i);
        intact += hide(fixed) == addresses[i] && list_intact(LULL_GET(fixed, first), 2);
        lull_array_set(kept, i, NULL);
    }
    ck_assert_uint_eq(intact, COUNT);
    for (size_t i = 0; i < 64 * MIB / sizeof(nested); i++)
        if (!LULL_NEW_FIXED(nested))
            ck_abort_msg("%s", lull_last_error());
}

TEST_UNDER_ALL(permanent_objects_stay_and_their_fields_are_roots)
{
    static cell *globals[300];
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    for (size_t i = 0; i < LENGTH_OF(globals); i++) {
        globals[i] = LULL_NEW_PERMANENT(cell);
        LULL_SET(globals[i], next, list_new(i));
    }
    shake_heap();
    shake_heap();
    for (size_t i = 0; i < LENGTH_OF(globals); i++)
        ck_assert(list_intact(LULL_GET(globals[i], next), i));
}

TEST_UNDER_ALL(strdup_copies_into_the_heap)
{
    start_heap(_i, SMALL_HEAP);
    char *long_text = memset(lull_alloc_bytes(100001), 'x', 100000);
    const char *texts[] = {"", "1234567", "12345678", long_text};
    lull_array *copies = lull_array_new(LENGTH_OF(texts));
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        lull_array_set(copies, i, lull_strdup(texts[i]));
    shake_heap();
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        ck_assert_int_ne(lull_space_of(lull_array_get(copies, i)), LULL_SPACE_NONE);
        ck_assert_ptr_ne(lull_array_get(copies, i), texts[i]);
        ck_assert_int_eq(strcmp(lull_array_get(copies, i), texts[i]), 0);
    }
}

static void check_hashes(size_t count, size_t bytes)
{
    crowd dying = crowd_new(count, bytes), members = crowd_new(count, bytes);
    uint64_t *hashes = calloc(count, sizeof *hashes);
    bool buckets[64] = {false};
    size_t buckets_used = 0, changed = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = lull_identity_hash(crowd_member(&members, i));
        buckets_used += !buckets[hashes[i] % 64];
        buckets[hashes[i] % 64] = true;
    }
    ck_assert_uint_ge(buckets_used, 16);
    shake_heap();
    crowd_check_and_drop(&dying);
    shake_heap();
    for (size_t i = 0; i < count; i++)
        changed += hashes[i] != lull_identity_hash(crowd_member(&members, i));
    ck_assert_uint_eq(changed, 0);
    crowd_check_and_drop(&members);
    free(hashes);
}

TEST_UNDER_ALL(identity_hashes_are_spread_and_stable)
{
    start_heap(_i, SMALL_HEAP);
    check_hashes(1000, 8);
    check_hashes(64, 32760);
    check_hashes(64, 40952);
}

TEST_UNDER_ALL(bytes_are_aligned_as_mallocs_are_wherever_they_move)
{
    start_heap(_i, SMALL_HEAP);
    enum { SIZES = 600 };
    lull_array *blocks = lull_array_new(SIZES);
    for (size_t i = 0; i < SIZES; i++) {
        lull_array_set(blocks, i, stamped_new(16 + i * i / 8, i));
        lull_alloc_bytes(i % 3 * 4);
        if (i % 7 == 0)
            lull_identity_hash(lull_array_get(blocks, i));
    }
    for (int round = 0; round < 3; round++) {
        size_t right = 0;
        for (size_t i = 0; i < SIZES; i++)
            right += (uintptr_t)lull_array_get(blocks, i) % 16 == 0 &&
                     stamped_intact(lull_array_get(blocks, i), 16 + i * i / 8, i);
        ck_assert_uint_eq(right, SIZES);
        if (round)
            lull_collect();
        else
            empty_eden(2);
    }
}

Suite *test_suite(void)
{
    return registered_suite("objects");
}
