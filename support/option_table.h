/* The table of options. A new option needs a line in OPTION_TABLE, a field in `options` and a row in
 * docs/options.md. */
#ifndef LULL_SUPPORT_OPTION_TABLE_H
#define LULL_SUPPORT_OPTION_TABLE_H

#include "support/options.h"

#include <stddef.h>

typedef enum option_kind {
    OPTION_SWITCH,  /* a bool */
    OPTION_COUNT,   /* this and the next three are uint64_t */
    OPTION_PERCENT, /* whole */
    OPTION_SIZE,
    OPTION_SIGNAL,
    OPTION_MILLIS, /* this and the next are double, and millionths until they are stored */
    OPTION_SHARE,  /* a percentage with a fraction */
} option_kind;

#define OPTION_ONE ((uint64_t)1000000)

enum {
    BY_G1 = 1 << COLLECTOR_G1,
    BY_CMS = 1 << COLLECTOR_CMS,
    BY_PARALLEL = 1 << COLLECTOR_PARALLEL,
    BY_PARNEW = 1 << COLLECTOR_PARNEW,
    BY_SERIAL = 1 << COLLECTOR_SERIAL,
    BY_ALL = BY_G1 | BY_CMS | BY_PARALLEL | BY_PARNEW | BY_SERIAL
};

typedef struct option_row {
    const char *name;       /* after -XX: */
    const char *alias;      /* likewise */
    const char *short_name; /* such as -Xmx, which the value follows directly */
    option_kind kind;
    unsigned used_by;
    uint64_t minimum, maximum;
    uint64_t preset;       /* the default, unless option_defaults.c works one out */
    const char *automatic; /* a value that asks for the default */
    bool has_field;        /* in `options`, at `offset` */
    size_t offset;
    bool changeable;         /* while running */
    unsigned selects;        /* the collector that this switch chooses */
    const char *replacement; /* for one of HotSpot's old log switches */
} option_row;

