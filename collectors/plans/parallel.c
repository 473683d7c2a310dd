/* Parallel Scavenge, sized for throughput, with Parallel Old or Serial Old. */
#include "collectors/plans/plan.h"

static const char *const parallel_old_phases[] = {"Marking Phase", "Summary Phase", "Adjust Roots", "Compaction Phase",
                                                  "Post Compact"};

plan plan_parallel(const options *chosen)
{
    plan result = plan_parnew(chosen);
    result.name = "Parallel";
    result.young_name = "PSYoungGen";
    result.old_name = "PSOldGen";
    result.guarantee_cause = "Ergonomics";
    result.adapts_sizes = chosen->adaptive_size_policy;
    result.limits_overhead = chosen->overhead_limit;
    if (chosen->use_parallel_old) {
        result.old_name = "ParOldGen";
        result.full_workers = result.young_workers;
        result.full_phases = parallel_old_phases;
    }
    return result;
}
