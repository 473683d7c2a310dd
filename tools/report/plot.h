/* An SVG plot with two axes. What it writes is bounded by its size in pixels, however many values it is given. */
#ifndef LULL_REPORT_PLOT_H
#define LULL_REPORT_PLOT_H

#include <stdbool.h>
#include <stdio.h>

enum { PLOT_WIDTH = 860, PLOT_HEIGHT = 200 };

typedef enum unit {
    UNIT_SECONDS,
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_BYTES_A_SECOND,
    UNIT_MILLISECONDS, /* on a logarithmic scale */
    UNIT_NINES         /* 1 is 90%, 2 is 99% */
} unit;

typedef struct axis {
    unit unit;
    double low, high;
    const char *title; /* shown below a horizontal axis */
} axis;

typedef struct plot {
    FILE *to;
    axis across, up;
    bool is_drawing; /* the path has a point to draw a line from */
    bool dotted[PLOT_WIDTH / 3 + 1][PLOT_HEIGHT / 3 + 1];
} plot;

/* Draws the axes, widened to round figures. */
void plot_begin(plot *plot, FILE *to, const char *description, axis across, axis up);
void plot_end(const plot *plot);
/* Which of `columns` equal parts of the horizontal axis a value falls in. */
size_t plot_column(const plot *plot, double value, size_t columns);

/* A series is one path, styled by its classes. */
void series_begin(plot *plot, const char *classes);
void series_dot(plot *plot, double across, double up);
void series_line_to(plot *plot, double across, double up);
/* The next point begins another line. */
void series_lift(plot *plot);
void series_end(const plot *plot);

#endif
