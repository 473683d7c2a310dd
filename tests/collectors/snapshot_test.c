/* INV-SNAPSHOT for the edges that no store ends. Each test holds the markers back while it cuts one. */
#include "collectors/control/requests.h"
#include "collectors/phases/cycle.h"
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

enum { COUNT = 4 * STRAYS };
enum { BY_REMOVAL, BY_REPLACEMENT, BY_THE_KEYS_DEATH, BY_THE_MAPS_DEATH, BY_A_FREED_HANDLE, CUTS, BY_MEMSET = CUTS };

/* A fixed object's address may be kept anywhere for as long as the object is reachable. */
static cell *addresses[COUNT];
static lull_handle *keys[COUNT], *maps[COUNT], *holders[COUNT];

static __attribute__((noinline)) void make_edges(int cut)
{
    for (size_t i = 0; i < COUNT; i++) {
        cell *value = addresses[i] = LULL_NEW_FIXED(cell);
        value->value = i;
        keys[i] = lull_handle_new(cell_new(0, NULL));
        maps[i] = lull_handle_new(lull_weak_map_new());
        holders[i] = lull_handle_new(cut == BY_A_FREED_HANDLE ? value : LULL_NEW_FIXED(cell));
        if (cut == BY_MEMSET)
            LULL_SET((cell *)lull_handle_get(holders[i]), next, value);
        else if (cut != BY_A_FREED_HANDLE)
            lull_weak_map_set(lull_handle_get(maps[i]), lull_handle_get(keys[i]), value);
    }
}

static __attribute__((noinline)) void cut_edge(int cut, size_t i)
{
    if (cut == BY_MEMSET)
        memset((void *)&((cell *)lull_handle_get(holders[i]))->next, 0, sizeof(cell *));
    else if (cut <= BY_REPLACEMENT)
        lull_weak_map_set(lull_handle_get(maps[i]), lull_handle_get(keys[i]), cut == BY_REMOVAL ? NULL : "other");
    else
        lull_handle_free(cut == BY_THE_KEYS_DEATH ? keys[i] : cut == BY_THE_MAPS_DEATH ? maps[i] : holders[i]);
}

static void *close_gate(void *context)
{
    collector *gc = context;
    world_lock(&gc->world);
    gate_close(&gc->gate);
    world_unlock(&gc->world);
    return NULL;
}

/* Returns how many of the objects that only locals held were lost. */
static size_t cut_edges_while_marking(int under, int cut, const char *options)
{
    start_heap(under, "-Xmx32m -Xmn8m -XX:MaxTenuringThreshold=15 -XX:+ExplicitGCInvokesConcurrent %s", options);
    collector *gc = runtime_collector();
    make_edges(cut);
    scrub_stack();
    safe_call(mutator_current(), close_gate, gc);
    safe_call(mutator_current(), request_run, &(collection_request){gc, YOUNG_EXPLICIT, REQUEST_START});
    ck_assert_int_eq(collector_phase(gc), PHASE_MARKING);

    cell *volatile held[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        held[i] = addresses[i];
        cut_edge(cut, i);
    }
    empty_eden(1);
    gate_open(&gc->gate);
    while (lull_stats_get().concurrent_cycles == 0)
        nap();
    for (size_t i = 0; i < 2 * COUNT; i++)
        LULL_NEW_FIXED(cell)->value = UINT64_MAX;
    size_t lost = 0;
    for (size_t i = 0; i < COUNT; i++)
        lost += held[i]->value != i;
    return lost;
}

TEST_EACH(a_local_keeps_an_object_whose_last_edge_is_cut_while_marking_runs, 4 * CUTS)
{
    ck_assert_uint_eq(cut_edges_while_marking(_i % 2 ? CMS : G1, _i / 4, _i / 2 % 2 ? UNVERIFIED : ""), 0);
}

static void cut_edges_unlogged(int under)
{
    cut_edges_while_marking(under, BY_MEMSET, "");
}

TEST_UNDER(the_verifier_finds_a_missed_object_that_only_a_local_holds, G1, CMS)
{
    expect_abort(cut_edges_unlogged, _i, "fatal: .*a local .* points at the cell .*INV-SNAPSHOT");
}

Suite *test_suite(void)
{
    return registered_suite("snapshot");
}
