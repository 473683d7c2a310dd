/* The rules that draw advice from a run. docs/report.md states each one. */
#include "findings.h"

#include <math.h>
#include <string.h>

/* Live data's share of the heap that is too much in any case, and once the collector has run out of room. */
#define TIGHT_SHARE 0.7
#define TIGHT_SHARE_IN_TROUBLE 0.5
#define ROOMY_HEAP_FACTOR 2.5
/* Misses of one cause matter from this share of all pauses. */
#define NOTABLE_MISSES 0.01
#define NOTABLE_TIME_PAUSED 0.1
#define NOTABLE_GROWTH 1.2
enum { NAMED_THREADS = 3, SAMPLES_FOR_GROWTH = 8 };

/* In the collectors that stop the world, a full pause is the usual way to collect old objects. */
static bool ran_out_of_room(const run *run)
{
    return run->is_concurrent && (run->stalls.count || run->forced_pauses.count || run->exhaustions);
}

static double heap_size(const run *run)
{
    return run->maximum ? run->maximum : run->capacity;
}

static bool is_tight(const run *run)
{
    if (!run->peak_live || !heap_size(run))
        return false;
    /* A heap whose limit the log does not give may have been free to grow. */
    return ran_out_of_room(run) ? run->peak_live >= TIGHT_SHARE_IN_TROUBLE * heap_size(run)
                                : run->maximum && run->peak_live >= TIGHT_SHARE * run->maximum;
}

typedef struct sentence {
    char text[300];
} sentence;

static sentence describe_trouble(const run *run)
{
    const struct {
        size_t count;
        const char *noun;
    } signs[] = {{run->stalls.count, "allocation stall"},
                 {run->forced_pauses.count, "forced full pause"},
                 {run->exhaustions, "failed evacuation"}};
    sentence result = {""};
    char *end = result.text;
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (signs[i].count)
            end += sprintf(end, "%s%s", end == result.text ? " The log has " : " and ",
                           text_count((double)signs[i].count, signs[i].noun).text);
    if (end != result.text)
        stpcpy(end, ".");
    return result;
}

static void advise_on_failures(findings *list, const run *run)
{
    const event *first = run->first_failure;
    if (!first)
        return;
    sentence when = {""};
    if (first->wall)
        snprintf(when.text, sizeof when.text, ", at %s", text_date(first->wall, date_of(first).zone).text);
    else if (first->clock == UPTIME_CLOCK)
        snprintf(when.text, sizeof when.text, ", at %.3f s", first->time);
    findings_add(list, "Memory ran out", "%s failed. The first%s: %s",
                 text_count((double)run->failed_allocations, "allocation").text, when.text, first->name);
}

static void advise_on_room(findings *list, const run *run)
{
    double heap = heap_size(run);
    if (is_tight(run)) {
        findings_add(list, "The heap is too tight",
                     "Live data reached %s, which is %s of the heap's %s.%s Try -Xmx%.0fm, or keep less alive.",
                     text_size(run->peak_live).text, text_share(run->peak_live, heap).text, text_size(heap).text,
                     describe_trouble(run).text, ceil(run->peak_live * ROOMY_HEAP_FACTOR / MIB / 16) * 16);
    } else if (ran_out_of_room(run) && run->live_count && heap) {
        /* CMS's option is a share of the old generation, which was full when the most was in use. */
        double whole = run->is_g1 || !run->peak_use ? heap : run->peak_use, live = run->peak_live / whole;
        double start = run->cycle_starts ? fmin(run->cycle_start_use / (double)run->cycle_starts / whole, 1) : 1;
        sentence remedy;
        if (start > live + 0.1)
            snprintf(remedy.text, sizeof remedy.text, "Start cycles earlier with -XX:%s=%.0f",
                     run->is_g1 ? "InitiatingHeapOccupancyPercent" : "CMSInitiatingOccupancyFraction",
                     floor(100 * (live + start) / 2));
        else
            snprintf(remedy.text, sizeof remedy.text, "Cycles can hardly start earlier, so raise -Xmx");
        findings_add(list, start > live + 0.1 ? "Marking started too late" : "Marking cannot keep up",
                     "Room ran out although at most %s of the heap was alive.%s %s, or shorten them with more "
                     "-XX:ConcGCThreads.",
                     text_share(run->peak_live, heap).text, describe_trouble(run).text, remedy.text);
    } else if (ran_out_of_room(run)) {
        findings_add(list, "The heap filled", "No cycle or full pause in the log measured live data.%s Raise -Xmx.",
                     describe_trouble(run).text);
    }
}

/* Compares the least live data of each quarter of the measurements, so that a peak or a warm-up is not a trend. */
static void advise_on_growth(findings *list, const run *run)
{
    if (run->live_count < SAMPLES_FOR_GROWTH)
        return;
    double least[4] = {INFINITY, INFINITY, INFINITY, INFINITY};
    for (size_t i = 0; i < run->live_count; i++)
        least[i * 4 / run->live_count] = fmin(least[i * 4 / run->live_count], run->live[i].bytes);
    double last = run->live[run->live_count - 1].bytes;
    if (least[0] < least[1] && least[1] * 1.05 < least[2] && least[2] * 1.05 < least[3] &&
        least[3] > least[1] * NOTABLE_GROWTH && least[3] - least[1] >= MIB)
        findings_add(list, "Live data keeps growing",
                     "It rose from %s to %s. Unless a cache is still filling, that is a leak: compare two outputs of "
                     "lull_histogram_write, and ask lull_type_paths_write what holds the type that grows.",
                     text_size(least[0]).text, text_size(last).text);
}

