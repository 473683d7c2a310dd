/* ParNew with Serial Old: Serial, with all workers in young pauses. */
#include "collectors/plans/plan.h"

plan plan_parnew(const options *chosen)
{
    plan result = plan_serial(chosen);
    result.name = "ParNew";
    result.young_name = "ParNew";
    result.young_workers = (unsigned)chosen->parallel_threads;
    return result;
}
