/* Defaults that depend on the collector, the machine or other options, and the rules between options.
 * Where two options clash, the one from the later source wins; a clash within one source is an error. */
#include "support/error.h"
#include "support/options/draft.h"
#include "support/options/value.h"
#include "support/os.h"

#include <signal.h>

enum { FEWEST_REGIONS = 8, MOST_DEFAULT_REGIONS = 65536 };
/* With its tables, a heap of this part of the address space leaves the program about half. */
enum { ADDRESS_SPACE_PER_HEAP = 7 };

static uint64_t smaller(uint64_t first, uint64_t second)
{
    return first < second ? first : second;
}

static uint64_t larger(uint64_t first, uint64_t second)
{
    return first > second ? first : second;
}

static uint64_t within_range(option_id id, uint64_t value)
{
    return larger(option_table[id].minimum, smaller(value, option_table[id].maximum));
}

static bool given(const option_draft *draft, option_id id)
{
    return draft->sources[id] != FROM_DEFAULT;
}

static bool overrules(const option_draft *draft, option_id winner, option_id loser)
{
    return draft->sources[winner] > draft->sources[loser];
}

static void set_default(option_draft *draft, option_id id, uint64_t value)
{
    if (!given(draft, id))
        draft->values[id] = value;
}

static option_printed shown(const option_draft *draft, option_id id)
{
    return option_print(option_table[id].kind, draft->values[id]);
}

/* Two ways to ask for the same thing. Within one source, `stronger` wins. */
static void keep_one(option_draft *draft, option_id stronger, option_id weaker)
{
    if (!given(draft, stronger) || !given(draft, weaker))
        return;
    if (draft->warns && draft->sources[stronger] == draft->sources[weaker])
        error_warn("%s is ignored: %s overrides it.", option_name(weaker), option_name(stronger));
    option_forget(draft, overrules(draft, weaker, stronger) ? stronger : weaker);
}

static void settle_machine(option_draft *draft, const machine_facts *machine)
{
    bool is_contained = draft->values[OPTION_UseContainerSupport];
    set_default(draft, OPTION_MaxRAM, is_contained ? machine->memory_bytes : machine->host_memory_bytes);
    set_default(draft, OPTION_ActiveProcessorCount, is_contained ? machine->processors : machine->host_processors);
}

static uint64_t share_of_memory(const option_draft *draft, option_id id)
{
    return (uint64_t)((unsigned __int128)draft->values[OPTION_MaxRAM] * draft->values[id] / OPTION_ONE / 100);
}

static bool settle_heap_limit(option_draft *draft, const machine_facts *machine)
{
    uint64_t *limit = &draft->values[OPTION_MaxHeapSize], *initial = &draft->values[OPTION_InitialHeapSize];
    keep_one(draft, OPTION_MaxHeapSize, OPTION_MaxRAMPercentage);
    keep_one(draft, OPTION_InitialHeapSize, OPTION_InitialRAMPercentage);
    uint64_t share = share_of_memory(draft, OPTION_MaxRAMPercentage);
    if (!given(draft, OPTION_MaxRAMPercentage))
        share = larger(share, smaller(draft->values[OPTION_MaxRAM] / 2, 126 * MIB));
    if (machine->address_bytes)
        share = smaller(share, machine->address_bytes / ADDRESS_SPACE_PER_HEAP);
    set_default(draft, OPTION_MaxHeapSize, within_range(OPTION_MaxHeapSize, share));

    if (*initial <= *limit)
        return true;
    if (draft->sources[OPTION_MaxHeapSize] == draft->sources[OPTION_InitialHeapSize])
        return error_set("The initial heap size (-Xms%s) is larger than the maximum heap size (-Xmx%s): lower -Xms or "
                         "raise -Xmx.",
                         shown(draft, OPTION_InitialHeapSize).text, shown(draft, OPTION_MaxHeapSize).text);
    if (overrules(draft, OPTION_MaxHeapSize, OPTION_InitialHeapSize) ||
        overrules(draft, OPTION_MaxRAMPercentage, OPTION_InitialHeapSize))
        *initial = *limit;
    else
        *limit = *initial;
    return true;
}

