#include "charts.h"

#include "plot.h"

#include <math.h>

enum { COLUMNS = PLOT_WIDTH / 2, RATE_COLUMNS = 120, CURVE_POINTS = 400 };

static const char *const kind_classes[PAUSE_KINDS] = {"dots young", "dots mixed", "dots marking", "dots full"};

static void write_heading(FILE *to, const char *id, const char *title)
{
    fprintf(to, "<section id='%s'><h2>%s</h2><p class='legend'>", id, title);
}

static void write_key(FILE *to, const char *classes, const char *meaning)
{
    fprintf(to, "<span><i class='%s'></i>%s</span> ", classes, meaning);
}

/* Ends the legend. */
static void begin_plot(plot *plot, FILE *to, const char *description, axis across, axis up)
{
    fputs("</p>\n", to);
    plot_begin(plot, to, description, across, up);
}

static void end_section(const plot *plot)
{
    plot_end(plot);
    fputs("</section>\n", plot->to);
}

static axis time_axis(const run *run)
{
    if (!run->has_clock)
        return (axis){UNIT_COUNT, 0, run->ended, "pause"};
    return (axis){UNIT_SECONDS, run->began, run->ended, run->has_uptime ? "uptime" : "time since the first line"};
}

static axis duration_axis(const run *run)
{
    axis result = {.unit = UNIT_MILLISECONDS, .low = run->all.sorted[0], .high = run->all.all.longest};
    for (size_t i = 0; i < run->pause_count; i++) {
        double target = run->pauses[i].target;
        result.low = target ? fmin(result.low, target) : result.low;
        result.high = fmax(result.high, target);
    }
    return result;
}

/* A line of steps, since the target can change. */
static void draw_targets(plot *plot, const run *run)
{
    double target = 0;
    size_t last_column = COLUMNS;
    series_begin(plot, "line target");
    for (size_t i = 0; i < run->pause_count; i++) {
        const pause_facts *pause = &run->pauses[i];
        size_t column = plot_column(plot, pause->time, COLUMNS);
        if (!pause->target || pause->target == target || column == last_column)
            continue;
        if (target)
            series_line_to(plot, pause->time, target);
        series_line_to(plot, target ? pause->time : run->began, pause->target);
        target = pause->target;
        last_column = column;
    }
    if (target)
        series_line_to(plot, plot->across.high, target);
    series_end(plot);
}

void chart_pauses(FILE *to, const run *run)
{
    write_heading(to, "pauses", "Pauses over time");
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++)
        if (run->of_kind[kind].all.count)
            write_key(to, kind_classes[kind], pause_kind_names[kind]);
    if (run->target)
        write_key(to, "line target", "Target");
    plot plot;
    begin_plot(&plot, to, "The length of each pause, over time", time_axis(run), duration_axis(run));
    for (pause_kind kind = 0; kind < PAUSE_KINDS; kind++) {
        if (!run->of_kind[kind].all.count)
            continue;
        series_begin(&plot, kind_classes[kind]);
        for (size_t i = 0; i < run->pause_count; i++)
            if (run->pauses[i].kind == kind)
                series_dot(&plot, run->pauses[i].time, run->pauses[i].duration);
        series_end(&plot);
    }
    if (run->target)
        draw_targets(&plot, run);
    end_section(&plot);
}

void chart_distribution(FILE *to, const run *run)
{
    write_heading(to, "distribution", "Pause distribution");
    write_key(to, "line young", "All pauses");
    if (run->target)
        write_key(to, "line target", "Target");
    double nines = fmax(ceil(log10((double)run->pause_count)), 1);
    plot plot;
    begin_plot(&plot, to, "The length of a pause at each percentile",
               (axis){UNIT_NINES, 0, nines, "share of the pauses that are no longer"}, duration_axis(run));
    series_begin(&plot, "line young");
    for (int point = 0; point <= CURVE_POINTS; point++) {
        double position = nines * point / CURVE_POINTS;
        series_line_to(&plot, position, distribution_at(&run->all, point < CURVE_POINTS ? 1 - pow(10, -position) : 1));
    }
    series_end(&plot);
    if (run->target) {
        series_begin(&plot, "line target");
        series_line_to(&plot, 0, run->target);
        series_line_to(&plot, nines, run->target);
        series_end(&plot);
    }
    end_section(&plot);
}

/* The pauses of one column of the heap's chart. */
typedef struct heap_column {
    bool is_used, follows_gap;
    double time, before, after, capacity;
} heap_column;

