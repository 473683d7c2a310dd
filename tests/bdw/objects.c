/* Allocating, freeing and describing objects, and the heap's size. */
#include "cases.h"

#include <errno.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_typed.h>

#define MIB ((size_t)1 << 20)

static bool is_zero(const char *bytes, size_t count)
{
    return !count || (!*bytes && memcmp(bytes, bytes + 1, count - 1) == 0);
}

CASE(objects_are_cleared_found_and_resized)
{
    REQUIRE(GC_size(GC_malloc(0)) == 16 && GC_size(GC_malloc(15)) == 16 && GC_size(GC_malloc(16)) == 32);
    churn(1);
    for (size_t bytes = 1; bytes < MIB; bytes += bytes / 3 + 1) {
        char *object = GC_malloc(bytes);
        REQUIRE(is_zero(object, bytes) && GC_size(object) > bytes && GC_base(object + bytes) == object);
        memset(object, 1, bytes);
        char *grown = GC_realloc(object, 2 * bytes);
        REQUIRE(grown[bytes - 1] == 1 && is_zero(grown + bytes, bytes) && GC_is_heap_ptr(grown));
        REQUIRE(GC_get_kind_and_size(GC_realloc(GC_malloc_atomic(bytes), 3 * bytes), NULL) == GC_I_PTRFREE);
    }
    for (size_t alignment = 8; alignment <= 4096; alignment *= 2)
        REQUIRE((uintptr_t)GC_memalign(alignment, 17) % alignment == 0);
    void *local = NULL;
    REQUIRE(GC_posix_memalign(&local, 24, 1) == EINVAL && !GC_base(&local) && !GC_is_heap_ptr(&local));
    REQUIRE(!GC_realloc(GC_malloc(1), 0) && !GC_strdup(NULL) && strcmp(GC_strndup("abc", 2), "ab") == 0);
}

CASE(batches_are_linked_and_cleared)
{
    size_t count = 0;
    for (GC_word last = GC_get_gc_no() + 3; GC_get_gc_no() < last;) {
        for (void **object = GC_malloc_many(40), **next; object; object = next, count++) {
            next = GC_NEXT(object);
            REQUIRE(GC_base(object) == object && is_zero((char *)(object + 1), 32));
            memset(object, 0x55, 40);
        }
    }
    REQUIRE(count > MANY);
}

CASE(uncollectable_objects_are_roots_until_they_are_freed)
{
    static GC_hidden_pointer holders[MANY], lists[MANY];
    for (size_t i = 0; i < MANY; i++) {
        cell **holder = GC_realloc(GC_malloc_uncollectable(8), 100);
        lists[i] = GC_HIDE_POINTER(*holder = new_list(10));
        GC_general_register_disappearing_link((void **)&lists[i], *holder);
        holders[i] = GC_HIDE_POINTER(holder);
    }
    churn(2);
    for (size_t i = 0; i < MANY; i++) {
        REQUIRE(lists[i] && is_whole(*(cell **)GC_REVEAL_POINTER(holders[i]), 10));
        GC_free(GC_REVEAL_POINTER(holders[i]));
    }
    collect();
    size_t dead = 0;
    for (size_t i = 0; i < MANY; i++)
        dead += !lists[i];
    REQUIRE(dead >= MOST);
}

static void allocate_and_free(void *(*allocate)(size_t))
{
    for (size_t round = 0; round < 8000; round++) {
        size_t bytes = round % 16 ? 1 + round * 37 % 3000 : 20000 + round * 7919 % 400000;
        char *object = allocate(bytes);
        REQUIRE(is_zero(object, bytes));
        memset(object, 1, bytes);
        GC_free(GC_realloc(object, bytes + 1000));
    }
    REQUIRE(GC_get_heap_size() < 64 * MIB);
}

CASE(freed_uncollectable_objects_do_not_pile_up)
{
    allocate_and_free(GC_malloc_uncollectable);
}

CASE(freed_objects_are_reused_while_collection_is_disabled)
{
    GC_disable();
    GC_word before = GC_get_gc_no();
    GC_hidden_pointer hidden = GC_HIDE_POINTER(new_list(MANY));
    allocate_and_free(GC_malloc);
    allocate_and_free(GC_malloc_uncollectable);
    GC_gcollect();
    cell *list = GC_REVEAL_POINTER(hidden);
    REQUIRE(GC_get_gc_no() == before && GC_is_disabled());
    GC_enable();
    churn(2);
    REQUIRE(is_whole(list, MANY));
}

static size_t shortages, warnings;

static void *count_shortage(size_t bytes)
{
    shortages += bytes != 0;
    return NULL;
}

static void count_warning(char *format, GC_word argument) /* NOLINT(readability-non-const-parameter) */
{
    (void)argument;
    warnings += *format != '\0';
}

static size_t fill_heap(void)
{
    size_t count = 0;
    for (void **list = NULL, **first; (first = GC_malloc(1000)); list = first, count++)
        *first = list;
    return count;
}

