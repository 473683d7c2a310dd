/* G1: concurrent marking and sweeping, and mixed pauses that the planner fits to the target. */
#include "collectors/plans/plan.h"

plan plan_g1(const options *chosen)
{
    return (plan){.name = "G1",
                  .young_workers = (unsigned)chosen->parallel_threads,
                  .full_workers = (unsigned)chosen->parallel_threads,
                  .plans_pauses = true,
                  .marks_concurrently = true,
                  .mixes = true,
                  .has_minor_cycles = true,
                  .takes_shortcuts = !chosen->max_tenuring_threshold_given && !chosen->stress,
                  .initiating_share = (double)chosen->initiating_heap_percent / 100,
                  .always_initiates = chosen->initiating_heap_percent_given,
                  .paces = true,
                  .young_cause = "G1 Evacuation Pause",
                  .large_cause = "G1 Humongous Allocation",
                  .full_cause = "G1 Compaction Pause",
                  .full_phases = plan_serial(chosen).full_phases,
                  .cycle = {LOG_GC, "Concurrent Mark Cycle"},
                  .marking = {LOG_GC_MARKING, "Concurrent Mark From Roots"},
                  .sweeping = {LOG_GC_LULL, "Concurrent Sweep"},
                  .rebuilding = {LOG_GC_MARKING, "Concurrent Rebuild Remembered Sets"}};
}
