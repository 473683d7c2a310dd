#include "run.h"

#include "allocation.h"

#include <math.h>
#include <string.h>

enum { UNEXPLAINED_FACTOR = 3 };

typedef struct analysis {
    run run;
    clock_kind clock;
    double now, clock_offset;
    uint64_t highest_id, last_landmark;
    bool has_landmark;
    uint64_t next_cycle;     /* cycles with lower numbers have been counted, or a full pause has ended them */
    double allocated_before; /* the last figure of a costs line, or negative */
    size_t counted_pauses;   /* those up to that line */
} analysis;

static void count(tally *tally, double duration)
{
    tally->count++;
    tally->total += duration;
    tally->longest = fmax(tally->longest, duration);
}

/* Time never goes back, and goes on smoothly where the decorators were changed. */
static void advance_clock(analysis *state, const event *event)
{
    run *run = &state->run;
    if (!run->has_clock) {
        state->now += event->kind == EVENT_PAUSE;
    } else if (event->clock != NO_CLOCK) {
        if (event->clock != state->clock)
            state->clock_offset = state->now - event->time;
        state->clock = event->clock;
        state->now = fmax(state->now, event->time + state->clock_offset);
    }
}

static void start_clock(analysis *state, const gc_log *log, const piece *first)
{
    for (const piece *each = first; each; each = each->later) {
        for (size_t i = each->begin; i < each->end; i++) {
            const event *event = &log->events[i];
            if (event->clock == NO_CLOCK)
                continue;
            state->run.has_clock = true;
            state->run.has_uptime = event->clock == UPTIME_CLOCK;
            if (state->run.has_uptime) {
                state->clock = UPTIME_CLOCK;
                state->run.began = state->now = event->time;
            }
            return;
        }
    }
}

static void add_live(analysis *state, double bytes)
{
    run *run = &state->run;
    *APPEND(run->live, run->live_count) = (sample){state->now, bytes};
    run->peak_live = fmax(run->peak_live, bytes);
}

/* As in lull_stats, a cycle counts once it has swept, which its cleanup pause or its last line shows. */
static void add_cycle(analysis *state, uint64_t id)
{
    state->run.cycles += id >= state->next_cycle;
    state->next_cycle = id + 1;
}

static void add_pause(analysis *state, const event *event)
{
    run *run = &state->run;
    pause_facts pause = {.id = event->id,
                         .time = state->now,
                         .date = date_of(event),
                         .duration = event->pause.duration,
                         .target = run->target,
                         .before = event->pause.before,
                         .after = event->pause.after,
                         .capacity = event->pause.capacity,
                         .title = event->name,
                         .kind = event->variety,
                         .cause = MISS_CAUSES};
    /* A concurrent cycle takes a number, which may show only later. */
    pause.follows_gap = run->pause_count && event->id > state->highest_id + 2;
    state->highest_id = event->id > state->highest_id ? event->id : state->highest_id;
    if (pause.kind != PAUSE_MARKING) {
        run->repeated_numbers += state->has_landmark && event->id <= state->last_landmark;
        state->last_landmark = event->id;
        state->has_landmark = true;
    }
    *APPEND(run->pauses, run->pause_count) = pause;

    run->is_g1 |= strstr(pause.title, "(G1 ") != NULL;
    run->has_plain |= strstr(pause.title, "Plain Allocation)") != NULL;
    run->is_concurrent |= run->is_g1 || pause.kind == PAUSE_MARKING || event->starts_cycle;
    run->cycle_starts += event->starts_cycle;
    run->cycle_start_use += event->starts_cycle ? pause.after : 0;
    if (strcmp(pause.title, "Cleanup") == 0)
        add_cycle(state, event->id);
    if (pause.kind == PAUSE_FULL) {
        add_live(state, pause.after);
        state->next_cycle = event->id;
    }
    if (event->is_explicit || event->is_forced)
        count(event->is_explicit ? &run->explicit_pauses : &run->forced_pauses, pause.duration);
}

