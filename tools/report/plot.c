#include "plot.h"

#include <math.h>
#include <string.h>

enum { LEFT = 84, TOP = 12, RIGHT = 44, BOTTOM = 52, MOST_TICKS = 32 };

/* The unit in which an axis is labelled, and the distance between its labels. */
typedef struct scale {
    double size, step;
    const char *name;
} scale;

/* 1, 2 or 5 times a power of ten. */
static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static scale choose_scale(const axis *axis, double ticks)
{
    static const char *const sizes[2][4] = {{" KiB", " MiB", " GiB", " TiB"}, {" KiB/s", " MiB/s", " GiB/s", " TiB/s"}};
    double range = axis->high - axis->low;
    scale result = {1, 1, ""};
    if (axis->unit == UNIT_MILLISECONDS || axis->unit == UNIT_NINES)
        return result;
    if (axis->unit == UNIT_SECONDS) {
        result = range > 36000 ? (scale){3600, 0, " h"} : range > 600 ? (scale){60, 0, " min"} : (scale){1, 0, " s"};
    } else if (axis->unit != UNIT_COUNT) {
        int power = (int)fmin(fmax(floor(log2(range / 2) / 10), 1), 4);
        result = (scale){pow(1024, power), 0, sizes[axis->unit == UNIT_BYTES_A_SECOND][power - 1]};
    }
    result.step = result.size * round_step(range / result.size / ticks);
    if (axis->unit == UNIT_COUNT)
        result.step = fmax(result.step, 1);
    return result;
}

/* A logarithmic axis holds exponents. */
static double share_of(const axis *axis, double value)
{
    if (axis->unit == UNIT_MILLISECONDS)
        value = log10(fmax(value, 1e-3));
    return fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

static void write_label(FILE *to, const axis *axis, scale scale, double value)
{
    if (axis->unit == UNIT_MILLISECONDS)
        fprintf(to, value < 3 ? "%g ms" : "%g s", pow(10, value < 3 ? value : value - 3));
    else if (axis->unit == UNIT_NINES)
        fprintf(to, "%.10g%%", 100 - 100 * pow(10, -value));
    else
        fprintf(to, "%.10g%s", value / scale.size, scale.name);
}

static void write_ticks(FILE *to, const axis *axis, scale scale, bool is_upright)
{
    double first = ceil(axis->low / scale.step - 1e-9);
    for (int tick = 0; tick < MOST_TICKS; tick++) {
        double value = (first + tick) * scale.step, share = (value - axis->low) / (axis->high - axis->low);
        if (share > 1 + 1e-9)
            break;
        if (is_upright)
            fprintf(to, "<path class='grid' d='M0 %.1fh%d'/><text class='up' x='-8' y='%.1f'>",
                    (1 - share) * PLOT_HEIGHT, PLOT_WIDTH, (1 - share) * PLOT_HEIGHT + 4);
        else
            fprintf(to, "<path class='grid' d='M%.1f 0v%d'/><text x='%.1f' y='%d'>", share * PLOT_WIDTH,
                    PLOT_HEIGHT + 4, share * PLOT_WIDTH, PLOT_HEIGHT + 23);
        write_label(to, axis, scale, value);
        fputs("</text>\n", to);
    }
}

void plot_begin(plot *plot, FILE *to, const char *description, axis across, axis up)
{
    across.high = fmax(across.high, across.low + fmax(across.unit == UNIT_SECONDS ? 0.01 : 1, across.low * 1e-9));
    if (up.unit == UNIT_MILLISECONDS) {
        up.low = floor(log10(fmax(up.low, 1e-3)));
        up.high = fmax(ceil(log10(fmax(up.high, 1e-3) * 1.01)), up.low + 1);
    } else {
        up.high = fmax(up.high, 1024);
    }
    scale upright = choose_scale(&up, 5);
    up.high = ceil(up.high / upright.step) * upright.step;
    *plot = (struct plot){.to = to, .across = across, .up = up};
    fprintf(to, "<div class='scroll'><svg role='img' aria-label='%s' viewBox='%d %d %d %d'>\n", description, -LEFT,
            -TOP, LEFT + PLOT_WIDTH + RIGHT, TOP + PLOT_HEIGHT + BOTTOM);
    write_ticks(to, &up, upright, true);
    write_ticks(to, &across, choose_scale(&across, 10), false);
    fprintf(to, "<text x='%d' y='%d'>%s</text>\n", PLOT_WIDTH / 2, PLOT_HEIGHT + 43, across.title);
}

void plot_end(const plot *plot)
{
    fputs("</svg></div>\n", plot->to);
}

size_t plot_column(const plot *plot, double value, size_t columns)
{
    return (size_t)fmin(share_of(&plot->across, value) * (double)columns, (double)columns - 1);
}

void series_begin(plot *plot, const char *classes)
{
    memset(plot->dotted, 0, sizeof plot->dotted);
    plot->is_drawing = false;
    fprintf(plot->to, "<path class='series %s' d='", classes);
}

/* A dot is a line of no length with round ends. Of those that would cover each other, only the first is drawn. */
void series_dot(plot *plot, double across, double up)
{
    double x = share_of(&plot->across, across) * PLOT_WIDTH, y = (1 - share_of(&plot->up, up)) * PLOT_HEIGHT;
    bool *dotted = &plot->dotted[(size_t)x / 3][(size_t)y / 3];
    if (!*dotted)
        fprintf(plot->to, "M%.0f %.1fh0", x, y);
    *dotted = true;
}

void series_line_to(plot *plot, double across, double up)
{
    double x = share_of(&plot->across, across) * PLOT_WIDTH, y = (1 - share_of(&plot->up, up)) * PLOT_HEIGHT;
    fprintf(plot->to, "%c%.1f %.1f", plot->is_drawing ? 'L' : 'M', x, y);
    plot->is_drawing = true;
}

void series_lift(plot *plot)
{
    plot->is_drawing = false;
}

void series_end(const plot *plot)
{
    fputs("'/>\n", plot->to);
}
