#include "support/option_text.h"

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

bool option_next_word(const char **text, char word[OPTION_WORD_BYTES])
{
    size_t length = 0;
    char quote = 0;
    word[0] = '\0';
    while (**text) {
        const char *bytes = *text;
        character next = character_at(bytes);
        *text += next.length;
        if (quote && next.plain == quote) {
            quote = 0;
        } else if (!quote && (next.plain == '"' || next.plain == '\'')) {
            quote = next.plain;
        } else if (next.plain == ' ' && (!quote || !length)) {
            if (length)
                break;
        } else if ((unsigned char)*bytes < ' ' || *bytes == 0x7F) {
            return error_set("The option that starts " OPTION_QUOTED " has a control character (0x%02X): remove it%s.",
                             word, *bytes, quote ? ", or close the quote before it" : "");
        } else if (length + next.length >= OPTION_WORD_BYTES) {
            return error_set("The option that starts " OPTION_QUOTED " is longer than the limit of %d bytes.", word,
                             OPTION_WORD_BYTES - 1);
        } else {
            memcpy(word + length, bytes, next.length);
            length += next.length;
            word[length] = '\0';
        }
    }
    return !quote || error_set("Unmatched quote in the option " OPTION_QUOTED ": close it with %c.", word, quote);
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
