/* Named points in the concurrent protocols, at which a stress build forces other schedules.
 * That build defines the macro first, in tests/stress/schedules/point.h. In any other a point is nothing. */
#ifndef LULL_SUPPORT_SCHEDULE_H
#define LULL_SUPPORT_SCHEDULE_H

#ifndef SCHEDULE_POINT
#define SCHEDULE_POINT(name) ((void)0)
#endif

#endif
