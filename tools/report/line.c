#include "line.h"

#include "support/log/header.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

const char *const pause_kind_names[PAUSE_KINDS] = {"Young", "Mixed", "Marking", "Full"};

enum { MOST_DIGITS = 19 };

/* Digits and perhaps a fraction, whose mark is a comma in some locales. Returns what follows, or NULL. */
static const char *read_number(const char *text, double *value)
{
    double digits = 0, scale = 1;
    const char *start = text;
    for (; isdigit((unsigned char)*text); text++)
        digits = digits * 10 + (*text - '0');
    if (text == start || text - start > MOST_DIGITS)
        return NULL;
    if ((*text == '.' || *text == ',') && isdigit((unsigned char)text[1])) {
        for (start = ++text; isdigit((unsigned char)*text); text++) {
            digits = digits * 10 + (*text - '0');
            scale *= 10;
        }
        if (text - start > 9)
            return NULL;
    }
    *value = digits / scale;
    return text;
}

static const char *read_size(const char *text, double *bytes)
{
    text = read_number(text, bytes);
    if (!text || (*text != 'K' && *text != 'M' && *text != 'G'))
        return NULL;
    *bytes *= *text == 'K' ? KIB : *text == 'M' ? MIB : MIB * KIB;
    return text + 1;
}

/* In the pattern, # is a number and $ a size. Returns what follows the match, or NULL, which is also a valid text. */
static const char *match(const char *text, const char *pattern, double *values)
{
    for (; text && *pattern; pattern++) {
        if (*pattern == '#')
            text = read_number(text, values++);
        else if (*pattern == '$')
            text = read_size(text, values++);
        else
            text = *text == *pattern ? text + 1 : NULL;
    }
    return text;
}

static const char *after(const char *text, const char *words)
{
    size_t length = strlen(words);
    return strncmp(text, words, length) == 0 ? text + length : NULL;
}

static bool is_all(const char *rest)
{
    return rest && !*rest;
}

/* Reads a name, which may hold anything, up to the ending that closes the line. */
static bool read_name(const char *name, const char *ending, double *values, line *result)
{
    for (const char *end = name; end && (end = strchr(end, *ending)); end++) {
        if (is_all(match(end, ending, values))) {
            result->event.name = name;
            result->name_length = (size_t)(end - name);
            return true;
        }
    }
    return false;
}

static bool name_has(const line *result, const char *words)
{
    return memmem(result->event.name, result->name_length, words, strlen(words));
}

static event_kind read_pause(const char *title, line *result)
{
    event *event = &result->event;
    double values[4];
    if (!read_name(title, " $->$($) #ms", values, result))
        return EVENT_OTHER;
    event->pause.before = (float)values[0];
    event->pause.after = (float)values[1];
    event->pause.capacity = (float)values[2];
    event->pause.duration = values[3];
    event->variety = after(title, "Full")            ? PAUSE_FULL
                     : after(title, "Young (Mixed)") ? PAUSE_MIXED
                     : after(title, "Young")         ? PAUSE_YOUNG
                                                     : PAUSE_MARKING;
    if (event->variety == PAUSE_FULL) {
        event->is_explicit = name_has(result, "(System.gc())");
        event->is_forced = name_has(result, "(Allocation Failure)") || name_has(result, "(G1 Compaction Pause)") ||
                           name_has(result, "(Ergonomics)");
    }
    event->starts_cycle = after(title, "Initial Mark") || after(title, "Young (Concurrent Start)");
    return EVENT_PAUSE;
}

static event_kind read_costs(const char *text, event *event)
{
    double promoted, predicted;
    if (!match(text, "#ms", &predicted) || !match(strstr(text, ", target "), ", target #ms", &event->costs.target) ||
        !match(strstr(text, ", promoted "), ", promoted $", &promoted))
        return EVENT_OTHER;
    event->costs.promoted = (float)promoted;
    event->costs.predicted = (float)predicted;
    if (!match(strstr(text, ", allocated "), ", allocated $", &event->costs.allocated))
        event->costs.allocated = -1;
    return EVENT_COSTS;
}