static bool settle_region_size(option_draft *draft)
{
    uint64_t *region = &draft->values[OPTION_G1HeapRegionSize];
    uint64_t limit = draft->values[OPTION_MaxHeapSize];
    if (*region & (*region - 1))
        return error_set("G1HeapRegionSize=%s is not a power of two: give one from 256k to 32m.",
                         shown(draft, OPTION_G1HeapRegionSize).text);
    if (limit < *region * FEWEST_REGIONS) {
        if (!overrules(draft, OPTION_MaxHeapSize, OPTION_G1HeapRegionSize))
            return error_set("The heap (-Xmx%s) has fewer than %d regions of G1HeapRegionSize=%s: raise -Xmx or choose "
                             "smaller regions.",
                             shown(draft, OPTION_MaxHeapSize).text, FEWEST_REGIONS,
                             shown(draft, OPTION_G1HeapRegionSize).text);
        option_forget(draft, OPTION_G1HeapRegionSize);
    }
    if (!given(draft, OPTION_G1HeapRegionSize))
        for (*region = option_table[OPTION_G1HeapRegionSize].minimum; limit > *region * MOST_DEFAULT_REGIONS;)
            *region *= 2;
    return true;
}

static uint64_t round_to_regions(option_draft *draft, option_id id)
{
    uint64_t mask = draft->values[OPTION_G1HeapRegionSize] - 1;
    return draft->values[id] = (draft->values[id] + mask) & ~mask;
}

static void settle_young_bounds(option_draft *draft, uint64_t largest)
{
    uint64_t *least = &draft->values[OPTION_NewSize], *most = &draft->values[OPTION_MaxNewSize];
    if (given(draft, OPTION_MaxNewSize) && *least > *most) {
        if (draft->warns && draft->sources[OPTION_NewSize] == draft->sources[OPTION_MaxNewSize])
            error_warn("MaxNewSize=%s is below NewSize=%s: using the latter for both.",
                       shown(draft, OPTION_MaxNewSize).text, shown(draft, OPTION_NewSize).text);
        *least = *most = overrules(draft, OPTION_MaxNewSize, OPTION_NewSize) ? *most : *least;
    }
    if (*least && round_to_regions(draft, OPTION_NewSize) == round_to_regions(draft, OPTION_MaxNewSize)) {
        keep_one(draft, OPTION_NewSize, OPTION_NewRatio);
        if (!given(draft, OPTION_NewSize))
            option_forget(draft, OPTION_MaxNewSize);
    }
    if (*least > largest) {
        if (draft->warns)
            error_warn("-Xmn or NewSize of %s leaves no room for the old generation in -Xmx%s: using %s.",
                       shown(draft, OPTION_NewSize).text, shown(draft, OPTION_MaxHeapSize).text,
                       option_print(OPTION_SIZE, largest).text);
        *least = largest;
    }
    *most = smaller(round_to_regions(draft, OPTION_MaxNewSize), largest);
    set_default(draft, OPTION_MaxNewSize, draft->values[OPTION_MaxHeapSize]);
}

static void settle_generations(option_draft *draft)
{
    uint64_t region = draft->values[OPTION_G1HeapRegionSize];
    uint64_t limit = round_to_regions(draft, OPTION_MaxHeapSize);
    settle_young_bounds(draft, limit - region);
    set_default(draft, OPTION_SoftMaxHeapSize, limit);
    uint64_t soft_limit = smaller(round_to_regions(draft, OPTION_SoftMaxHeapSize), limit);
    set_default(draft, OPTION_InitialHeapSize,
                larger(smaller(soft_limit, share_of_memory(draft, OPTION_InitialRAMPercentage)),
                       draft->values[OPTION_NewSize] + region));
    draft->values[OPTION_SoftMaxHeapSize] = larger(soft_limit, round_to_regions(draft, OPTION_InitialHeapSize));
    draft->values[OPTION_MaxPermSize] = smaller(draft->values[OPTION_MaxPermSize], limit);
    set_default(draft, OPTION_MaxDirectMemorySize, limit);
}