/* The lines about a pause follow it. Returns NULL if its own line is lost. */
static pause_facts *pause_of(run *run, const event *event)
{
    pause_facts *last = run->pause_count ? &run->pauses[run->pause_count - 1] : NULL;
    return last && last->id == event->id ? last : NULL;
}

/* Spreads what was allocated since the last such line over the pauses in between, by their times. */
static void add_allocation(analysis *state, double total)
{
    run *run = &state->run;
    double bytes = total - state->allocated_before;
    size_t first = state->counted_pauses;
    double from = first ? run->pauses[first - 1].time : run->began;
    double whole = run->pauses[run->pause_count - 1].time - from;
    for (size_t i = first; state->allocated_before >= 0 && bytes > 0 && i < run->pause_count; i++) {
        double share = whole > 0 ? (run->pauses[i].time - from) / whole : i == first;
        run->pauses[i].allocated = (float)(bytes * share);
        from = run->pauses[i].time;
    }
    run->counts_allocation = true;
    state->allocated_before = total;
    state->counted_pauses = run->pause_count;
}

static void add_costs(analysis *state, const event *event)
{
    run *run = &state->run;
    pause_facts *pause = pause_of(run, event);
    run->has_details = true;
    run->target = event->costs.target;
    if (!pause)
        return;
    pause->target = run->target;
    pause->missed |= pause->target > 0 && pause->duration > pause->target;
    pause->promoted = event->costs.promoted;
    pause->is_unexplained = event->costs.predicted > 0 && pause->duration > UNEXPLAINED_FACTOR * event->costs.predicted;
    if (event->costs.allocated >= 0)
        add_allocation(state, event->costs.allocated);
}

static void add_delay(run *run, const char *name, double delay, bool abandoned)
{
    *APPEND(run->late_threads, run->late_thread_count) = (late_thread){name, {1, delay, delay}, abandoned};
}

static void add_miss(run *run, const event *event)
{
    pause_facts *pause = pause_of(run, event);
    run->has_details = true;
    run->target = event->miss.target;
    if (!pause)
        return;
    pause->target = run->target;
    pause->missed = true;
    pause->cause = event->variety;
    pause->late_thread = event->name;
    if (event->variety == MISS_LATE_THREAD)
        add_delay(run, event->name, event->miss.took, false);
}

static void add_event(analysis *state, const event *event)
{
    run *run = &state->run;
    advance_clock(state, event);
    if (event->wall)
        run->last_date = date_of(event);
    if (!run->first_date.seconds)
        run->first_date = run->last_date;
    switch ((event_kind)event->kind) {
    case EVENT_START:
        run->has_beginning = true;
        state->allocated_before = 0;
        __attribute__((fallthrough));
    case EVENT_COLLECTOR:
        run->collector = event->name;
        run->is_g1 = strcmp(event->name, "G1") == 0;
        run->is_concurrent = run->is_g1 || strcmp(event->name, "Concurrent Mark Sweep") == 0;
        return;
    case EVENT_MAXIMUM:
        run->maximum = event->amount;
        return;
    case EVENT_PAUSE:
        return add_pause(state, event);
    case EVENT_COSTS:
        return add_costs(state, event);
    case EVENT_MISS:
        return add_miss(run, event);
    case EVENT_CYCLE:
        return add_cycle(state, event->id);
    case EVENT_LIVE:
        run->helping += event->live.helping;
        return add_live(state, event->live.bytes);
    case EVENT_MINOR_CYCLE:
        run->helping += event->live.helping;
        return;
    case EVENT_STALL:
        return count(&run->stalls, event->amount);
    case EVENT_ABANDONED_STOP:
        return add_delay(run, event->name, event->amount, true);
    case EVENT_EXHAUSTED:
        run->exhaustions++;
        return;
    case EVENT_DROPPED:
        run->dropped_lines += event->amount;
        return;
    case EVENT_OUT_OF_MEMORY:
        if (!run->failed_allocations++)
            run->first_failure = event;
        return;
    case EVENT_CONTINUATION:
    case EVENT_UNSUPPORTED:
    case EVENT_OTHER:
        return;
    }
}