static event_kind read_miss(const char *text, line *result)
{
    event *event = &result->event;
    double values[2] = {0};
    if (!(text = match(text, "#ms by #ms: ", values)))
        return EVENT_OTHER;
    event->miss.target = values[0];
    while (event->variety < MISS_OTHER && !after(text, miss_names[event->variety]))
        event->variety++;
    bool is_whole = event->variety == MISS_LATE_THREAD
                        ? read_name(after(text, "late thread \""), "\" took #ms", &event->miss.took, result)
                        : is_all(match(strstr(text, " took "), " took #ms", &event->miss.took));
    return is_whole ? EVENT_MISS : EVENT_OTHER;
}

/* These collectors' pauses have no sizes and their cycles other phases, so every figure would be wrong. A rotated file
 * lacks the first line. */
static bool read_unsupported(const char *text, line *result)
{
    static const struct {
        const char *name, *openings[8];
    } collectors[] = {{"ZGC",
                       {"Using The Z Garbage Collector", "Garbage Collection (", "Major Collection (",
                        "Minor Collection (", "Pause Mark Start", "Y: Pause ", "y: Pause "}},
                      {"Shenandoah",
                       {"Using Shenandoah", "Pause Init ", "Pause Final ", "Pause Degenerated ", "Concurrent marking",
                        "Concurrent cleanup"}},
                      {"Epsilon", {"Using Epsilon"}}};
    for (size_t i = 0; i < sizeof collectors / sizeof *collectors; i++) {
        for (const char *const *opening = collectors[i].openings; *opening; opening++) {
            if (*text == **opening && after(text, *opening)) {
                result->event.name = collectors[i].name;
                result->name_length = strlen(collectors[i].name);
                return true;
            }
        }
    }
    return false;
}

static bool read_out_of_memory(const char *text, line *result)
{
    if (!match(text, "Out of memory allocating # bytes, ", &result->event.amount) &&
        !match(text, "Out of direct memory allocating # bytes, ", &result->event.amount))
        return false;
    result->event.name = text;
    result->name_length = strlen(text);
    return true;
}

/* What follows "GC(7) ". */
static event_kind read_collection(const char *text, line *result)
{
    event *event = &result->event;
    const char *rest;
    double values[2] = {0};
    if (read_unsupported(text, result))
        return EVENT_UNSUPPORTED;
    if ((rest = after(text, "Pause ")))
        return read_pause(rest, result);
    if ((rest = after(text, "Predicted ")))
        return read_costs(rest, event);
    if ((rest = after(text, "Missed the target of ")))
        return read_miss(rest, result);
    bool is_minor = after(text, "Minor cycle kept ") != NULL;
    if (is_minor || match(text, "Live $,", &event->live.bytes)) {
        if (match(strstr(text, "assists and stalls "), "assists and stalls # in #ms", values))
            event->live.helping = values[1];
        return is_minor ? EVENT_MINOR_CYCLE : EVENT_LIVE;
    }
    if (after(text, "To-space exhausted"))
        return EVENT_EXHAUSTED;
    if (match(text, "Concurrent Mark Cycle #ms", values) || match(text, "Concurrent Reset #ms", values))
        return EVENT_CYCLE;
    return EVENT_OTHER;
}

static bool read_start(const char *name, line *result)
{
    static const char *const collectors[] = {"G1", "Concurrent Mark Sweep", "Parallel", "ParNew", "Serial"};
    for (size_t i = 0; name && i < sizeof collectors / sizeof *collectors; i++) {
        if (strcmp(name, collectors[i]) == 0) {
            result->event.name = name;
            result->name_length = strlen(name);
            return true;
        }
    }
    return false;
}

