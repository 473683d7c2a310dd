#include "collectors/collector.h"

#include "collectors/budget.h"
#include "collectors/cycle.h"
#include "collectors/report.h"
#include "support/metadata.h"

static plan (*const plans[])(const options *) = {[COLLECTOR_G1] = plan_g1,
                                                 [COLLECTOR_CMS] = plan_cms,
                                                 [COLLECTOR_PARALLEL] = plan_parallel,
                                                 [COLLECTOR_PARNEW] = plan_parnew,
                                                 [COLLECTOR_SERIAL] = plan_serial};

machine_facts collector_machine_facts(const collector *gc)
{
    return (machine_facts){gc->machine.memory_bytes, gc->machine.processors, gc->machine.nodes_found};
}

static bool configure(collector *gc, const char *program_options, const char *environment_options)
{
    if (!topology_load(&gc->machine))
        return false;
    machine_facts facts = collector_machine_facts(gc);
    if (!options_parse(&gc->options, program_options, environment_options, &facts))
        return false;
    if (!gc->options.use_numa)
        topology_ignore_nodes(&gc->machine);
    gc->plan = plans[gc->options.collector](&gc->options);
    return true;
}

static bool assemble(collector *gc)
{
    const options *chosen = &gc->options;
    unsigned workers = MAX(gc->plan.young_workers, gc->plan.full_workers);
    gc->parts = (parts){&gc->heap,    &gc->young, &gc->roots,   &gc->world.threads,
                        &gc->barrier, &gc->pool,  &gc->workers, .homes = gc->homes};
    gc->parts.weak = &gc->weak;
    gc->parts.direct = &gc->direct;
    gc->parts.fibers = &gc->fibers;
    gc->barrier = (barrier){.heap = &gc->heap, .pool = &gc->pool, .grey = &gc->marker.grey};
    remembered_init(&gc->barrier.log, &gc->pool);
    gc->marker.parts = &gc->parts;
    gc->heap.poisons = chosen->stress;
    pthread_mutex_init(&gc->homes_lock, NULL);

    if (!heap_init(&gc->heap, &gc->machine, chosen->max_heap_bytes, chosen->region_bytes))
        return false;
    if (!chosen->transparent_huge_pages)
        os_refuse_huge_pages((void *)gc->heap.start, gc->heap.reserved_bytes);
    gc->scratch = metadata_allocate(2 * gc->heap.region_count * sizeof *gc->scratch);
    gc->parts.promoters = metadata_allocate((size_t)workers * gc->machine.nodes * sizeof(hole_allocator));
    gc->world.fibers = &gc->fibers;
    /* The queues never hold more than a word for each slot of the heap, twice over, and each thread's buffers. */
    return gc->scratch && gc->parts.promoters && young_init(&gc->young, &gc->heap) &&
           root_tables_init(&gc->roots, chosen->max_heap_bytes) &&
           fiber_table_init(&gc->fibers, gc->roots.handle_capacity) &&
           chunk_pool_init(&gc->pool, 2 * chosen->max_heap_bytes + 256 * MIB) &&
           weak_table_init(&gc->weak, &gc->pool, chosen->max_heap_bytes) &&
           (!gc->plan.mixes || candidates_init(&gc->candidates, &gc->parts)) &&
           world_init(&gc->world, (int)chosen->stop_signal, gc->machine.processors, workers_help, &gc->workers) &&
           workers_start(&gc->workers, &gc->heap, &gc->pool, workers, &gc->world.spinners) && cycle_start_threads(gc);
}

collector *collector_new(const char *program_options, const char *environment_options)
{
    collector *gc = metadata_allocate(sizeof *gc);
    if (!gc)
        return NULL;
    if (!configure(gc, program_options, environment_options) || !assemble(gc) || !log_open(&gc->options.log)) {
        collector_free(gc);
        return NULL;
    }
    gc->last_pause_end = gc->last_collection_end = os_now();
    budget_init(gc);
    if (gc->options.always_pretouch)
        heap_touch(&gc->heap, gc->keeper.touched_bytes = PEEK(gc->budget.capacity));
    report_start(gc);
    world_lock(&gc->world);
    bool started = keeper_start(gc);
    world_unlock(&gc->world);
    if (started)
        return gc;
    collector_free(gc);
    return NULL;
}

void collector_free(collector *gc)
{
    keeper_stop(gc);
    cycle_stop_threads(gc);
    workers_stop(&gc->workers);
    log_close();
    world_destroy(&gc->world);
    verify_snapshot_drop(&gc->verified);
    candidates_destroy(&gc->candidates);
    direct_table_destroy(&gc->direct);
    weak_table_destroy(&gc->weak);
    chunk_pool_destroy(&gc->pool);
    fiber_table_destroy(&gc->fibers);
    root_tables_destroy(&gc->roots);
    young_destroy(&gc->young);
    metadata_free(gc->parts.promoters);
    metadata_free(gc->scratch);
    heap_destroy(&gc->heap);
    topology_free(&gc->machine);
    metadata_free(gc);
}

void collector_forget_threads(collector *gc)
{
    gc->workers.thread_count = gc->cycle.thread_count = 0;
    POKE(gc->workers.threads_named, 0);
    gc->keeper.has_thread = false;
    POKE(gc->lacks_threads, true);
}

bool collector_start_threads(collector *gc)
{
    return workers_start(&gc->workers, &gc->heap, &gc->pool, gc->workers.count, &gc->world.spinners) &&
           cycle_start_threads(gc) && keeper_start(gc);
}