static void total_pauses(run *run, double chosen_target)
{
    run->span = run->ended - run->began;
    run->target = chosen_target ? chosen_target : run->target;
    for (size_t i = 0; i < run->pause_count; i++) {
        pause_facts *pause = &run->pauses[i];
        if (chosen_target) {
            pause->target = chosen_target;
            pause->missed = pause->duration > chosen_target;
        }
        /* Without the collector's own count, the growth between pauses is the best guess. */
        if (!run->counts_allocation)
            pause->allocated = i ? fmaxf(pause->before - pause[-1].after, 0) : run->has_beginning ? pause->before : 0;
        if (i == 0 && !run->has_beginning)
            pause->promoted = 0; /* it belongs to a time before the log */
        if (pause->follows_gap) {
            run->gaps++;
            run->span -= pause->time - pause[-1].time;
            pause->allocated = pause->promoted = 0;
        }
        run->allocated += pause->allocated;
        run->promoted += pause->promoted;
        run->capacity = fmax(run->capacity, pause->capacity);
        run->peak_use = fmax(run->peak_use, pause->before);
        run->missed += pause->missed;
        if (pause->missed && pause->is_unexplained && pause->cause > MISS_STACKS)
            run->unexplained_misses++;
        else if (pause->missed && pause->cause < MISS_CAUSES)
            run->missed_for[pause->cause]++;
    }
}

static int shortest_first(const void *one, const void *other)
{
    double a = *(const double *)one, b = *(const double *)other;
    return (a > b) - (a < b);
}

/* PAUSE_KINDS stands for every kind. */
static distribution distribute(const run *run, pause_kind kind)
{
    distribution result = {.sorted = NEW_ARRAY(double, run->pause_count)};
    for (size_t i = 0; i < run->pause_count; i++) {
        if (kind == PAUSE_KINDS || kind == run->pauses[i].kind) {
            result.sorted[result.all.count] = run->pauses[i].duration;
            count(&result.all, run->pauses[i].duration);
        }
    }
    qsort(result.sorted, result.all.count, sizeof(double), shortest_first);
    return result;
}

double distribution_at(const distribution *pauses, double share)
{
    size_t rank = (size_t)ceil(share * (double)pauses->all.count - 1e-6);
    return pauses->sorted[rank ? rank - 1 : 0];
}

static int by_name(const void *one, const void *other)
{
    return strcmp(((const late_thread *)one)->name, ((const late_thread *)other)->name);
}

static int worst_first(const void *one, const void *other)
{
    int order = shortest_first(&((const late_thread *)other)->delays.total, &((const late_thread *)one)->delays.total);
    return order ? order : by_name(one, other);
}

static void merge_late_threads(run *run)
{
    late_thread *threads = run->late_threads;
    if (!threads)
        return;
    qsort(threads, run->late_thread_count, sizeof *threads, by_name);
    size_t last = 0;
    for (size_t i = 1; i < run->late_thread_count; i++) {
        if (threads[i].name != threads[last].name) {
            threads[++last] = threads[i];
        } else {
            count(&threads[last].delays, threads[i].delays.total);
            threads[last].abandoned_stops += threads[i].abandoned_stops;
        }
    }
    run->late_thread_count = last + 1;
    qsort(threads, run->late_thread_count, sizeof *threads, worst_first);
}

run run_analyse(const gc_log *log, const piece *first, double target)
{
    analysis state = {.run.first_piece = first, .allocated_before = -1};
    run *run = &state.run;
    start_clock(&state, log, first);
    for (const piece *each = first; each; each = each->later) {
        run->is_cut_off |= each->file.is_cut_off;
        for (size_t i = each->begin; i < each->end; i++)
            add_event(&state, &log->events[i]);
    }
    run->ended = state.now;
    total_pauses(run, target);
    run->all = distribute(run, PAUSE_KINDS);
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++)
        run->of_kind[kind] = distribute(run, kind);
    merge_late_threads(run);
    return state.run;
}

void run_free(run *run)
{
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++)
        free(run->of_kind[kind].sorted);
    free(run->all.sorted);
    free(run->pauses);
    free(run->live);
    free(run->late_threads);
}
