/* The stress build includes this before every source, which gives the schedule points their code. */
#ifndef LULL_TESTS_STRESS_POINT_H
#define LULL_TESTS_STRESS_POINT_H

/* One place in the code. All threads share it with relaxed accesses: a lost update only moves a disturbance, and a
 * stronger order would hide the races that the build is looking for. */
typedef struct schedule_site {
    const char *name;
    long countdown;               /* visits until the next disturbance */
    unsigned long period, latest; /* the mean of those visits, and the time of the last disturbance */
} schedule_site;

__attribute__((visibility("default"))) void lull_schedule_disturb_(schedule_site *site);

static inline __attribute__((always_inline, unused)) void schedule_visit(schedule_site *site)
{
    long left = __atomic_load_n(&site->countdown, __ATOMIC_RELAXED);
    __atomic_store_n(&site->countdown, left - 1, __ATOMIC_RELAXED);
    if (__builtin_expect(left <= 0, 0))
        lull_schedule_disturb_(site);
}

#define SCHEDULE_POINT(point)                         \
    do {                                              \
        static schedule_site site = {.name = #point}; \
        schedule_visit(&site);                        \
    } while (0)
#define LULL_SCHEDULE_POINT_ SCHEDULE_POINT

#endif
