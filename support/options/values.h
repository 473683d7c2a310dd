/* The values of the options, as plain data. */
#pragma once

#include "support/log/settings.h"

typedef enum collector_kind {
    COLLECTOR_G1,
    COLLECTOR_CMS,
    COLLECTOR_PARALLEL,
    COLLECTOR_PARNEW,
    COLLECTOR_SERIAL
} collector_kind;

/* What the defaults depend on. */
typedef struct machine_facts {
    uint64_t memory_bytes;
    unsigned processors, nodes;
    uint64_t address_bytes; /* that the process may still map; 0 if that is not known */
    /* The first two without the container's limits. */
    uint64_t host_memory_bytes;
    unsigned host_processors;
} machine_facts;

/* After options_parse every field holds the value in force, defaults included. */
typedef struct options {
    collector_kind collector;
    bool use_parnew;       /* CMS: the young generation has N workers */
    bool use_parallel_old; /* Parallel: compaction has N workers */

    uint64_t max_heap_bytes, initial_heap_bytes; /* multiples of region_bytes */
    uint64_t region_bytes;                       /* a power of two, 256 KiB to 32 MiB */
    uint64_t young_bytes;                        /* a multiple of region_bytes; 0 unless the next two are equal */
    uint64_t min_young_bytes, max_young_bytes;   /* likewise; 0 and max_heap_bytes if not given */
    uint64_t soft_max_heap_bytes;                /* from initial_heap_bytes to max_heap_bytes */
    double max_ram_percent, initial_ram_percent;
    uint64_t memory_bytes, processors;
    bool use_container_support;
    uint64_t stack_bytes;
    uint64_t max_permanent_bytes; /* max_heap_bytes if not given */
    uint64_t max_direct_bytes;    /* likewise */
    uint64_t pretenure_bytes;     /* 0 is off */

    double max_pause_millis;         /* 0 if there is no target */
    double pause_interval_millis;    /* 0 if not given */
    double periodic_interval_millis; /* 0 is off */
    uint64_t parallel_threads;
    uint64_t concurrent_threads; /* 0 under a collector without a concurrent cycle */
    uint64_t gc_time_ratio;

    uint64_t new_ratio, survivor_ratio, target_survivor_percent, max_tenuring_threshold;
    uint64_t initiating_heap_percent; /* G1 */
    uint64_t cms_initiating_percent, cms_full_pauses_before_compaction;
    bool max_heap_given, initial_heap_given, periodic_interval_given;
    bool new_ratio_given, survivor_ratio_given, max_tenuring_threshold_given, initiating_heap_percent_given;
    bool cms_occupancy_only, cms_compact_at_full;
    bool adaptive_size_policy, overhead_limit, handle_promotion_failure;
    bool disable_explicit_gc, explicit_gc_concurrent;

    bool private_stacks, use_numa, use_page_tracking, always_pretouch, transparent_huge_pages;
    bool exit_on_out_of_memory, crash_on_out_of_memory, dump_on_out_of_memory;
    char heap_dump_path[LOG_PATH_BYTES]; /* as given, with %p and %t; empty if it was not */
    bool verify_before, verify_during, verify_after, verify_escapes, verify_stores, stress;
    uint64_t stress_interval; /* 0 lets lull choose */
    uint64_t stop_signal;
    bool disable_attach, heap_sampling;
    uint64_t heap_sampling_interval; /* 0 lets the cost of sampling decide */

    log_settings log;
} options;
