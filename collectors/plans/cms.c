/* Concurrent Mark Sweep: nothing old moves unless a cycle comes too late, and then Serial Old takes over. */
#include "collectors/plans/plan.h"

plan plan_cms(const options *chosen)
{
    plan result = chosen->use_parnew ? plan_parnew(chosen) : plan_serial(chosen);
    result.name = "Concurrent Mark Sweep";
    result.old_name = "CMS";
    result.plans_pauses = result.marks_concurrently = result.has_initial_mark = true;
    result.limits_overhead = chosen->overhead_limit;
    result.initiating_share = (double)chosen->cms_initiating_percent / 100;
    result.always_initiates = true;
    result.paces = !chosen->cms_occupancy_only;
    result.sweeps_before_compaction =
        chosen->cms_compact_at_full ? chosen->cms_full_pauses_before_compaction : UINT64_MAX;
    result.marking = (log_title){LOG_GC, "Concurrent Mark"};
    result.sweeping = (log_title){LOG_GC, "Concurrent Sweep"};
    result.resetting = (log_title){LOG_GC, "Concurrent Reset"};
    return result;
}
