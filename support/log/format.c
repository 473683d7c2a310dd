#include "support/log/format.h"

#include "support/basics.h"
#include "support/os.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

const char *const log_level_names[LOG_TRACE + 1] = {
    [LOG_OFF] = "off",   [LOG_ERROR] = "error", [LOG_WARNING] = "warning",
    [LOG_INFO] = "info", [LOG_DEBUG] = "debug", [LOG_TRACE] = "trace",
};

const char *const log_tag_set_names[LOG_TAG_SETS] = {
    [LOG_GC] = "gc",
    [LOG_GC_INIT] = "gc,init",
    [LOG_GC_START] = "gc,start",
    [LOG_GC_TASK] = "gc,task",
    [LOG_GC_AGE] = "gc,age",
    [LOG_GC_HEAP] = "gc,heap",
    [LOG_GC_PHASES] = "gc,phases",
    [LOG_GC_CPU] = "gc,cpu",
    [LOG_GC_MARKING] = "gc,marking",
    [LOG_GC_PROMOTION] = "gc,promotion",
    [LOG_GC_LULL] = "gc,lull",
    [LOG_GC_LULL_ERGO] = "gc,lull,ergo",
    [LOG_GC_LULL_NUMA] = "gc,lull,numa",
    [LOG_SAFEPOINT] = "safepoint",
};

typedef struct line_facts {
    struct timespec wall;
    uint64_t now, uptime;
    log_tags tags;
    log_level level;
} line_facts;

static void print_time(char *text, const struct timespec *wall, struct tm *(*split)(const time_t *, struct tm *))
{
    struct tm parts = {0};
    split(&wall->tv_sec, &parts);
    size_t length = strftime(text, LOG_DECORATION_BYTES, "%Y-%m-%dT%H:%M:%S", &parts);
    length += (size_t)sprintf(text + length, ".%03d", (int)(wall->tv_nsec / (long)MILLISECOND));
    strftime(text + length, LOG_DECORATION_BYTES - length, "%z", &parts);
}

static void print_decoration(char *text, log_decorator decorator, const line_facts *facts)
{
    switch (decorator) {
    case LOG_WITH_TIME:
        print_time(text, &facts->wall, localtime_r);
        break;
    case LOG_WITH_UTC_TIME:
        print_time(text, &facts->wall, gmtime_r);
        break;
    case LOG_WITH_UPTIME:
        sprintf(text, "%" PRIu64 ".%03" PRIu64 "s", facts->uptime / SECOND, facts->uptime % SECOND / MILLISECOND);
        break;
    case LOG_WITH_TIME_MILLIS:
        sprintf(text, "%ldms", facts->wall.tv_sec * 1000 + facts->wall.tv_nsec / (long)MILLISECOND);
        break;
    case LOG_WITH_UPTIME_MILLIS:
        sprintf(text, "%" PRIu64 "ms", facts->uptime / MILLISECOND);
        break;
    case LOG_WITH_TIME_NANOS:
        sprintf(text, "%" PRIu64 "ns", facts->now);
        break;
    case LOG_WITH_UPTIME_NANOS:
        sprintf(text, "%" PRIu64 "ns", facts->uptime);
        break;
    case LOG_WITH_HOSTNAME:
        gethostname(text, LOG_DECORATION_BYTES);
        break;
    case LOG_WITH_PID:
        sprintf(text, "%d", getpid());
        break;
    case LOG_WITH_TID:
        sprintf(text, "%d", gettid());
        break;
    case LOG_WITH_LEVEL:
        stpcpy(text, log_level_names[facts->level]);
        break;
    case LOG_WITH_TAGS:
        stpcpy(text, log_tag_set_names[facts->tags]);
        break;
    case LOG_DECORATORS:
        break;
    }
}

void log_decorate(log_decorations *result, unsigned decorators, uint64_t start, uint64_t when, log_tags tags,
                  log_level level)
{
    uint64_t age = os_now() - when;
    struct timespec date;
    clock_gettime(CLOCK_REALTIME, &date);
    uint64_t wall = less_or_zero((uint64_t)date.tv_sec * SECOND + (uint64_t)date.tv_nsec, age);
    line_facts facts = {{(time_t)(wall / SECOND), (long)(wall % SECOND)}, when, less_or_zero(when, start), tags, level};
    for (log_decorator decorator = 0; decorator < LOG_DECORATORS; decorator++) {
        result->text[decorator][0] = '\0';
        if (decorators & 1U << decorator)
            print_decoration(result->text[decorator], decorator, &facts);
    }
}

void log_decorate_like(log_decorations *result, unsigned decorators, const char *line, log_tags tags, log_level level)
{
    memset(result, 0, sizeof *result);
    stpcpy(result->text[LOG_WITH_LEVEL], log_level_names[level]);
    stpcpy(result->text[LOG_WITH_TAGS], log_tag_set_names[tags]);
    for (log_decorator decorator = 0; decorator < LOG_WITH_LEVEL && *line == '['; decorator++) {
        if (!(decorators & 1U << decorator))
            continue;
        line++;
        for (size_t i = 0; i < LOG_DECORATION_BYTES - 1 && *line != ']' && *line != '\n'; i++)
            result->text[decorator][i] = *line++;
        line += *line == ']';
    }
}

size_t log_compose(char line[LOG_LINE_BYTES], const log_decorations *decorations, unsigned decorators,
                   log_widths *widths, const char *message)
{
    char *end = line;
    for (log_decorator decorator = 0; decorator < LOG_DECORATORS; decorator++) {
        if (!(decorators & 1U << decorator))
            continue;
        size_t length = strlen(decorations->text[decorator]);
        if (length > widths->of[decorator])
            widths->of[decorator] = (uint8_t)length;
        *end++ = '[';
        memset(mempcpy(end, decorations->text[decorator], length), ' ', widths->of[decorator] - length);
        end += widths->of[decorator];
        *end++ = ']';
    }
    if (decorators)
        *end++ = ' ';
    /* Users' names stay text: none can end the line or drive a terminal. */
    for (; *message; message++)
        *end++ = (unsigned char)*message < ' ' || *message == 0x7F ? '?' : *message;
    *end++ = '\n';
    return (size_t)(end - line);
}