/* Returns false if the message is none that lull writes. */
static bool read_message(const char *text, line *result)
{
    event *event = &result->event;
    double id = 0;
    const char *rest = match(text, "GC(#) ", &id);
    if (rest) {
        event->id = (uint64_t)id;
        event->kind = read_collection(rest, result);
    } else if (read_start(after(text, "Using "), result))
        event->kind = EVENT_START;
    else if (is_all(after(text, LOG_CONTINUES)))
        event->kind = EVENT_CONTINUATION;
    else if (after(text, "Using ") && read_unsupported(text, result))
        event->kind = EVENT_UNSUPPORTED;
    else if (read_out_of_memory(text, result))
        event->kind = EVENT_OUT_OF_MEMORY;
    else if (match(text, "Heap Max Capacity: $", &event->amount))
        event->kind = EVENT_MAXIMUM;
    else if (read_name(after(text, "Allocation stall of thread \""), "\": #ms", &event->amount, result))
        event->kind = EVENT_STALL;
    else if (read_name(match(text, "Stop abandoned after #ms: thread \"", &event->amount), "\" did not stop", &id,
                       result))
        event->kind = EVENT_ABANDONED_STOP;
    else if (match(text, "Dropped # log lines", &event->amount))
        event->kind = EVENT_DROPPED;
    else if (is_all(after(text, "Promotion failed")))
        event->kind = EVENT_EXHAUSTED;
    else
        return false;
    return true;
}

static bool read_date(const char *text, event *event)
{
    double parts[6] = {0}, zone = 0;
    const char *sign = match(text, "#-#-#T#:#:#", parts);
    if (!sign || (*sign != '+' && *sign != '-') || !match(sign + 1, "#", &zone) || zone > 2400)
        return false;
    for (int i = 0; i < 6; i++)
        if (parts[i] > 9999)
            return false;
    struct tm minute = {.tm_year = (int)parts[0] - 1900,
                        .tm_mon = (int)parts[1] - 1,
                        .tm_mday = (int)parts[2],
                        .tm_hour = (int)parts[3],
                        .tm_min = (int)parts[4]};
    if (event->wall) /* the local time comes first */
        return true;
    event->zone_minutes = (int16_t)(((int)zone / 100 * 60 + (int)zone % 100) * (*sign == '+' ? 1 : -1));
    event->wall = (double)timegm(&minute) + parts[5] - event->zone_minutes * 60;
    return true;
}

/* Takes the time from the text after a "[". Nanoseconds may count from the machine's start, so they are a last resort.
 */
static void read_clock(const char *text, line *result)
{
    double value;
    const char *unit = read_number(text, &value);
    if (!unit || (*unit == '-' && read_date(text, &result->event)))
        return;
    double per_second = after(unit, "s") ? 1 : after(unit, "ms") ? 1e3 : after(unit, "ns") ? 1e9 : 0;
    if (per_second == 1e3 && value >= 1e12) {
        result->event.wall = value < 1e14 ? value / 1e3 : 0;
    } else if (per_second && !(per_second == 1e9 && result->event.clock == UPTIME_CLOCK)) {
        result->event.clock = UPTIME_CLOCK;
        result->event.time = value / per_second;
    }
}

static bool is_tag_set(const char *text)
{
    return after(text, "gc]") || after(text, "gc,") || after(text, "gc ") || after(text, "safepoint");
}

bool line_parse(const char *text, line *result)
{
    *result = (line){0};
    if (read_message(text, result))
        return true;
    for (const char *next = text; (next = strchr(next, '['));) {
        *result = (line){0};
        bool has_tags = false;
        for (const char *end; *next == '['; next = end + 1) {
            if (!(end = strchr(next, ']')))
                return false;
            read_clock(next + 1, result);
            has_tags |= is_tag_set(next + 1);
        }
        if (result->event.wall && result->event.clock == NO_CLOCK) {
            result->event.clock = WALL_CLOCK;
            result->event.time = result->event.wall;
        }
        const char *message = next + strspn(next, ": ");
        if (read_message(message, result) || has_tags)
            return true;
    }
    return false;
}
