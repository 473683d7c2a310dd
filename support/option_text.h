/* Splitting options into words, and comparing words. Nothing here depends on the locale. */
#ifndef LULL_SUPPORT_OPTION_TEXT_H
#define LULL_SUPPORT_OPTION_TEXT_H

#include <stdbool.h>
#include <stddef.h>

enum { OPTION_WORD_BYTES = 2048, OPTION_TEXT_BYTES = 65536 };

/* How a message quotes what the user typed. */
#define OPTION_QUOTED "'%.100s'"

/* Copies the next word without its quotes and moves `*text` past it; the word is empty at the end of the text.
 * It holds no control character. On failure sets the last error. */
bool option_next_word(const char **text, char word[OPTION_WORD_BYTES]);

/* Moves `*text` past `prefix` if it starts with that. A typographic dash, colon, plus or equals sign matches the
 * plain one. */
bool option_skip(const char **text, const char *prefix);

/* Whether the `length` bytes at `text` spell the lower-case `name`, in any case. */
bool option_spells(const char *text, size_t length, const char *name);

/* The edits that turn the `length` bytes at `text` into `name`, not counting case. */
size_t option_distance(const char *text, size_t length, const char *name);

#endif