CASE(the_heap_has_the_limit_that_the_program_sets)
{
    GC_set_oom_fn(count_shortage);
    GC_set_warn_proc(count_warning);
    GC_set_max_heap_size(8 * MIB);
    churn(3);
    REQUIRE(!shortages);
    size_t count = fill_heap();
    REQUIRE(count > 5000 && count < 8500 && shortages == 1 && warnings);
    REQUIRE(!GC_expand_hp(8 * MIB));
    GC_set_max_heap_size(32 * MIB);
    REQUIRE(GC_expand_hp(8 * MIB) && GC_get_heap_size() > 14 * MIB);
    GC_disable();
    REQUIRE(fill_heap() > 20000 && shortages == 2);
}

CASE(the_figures_follow_allocation)
{
    size_t before = GC_get_total_bytes();
    cell *list = new_list(100000);
    REQUIRE(GC_get_total_bytes() - before > 3000000 && GC_get_total_bytes() - before < 3400000);
    GC_gcollect();
    struct GC_prof_stats_s figures;
    REQUIRE(GC_get_prof_stats(&figures, sizeof figures) == sizeof figures && figures.gc_no == GC_get_gc_no());
    REQUIRE(figures.bytes_allocd_since_gc < 100000 && figures.heapsize_full - figures.free_bytes_full > 3000000);
    REQUIRE(is_whole(list, 100000));
}

/* Gives each pair a list in its first word, and in its second one that only a link watches. */
static void require_only_first_words_to_count(cell **(*pair_at)(size_t index))
{
    static cell **pairs[MANY];
    for (size_t i = 0; i < MANY; i++) {
        pairs[i] = pair_at(i);
        pairs[i][0] = new_list(100);
        pairs[i][1] = new_list(1);
        GC_general_register_disappearing_link((void **)&pairs[i][1], pairs[i][1]);
    }
    /* The only pointer to each list moves while marking runs. */
    for (GC_word last = GC_get_gc_no() + 4, turn = 0; GC_get_gc_no() < last; turn++) {
        cell **first = pairs[turn % MANY], **second = pairs[turn * 7 % MANY], *moved = *first;
        *first = *second;
        *second = moved;
        new_list(10);
    }
    collect();
    size_t dead = 0;
    for (size_t i = 0; i < MANY; i++) {
        REQUIRE(is_whole(pairs[i][0], 100));
        dead += !pairs[i][1];
    }
    REQUIRE(dead >= MOST);
}

static cell **typed_pair(size_t index)
{
    GC_word bitmap[2] = {1, 1 << 10};
    static GC_descr descriptors[2];
    if (index < 2)
        descriptors[index] = GC_make_descriptor(bitmap, index ? 80 : 2);
    return GC_malloc_explicitly_typed(index % 100 == 1 ? 40000 : index % 2 ? 640 : 16, descriptors[index % 2]);
}

CASE(a_descriptor_says_which_words_are_pointers)
{
    require_only_first_words_to_count(typed_pair);
}

static cell **array_element(size_t index)
{
    static cell **array;
    if (!array)
        array = GC_calloc_explicitly_typed(MANY, 3 * sizeof(GC_word), GC_make_descriptor(&(GC_word){1}, 3));
    return array + 3 * index;
}

CASE(a_descriptor_repeats_over_an_array)
{
    require_only_first_words_to_count(array_element);
}

static struct GC_ms_entry *mark_first_word(GC_word *object, struct GC_ms_entry *top, struct GC_ms_entry *limit,
                                           GC_word environment)
{
    REQUIRE(environment == 5);
    return GC_MARK_AND_PUSH((void *)*object, top, limit, (void **)object);
}

static cell **pair_of_new_kind(size_t index)
{
    static unsigned kind;
    if (!index)
        kind = GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_first_word), 5), 0, 1);
    cell **pair = GC_generic_malloc(index % 100 ? 16 : 40000, (int)kind);
    REQUIRE(GC_get_kind_and_size(pair, NULL) == (int)kind);
    return pair;
}

CASE(a_mark_procedure_says_which_words_are_pointers)
{
    require_only_first_words_to_count(pair_of_new_kind);
}

static size_t stops;

static void count_stop(GC_EventType event)
{
    stops += event == GC_EVENT_PRE_STOP_WORLD;
}

CASE(a_long_chain_of_mark_procedures_takes_few_stops)
{
    int kind = (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(mark_first_word), 5), 0, 1);
    cell *list = NULL;
    for (uintptr_t value = 1; value <= 300000; value++) {
        cell *first = GC_generic_malloc(sizeof *first, kind);
        *first = (cell){list, value};
        list = first;
    }
    GC_gcollect();
    GC_set_on_collection_event(count_stop);
    collect();
    REQUIRE(is_whole(list, 300000) && stops < 60);
}

