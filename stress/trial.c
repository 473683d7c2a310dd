/* The child's side of a trial: start lull, run the harness, sample the figures, and audit the heap. */
#include "trial.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { CYCLES_BETWEEN_REQUESTS = 8 }; /* where they can be minor, which a requested one is not */
enum { THREADS_PER_MEBIBYTE = 8, COLLECTIONS_BETWEEN_COMPACTIONS = 3, SMALLEST_REGION_BYTES = 256 << 10 };

static const struct timespec tick = {.tv_nsec = 10000000};
static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
static struct sigaction earlier_actions[NSIG];
static record *crash_record;
static bool promoted_whole;

/* Notes where the crash was, and lets it take its course. */
static void note_crash(int number, siginfo_t *details, void *context)
{
    (void)context;
    bool is_fault = details->si_code > 0;
    crash_record->crashed_thread = gettid();
    crash_record->crash_address = is_fault ? details->si_addr : NULL;
    sigaction(number, &earlier_actions[number], NULL);
    if (!is_fault)
        raise(number);
}

static void watch_for_crashes(record *shared)
{
    crash_record = shared;
    struct sigaction action = {.sa_sigaction = note_crash, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++)
        sigaction(crash_signals[i], &action, &earlier_actions[crash_signals[i]]);
}

static void start_lull(const trial *plan, record *shared)
{
    bool wants_cycles = plan->harness->requests == REQUEST_CYCLES && plan->collector->marks_concurrently;
    const char *more = plan->collector->marks_concurrently ? plan->harness->cycle_options : NULL;
    char defaults[160];
    snprintf(defaults, sizeof defaults, "-Xmx%um%s %s",
             plan->harness->heap_mebibytes + plan->threads / THREADS_PER_MEBIBYTE,
             wants_cycles ? " -XX:+ExplicitGCInvokesConcurrent" : "", more ? more : "");
    setenv("LULL_OPTIONS", plan->options, 1);
    char seed[24];
    snprintf(seed, sizeof seed, "%" PRIu64, plan->seed);
    setenv("LULL_STRESS_SEED", seed, 1); /* for a library that is built to force schedules */
    if (lull_init(defaults) != 0) {
        snprintf(shared->failure, MESSAGE_BYTES, "%s", lull_last_error());
        shared->options_refused = true;
        _exit(EXIT_FAILURE);
    }
}

static bool expects_minor_cycles(const trial *plan, const lull_stats *now)
{
    return plan->harness->needs_minor_cycle && plan->collector->has_mixed_pauses && now->tracks_pages;
}

/* Cycles follow each other closely, unless minor ones are wanted. Compactions wait for a few collections that came by
 * themselves. */
static void *request_collections(void *argument)
{
    const trial *plan = argument;
    pthread_setname_np(pthread_self(), "requester");
    bool closely = plan->harness->requests == REQUEST_CYCLES && plan->collector->marks_concurrently;
    while (workers_running()) {
        lull_stats now = lull_stats_get();
        uint64_t due = old_collections() + (expects_minor_cycles(plan, &now) ? CYCLES_BETWEEN_REQUESTS
                                            : closely                        ? 0
                                                                             : COLLECTIONS_BETWEEN_COMPACTIONS);
        do
            lull_nanosleep(&tick, NULL);
        while (workers_running() && old_collections() < due);
        if (workers_running())
            lull_collect();
    }
    return NULL;
}

static uint64_t resident_bytes(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(text, sizeof text, file) || !strchr(text, ' '))
        fail("cannot read the resident size from /proc/self/statm");
    fclose(file);
    return strtoull(strchr(text, ' '), NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
}

static const char *find_unprovoked(const trial *plan, const lull_stats *before, const lull_stats *now)
{
    const harness *subject = plan->harness;
    if (now->young_pauses == before->young_pauses)
        return "no young pause";
    if (plan->collector->marks_concurrently && !subject->exhausts_heap) {
        if (now->concurrent_cycles == before->concurrent_cycles &&
            !(subject->fragments_heap && now->full_pauses > before->full_pauses))
            return "no concurrent cycle";
    } else if (now->full_pauses == before->full_pauses) {
        return "no full pause";
    }
    if (subject->needs_mixed_pause && plan->collector->has_mixed_pauses && now->mixed_pauses == before->mixed_pauses)
        return "no mixed pause";
    if (subject->needs_whole_promotion && plan->collector->has_mixed_pauses && !promoted_whole)
        return "no young region was promoted whole";
    if (expects_minor_cycles(plan, now) && now->minor_cycles == before->minor_cycles)
        return "no minor cycle";
    if (subject->needs_signal && now->signalled_stops == before->signalled_stops)
        return "no thread was stopped by the signal";
    return subject->unprovoked ? subject->unprovoked() : NULL;
}

static void sample(figures *latest, footprint *period)
{
    lull_stats last = latest->stats;
    latest->stats = lull_stats_get();
    promoted_whole |= latest->stats.promoted_bytes - last.promoted_bytes >
                      latest->stats.copied_bytes - last.copied_bytes + SMALLEST_REGION_BYTES;
    latest->median_pause_ns = lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.5);
    latest->p99_pause_ns = lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.99);
    latest->p999_pause_ns = lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.999);
    uint64_t resident = resident_bytes();
    period->resident_bytes = MAX(period->resident_bytes, resident);
    period->metadata_bytes = MAX(period->metadata_bytes, latest->stats.metadata_bytes);
}

/* Returns when the time is up. Only what happens after `before` counts as provoked. */
static void observe(const trial *plan, record *shared, const lull_stats *before)
{
    figures *latest = &shared->figures;
    double start = seconds_now();
    sample(latest, latest->periods);
    do {
        lull_nanosleep(&tick, NULL);
        latest->seconds = seconds_now() - start;
        sample(latest, &latest->periods[(size_t)MIN(latest->seconds / plan->seconds * PERIODS, PERIODS - 1)]);
        shared->unprovoked = find_unprovoked(plan, before, &latest->stats);
    } while (latest->seconds < plan->seconds + (shared->unprovoked ? plan->extend_seconds : 0));
}

static void run_workers(const trial *plan, record *shared, worker *self)
{
    lull_stats before = lull_stats_get();
    worker_doing(self, "starting the workers");
    workers_start();
    pthread_t requester;
    bool has_requester = plan->harness->requests != REQUEST_NOTHING;
    int error = has_requester ? lull_thread_create(&requester, NULL, request_collections, (void *)plan) : 0;
    if (error)
        fail("cannot start the thread that requests collections: %s", strerror(error));

    worker_doing(self, "sampling the figures");
    observe(plan, shared, &before);
    worker_doing(self, "waiting for the workers to end");
    workers_stop();
    if (has_requester)
        lull_thread_join(requester, NULL);
}

void trial_run(const trial *plan, record *shared)
{
    worker *self = &shared->workers[plan->threads];
    workers_prepare(plan, shared);
    watch_for_crashes(shared);
    start_lull(plan, shared);

    worker_doing(self, "building the live data");
    plan->harness->prepare(self, (scale){.heap_bytes = lull_stats_get().max_bytes, .threads = plan->threads});
    scrub_stack();
    run_workers(plan, shared, self);

    if (plan->harness->audit) {
        worker_doing(self, "auditing the heap");
        plan->harness->audit(self);
        worker_doing(self, "auditing the heap after a last collection");
        lull_collect();
        plan->harness->audit(self);
    }
    worker_doing(self, "shutting lull down");
    lull_shutdown();
    shared->finished = true;
    exit(EXIT_SUCCESS);
}
