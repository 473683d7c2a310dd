/* The file that a command writes. It gets its name only when it is whole, and never replaces another. Only its owner
 * may read it. Any failure ends the program with a message, and any end but SIGKILL leaves nothing behind. */
#pragma once

/* Returns its descriptor. */
int output_begin(const char *path);
void output_finish(int file, const char *path);
