/* Reading and printing an option's value. */
#pragma once

#include "support/options/table.h"

/* Reads `text`, the value in `word`, and checks its range. On failure sets the last error. */
bool option_read_value(const option_row *row, const char *word, const char *text, uint64_t *value);

typedef struct option_printed {
    char text[32];
} option_printed;

/* As a user would type it. */
option_printed option_print(option_kind kind, uint64_t value);
