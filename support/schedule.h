/* Named points in the concurrent protocols, at which a stress build forces other schedules. */
#ifndef LULL_SUPPORT_SCHEDULE_H
#define LULL_SUPPORT_SCHEDULE_H

#define SCHEDULE_POINT(name) ((void)0)

#endif