static void settle_threads(option_draft *draft, uint64_t processors)
{
    uint64_t workers = processors <= 8 ? processors : 8 + (processors - 8) * 5 / 8;
    set_default(draft, OPTION_ParallelGCThreads,
                draft->collector == COLLECTOR_SERIAL ? 1 : within_range(OPTION_ParallelGCThreads, workers));
    workers = draft->values[OPTION_ParallelGCThreads];
    if (draft->collector == COLLECTOR_G1)
        set_default(draft, OPTION_ConcGCThreads, larger(1, (workers + 2) / 4));
    if (draft->collector == COLLECTOR_CMS)
        set_default(draft, OPTION_ConcGCThreads, (workers + 3) / 4);
    set_default(draft, OPTION_StopSignal, (uint64_t)SIGRTMIN + 6);
}

static void settle_policy(option_draft *draft)
{
    collector_kind collector = draft->collector;
    if (collector == COLLECTOR_G1 || collector == COLLECTOR_CMS)
        set_default(draft, OPTION_MaxGCPauseMillis, 10 * OPTION_ONE);
    if (collector == COLLECTOR_G1)
        set_default(draft, OPTION_GCTimeRatio, 12);
    if (collector == COLLECTOR_CMS)
        set_default(draft, OPTION_MaxTenuringThreshold, 6);
    set_default(draft, OPTION_UseAdaptiveSizePolicy, collector == COLLECTOR_PARALLEL);
    set_default(draft, OPTION_UseGCOverheadLimit, collector == COLLECTOR_PARALLEL || collector == COLLECTOR_CMS);
}

static void settle_checks(option_draft *draft)
{
    const uint64_t *is = draft->values;
    set_default(draft, OPTION_VerifyBeforeGC, is[OPTION_VerifyAll]);
    set_default(draft, OPTION_VerifyDuringGC, is[OPTION_VerifyAll]);
    set_default(draft, OPTION_VerifyAfterGC, is[OPTION_VerifyAll]);
    set_default(draft, OPTION_StressGC, is[OPTION_VerifyAll] || is[OPTION_StressGCInterval]);
    bool verifies = is[OPTION_VerifyBeforeGC] || is[OPTION_VerifyAfterGC];
    set_default(draft, OPTION_VerifyEscapes, is[OPTION_VerifyAll] || verifies);
    set_default(draft, OPTION_VerifyStores, is[OPTION_VerifyAll] || (verifies && is[OPTION_StressGC]));
}

static bool interval_fits(const option_draft *draft)
{
    uint64_t interval = draft->values[OPTION_GCPauseIntervalMillis];
    return !interval || interval > draft->values[OPTION_MaxGCPauseMillis];
}

bool option_check_pause_interval(const option_draft *draft)
{
    return interval_fits(draft) ||
           error_set("GCPauseIntervalMillis=%s must be greater than MaxGCPauseMillis=%s: raise the first or lower the "
                     "second.",
                     shown(draft, OPTION_GCPauseIntervalMillis).text, shown(draft, OPTION_MaxGCPauseMillis).text);
}

static bool settle_pause_interval(option_draft *draft)
{
    if (given(draft, OPTION_GCPauseIntervalMillis) && !given(draft, OPTION_MaxGCPauseMillis))
        return error_set("GCPauseIntervalMillis needs a pause target: give MaxGCPauseMillis as well.");
    if (!interval_fits(draft) && overrules(draft, OPTION_MaxGCPauseMillis, OPTION_GCPauseIntervalMillis))
        option_forget(draft, OPTION_GCPauseIntervalMillis);
    return option_check_pause_interval(draft);
}

bool option_complete(option_draft *draft, const machine_facts *machine)
{
    settle_machine(draft, machine);
    if (!settle_heap_limit(draft, machine) || !settle_region_size(draft))
        return false;
    settle_generations(draft);
    settle_threads(draft, draft->values[OPTION_ActiveProcessorCount]);
    settle_policy(draft);
    settle_checks(draft);
    set_default(draft, OPTION_UseNUMA, machine->nodes > 1);
    return settle_pause_interval(draft);
}
