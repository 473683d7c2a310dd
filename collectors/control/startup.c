#include "collectors/control/startup.h"

#include "collectors/control/concurrent.h"
#include "collectors/control/service.h"
#include "collectors/phases/gc_log.h"
#include "collectors/phases/limits.h"
#include "collectors/phases/plain_mode.h"
#include "safepoint/safe.h"
#include "support/log/log.h"
#include "support/metadata.h"
#include "support/options/options.h"

static plan (*const plans[])(const options *) = {[COLLECTOR_G1] = plan_g1,
                                                 [COLLECTOR_CMS] = plan_cms,
                                                 [COLLECTOR_PARALLEL] = plan_parallel,
                                                 [COLLECTOR_PARNEW] = plan_parnew,
                                                 [COLLECTOR_SERIAL] = plan_serial};

machine_facts collector_machine_facts(const collector *gc)
{
    return (machine_facts){gc->machine.memory_bytes,  gc->machine.processors,        gc->machine.nodes_found,
                           gc->machine.address_bytes, gc->machine.host_memory_bytes, gc->machine.host_processors};
}

static bool configure(collector *gc, const char *program_options, const char *environment_options)
{
    if (!topology_load(&gc->machine))
        return false;
    machine_facts facts = collector_machine_facts(gc);
    if (!options_parse(&gc->options, program_options, environment_options, &facts))
        return false;
    gc->machine.processors = (unsigned)gc->options.processors;
    if (!gc->options.use_numa)
        topology_ignore_nodes(&gc->machine);
    gc->plan = plans[gc->options.collector](&gc->options);
    return true;
}

/* The tables that grow by themselves. Where address space is limited, they take no more than a third of what the heap
 * leaves, and each is cut short in proportion. */
static bool reserve_tables(collector *gc)
{
    size_t heap_bytes = gc->heap.max_bytes;
    size_t handles = root_tables_capacity(heap_bytes), entries = weak_table_capacity(heap_bytes);
    /* The queues never hold more than a word for each slot of the heap, twice over, and each thread's buffers. */
    size_t queue_bytes = 2 * heap_bytes + 256 * MIB;
    size_t wanted = handles * BYTES_PER_HANDLE + entries * BYTES_PER_WEAK_ENTRY + queue_bytes;
    size_t allowed = MAX(less_or_zero(gc->machine.address_bytes, gc->heap.reserved_bytes) / 3, 8 * MIB);
    double share = MIN(1, (double)allowed / (double)wanted);
    if (!root_tables_init(&gc->roots, (size_t)(share * (double)handles)))
        return false;
    fiber_table_init(&gc->fibers, gc->roots.next_pins.start);
    return chunk_pool_init(&gc->pool, (size_t)(share * (double)queue_bytes)) &&
           weak_table_init(&gc->weak, &gc->pool, (size_t)(share * (double)entries));
}

static bool assemble(collector *gc)
{
    const options *chosen = &gc->options;
    unsigned workers = MAX(gc->plan.young_workers, gc->plan.full_workers);
    gc->parts = (parts){&gc->heap,    &gc->young,  &gc->roots,   &gc->world.threads,
                        &gc->barrier, &gc->pool,   &gc->workers, .spaces = &gc->spaces,
                        &gc->weak,    &gc->direct, &gc->fibers,  &gc->globals};
    gc->barrier = (barrier){.heap = &gc->heap, .satb = {&gc->pool, &gc->marker.grey}};
    remembered_init(&gc->barrier.log, &gc->pool);
    gc->marker.parts = gc->marker.precleaner.parts = &gc->parts;
    gc->heap.poisons = gc->heap.quarantines = chosen->stress;
    gc->workers = (worker_pool){&gc->heap, &gc->pool, workers, .spinners = &gc->world.spinners,
                                .threads = {"lull-worker", workers_run_thread, .context = &gc->workers}};
    gc->concurrent_threads = (thread_group){.name = "lull-concurrent", .run = concurrent_run_background, .context = gc};
    gc->service_thread = (thread_group){.name = "lull-service", .run = service_run, .context = gc};

    if (!heap_init(&gc->heap, &gc->machine, chosen->max_heap_bytes, chosen->region_bytes))
        return false;
    gc->heap.queues = &gc->pool.space;
    heap_advise_huge_pages(&gc->heap, chosen->transparent_huge_pages);
    gc->scratch = metadata_allocate(2 * gc->heap.region_count * sizeof *gc->scratch);
    gc->parts.promoters = metadata_allocate((size_t)workers * gc->machine.nodes * sizeof(hole_allocator));
    gc->world.fibers = &gc->fibers;
    world_init(&gc->world, (int)chosen->stop_signal, gc->machine.processors, workers_help, workers_share, &gc->workers);
    gc->workers.young_count = gc->plan.young_workers;
    gc->workers.shares_all = chosen->stress;
    return gc->scratch && gc->parts.promoters && young_init(&gc->young, &gc->heap) &&
           spaces_init(&gc->spaces, &gc->heap) && reserve_tables(gc) &&
           (!gc->plan.mixes || candidates_init(&gc->candidates, &gc->parts)) &&
           (!chosen->verify_escapes || (gc->parts.escapes = escapes_new(&gc->parts))) &&
           (!chosen->verify_stores || store_check_init(&gc->stores, &gc->parts));
}

