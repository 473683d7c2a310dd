/* VerifyEscapes and VerifyStores name the place, the type and the remedy, and leave a correct program alone. */
#include "tests/harness/product.h"

#include <setjmp.h>

/* A stale word may keep any one object in place, so each mistake is made many times. */
enum { MANY = 24 };

typedef struct order {
    LULL_REF(cell) lines;
    LULL_REF(cell) forgotten;
    union {
        long number;
        void *pointer;
    } either;
} order;
LULL_TYPE(order, lines);

typedef struct variant {
    union {
        LULL_REF(cell) object;
        uintptr_t number;
    } as;
} variant;
LULL_TYPE(variant, as.object);

static void *volatile registry[MANY];
static __thread void *volatile current[MANY];

static void start(int collector)
{
    start_heap(collector, SMALL_HEAP "-XX:+VerifyEscapes -XX:+VerifyStores %s", concurrent_collect(collector));
    capture(STDERR_FILENO);
}

static void *in_a_global(size_t i)
{
    return registry[i] = list_new(1);
}

static void *to_a_dead_fixed_object(size_t i)
{
    registry[i] = LULL_NEW_FIXED(order);
    return NULL;
}

static void *in_a_thread_local(size_t i)
{
    current[i] = &list_new(1)->value;
    return NULL;
}

static void *in_bytes(__attribute__((unused)) size_t i)
{
    cell **pointers = lull_alloc_bytes(24);
    pointers[2] = list_new(1);
    return pointers;
}

static void *in_an_undeclared_field(__attribute__((unused)) size_t i)
{
    order *holder = LULL_NEW(order);
    LULL_SET(holder, forgotten, list_new(1));
    return holder;
}

static void *in_a_union(__attribute__((unused)) size_t i)
{
    order *holder = LULL_NEW(order);
    holder->either.pointer = lull_strdup("text");
    return holder;
}

static void *to_plain_memory(__attribute__((unused)) size_t i)
{
    order *holder = LULL_NEW_FIXED(order);
    holder->either.pointer = lull_malloc_bytes(40);
    return holder;
}

static void *copied_into_a_young_object(__attribute__((unused)) size_t i)
{
    order *from = LULL_NEW(order);
    LULL_SET(from, lines, list_new(1));
    return memcpy(LULL_NEW(order), from, sizeof *from);
}

static int falling(const void *first, const void *second)
{
    return (int)(*(cell *const *)second)->value - (int)(*(cell *const *)first)->value;
}

static void *sorted_in_a_young_array(__attribute__((unused)) size_t i)
{
    lull_array *array = lull_array_new(2);
    lull_array_set(array, 0, cell_new(1, NULL));
    lull_array_set(array, 1, cell_new(2, NULL));
    qsort(array + 1, 2, sizeof(void *), falling);
    return array;
}

static const struct {
    void *(*make)(size_t i);
    const char *message;
} mistakes[] = {
    {in_a_global, "the global registry, at offset [0-9]+, .* type cell .*lull_handle_new"},
    {to_a_dead_fixed_object, "the global registry, .* type order .*died"},
    {in_a_thread_local, "the thread-local current, .* type cell .*lull_handle_new"},
    {in_bytes, "lull_alloc_bytes holds at offset 16 .* type cell .*lull_array_new"},
    {in_an_undeclared_field, "field of order at offset 8 .* type cell .*list it in LULL_TYPE"},
    {in_a_union, "field of order at offset 16 .* type bytes .*union"},
    {to_plain_memory, "field of order at offset 16 .* type lull_malloc_bytes .*LULL_REF"},
    {copied_into_a_young_object, "field lines of order at offset 0 .* type cell.*LULL_COPY"},
    {sorted_in_a_young_array, "lull_array .* type cell.*lull_array_sort"},
};

TEST_EACH(a_mistake_gets_one_warning, 2 * LENGTH_OF(mistakes))
{
    start(_i % 2 ? SERIAL : G1);
    lull_array *kept = lull_array_new(MANY);
    for (size_t i = 0; i < MANY; i++)
        lull_array_set(kept, i, mistakes[_i / 2].make(i));
    scrub_stack();
    empty_eden(1);
    lull_collect();
    lull_collect();
    expect_text(captured(STDERR_FILENO), mistakes[_i / 2].message);
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "warning"), 1);
    lull_keep_alive(kept);
}

TEST_UNDER_ALL(an_integer_in_a_union_with_a_reference_is_named_and_keeps_its_value)
{
    start(_i);
    lull_array *kept = lull_array_new(MANY);
    uintptr_t hidden[MANY];
    for (size_t i = 0; i < MANY; i++) {
        variant *value = i % 2 ? LULL_NEW(variant) : LULL_NEW_FIXED(variant);
        hidden[i] = hide(list_new(1));
        value->as.number = ~hidden[i];
        lull_array_set(kept, i, value);
    }
    shake_heap();
    expect_text(captured(STDERR_FILENO), "field as.object of variant .*union");
    for (size_t i = 0; i < MANY; i++)
        ck_assert_uint_eq(((variant *)lull_array_get(kept, i))->as.number, ~hidden[i]);
}

static void use_raw_pointers_as_allowed(size_t i, lull_array *kept)
{
    static void *range[MANY], *volatile permanent, *volatile fixed[MANY];
    permanent = LULL_NEW_PERMANENT(cell);
    lull_array_set(kept, i, fixed[i] = LULL_NEW_FIXED(cell));
    lull_handle *pin = lull_pin(list_new(1));
    registry[i] = &((cell *)lull_handle_get(pin))->value;
    ck_assert_int_eq(lull_roots_add(range, sizeof range), 0);
    range[i] = list_new(1);
    if (i % 8 == 0)
        empty_eden(1);
    lull_roots_remove(range);
    lull_handle_free(pin);
    lull_keep_alive(permanent);
}

TEST_UNDER_ALL(a_correct_program_gets_no_report)
{
    start(_i);
    lull_array *kept = lull_array_new(MANY);
    for (size_t i = 0; i < MANY; i += 8)
        use_raw_pointers_as_allowed(i, kept);
    cell *list = list_new(100), *second = LULL_GET(list, next);
    ck_assert(LULL_CAS(list, next, second, NULL) && !LULL_CAS(list, next, second, list));
    LULL_EXCHANGE(list, next, second);
    shake_heap();
    ck_assert(list_intact(list, 100));
    ck_assert_str_eq(captured(STDERR_FILENO), "");
    lull_keep_alive(kept);
}

#ifdef __x86_64__
static jmp_buf jumps[MANY];
static ucontext_t contexts[MANY];

__attribute__((noinline)) static void save_registers(size_t i)
{
    ck_assert_int_eq(getcontext(&contexts[i]), 0);
    if (!setjmp(jumps[i])) /* as if the registers had held a local */
        contexts[i].uc_mcontext.gregs[REG_R12] = jumps[i]->__jmpbuf[0] = (long)list_new(1);
}

TEST_ONCE(saved_registers_get_no_report)
{
    start(SERIAL);
    for (size_t i = 0; i < MANY; i++)
        save_registers(i);
    empty_eden(1);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}
#endif

Suite *test_suite(void)
{
    return registered_suite("escapes");
}
