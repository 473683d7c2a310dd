#include "collectors.h"

#include <string.h>

enum { G1, CMS, CMS_SERIAL, PARALLEL, PARALLEL_SERIAL, PARNEW, SERIAL };

const collector collectors[COLLECTOR_COUNT] = {
    [G1] = {"G1", "-XX:+UseG1GC", true, true},
    [CMS] = {"CMS", "-XX:+UseConcMarkSweepGC", true, false},
    [CMS_SERIAL] = {"Serial+CMS", "-XX:+UseConcMarkSweepGC -XX:-UseParNewGC", true, false},
    [PARALLEL] = {"Parallel", "-XX:+UseParallelGC", false, false},
    [PARALLEL_SERIAL] = {"Parallel+SerialOld", "-XX:+UseParallelGC -XX:-UseParallelOldGC", false, false},
    [PARNEW] = {"ParNew", "-XX:+UseParNewGC", false, false},
    [SERIAL] = {"Serial", "-XX:+UseSerialGC", false, false},
};

/* The sign in front of the flag's last mention, or 0. */
static int setting(const char *options, const char *flag)
{
    int sign = 0;
    for (const char *found = strstr(options, flag); found; found = strstr(found + 1, flag))
        if (found > options)
            sign = (unsigned char)found[-1];
    return sign;
}

const collector *collector_chosen_by(const char *options)
{
    int parnew = setting(options, "UseParNewGC");
    int parallel_old = setting(options, "UseParallelOldGC");
    if (setting(options, "UseG1GC") == '+')
        return &collectors[G1];
    if (setting(options, "UseConcMarkSweepGC") == '+')
        return &collectors[parnew == '-' ? CMS_SERIAL : CMS];
    if (setting(options, "UseParallelGC") == '+' || parallel_old == '+')
        return &collectors[parallel_old == '-' ? PARALLEL_SERIAL : PARALLEL];
    if (parnew == '+')
        return &collectors[PARNEW];
    return setting(options, "UseSerialGC") == '+' ? &collectors[SERIAL] : NULL;
}
