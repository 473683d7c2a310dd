#include "text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static words with_unit(double value, const char *unit)
{
    words result;
    int decimals = value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value, unit);
    return result;
}

words text_size(double bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    double value = bytes / 1024;
    for (; value >= 1024 && unit < 3; unit++)
        value /= 1024;
    return with_unit(value, units[unit]);
}

words text_duration(double milliseconds)
{
    if (milliseconds >= 1000) {
        double seconds = milliseconds / 1000;
        return seconds < 600    ? with_unit(seconds, "s")
               : seconds < 7200 ? with_unit(seconds / 60, "min")
                                : with_unit(seconds / 3600, "h");
    }
    words result;
    snprintf(result.text, sizeof result.text, "%.3f ms", milliseconds);
    return result;
}

words text_date(double seconds, int zone)
{
    long long milliseconds = llround(fmax(seconds + zone, 0) * 1000);
    struct tm parts;
    gmtime_r(&(time_t){milliseconds / 1000}, &parts);
    words result;
    size_t length = strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S", &parts);
    snprintf(result.text + length, sizeof result.text - length, ".%03lld %c%02d%02d", milliseconds % 1000,
             zone < 0 ? '-' : '+', abs(zone) / 3600, abs(zone) / 60 % 60);
    return result;
}

words text_share(double part, double whole)
{
    words result;
    double percent = whole > 0 ? 100 * part / whole : 0;
    if (percent > 0 && percent < 0.01)
        return (words){"under 0.01%"};
    snprintf(result.text, sizeof result.text, "%.*f%%",
             percent == 0 || percent >= 10 ? 0
             : percent >= 1                ? 1
                                           : 2,
             percent);
    return result;
}

words text_count(double count, const char *noun)
{
    words result;
    char digits[24], *end = result.text;
    snprintf(digits, sizeof digits, "%.0f", count);
    for (size_t i = 0, length = strlen(digits); i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    snprintf(end, sizeof result.text - (size_t)(end - result.text), "%s%s%s", *noun ? " " : "", noun,
             *noun && count != 1 ? "s" : "");
    return result;
}

/* The length of the character, or 0 if it is malformed or a control. */
static size_t printable_length(const unsigned char *text)
{
    static const unsigned least[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= ' ' && *text != 0x7F;
    size_t length = *text >= 0xF8 ? 0 : *text >= 0xF0 ? 4 : *text >= 0xE0 ? 3 : *text >= 0xC0 ? 2 : 0;
    unsigned code = *text & 0x7F >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3F);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

void text_make_printable(char *text)
{
    while (*text) {
        size_t length = printable_length((unsigned char *)text);
        if (!length)
            *text++ = '?';
        text += length;
    }
}

void text_write_escaped(FILE *to, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(to, "&#%d;", *text);
        else
            fputc(*text, to);
    }
}
