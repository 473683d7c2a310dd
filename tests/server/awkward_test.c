/* Heaps that are hard to keep in order. None may fail an allocation. */
#include "tests/harness/product.h"

static const int collectors[] = {G1, CMS, PARALLEL};

#define AWKWARD_TEST(name) TEST_EACH(name, (int)LENGTH_OF(collectors))

static void *stamped_or_fail(size_t bytes, uint64_t seed)
{
    void *object = stamped_new(bytes, seed);
    if (!object)
        ck_abort_msg("%s", lull_last_error());
    return object;
}

AWKWARD_TEST(large_objects_replace_each_other_at_70_percent)
{
    enum { SLOTS = 256 };
    start_heap(collectors[_i], "-Xmx96m" VERIFY_AFTER_ONLY);
    lull_array *objects = lull_array_new(SLOTS);
    size_t sizes[SLOTS] = {0}, live = 0, damaged = 0;
    for (uint64_t random = 1, step = 0; step < 600; step++) {
        size_t bytes = 100 * KIB + random_below(&random, 3 * MIB - 100 * KIB), slot;
        do {
            slot = random_below(&random, SLOTS);
            damaged += sizes[slot] && !stamped_intact(lull_array_get(objects, slot), sizes[slot], slot);
            lull_array_set(objects, slot, NULL);
            live -= sizes[slot];
            sizes[slot] = 0;
        } while (live + bytes > 96 * MIB / 10 * 7);
        lull_array_set(objects, slot, stamped_or_fail(bytes, slot));
        live += sizes[slot] = bytes;
    }
    ck_assert_uint_eq(damaged, 0);
    ck_assert_uint_ge(live, 96 * MIB / 10 * 6);
}

AWKWARD_TEST(phases_of_different_sizes_each_leave_a_few_survivors)
{
    static const size_t sizes[] = {56, 4000, 200, 30000, 1000, 40000, 120, 300000, 10000, 3 * MIB, 500};
    start_heap(collectors[_i], "-Xmx32m" UNVERIFIED);
    crowd phases[LENGTH_OF(sizes)];
    for (size_t phase = 0; phase < LENGTH_OF(sizes); phase++) {
        phases[phase] = crowd_new(15 * MIB / (sizes[phase] + 16), sizes[phase]);
        crowd_thin(&phases[phase], 50);
    }
    for (size_t phase = 0; phase < LENGTH_OF(sizes); phase++)
        crowd_check_and_drop(&phases[phase]);
}

AWKWARD_TEST(thousands_of_pins_all_over_the_heap_leave_room)
{
    enum { PINS = 4000, BYTES = 100 };
    static lull_handle *pins[PINS];
    static uintptr_t addresses[PINS];
    start_heap(collectors[_i], "-Xmx32m" VERIFY_AFTER_ONLY);
    lull_array *strong = lull_array_new(PINS);
    lull_array *recent = lull_array_new(8000),
               *weak = lull_array_new(PINS); /* a quarter of the heap grows old and dies */
    for (size_t i = 0; i < PINS; i++) {
        pins[i] = lull_pin(stamped_or_fail(BYTES, i));
        addresses[i] = hide(lull_handle_get(pins[i]));
        lull_array_set(strong, i, cell_new(i, lull_handle_get(pins[i])));
        lull_array_set(weak, i, lull_weak_new(lull_handle_get(pins[i])));
        for (size_t j = 0; j < 32; j++)
            lull_array_set(recent, (32 * i + j) % 8000, stamped_or_fail(KIB, j));
    }
    crowd middling = crowd_new(200, 20 * KIB), large = crowd_new(4, MIB);
    expect_between(lull_stats_get().full_pauses, 0, 50); /* and not one for each allocation */
    shake_heap();
    crowd_check_and_drop(&middling);
    crowd_check_and_drop(&large);
    size_t wrong = 0;
    for (size_t i = 0; i < PINS; i++)
        wrong += hide(lull_handle_get(pins[i])) != addresses[i] ||
                 hide(lull_weak_get(lull_array_get(weak, i))) != addresses[i] ||
                 !stamped_intact(lull_handle_get(pins[i]), BYTES, i);
    ck_assert_uint_eq(wrong, 0);
    lull_keep_alive(recent);
    lull_keep_alive(strong);
}

