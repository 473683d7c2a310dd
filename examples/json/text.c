/* Parsing and writing, for all three forms: it keeps pointers only in locals. */
#include "json.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 200, SHORT_STRING = 64 };

static const char escapes[] = "\"\\/bfnrt", escaped[] = "\"\\/\b\f\n\r\t";
static const char *const literals[] = {[JSON_NULL] = "null", [JSON_FALSE] = "false", [JSON_TRUE] = "true"};

static bool take(const char **at, char wanted)
{
    while (**at == ' ' || **at == '\n' || **at == '\t' || **at == '\r')
        ++*at;
    return **at == wanted && (!wanted || ++*at);
}

/* The value of a \u escape, or 0. */
static unsigned long take_unit(const char **at)
{
    char digits[5] = "";
    if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
        return 0;
    memcpy(digits, *at + 2, 4);
    *at += 6;
    return strtoul(digits, NULL, 16);
}

/* Writes a \u escape, or a pair of them, as UTF-8. NULL if it names no character. */
static char *decode_unicode(const char **at, char *to)
{
    unsigned long code = take_unit(at);
    if (code >> 11 == 0x1B) {
        unsigned long low = take_unit(at);
        code = code >> 10 == 0x36 && low >> 10 == 0x37 ? 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF) : 0;
    }
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more ? 0xFF80U >> more | code >> 6 * more : code);
    while (more--)
        *to++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    return code ? to : NULL;
}

static bool decode(const char **at, char *to)
{
    while (to && **at != '"' && (unsigned char)**at >= ' ') {
        const char *escape = **at == '\\' && (*at)[1] ? strchr(escapes, (*at)[1]) : NULL;
        if (escape) {
            *to++ = escaped[escape - escapes];
            *at += 2;
        } else if (**at == '\\') {
            to = decode_unicode(at, to);
        } else {
            *to++ = *(*at)++;
        }
    }
    if (!to || **at != '"')
        return false;
    *to = 0;
    ++*at;
    return true;
}

/* A decoded string. Only a long one needs memory of its own. */
typedef struct string {
    char room[SHORT_STRING], *spilled;
} string;

static const char *take_string(const char **at, string *into)
{
    into->spilled = NULL;
    if (!take(at, '"'))
        return NULL;
    size_t length = 0;
    while ((*at)[length] && (*at)[length] != '"')
        length += (*at)[length] == '\\' && (*at)[length + 1] ? 2 : 1;
    char *text = length < SHORT_STRING ? into->room : (into->spilled = malloc(length + 1));
    return decode(at, text) ? text : NULL;
}

static bool take_digits(const char **at)
{
    const char *start = *at;
    while (isdigit((unsigned char)**at))
        ++*at;
    return *at > start;
}

static json *parse_number(const char **at)
{
    const char *start = *at;
    *at += **at == '-';
    bool good = **at == '0' ? ++*at != NULL : take_digits(at);
    if (good && **at == '.')
        good = ++*at && take_digits(at);
    if (good && (**at == 'e' || **at == 'E'))
        good = (*at += 1 + ((*at)[1] == '+' || (*at)[1] == '-')) && take_digits(at);
    double number = good ? strtod(start, NULL) : NAN;
    return isfinite(number) ? json_new_number(number) : NULL;
}

static json *parse_value(const char **at, int depth);

static bool parse_element(const char **at, json *container, int depth)
{
    string room = {.spilled = NULL};
    bool is_object = json_kind_of(container) == JSON_OBJECT;
    const char *key = is_object ? take_string(at, &room) : NULL;
    json *value = !is_object || (key && take(at, ':')) ? parse_value(at, depth) : NULL;
    bool added = value && (is_object ? json_put(container, key, value) : json_append(container, value));
    if (!added)
        json_free(value);
    free(room.spilled);
    return added;
}

static json *parse_container(const char **at, json_kind kind, char closer, int depth)
{
    json *container = depth <= DEEPEST ? json_new(kind) : NULL;
    if (!container || take(at, closer))
        return container;
    while (parse_element(at, container, depth)) {
        if (take(at, closer))
            return container;
        if (!take(at, ','))
            break;
    }
    json_free(container);
    return NULL;
}

static json *parse_value(const char **at, int depth)
{
    if (take(at, '['))
        return parse_container(at, JSON_ARRAY, ']', depth + 1);
    if (take(at, '{'))
        return parse_container(at, JSON_OBJECT, '}', depth + 1);
    if (**at == '"') {
        string room;
        const char *text = take_string(at, &room);
        json *value = text ? json_new_string(text) : NULL;
        free(room.spilled);
        return value;
    }
    for (json_kind kind = JSON_NULL; kind <= JSON_TRUE; kind++) {
        if (**at == *literals[kind] && strncmp(*at, literals[kind], strlen(literals[kind])) == 0) {
            *at += strlen(literals[kind]);
            return json_new(kind);
        }
    }
    return parse_number(at);
}

json *json_parse(const char *text, const char **end)
{
    *end = text;
    json *value = parse_value(end, 0);
    if (take(end, 0))
        return value;
    json_free(value);
    return NULL;
}

static void write_string(FILE *to, const char *text)
{
    putc('"', to);
    for (; *text; text++) {
        const char *special = *text == '/' ? NULL : strchr(escaped, *text);
        if (special)
            fprintf(to, "\\%c", escapes[special - escaped]);
        else
            fprintf(to, (unsigned char)*text < ' ' ? "\\u%04x" : "%c", *text);
    }
    putc('"', to);
}

typedef struct listing {
    FILE *to;
    bool has_begun;
} listing;

static void write_element(void *context, const char *key, const json *value)
{
    listing *list = context;
    if (list->has_begun)
        putc(',', list->to);
    list->has_begun = true;
    if (key) {
        write_string(list->to, key);
        putc(':', list->to);
    }
    json_write(list->to, value);
}

void json_write(FILE *to, const json *value)
{
    json_kind kind = json_kind_of(value);
    if (kind <= JSON_TRUE) {
        fputs(literals[kind], to);
    } else if (kind == JSON_NUMBER) {
        fprintf(to, "%.17g", json_number(value));
    } else if (kind == JSON_STRING) {
        write_string(to, json_string(value));
    } else {
        putc(kind == JSON_ARRAY ? '[' : '{', to);
        json_each(value, write_element, &(listing){to, false});
        putc(kind == JSON_ARRAY ? ']' : '}', to);
    }
}
