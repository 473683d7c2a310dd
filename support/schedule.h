/* Named points in the concurrent protocols, at which a stress build forces other schedules.
 * That build defines the macro first, in tests/stress/schedules/point.h. In any other a point is nothing. */
#pragma once

#ifndef SCHEDULE_POINT
#define SCHEDULE_POINT(name) ((void)0)
#endif
