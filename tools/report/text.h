/* Figures and names as they are shown. */
#ifndef LULL_REPORT_TEXT_H
#define LULL_REPORT_TEXT_H

#include <stddef.h>
#include <stdio.h>

/* Returned by value, so that one printf can take several. */
typedef struct words {
    char text[64];
} words;

words text_size(double bytes);
words text_duration(double milliseconds);
/* "2026-01-02 03:04:05.678 +0100", from seconds since 1970 and seconds east of Greenwich. */
words text_date(double seconds, int zone);
words text_share(double part, double whole);
/* "1 pause", "1,234 pauses". An empty noun gives the bare number. */
words text_count(double count, const char *noun);

/* Replaces control characters, and bytes that are not UTF-8, with "?". */
void text_make_printable(char *text);
void text_write_escaped(FILE *to, const char *text);

#endif
