/* Preloaded by run.py: prints how long each stop of the world lasts, through the collector's own event callback. */
#include <dlfcn.h>
#include <gc.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void on_event(GC_EventType event)
{
    static double began;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    char line[40];
    if (event == GC_EVENT_PRE_STOP_WORLD)
        began = milliseconds;
    else if (event == GC_EVENT_POST_START_WORLD &&
             write(2, line, (size_t)snprintf(line, sizeof line, "pause %.3f\n", milliseconds - began)) < 0)
        _exit(2);
}

/* The launchers before the program have no collector. */
__attribute__((constructor)) static void listen_to_collector(void)
{
    void (*set)(void (*)(GC_EventType)) =
        (void (*)(void (*)(GC_EventType)))dlsym(RTLD_DEFAULT, "GC_set_on_collection_event");
    if (set)
        set(on_event);
}
