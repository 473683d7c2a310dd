/* Serial with Serial Old: one worker, which is the thread that needs the pause. The others build on it. */
#include "collectors/plans/plan.h"

static const char *const serial_old_phases[] = {"Phase 1: Mark live objects", "Phase 2: Compute new object addresses",
                                                "Phase 3: Adjust pointers", "Phase 4: Move objects", NULL};

plan plan_serial(const options *chosen)
{
    (void)chosen;
    return (plan){.name = "Serial",
                  .young_workers = 1,
                  .full_workers = 1,
                  .has_generations = true,
                  .young_name = "DefNew",
                  .old_name = "Tenured",
                  .young_cause = "Allocation Failure",
                  .large_cause = "Allocation Failure",
                  .full_cause = "Allocation Failure",
                  .guarantee_cause = "Allocation Failure",
                  .full_phases = serial_old_phases};
}
