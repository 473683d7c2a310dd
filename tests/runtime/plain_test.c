/* lull_malloc and its family, as calls. */
#include "tests/harness/product.h"

static bool is_filled(const void *memory, size_t bytes, int value)
{
    const unsigned char *byte = memory;
    while (bytes && *byte == (unsigned char)value)
        byte++, bytes--;
    return !bytes;
}

static void make_plain_garbage(size_t bytes)
{
    for (uint64_t random = 1, made = 0; made < bytes;) {
        size_t size = random_below(&random, 64) ? random_below(&random, 600) : random_below(&random, 70 * KIB);
        memset(random_below(&random, 2) ? lull_malloc(size) : lull_malloc_bytes(size), 0x5A, size);
        made += size;
    }
}

TEST_UNDER_ALL(every_size_is_zeroed_aligned_and_whole)
{
    start_heap(_i, "-Xmx32m");
    make_plain_garbage(48 * MIB);
    for (size_t bytes = 0; bytes < 200 * KIB; bytes += 1 + bytes / 16) {
        char *object = lull_malloc(bytes);
        size_t usable = lull_size_of(object);
        ck_assert_uint_eq((uintptr_t)object % 16, 0);
        expect_between(usable, bytes, bytes + bytes / 2 + 16);
        ck_assert(is_filled(object, usable, 0));
        ck_assert_ptr_eq(lull_base_of(object + bytes / 2), object);
        ck_assert_ptr_eq(lull_base_of(object + usable), object);
        memset(object, 0xFF, usable);
    }
    lull_collect();
}

TEST_UNDER(every_alignment_is_met, G1, G1)
{
    start_heap(_i, "-Xmx64m");
    for (size_t alignment = 1; alignment <= MIB; alignment *= 2) {
        for (size_t bytes = 0; bytes < 100 * KIB; bytes = 3 * bytes + 1) {
            char *object = lull_aligned_alloc(alignment, bytes);
            ck_assert_uint_eq((uintptr_t)object % alignment, 0);
            ck_assert(is_filled(object, bytes, 0));
            ck_assert_ptr_eq(lull_base_of(object + bytes), object);
            ck_assert(is_filled(lull_realloc(memset(object, 7, bytes), 2 * bytes + 100), bytes, 7));
        }
    }
    const size_t wrong[] = {0, 24, SIZE_MAX / 2 + 1};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++) {
        ck_assert_ptr_null(lull_aligned_alloc(wrong[i], 8));
        ck_assert_int_eq(errno, EINVAL);
    }
}

#define expect_no_memory(call)           \
    do {                                 \
        errno = 0;                       \
        ck_assert_ptr_null(call);        \
        ck_assert_int_eq(errno, ENOMEM); \
    } while (0)

TEST_UNDER_ALL(a_size_that_cannot_be_met_fails_and_loses_nothing)
{
    start_heap(_i, "-Xmx16m");
    capture(STDERR_FILENO);
    char *kept = memset(lull_malloc(100), 3, 100);
    expect_no_memory(lull_malloc(SIZE_MAX));
    expect_no_memory(lull_malloc_bytes(SIZE_MAX - 1));
    expect_no_memory(lull_malloc(17 * MIB));
    expect_no_memory(lull_calloc(SIZE_MAX / 2 + 1, 2));
    expect_no_memory(lull_aligned_alloc(4096, SIZE_MAX - 100));
    expect_no_memory(lull_realloc(kept, SIZE_MAX));
    void **volatile slots = lull_calloc(20000, sizeof *slots);
    size_t count = 0;
    while ((slots[count] = lull_malloc(1000)))
        count++;
    ck_assert_int_eq(errno, ENOMEM);
    expect_between(count * KIB, 14 * MIB, 16 * MIB);
    memset(slots, 0, count * sizeof *slots);
    make_plain_garbage(32 * MIB);
    ck_assert(is_filled(kept, 100, 3));
}

TEST_UNDER(realloc_keeps_contents_kind_and_the_old_block, G1, CMS)
{
    start_heap(_i, "-Xmx64m");
    void **scanned = lull_realloc(NULL, 8), **bytes = lull_malloc_bytes(8), **first = scanned;
    *scanned = memset(lull_malloc(40), 9, 40);
    size_t moves = 0;
    for (size_t size = 8; size < 2 * MIB; size += 64) {
        void **grown = lull_realloc(scanned, size);
        moves += grown != scanned;
        scanned = grown;
        bytes = lull_realloc(bytes, size);
    }
    expect_between(moves, 10, 80);
    lull_weak *weak[64];
    for (size_t i = 0; i < LENGTH_OF(weak); i++) {
        weak[i] = lull_weak_new(bytes[i] = lull_malloc(40));
        scanned[1 + i] = memset(lull_malloc(40), (int)i, 40);
    }
    scrub_stack();
    lull_collect();
    make_plain_garbage(8 * MIB);
    size_t kept = 0;
    for (size_t i = 0; i < LENGTH_OF(weak); i++) {
        kept += lull_weak_get(weak[i]) != NULL;
        ck_assert(is_filled(scanned[1 + i], 40, (int)i));
    }
    ck_assert_uint_le(kept, STRAYS);
    lull_keep_alive(bytes);
    ck_assert(*first == *scanned && is_filled(*first, 40, 9));
    ck_assert_uint_lt(lull_size_of(scanned = lull_realloc(scanned, 8)), 32);
    ck_assert_ptr_eq(*scanned, *first);
    ck_assert_ptr_nonnull(lull_realloc(scanned, 0));
}

static void realloc_wrongly(int which)
{
    static char global[32];
    start_heap(G1, "-Xmx16m");
    void *const pointers[] = {global, malloc(8), cell_new(1, NULL), (char *)lull_malloc(64) + 16};
    lull_realloc(pointers[which], 100);
    free(pointers[1]);
}

TEST_EACH(realloc_of_another_pointer_aborts, 4)
{
    expect_abort(realloc_wrongly, _i,
                 _i < 3 ? "lull_realloc got 0x[0-9a-f]+, which did not come from lull_malloc" : "not to its start");
}

TEST_ONCE(the_first_call_starts_lull)
{
    setenv("LULL_OPTIONS", "-Xmx24m", 1);
    errno = EDOM;
    ck_assert_ptr_null(lull_base_of(&errno));
    ck_assert_ptr_nonnull(lull_calloc(3, 5));
    ck_assert_int_eq(errno, EDOM);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 24 * MIB);
}

TEST_UNDER(typed_objects_have_a_base_and_a_size, G1, G1)
{
    start_heap(_i, SMALL_HEAP);
    cell *small = cell_new(1, NULL);
    char *large = lull_alloc_bytes(100 * KIB);
    /* A copy of a real header, inside an object. */
    uint64_t *deceptive = lull_alloc_bytes(64);
    deceptive[2] = ((const uint64_t *)lull_opaque_(small))[-1];
    for (int round = 0; round < 2; round++, lull_collect()) {
        ck_assert_ptr_eq(lull_base_of(&small->value), small);
        ck_assert_uint_eq(lull_size_of(small), sizeof *small);
        ck_assert_ptr_eq(lull_base_of(large + 99 * KIB), large);
        ck_assert_uint_eq(lull_size_of(large + 1), 100 * KIB);
        ck_assert_ptr_eq(lull_base_of(&deceptive[4]), deceptive);
    }
    ck_assert_ptr_null(lull_base_of(NULL));
    ck_assert_uint_eq(lull_size_of(&small), 0);
}

Suite *test_suite(void)
{
    return registered_suite("plain memory");
}
