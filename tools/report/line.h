/* The meaning of one line of a log. collectors/phases/gc_log.c writes most of them. */
#ifndef LULL_REPORT_LINE_H
#define LULL_REPORT_LINE_H

#include "collectors/telemetry/miss_cause.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KIB 1024.0
#define MIB (KIB * KIB)

typedef enum pause_kind { PAUSE_YOUNG, PAUSE_MIXED, PAUSE_MARKING, PAUSE_FULL, PAUSE_KINDS } pause_kind;

extern const char *const pause_kind_names[PAUSE_KINDS];

typedef enum event_kind {
    EVENT_OTHER, /* a line of a GC log that says nothing of use here */
    EVENT_START,
    EVENT_CONTINUATION, /* the start that follows is only repeated */
    EVENT_COLLECTOR,    /* such a start */
    EVENT_UNSUPPORTED,  /* a line of the named collector, whose logs are not read */
    EVENT_MAXIMUM,
    EVENT_PAUSE,
    EVENT_COSTS,
    EVENT_MISS,
    EVENT_CYCLE,
    EVENT_LIVE,
    EVENT_MINOR_CYCLE, /* the same without a size, since it keeps old garbage */
    EVENT_STALL,
    EVENT_ABANDONED_STOP,
    EVENT_EXHAUSTED,
    EVENT_OUT_OF_MEMORY,
    EVENT_DROPPED
} event_kind;

/* Later ones are preferred. */
typedef enum clock_kind { NO_CLOCK, WALL_CLOCK, UPTIME_CLOCK } clock_kind;

typedef struct date {
    double seconds; /* since 1970, or 0 if the log has no date */
    int zone;       /* seconds east of Greenwich */
} date;

/* Sizes are in bytes, durations in milliseconds and `time` in seconds. */
typedef struct event {
    uint8_t kind, clock;
    uint8_t variety; /* a pause_kind or a miss_cause */
    bool starts_cycle, is_explicit, is_forced;
    int16_t zone_minutes;
    uint64_t id;
    double time, wall; /* the latter as in `date` */
    const char *name;  /* of a thread, a collector or a pause, or why memory ran out */
    union {
        struct {
            double duration;
            float before, after, capacity;
        } pause;
        struct {
            double target, allocated; /* since the start, or negative if the line does not say */
            float promoted, predicted;
        } costs;
        struct {
            double target, took;
        } miss;
        struct {
            double bytes, helping;
        } live;
        double amount;
    };
} event;

static inline date date_of(const event *event)
{
    return (date){event->wall, event->zone_minutes * 60};
}

typedef struct line {
    event event;
    size_t name_length; /* the event's name points into the text */
} line;

/* Returns false if the text is no line of a GC log. Whatever a journal has put before the decorators is skipped. */
bool line_parse(const char *text, line *result);

#endif
