/* Finalizers and disappearing links. */
#include "cases.h"

#include <gc/gc_disclaim.h>
#include <gc/javaxfc.h>

typedef void registrar(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

static size_t counts[2];
static cell *resurrected[MANY];

static void count(void *object, void *counter)
{
    REQUIRE(((const cell *)object)->value == 1);
    ++*(size_t *)counter;
}

static cell *new_counted(registrar *add, size_t *counter, cell *next)
{
    cell *object = new_list(1);
    object->next = next;
    add(object, count, counter, NULL, NULL);
    return object;
}

/* Only the collections that a case asks for. */
static void make_pairs(registrar *for_first, registrar *for_second, bool is_cycle)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    GC_disable();
    for (size_t i = 0; i < MANY; i++) {
        cell *second = new_counted(for_second, &counts[1], NULL), *first = new_counted(for_first, &counts[0], second);
        second->next = is_cycle ? first : NULL;
    }
    GC_enable();
}

static void require_one_after_the_other(void)
{
    collect();
    REQUIRE(counts[0] >= MOST && !counts[1]);
    collect();
    REQUIRE(counts[1] >= MOST && counts[1] <= counts[0] && counts[0] <= MANY);
}

CASE(an_object_is_finalized_before_its_referents)
{
    make_pairs(GC_register_finalizer, GC_register_finalizer_no_order, false);
    require_one_after_the_other();
}

CASE(an_unreachable_finalizer_waits_for_unordered_ones)
{
    make_pairs(GC_register_finalizer_no_order, GC_register_finalizer_unreachable, false);
    require_one_after_the_other();
}

CASE(ordered_cycles_are_never_finalized)
{
    make_pairs(GC_register_finalizer, GC_register_finalizer_ignore_self, true);
    churn(2);
    REQUIRE(!counts[0] && !counts[1]);
    GC_finalize_all();
    REQUIRE(counts[0] == MANY && counts[1] == MANY);
}

CASE(unordered_cycles_are_finalized_at_once)
{
    make_pairs(GC_register_finalizer_no_order, GC_register_finalizer_no_order, true);
    collect();
    REQUIRE(counts[0] >= MOST && counts[1] == counts[0]);
}

CASE(pointers_to_itself_can_be_ignored)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    for (size_t i = 0; i < (size_t)2 * MANY; i++) {
        cell *object =
            new_counted(i % 2 ? GC_register_finalizer_ignore_self : GC_register_finalizer, &counts[i % 2], 0);
        object->next = object;
    }
    collect();
    REQUIRE(!counts[0] && counts[1] >= MOST);
}

CASE(a_finalizer_can_be_replaced_and_removed)
{
    for (size_t i = 0; i < (size_t)2 * MANY; i++) {
        GC_finalization_proc old;
        void *data;
        GC_register_finalizer(new_counted(GC_register_finalizer, &counts[0], NULL), i % 2 ? count : NULL, &counts[1],
                              &old, &data);
        REQUIRE(old == count && data == &counts[0]);
    }
    collect();
    REQUIRE(!counts[0] && counts[1] >= MOST && counts[1] <= MANY);
}

static void resurrect(void *object, void *data)
{
    REQUIRE(is_whole(data, 20));
    resurrected[counts[0]++] = object;
}

CASE(a_finalizer_gets_its_object_and_data_whole_and_may_keep_them)
{
    for (size_t i = 0; i < MANY; i++) {
        cell *object = i % 50 ? new_list(100) : memcpy(GC_malloc(50000), new_list(100), sizeof(cell));
        (i % 2 ? GC_register_finalizer : GC_register_finalizer_no_order)(object, resurrect, new_list(20), NULL, NULL);
    }
    churn(5);
    REQUIRE(counts[0] >= MOST);
    for (size_t i = 0; i < counts[0]; i++)
        REQUIRE(is_whole(resurrected[i], 100));
}

CASE(objects_that_wait_for_finalizers_do_not_make_the_heap_grow)
{
    for (size_t i = 0; i < (size_t)20 * MANY; i++)
        new_counted(GC_register_finalizer, &counts[0], GC_malloc_atomic(10000));
    REQUIRE(counts[0] > (size_t)10 * MANY && GC_get_heap_size() < (size_t)40 << 20);
}

static void notify(void)
{
    counts[1]++;
}

CASE(finalizers_on_demand_wait_for_the_program)
{
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(notify);
    for (size_t i = 0; i < MANY; i++)
        GC_register_finalizer(new_list(100), resurrect, new_list(20), NULL, NULL);
    churn(4);
    REQUIRE(!counts[0] && counts[1] && GC_should_invoke_finalizers());
    REQUIRE(GC_invoke_finalizers() >= MOST && !GC_should_invoke_finalizers() && is_whole(resurrected[0], 100));
}

CASE(an_object_can_be_born_with_a_finalizer)
{
    static const struct GC_finalizer_closure closure = {count, &counts[0]};
    GC_init_finalized_malloc();
    for (size_t i = 0; i < MANY; i++)
        ((cell *)GC_finalized_malloc(sizeof(cell), &closure))->value = 1;
    churn(3);
    REQUIRE(counts[0] >= MOST && counts[0] <= MANY);
}

/* Keeps each object once. */
static int disclaim(void *object)
{
    cell *own = object;
    if (own->value != 1 && own->value != 2) /* BDW also asks about free ones */
        return 0;
    REQUIRE(!GC_is_marked(object) && is_whole(GC_base(own->next), 10));
    counts[own->value - 1]++;
    return ++own->value == 2;
}