static void draw_use(plot *plot, const heap_column *columns)
{
    series_begin(plot, "line thin young");
    for (const heap_column *each = columns; each < columns + COLUMNS; each++) {
        if (each->follows_gap)
            series_lift(plot);
        if (each->is_used) {
            series_line_to(plot, each->time, each->before);
            series_line_to(plot, each->time, each->after);
        }
    }
    series_end(plot);
    series_begin(plot, "line capacity");
    for (const heap_column *each = columns; each < columns + COLUMNS; each++)
        if (each->is_used)
            series_line_to(plot, each->time, each->capacity);
    series_end(plot);
}

void chart_heap(FILE *to, const run *run)
{
    write_heading(to, "heap", "Heap occupancy");
    write_key(to, "line young", "In use, before and after pauses");
    write_key(to, "line capacity", "Heap size");
    if (run->live_count)
        write_key(to, "dots mixed", "Alive");
    plot plot;
    begin_plot(&plot, to, "Memory in use, alive and available, over time", time_axis(run),
               (axis){.unit = UNIT_BYTES, .high = fmax(fmax(run->capacity, run->peak_use), run->peak_live)});
    heap_column columns[COLUMNS] = {0};
    for (size_t i = 0; i < run->pause_count; i++) {
        const pause_facts *pause = &run->pauses[i];
        heap_column *column = &columns[plot_column(&plot, pause->time, COLUMNS)];
        column->after = column->is_used ? fmin(column->after, pause->after) : pause->after;
        column->before = fmax(column->before, pause->before);
        column->capacity = fmax(column->capacity, pause->capacity);
        column->time = pause->time;
        column->follows_gap |= pause->follows_gap;
        column->is_used = true;
    }
    draw_use(&plot, columns);
    if (run->live_count) {
        series_begin(&plot, "dots mixed");
        for (size_t i = 0; i < run->live_count; i++)
            series_dot(&plot, run->live[i].time, run->live[i].bytes);
        series_end(&plot);
    }
    end_section(&plot);
}

/* A step of a rate's chart: whole intervals between pauses, together at least one column long. */
typedef struct rate_step {
    double from, to, bytes;
    bool follows_gap;
} rate_step;

static size_t gather_steps(const run *run, bool of_promotion, rate_step steps[RATE_COLUMNS + 1])
{
    double least = fmax((run->ended - run->began) / RATE_COLUMNS, 0.002);
    size_t count = 0;
    rate_step step = {.from = run->began};
    for (size_t i = 0; i < run->pause_count && count <= RATE_COLUMNS; i++) {
        const pause_facts *pause = &run->pauses[i];
        if (pause->follows_gap)
            step = (rate_step){.from = pause->time, .follows_gap = true};
        step.bytes += of_promotion ? pause->promoted : pause->allocated;
        step.to = pause->time;
        if (step.to - step.from >= least) {
            steps[count++] = step;
            step = (rate_step){.from = pause->time};
        }
    }
    return count;
}

static void chart_rate(FILE *to, const run *run, bool of_promotion)
{
    rate_step steps[RATE_COLUMNS + 1];
    size_t count = gather_steps(run, of_promotion, steps);
    double highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = fmax(highest, steps[i].bytes / (steps[i].to - steps[i].from));
    const char *classes = of_promotion ? "line marking" : "line young";
    const char *meaning = of_promotion             ? "Moved from the young generation to the old"
                          : run->counts_allocation ? "New objects"
                                                   : "Estimated from the growth between pauses";
    write_key(to, classes, meaning);
    plot plot;
    begin_plot(&plot, to, meaning, time_axis(run), (axis){.unit = UNIT_BYTES_A_SECOND, .high = highest});
    series_begin(&plot, classes);
    for (const rate_step *step = steps; step < steps + count; step++) {
        if (step->follows_gap)
            series_lift(&plot);
        series_line_to(&plot, step->from, step->bytes / (step->to - step->from));
        series_line_to(&plot, step->to, step->bytes / (step->to - step->from));
    }
    series_end(&plot);
    end_section(&plot);
}

void chart_allocation(FILE *to, const run *run)
{
    write_heading(to, "allocation", "Allocation rate");
    chart_rate(to, run, false);
}

void chart_promotion(FILE *to, const run *run)
{
    write_heading(to, "promotion", "Promotion rate");
    chart_rate(to, run, true);
}