static cell **pair_with_type(size_t index)
{
    static const GC_word type[2] = {0, (GC_word)1 << 62 | GC_DS_BITMAP};
    if (!index)
        GC_init_gcj_malloc(0, (void *)mark_first_word);
    return (cell **)GC_gcj_malloc(24, (void *)type) + 1;
}

CASE(a_type_says_which_words_are_pointers)
{
    require_only_first_words_to_count(pair_with_type);
}

static void count_if_marked_so(void *object, size_t bytes, void *count)
{
    *(size_t *)count += bytes == 48 && ((const cell *)object)->value == 77;
}

static void *count_objects(void *count)
{
    GC_enumerate_reachable_objects_inner(count_if_marked_so, count);
    return count;
}

CASE(reachable_objects_are_listed)
{
    cell *list = NULL;
    for (size_t i = 0; i < MANY; i++) {
        cell *first = GC_malloc(40);
        *first = (cell){list, 77};
        list = first;
    }
    GC_gcollect();
    size_t count = 0;
    GC_call_with_alloc_lock(count_objects, &count);
    REQUIRE(count == MANY);
    GC_reachable_here(list);
}

/* Minor cycles. A long list makes them pay, and `churn` brings them about where the kernel tracks pages. */

enum { BALLAST = 150000 };

static cell **resurrected_pairs[MANY];
static size_t resurrections;

static void resurrect_pair(void *pair, void *unused)
{
    (void)unused;
    resurrected_pairs[resurrections++] = pair;
}

static void renew_lists(cell **pairs[], size_t count, uintptr_t length)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(pairs[i][0] ? is_whole(pairs[i][0], (uintptr_t)pairs[i][1]) : !pairs[i][1]);
        pairs[i][0] = new_list(length);
        pairs[i][1] = (cell *)length;
    }
}

CASE(old_and_resurrected_objects_with_mark_procedures_keep_new_ones)
{
    static cell **pairs[MANY / 10];
    cell *ballast = new_list(BALLAST);
    for (size_t i = 0; i < MANY / 10; i++)
        pairs[i] = pair_of_new_kind(i);
    for (uintptr_t round = 1; round <= 10; round++) {
        renew_lists(pairs, MANY / 10, round);
        renew_lists(resurrected_pairs, resurrections, round);
        for (size_t i = 0; i < MANY / 50; i++) {
            cell **pair = i % 2 ? pair_of_new_kind(i == 1 ? 100 : i) : GC_malloc(i ? 16 : 40000);
            renew_lists(&pair, 1, round);
            GC_register_finalizer(pair, resurrect_pair, NULL, NULL, NULL);
        }
        churn(2);
    }
    REQUIRE(resurrections >= MOST / 10 && is_whole(ballast, BALLAST));
}

/* A freed object's first word links it to the next, and is no type. */
CASE(a_freed_object_is_not_traced_through_its_link)
{
    static cell **pairs[MANY];
    cell *ballast = new_list(BALLAST);
    for (size_t i = 0; i < MANY; i++)
        pairs[i] = pair_with_type(i);
    churn(2);
    for (size_t round = 0; round < 4; round++) {
        GC_disable();
        for (size_t i = round; i < MANY; i += 4)
            pairs[i][0] = (cell *)pair_with_type(1);
        for (size_t i = round; i < MANY; i += 4) {
            GC_free((cell **)pairs[i][0] - 1);
            GC_free(pairs[i] - 1);
            pairs[i] = NULL;
        }
        GC_enable();
        churn(2);                                                       /* which ends their reuse */
        for (GC_word last = GC_get_gc_no() + 3; GC_get_gc_no() < last;) /* as a descriptor, it names no procedure */
            *(cell *)GC_gcj_malloc(24, NULL) = (cell){NULL, GC_MAKE_PROC(63, 0)};
    }
    REQUIRE(is_whole(ballast, BALLAST));
}

static struct GC_ms_entry *require_open(GC_word *object, struct GC_ms_entry *top, struct GC_ms_entry *limit,
                                        GC_word environment)
{
    (void)limit, (void)environment;
    REQUIRE(!object[1] || *(const bool *)object[1]);
    return top;
}

CASE(a_mark_procedure_never_sees_what_a_freed_object_held)
{
    static GC_word *objects[MANY];
    static bool is_open[MANY];
    int kind = (int)GC_new_kind(GC_new_free_list(), GC_MAKE_PROC(GC_new_proc(require_open), 0), 0, 1);
    cell *ballast = new_list(BALLAST);
    for (size_t i = 0; i < MANY; i++) {
        is_open[i] = true;
        objects[i] = GC_generic_malloc(16, kind);
        objects[i][1] = (GC_word)&is_open[i];
    }
    churn(2);
    for (size_t i = 0; i < MANY; i++) {
        GC_free(objects[i]);
        objects[i] = NULL;
        is_open[i] = false;
    }
    churn(2);
    REQUIRE(is_whole(ballast, BALLAST));
}