CASE(a_disclaim_procedure_is_asked_until_it_lets_go)
{
    int kind = (int)GC_new_kind(GC_new_free_list(), GC_DS_LENGTH, 1, 1);
    GC_register_disclaim_proc(kind, disclaim, 1);
    for (size_t i = 0; i < MANY; i++) {
        cell *list = new_list(10);
        /* BDW tells an object in use by a low bit of its first word. */
        *(cell *)GC_generic_malloc(sizeof(cell), kind) = (cell){(cell *)((char *)list + 1), 1};
    }
    for (int round = 0; round < 4; round++)
        collect();
    REQUIRE(counts[1] >= MOST && counts[1] <= counts[0] && counts[0] <= MANY);
}

static size_t count_cleared(void *const *links)
{
    size_t cleared = 0;
    for (size_t i = 0; i < MANY; i++)
        cleared += !links[i];
    return cleared;
}

CASE(short_links_go_before_finalizers_and_long_ones_after)
{
    void **short_links = calloc(MANY, sizeof(void *)), **long_links = calloc(MANY, sizeof(void *));
    for (size_t i = 0; i < MANY; i++) {
        void *object = short_links[i] = long_links[i] = new_list(100);
        REQUIRE(GC_general_register_disappearing_link(&short_links[i], object) == GC_SUCCESS);
        REQUIRE(GC_register_long_link(&long_links[i], object) == GC_SUCCESS);
        GC_register_finalizer(object, resurrect, new_list(20), NULL, NULL);
    }
    collect();
    REQUIRE(count_cleared(short_links) >= MOST && count_cleared(long_links) == 0);
    memset(resurrected, 0, sizeof resurrected);
    collect();
    REQUIRE(count_cleared(long_links) >= MOST);
}

CASE(links_can_be_moved_and_unregistered)
{
    void **first = calloc(MANY, sizeof(void *)), **second = calloc(MANY, sizeof(void *));
    for (size_t i = 0; i < MANY; i++) {
        void *object = first[i] = second[i] = new_list(1);
        REQUIRE(GC_move_disappearing_link(&first[i], &second[i]) == GC_NOT_FOUND);
        GC_general_register_disappearing_link(&first[i], object);
        GC_general_register_disappearing_link(&second[i], object);
        REQUIRE(GC_general_register_disappearing_link(&first[i], object) == GC_DUPLICATE);
        REQUIRE(GC_move_disappearing_link(&first[i], &second[i]) == GC_DUPLICATE);
        REQUIRE(GC_unregister_disappearing_link(&second[i]) == 1 && !GC_unregister_disappearing_link(&second[i]));
        REQUIRE(GC_move_disappearing_link(&first[i], &second[i]) == GC_SUCCESS);
        GC_reachable_here(object);
    }
    collect();
    REQUIRE(count_cleared(first) == 0 && count_cleared(second) >= MOST);
}

CASE(a_link_ends_with_the_object_that_holds_it)
{
    static GC_hidden_pointer places[MANY];
    cell *target = new_list(1);
    for (size_t i = 0; i < MANY; i++) {
        void **holder = GC_malloc_atomic(sizeof target);
        GC_general_register_disappearing_link(holder, target);
        places[i] = GC_HIDE_POINTER(holder);
    }
    collect();
    size_t ended = 0;
    for (size_t i = 0; i < MANY; i++)
        ended += !GC_unregister_disappearing_link(GC_REVEAL_POINTER(places[i]));
    REQUIRE(ended >= MOST && is_whole(target, 1));
}

/* Enough links to be sifted. A target comes back through a plain load at any time, and is then held for a while. */
CASE(a_link_that_is_not_clear_leads_to_a_whole_object)
{
    enum { LINKS = 20 * MANY };
    static cell *held[MANY];
    cell **links = calloc(LINKS, sizeof(cell *));
    size_t renewed = 0;
    for (GC_word last = GC_get_gc_no() + 12, turn = 0; GC_get_gc_no() < last || turn < (GC_word)4 * LINKS; turn++) {
        cell **link = &links[turn * 7919 % LINKS], *list = *link;
        if (!list) {
            *link = list = new_list(3);
            REQUIRE(GC_general_register_disappearing_link((void **)link, list) == GC_SUCCESS);
            renewed++;
        }
        REQUIRE(is_whole(list, 3) && (!held[turn % MANY] || is_whole(held[turn % MANY], 3)));
        held[turn % MANY] = list;
        new_list(5);
    }
    REQUIRE(renewed > (size_t)2 * LINKS);
}

static GC_ToggleRefStatus status;

static GC_ToggleRefStatus tell_status(void *object)
{
    REQUIRE(((const cell *)object)->value == 1);
    return status;
}

CASE(a_toggle_reference_holds_while_the_program_says_so)
{
    status = GC_TOGGLE_REF_STRONG;
    GC_set_toggleref_func(tell_status);
    for (size_t i = 0; i < MANY; i++)
        REQUIRE(GC_toggleref_add(new_counted(GC_register_finalizer, &counts[0], NULL), 1) == GC_SUCCESS);
    collect();
    REQUIRE(!counts[0]);
    status = GC_TOGGLE_REF_WEAK;
    collect();
    collect();
    REQUIRE(counts[0] >= MOST);
}