/* ROW(name, kind, collectors that use it, other members of option_row...) */
#define OPTION_TABLE(ROW)                                                                                             \
    ROW(UseG1GC, SWITCH, BY_ALL, .selects = BY_G1)                                                                    \
    ROW(UseConcMarkSweepGC, SWITCH, BY_ALL, .selects = BY_CMS)                                                        \
    ROW(UseParallelGC, SWITCH, BY_ALL, .selects = BY_PARALLEL)                                                        \
    ROW(UseParallelOldGC, SWITCH, BY_ALL, .selects = BY_PARALLEL, FIELD(use_parallel_old))                            \
    ROW(UseParNewGC, SWITCH, BY_ALL, .selects = BY_PARNEW, FIELD(use_parnew))                                         \
    ROW(UseSerialGC, SWITCH, BY_ALL, .selects = BY_SERIAL)                                                            \
                                                                                                                      \
    ROW(MaxHeapSize, SIZE, BY_ALL, FIELD(max_heap_bytes), RANGE(2 * MIB, TIB), .short_name = "-Xmx")                  \
    ROW(InitialHeapSize, SIZE, BY_ALL, FIELD(initial_heap_bytes), RANGE(256 * KIB, TIB), .short_name = "-Xms",        \
        .automatic = "0")                                                                                             \
    ROW(MaxRAMPercentage, SHARE, BY_ALL, FIELD(max_ram_percent), RANGE(0, 100 * OPTION_ONE),                          \
        .preset = 25 * OPTION_ONE)                                                                                    \
    ROW(G1HeapRegionSize, SIZE, BY_ALL, FIELD(region_bytes), RANGE(256 * KIB, 32 * MIB), .automatic = "0")            \
    ROW(MaxPermSize, SIZE, BY_ALL, FIELD(max_permanent_bytes), RANGE(4 * KIB, TIB), .preset = TIB)                    \
    ROW(AlwaysPreTouch, SWITCH, BY_ALL, FIELD(always_pretouch))                                                       \
    ROW(UseNUMA, SWITCH, BY_ALL, FIELD(use_numa))                                                                     \
    ROW(UseTransparentHugePages, SWITCH, BY_ALL, FIELD(transparent_huge_pages), .preset = true)                       \
    ROW(MaxDirectMemorySize, SIZE, BY_ALL, FIELD(max_direct_bytes), RANGE(1, 64 * TIB), .automatic = "0")             \
    ROW(CrashOnOutOfMemoryError, SWITCH, BY_ALL, FIELD(crash_on_out_of_memory))                                       \
    ROW(ExitOnOutOfMemoryError, SWITCH, BY_ALL, FIELD(exit_on_out_of_memory))                                         \
                                                                                                                      \
    ROW(NewSize, SIZE, BY_ALL, FIELD(young_bytes), RANGE(64 * KIB, TIB), .short_name = "-Xmn", .alias = "MaxNewSize") \
    ROW(NewRatio, COUNT, BY_ALL, FIELD(new_ratio), RANGE(1, INT32_MAX), .preset = 2)                                  \
    ROW(SurvivorRatio, COUNT, BY_ALL, FIELD(survivor_ratio), RANGE(1, INT32_MAX), .preset = 8)                        \
    ROW(TargetSurvivorRatio, PERCENT, BY_ALL, FIELD(target_survivor_percent), RANGE(0, 100), .preset = 50)            \
    ROW(MaxTenuringThreshold, COUNT, BY_ALL, FIELD(max_tenuring_threshold), RANGE(0, 16), .preset = 15)               \
    ROW(PretenureSizeThreshold, SIZE, BY_ALL, FIELD(pretenure_bytes), RANGE(0, TIB))                                  \
    ROW(HandlePromotionFailure, SWITCH, BY_ALL ^ BY_G1, FIELD(handle_promotion_failure), .preset = true)              \
                                                                                                                      \
    ROW(MaxGCPauseMillis, MILLIS, BY_G1 | BY_CMS | BY_PARALLEL, FIELD(max_pause_millis),                              \
        RANGE(OPTION_ONE / 1000, ONE_HOUR), .changeable = true)                                                       \
    ROW(GCPauseIntervalMillis, MILLIS, BY_G1, FIELD(pause_interval_millis), RANGE(OPTION_ONE / 1000, ONE_HOUR),       \
        .changeable = true, .automatic = "0")                                                                         \
    ROW(GCTimeRatio, COUNT, BY_G1 | BY_PARALLEL, FIELD(gc_time_ratio), RANGE(0, UINT32_MAX), .preset = 99)            \
    ROW(UseAdaptiveSizePolicy, SWITCH, BY_PARALLEL, FIELD(adaptive_size_policy))                                      \
    ROW(UseGCOverheadLimit, SWITCH, BY_PARALLEL | BY_CMS, FIELD(overhead_limit))                                      \
                                                                                                                      \
    ROW(InitiatingHeapOccupancyPercent, PERCENT, BY_G1, FIELD(initiating_heap_percent), RANGE(0, 100), .preset = 45)  \
    ROW(CMSInitiatingOccupancyFraction, PERCENT, BY_CMS, FIELD(cms_initiating_percent), RANGE(0, 100), .preset = 92,  \
        .automatic = "-1")                                                                                            \
    ROW(UseCMSInitiatingOccupancyOnly, SWITCH, BY_CMS, FIELD(cms_occupancy_only))                                     \
    ROW(UseCMSCompactAtFullCollection, SWITCH, BY_CMS, FIELD(cms_compact_at_full), .preset = true)                    \
    ROW(CMSFullGCsBeforeCompaction, COUNT, BY_CMS, FIELD(cms_full_pauses_before_compaction), RANGE(0, UINT32_MAX))    \
    ROW(G1PeriodicGCInterval, MILLIS, BY_ALL, FIELD(periodic_interval_millis), RANGE(0, 24 * 365 * ONE_HOUR))         \
    ROW(DisableExplicitGC, SWITCH, BY_ALL, FIELD(disable_explicit_gc))                                                \
    ROW(ExplicitGCInvokesConcurrent, SWITCH, BY_G1 | BY_CMS, FIELD(explicit_gc_concurrent))                           \
                                                                                                                      \
    ROW(ParallelGCThreads, COUNT, BY_ALL ^ BY_SERIAL, FIELD(parallel_threads), RANGE(1, 256))                         \
    ROW(ConcGCThreads, COUNT, BY_G1 | BY_CMS, FIELD(concurrent_threads), RANGE(1, 256))                               \
    ROW(StackSize, SIZE, BY_ALL, FIELD(stack_bytes), RANGE(136 * KIB, 1024 * MIB), .preset = MIB,                     \
        .short_name = "-Xss")                                                                                         \
    ROW(StopSignal, SIGNAL, BY_ALL, FIELD(stop_signal))                                                               \
                                                                                                                      \
    ROW(VerifyBeforeGC, SWITCH, BY_ALL, FIELD(verify_before))                                                         \
    ROW(VerifyDuringGC, SWITCH, BY_ALL, FIELD(verify_during))                                                         \
    ROW(VerifyAfterGC, SWITCH, BY_ALL, FIELD(verify_after))                                                           \
    ROW(StressGC, SWITCH, BY_ALL, FIELD(stress))                                                                      \
                                                                                                                      \
    ROW(PrintGC, SWITCH, BY_ALL, .replacement = "-Xlog:gc")                                                           \
    ROW(PrintGCDetails, SWITCH, BY_ALL, .replacement = "-Xlog:gc*")                                                   \
    ROW(PrintTenuringDistribution, SWITCH, BY_ALL, .replacement = "-Xlog:gc+age=trace")                               \
    ROW(PrintGCApplicationStoppedTime, SWITCH, BY_ALL, .replacement = "-Xlog:safepoint")                              \
    ROW(PrintGCTimeStamps, SWITCH, BY_ALL, .replacement = "-Xlog's decorator uptime, which is on by default")         \
    ROW(PrintGCDateStamps, SWITCH, BY_ALL, .replacement = "-Xlog's decorator time")

#define OPTION_IDENTIFIER(name, ...) OPTION_##name,
typedef enum option_id { OPTION_TABLE(OPTION_IDENTIFIER) OPTION_ROWS } option_id;

extern const option_row option_table[OPTION_ROWS];

/* The name that messages use: the short one if there is one. */
const char *option_name(option_id id);

/* Moves a value to and from the row's field. */
void option_store(options *to, option_id id, uint64_t value);
uint64_t option_load(const options *from, option_id id);

#endif
