/* Splitting options into words, and comparing words. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { OPTION_WORD_BYTES = 2048, OPTION_TEXT_BYTES = 65536 };

/* How a message quotes what the user typed. */
#define OPTION_QUOTED "'%.100s'"

/* Everywhere, a word that starts with # begins a comment, and a backslash may end a line. */
typedef enum option_syntax {
    SYNTAX_PLAIN,
    SYNTAX_FILE,          /* a # also ends a word */
    SYNTAX_ARGUMENT_FILE, /* also, within quotes a backslash escapes, and the line's end closes them */
} option_syntax;

typedef struct option_cursor {
    option_syntax syntax;
    const char *text, *word_start;
} option_cursor;

/* Copies the next word without its quotes, and stops just after it. The word is empty at the end of the text.
 * On failure sets the last error. */
bool option_next_word(option_cursor *cursor, char word[OPTION_WORD_BYTES]);

/* Moves `*text` past `prefix` if it starts with that. A typographic dash, colon, plus or equals sign matches the
 * plain one. */
bool option_skip(const char **text, const char *prefix);

/* Whether the `length` bytes at `text` spell the lower-case `name`, in any case. */
bool option_spells(const char *text, size_t length, const char *name);

/* The edits that turn the `length` bytes at `text` into `name`, not counting case. */
size_t option_distance(const char *text, size_t length, const char *name);