static void advise_on_threads(findings *list, const run *run)
{
    for (size_t i = 0; i < run->late_thread_count && i < NAMED_THREADS; i++) {
        const late_thread *thread = &run->late_threads[i];
        sentence abandoned = {""};
        if (thread->abandoned_stops)
            snprintf(abandoned.text, sizeof abandoned.text,
                     " lull gave up %s for it: see that it does not block the signal of -XX:StopSignal.",
                     text_count((double)thread->abandoned_stops, "stop").text);
        findings_add(list, "A thread was late", "\"%s\" held up %s, by at most %s.%s%s", thread->name,
                     text_count((double)thread->delays.count, "pause").text, text_duration(thread->delays.longest).text,
                     abandoned.text,
                     i ? ""
                       : " Declare its blocking calls with LULL_BLOCKING, and call lull_safepoint in its long loops. "
                         "If it does both, it was waiting for a processor.");
    }
}

static void advise_on_cause(findings *list, const run *run, size_t misses, const char *title, const char *remedy)
{
    if (misses > 1 && (double)misses >= NOTABLE_MISSES * (double)run->pause_count)
        findings_add(list, title, "That made %s miss the target (%s). %s", text_count((double)misses, "pause").text,
                     text_share((double)misses, (double)run->pause_count).text, remedy);
}

static void advise_on_misses(findings *list, const run *run)
{
    static const struct {
        const char *title, *remedy;
    } causes[MISS_CAUSES] = {
        [MISS_STOPPING] = {"Stopping the threads takes too long",
                           "Run fewer attached threads, or give the process more processors."},
        [MISS_STACKS] = {"Scanning stacks takes too long",
                         "Every pause reads the stacks and the ranges of lull_roots_add. Use fewer threads or "
                         "shallower stacks, and handles in place of large ranges."},
        [MISS_COPYING] = {"Copying takes too long",
                          "Shrink or drop -Xmn if it is set, add -XX:ParallelGCThreads if processors are idle, or "
                          "raise -XX:MaxGCPauseMillis."},
        [MISS_SLOTS] = {"Remembered slots take too long",
                        "Many fields of old objects change between pauses. Shrink or drop -Xmn if it is set, or raise "
                        "-XX:MaxGCPauseMillis."},
        [MISS_MARKING] = {"Marking pauses take too long",
                          "They read every root. Keep fewer handles, ranges and threads, or raise "
                          "-XX:MaxGCPauseMillis."},
        [MISS_OTHER] = {"Pauses lose time outside their phases",
                        "See whether the process is short of processors, throttled by a quota, or swapping."}};
    static const char *const with_plain[MISS_CAUSES] = {
        [MISS_STACKS] =
            "With plain memory, pauses read the globals and thread-locals as well as the stacks and ranges. "
            "Use fewer threads, and take large tables from lull_malloc_bytes or lull_malloc.",
        [MISS_MARKING] = "A remark rescans the plain memory that was written, and all of it unless the kernel tracks "
                         "pages: see the log's line \"Plain memory is in use\". Take pointer-free data from "
                         "lull_malloc_bytes, or raise -XX:MaxGCPauseMillis."};
    advise_on_cause(
        list, run, run->unexplained_misses, "Pauses take far longer than their work predicts",
        "The collector's threads were probably waiting for a processor or for memory. See whether the machine is "
        "busy, the process throttled by a quota, or swapping.");
    for (miss_cause cause = 0; cause < MISS_CAUSES; cause++)
        if (causes[cause].title)
            advise_on_cause(list, run, run->missed_for[cause], causes[cause].title,
                            run->has_plain && with_plain[cause] ? with_plain[cause] : causes[cause].remedy);
}

static void advise_on_full_pauses(findings *list, const run *run)
{
    const tally *asked = &run->explicit_pauses, *forced = &run->forced_pauses;
    if (asked->count && asked->longest > run->target)
        findings_add(list, "The program asks for full pauses",
                     "lull_collect caused %s, of at most %s. Remove the calls, or use -XX:+%s.",
                     text_count((double)asked->count, "pause").text, text_duration(asked->longest).text,
                     run->is_concurrent ? "ExplicitGCInvokesConcurrent" : "DisableExplicitGC");
    if (!run->is_concurrent && run->target && forced->longest > run->target)
        findings_add(list, "This collector cannot keep the target",
                     "It stops the program to collect old objects, for as long as %s. -XX:+UseG1GC does that "
                     "concurrently.",
                     text_duration(forced->longest).text);
}

static void advise_on_overhead(findings *list, const run *run)
{
    /* Full pauses that other advice would remove are no reason to change the sizes. */
    double avoidable = run->explicit_pauses.total + (run->is_concurrent ? run->forced_pauses.total : 0);
    double paused = run->all.all.total / 1000;
    if (run->has_clock && run->span >= 1 && paused <= run->span &&
        paused - avoidable / 1000 >= NOTABLE_TIME_PAUSED * run->span)
        findings_add(list, "Much of the time is paused",
                     "Pauses took %s of it. With a larger -Xmx%s, they come less often and more objects die first.",
                     text_share(paused, run->span).text,
                     run->target ? " or a longer -XX:MaxGCPauseMillis" : " or -Xmn");
}

findings findings_advice(const run *run)
{
    findings list = {0};
    advise_on_failures(&list, run);
    advise_on_room(&list, run);
    advise_on_growth(&list, run);
    advise_on_threads(&list, run);
    advise_on_misses(&list, run);
    advise_on_full_pauses(&list, run);
    advise_on_overhead(&list, run);
    return list;
}