/* With the world's lock. On failure sets the last error. */
static bool start_threads(collector *gc)
{
    return thread_group_start(&gc->workers.threads, gc->workers.count - 1) &&
           thread_group_start(&gc->concurrent_threads, (unsigned)gc->options.concurrent_threads) &&
           thread_group_start(&gc->service_thread, service_is_needed(gc));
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
    ergonomics_init(&gc->ergonomics, &gc->plan, &gc->options, HEAP_SAMPLE(gc));
    if (gc->options.always_pretouch) {
        heap_commit_next(&gc->heap, gc->uncommitter.touched_bytes = gc->ergonomics.limits.capacity);
        heap_touch(&gc->heap, gc->ergonomics.limits.capacity);
    }
    world_lock(&gc->world);
    limits_publish(gc);
    bool started = start_threads(gc);
    if (started)
        gc_log_start(gc);
    world_unlock(&gc->world);
    if (started)
        return gc;
    collector_free(gc);
    return NULL;
}

void collector_free(collector *gc)
{
    world_lock(&gc->world); /* a cycle that is just ending may start the service thread */
    store_relaxed(gc->service_thread.quitting, true);
    world_unlock(&gc->world);
    thread_group_stop(&gc->service_thread);
    thread_group_stop(&gc->concurrent_threads);
    thread_group_stop(&gc->workers.threads);
    log_close();
    world_destroy(&gc->world);
    verify_snapshot_drop(&gc->verified);
    written_pages_close(&gc->marker.precleaner.pages);
    mapping_free(gc->marker.misses, mark_misses_bytes(&gc->heap));
    candidates_destroy(&gc->candidates);
    direct_table_destroy(&gc->direct);
    weak_table_destroy(&gc->weak);
    chunk_pool_destroy(&gc->pool);
    fiber_table_destroy(&gc->fibers);
    root_tables_destroy(&gc->roots);
    metadata_free(gc->young.regions);
    metadata_free(gc->parts.promoters);
    metadata_free(gc->scratch);
    metadata_free(gc->spaces.shards);
    heap_destroy(&gc->heap);
    store_check_destroy(&gc->stores);
    escapes_free(gc->parts.escapes);
    topology_free(&gc->machine);
    metadata_free(gc);
}

void collector_forget_threads(collector *gc)
{
    gc->workers.threads.count = gc->concurrent_threads.count = gc->service_thread.count = 0;
    store_relaxed(gc->workers.threads_named, 0);
    store_relaxed(gc->workers.lingering, 0);
    store_relaxed(gc->cycle.served_bytes, load_relaxed(gc->cycle.queued_bytes));
    store_relaxed(gc->lacks_threads, true);
    plain_mode_after_fork(gc);
}

void *collector_restart_threads(void *context)
{
    collector *gc = context;
    world_lock(&gc->world);
    /* Whoever leads a pause or needs a cycle can do all the work alone. */
    if (load_relaxed(gc->lacks_threads) && !start_threads(gc))
        error_warn("the child of a fork goes on with fewer collector threads: %s", error_last());
    store_relaxed(gc->lacks_threads, false);
    world_unlock(&gc->world);
    return NULL;
}