static atomic_int spinning;

static void *spin_holding(void *list)
{
    for (spinning = 1; spinning == 1;)
        continue;
    return list_intact(list, 1) ? list : NULL;
}

/* The pause remembers the slots of the old objects that such a thread points to. The verifier checks the log. */
REGISTERED_TEST(a_thread_stopped_by_the_signal_may_hold_an_object_that_becomes_young_again, 0, 1, true)
{
    start_heap(G1, "-Xmx32m -Xmn14m -XX:G1HeapRegionSize=256k");
    cell *list = NULL;
    for (int pins = 0; pins < 40; pins++) {
        make_garbage(256 * KIB);
        lull_pin(cell_new(0, NULL));
        list = list_new(1);
    }
    pthread_t thread = spawn(spin_holding, list);
    await_count(&spinning, 1);
    lull_collect();
    ck_assert_int_eq(lull_space_of(list), LULL_SPACE_EDEN);
    spinning = 2;
    ck_assert_ptr_eq(join(thread), list);
    shake_heap();
}

AWKWARD_TEST(a_million_handles_keep_their_objects)
{
    enum { COUNT = 1000000 };
    static lull_handle *handles[COUNT];
    start_heap(collectors[_i], "-Xmx48m" UNVERIFIED "%s", concurrent_collect(collectors[_i]));
    for (size_t i = 0; i < COUNT; i++)
        handles[i] = lull_handle_new(cell_new(i, NULL));
    shake_heap();
    size_t wrong = 0;
    for (size_t i = 0; i < COUNT; i++) {
        wrong += ((const cell *)lull_handle_get(handles[i]))->value != i;
        lull_handle_free(handles[i]);
    }
    ck_assert_uint_eq(wrong, 0);
    lull_collect();
    expect_between(lull_stats_get().live_bytes, 0, 4 * KIB);
}

/* Tagged, because ThreadSanitizer would need several times the memory. */
REGISTERED_TEST(an_array_of_a_gibibyte_is_traced, 0, (int)LENGTH_OF(collectors), true)
{
    const size_t length = 1024 * MIB / sizeof(void *), step = 4099;
    start_heap(collectors[_i], "-Xmx1100m" UNVERIFIED "%s", concurrent_collect(collectors[_i]));
    lull_array *array = lull_array_new(length);
    ck_assert_msg(array, "%s", lull_last_error());
    for (size_t i = length - 1; i < length; i -= step)
        lull_array_set(array, i, cell_new(i, NULL));
    lull_collect();
    make_garbage(100 * MIB);
    size_t wrong = 0;
    for (size_t i = length - 1; i < length; i -= step)
        wrong += ((const cell *)lull_array_get(array, i))->value != i;
    ck_assert_uint_eq(wrong, 0);
}

/* Every word of the frame points to an object of its own. */
static void *fill_a_huge_frame(void *argument)
{
    enum { WORDS = 5 * MIB / sizeof(void *) };
    const uint64_t *volatile frame[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        frame[i] = stamped_or_fail(8, i);
    shake_heap();
    size_t wrong = 0;
    for (size_t i = 0; i < WORDS; i++)
        wrong += *frame[i] != i;
    return wrong ? NULL : argument;
}

AWKWARD_TEST(a_stack_frame_of_five_mebibytes_keeps_its_objects)
{
    start_heap(collectors[_i], "-Xmx32m -Xmn4m -Xss16m" UNVERIFIED "%s", concurrent_collect(collectors[_i]));
    ck_assert_ptr_nonnull(join(spawn(fill_a_huge_frame, &_i)));
}

Suite *test_suite(void)
{
    return registered_suite("awkward");
}
