#include "support/options/text.h"

#include "support/error.h"

#include <stdint.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

/* What web pages and word processors put in place of a plain character. */
static const struct {
    uint16_t first, last;
    char plain;
} look_alikes[] = {
    {'\t', '\r', ' '},     {0x00A0, 0x00A0, ' '}, {0x2000, 0x200B, ' '}, {0x2028, 0x2029, ' '},  {0x202F, 0x202F, ' '},
    {0x3000, 0x3000, ' '}, {0xFEFF, 0xFEFF, ' '}, {0x2010, 0x2015, '-'}, {0x2212, 0x2212, '-'},  {0xFF0D, 0xFF0D, '-'},
    {0xFF1A, 0xFF1A, ':'}, {0xFF0B, 0xFF0B, '+'}, {0xFF1D, 0xFF1D, '='}, {0x2018, 0x2019, '\''}, {0x201C, 0x201E, '"'},
    {0xFF20, 0xFF20, '@'}, {0xFF0A, 0xFF0A, '*'}, {0xFF0C, 0xFF0C, ','},
};

typedef struct character {
    char plain; /* or the first byte, if it looks like nothing plain */
    size_t length;
} character;

static bool continues(unsigned char byte)
{
    return (byte & 0xC0) == 0x80;
}

static character character_at(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned code = bytes[0] < 0x80 ? bytes[0] : 0;
    size_t length = 1;
    if ((bytes[0] & 0xE0) == 0xC0 && continues(bytes[1])) {
        code = (bytes[0] & 0x1FU) << 6 | (bytes[1] & 0x3FU);
        length = 2;
    } else if ((bytes[0] & 0xF0) == 0xE0 && continues(bytes[1]) && continues(bytes[2])) {
        code = (bytes[0] & 0x0FU) << 12 | (bytes[1] & 0x3FU) << 6 | (bytes[2] & 0x3FU);
        length = 3;
    }
    for (size_t i = 0; i < sizeof look_alikes / sizeof *look_alikes; i++)
        if (code >= look_alikes[i].first && code <= look_alikes[i].last)
            return (character){look_alikes[i].plain, length};
    return (character){text[0], length};
}

static bool ends_line(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Moves past a backslash at the end of a line and, within quotes, the next line's indentation. */
static bool skip_continuation(const char **text, bool quoted)
{
    if (**text != '\\')
        return false;
    const char *rest = *text + 1 + strspn(*text + 1, " \t");
    if (*rest && !ends_line(*rest))
        return false;
    *text = quoted ? rest + strspn(rest, " \t\r\n") : rest;
    return true;
}

static void skip_gaps(const char **text)
{
    for (;;) {
        if (**text == '#')
            *text += strcspn(*text, "\r\n");
        else if (!option_skip(text, " ") && !skip_continuation(text, false))
            return;
    }
}

static bool append(char word[OPTION_WORD_BYTES], size_t *length, const char *bytes, size_t count, char quote)
{
    if ((unsigned char)*bytes < ' ' || *bytes == 0x7F)
        return error_set("The option that starts " OPTION_QUOTED " has a control character (0x%02X): remove it%s.",
                         word, *bytes, quote ? ", or close the quote before it" : "");
    if (*length + count >= OPTION_WORD_BYTES)
        return error_set("The option that starts " OPTION_QUOTED " is longer than the limit of %d bytes.", word,
                         OPTION_WORD_BYTES - 1);
    *(char *)mempcpy(word + *length, bytes, count) = '\0';
    *length += count;
    return true;
}

/* The word is empty if it was a pair of quotes. */
static bool read_word(option_cursor *cursor, char word[OPTION_WORD_BYTES])
{
    size_t length = 0;
    char quote = 0;
    while (*cursor->text) {
        bool escapes = quote && cursor->syntax == SYNTAX_ARGUMENT_FILE;
        if (escapes && ends_line(*cursor->text))
            break;
        if ((escapes || !quote) && skip_continuation(&cursor->text, quote))
            continue;
        bool is_escaped = escapes && *cursor->text == '\\';
        const char *bytes = cursor->text + is_escaped;
        character next = character_at(bytes);
        if (!quote && (next.plain == ' ' || (next.plain == '#' && cursor->syntax != SYNTAX_PLAIN)))
            break;
        cursor->text = bytes + next.length;
        if (is_escaped && strchr("fnrt", *bytes))
            return error_set("The option that starts " OPTION_QUOTED " has a control character (\\%c): remove it, or "
                             "double the backslash.",
                             word, *bytes);
        if (!is_escaped && (quote ? next.plain == quote : next.plain == '"' || next.plain == '\''))
            quote = (char)(quote ? 0 : next.plain);
        else if ((next.plain != ' ' || length) && !append(word, &length, bytes, next.length, quote))
            return false;
    }
    return !quote || cursor->syntax == SYNTAX_ARGUMENT_FILE ||
           error_set("Unmatched quote in the option " OPTION_QUOTED ": close it with %c.", word, quote);
}

bool option_next_word(option_cursor *cursor, char word[OPTION_WORD_BYTES])
{
    word[0] = '\0';
    do {
        skip_gaps(&cursor->text);
        cursor->word_start = cursor->text;
        if (!read_word(cursor, word))
            return false;
    } while (!*word && *cursor->text);
    return true;
}

bool option_skip(const char **text, const char *prefix)
{
    const char *rest = *text;
    for (; *prefix; prefix++) {
        character next = character_at(rest);
        if (next.plain != *prefix)
            return false;
        rest += next.length;
    }
    *text = rest;
    return true;
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool option_spells(const char *text, size_t length, const char *name)
{
    for (size_t i = 0; i < length; i++)
        if (!name[i] || lower(text[i]) != name[i])
            return false;
    return !name[length];
}

static size_t smaller(size_t first, size_t second)
{
    return first < second ? first : second;
}

size_t option_distance(const char *text, size_t length, const char *name)
{
    size_t columns = strnlen(name, LONGEST_NAME);
    size_t row[LONGEST_NAME + 1];
    for (size_t column = 0; column <= columns; column++)
        row[column] = column;
    for (size_t i = 0; i < length; i++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= columns; column++) {
            size_t replaced = diagonal + (lower(text[i]) != lower(name[column - 1]));
            diagonal = row[column];
            row[column] = smaller(replaced, smaller(row[column], row[column - 1]) + 1);
        }
    }
    return row[columns];
}
