/* In a program that is built without checks, the verifier's message alone leads to the fix. */
#include "tests/harness/product.h"

typedef struct order {
    char code[8];
    LULL_REF(cell) lines;
} order;
LULL_TYPE(order, lines);

static const int collectors[] = {G1, CMS, PARALLEL};

static void *copy_a_reference_with_memcpy(void)
{
    order *old = LULL_NEW_FIXED(order), *young = LULL_NEW(order);
    LULL_SET(young, lines, list_new(1));
    memcpy(old, young, sizeof *old);
    return old;
}

static void *fill_an_array_with_memcpy(void)
{
    lull_array *large = lull_array_new(10000);
    void *young = list_new(1);
    memcpy((void **)(large + 1) + 7, &young, sizeof young);
    return large;
}

static void *store_an_interior_pointer(void)
{
    order *holder = LULL_NEW(order);
    LULL_SET(holder, lines, (void *)&list_new(1)->value);
    return holder;
}

static void *store_a_stale_pointer(void)
{
    order *holder = LULL_NEW(order);
    LULL_SET(holder, lines, (void *)((char *)holder + 16 * MIB));
    return holder;
}

static void *give_a_handle_an_interior_pointer(void)
{
    return lull_handle_new(lull_strdup("some words") + 5);
}

static void *overrun(int byte)
{
    char *text = lull_alloc_bytes(16);
    lull_keep_alive(list_new(1));
    return memset(text, byte, 24);
}

static void *overrun_with_zeroes(void)
{
    return overrun(0);
}

static void *overrun_with_text(void)
{
    return overrun('x');
}

static const struct {
    void *(*make)(void);
    const char *message;
} mistakes[] = {
    {copy_a_reference_with_memcpy,
     "field lines of order at offset 8 .* an object of type cell. .*without the barrier: use LULL_SET or LULL_COPY"},
    {fill_an_array_with_memcpy, "slot 7 of the lull_array .* type cell. .*without the barrier"},
    {store_an_interior_pointer, "field lines of order .* 16 bytes into an object of type cell. .*an object's start"},
    {store_a_stale_pointer, "field lines of order .* at no object. .*use a handle.*-DLULL_CHECKED.*FIELDS\\)$"},
    {give_a_handle_an_interior_pointer, "the handle .* 5 bytes into an object of type bytes. .*an object's start"},
    {overrun_with_zeroes, "header is damaged.* after an object of type bytes with 16 bytes: .*write past"},
    {overrun_with_text, "header is damaged.* after an object of type bytes with 16 bytes: .*write past"},
};

static void make_mistake(int number)
{
    start_heap(collectors[number % 3], SMALL_HEAP);
    void *kept = mistakes[number / 3].make();
    empty_eden(1);
    lull_keep_alive(kept);
}

TEST_EACH(a_mistake_is_named_with_its_remedy, 3 * LENGTH_OF(mistakes))
{
    expect_abort(make_mistake, _i, mistakes[_i / 3].message);
}

Suite *test_suite(void)
{
    return registered_suite("verifier's messages");
}
