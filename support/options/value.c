#include "support/options/value.h"

#include "support/error.h"
#include "support/options/text.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

typedef unsigned __int128 wide;

/* Beyond every range, yet any unit can multiply it. */
#define TOO_LARGE ((wide)1 << 80)
#define FINEST_DIVISOR ((uint64_t)1000000000000)

typedef struct number {
    wide digits;
    uint64_t divisor;
} number;

static unsigned digit_of(char character)
{
    if (character >= '0' && character <= '9')
        return (unsigned)(character - '0');
    int letter = character | 0x20;
    return letter >= 'a' && letter <= 'f' ? (unsigned)(letter - 'a' + 10) : 16;
}

/* Decimal, with or without a fraction, or hexadecimal after 0x. */
static bool read_number(const char **text, number *result)
{
    unsigned base = option_skip(text, "0x") || option_skip(text, "0X") ? 16 : 10;
    bool in_fraction = false, has_digits = false;
    *result = (number){.divisor = 1};
    for (;; ++*text) {
        if (**text == '.' && base == 10 && !in_fraction) {
            in_fraction = true;
            continue;
        }
        unsigned digit = digit_of(**text);
        if (digit >= base)
            return has_digits;
        has_digits = true;
        if (result->digits < TOO_LARGE && result->divisor < FINEST_DIVISOR) {
            result->digits = result->digits * base + digit;
            result->divisor *= in_fraction ? 10 : 1;
        }
    }
}

/* What one of `unit` is worth in a value of this kind, or 0 if it is no such unit. */
static uint64_t worth_of(const char *unit, option_kind kind)
{
    enum {
        SIZES = 1 << OPTION_SIZE,
        AMOUNTS = SIZES | 1 << OPTION_COUNT,
        MILLIS = 1 << OPTION_MILLIS,
    };
    static const struct {
        const char *spellings[3];
        unsigned kinds;
        uint64_t worth;
    } units[] = {
        {{""}, AMOUNTS, 1},
        {{"k"}, AMOUNTS, 1ULL << 10},
        {{"m"}, AMOUNTS, 1ULL << 20},
        {{"g"}, AMOUNTS, 1ULL << 30},
        {{"t"}, AMOUNTS, 1ULL << 40},
        {{"b"}, SIZES, 1},
        {{"kb", "ki", "kib"}, SIZES, 1ULL << 10},
        {{"mb", "mi", "mib"}, SIZES, 1ULL << 20},
        {{"gb", "gi", "gib"}, SIZES, 1ULL << 30},
        {{"tb", "ti", "tib"}, SIZES, 1ULL << 40},
        {{"", "%"}, 1 << OPTION_PERCENT, 1},
        {{"", "%"}, 1 << OPTION_SHARE, OPTION_ONE},
        {{"us", "\xC2\xB5s", "\xCE\xBCs"}, MILLIS, OPTION_ONE / 1000},
        {{"", "ms"}, MILLIS, OPTION_ONE},
        {{"s"}, MILLIS, OPTION_ONE * 1000},
        {{"k"}, MILLIS, OPTION_ONE * 1024},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        for (size_t j = 0; j < 3 && units[i].spellings[j]; j++)
            if ((units[i].kinds & 1U << kind) && option_spells(unit, strlen(unit), units[i].spellings[j]))
                return units[i].worth;
    return 0;
}

static bool read_amount(const char *text, option_kind kind, uint64_t *value)
{
    number amount;
    if (!read_number(&text, &amount))
        return false;
    uint64_t worth = worth_of(text, kind);
    wide total = amount.digits * worth;
    bool must_be_whole = worth == 1 || kind == OPTION_COUNT;
    if (!worth || (must_be_whole && total % amount.divisor))
        return false;
    total /= amount.divisor;
    *value = total > UINT64_MAX ? UINT64_MAX : (uint64_t)total;
    return true;
}

static bool read_signal(const char *text, uint64_t *value)
{
    bool named = option_skip(&text, "SIG");
    bool from_first = option_skip(&text, "RTMIN");
    if (!from_first && !option_skip(&text, "RTMAX"))
        return !named && read_amount(text, OPTION_COUNT, value);
    uint64_t steps = 0;
    if (*text && !(option_skip(&text, from_first ? "+" : "-") && read_amount(text, OPTION_COUNT, &steps)))
        return false;
    *value = from_first ? (uint64_t)SIGRTMIN + steps : (uint64_t)SIGRTMAX - steps;
    return steps < NSIG;
}

bool option_read_value(const option_row *row, const char *word, const char *text, uint64_t *value)
{
    static const char *const expected[] = {
        [OPTION_COUNT] = "a whole number",
        [OPTION_PERCENT] = "a whole percentage",
        [OPTION_SIZE] = "a size",
        [OPTION_SIGNAL] = "a real-time signal, as SIGRTMIN+n or a number",
        [OPTION_MILLIS] = "a number of milliseconds",
        [OPTION_SHARE] = "a percentage",
    };
    bool is_signal = row->kind == OPTION_SIGNAL;
    uint64_t minimum = is_signal ? (uint64_t)SIGRTMIN : row->minimum;
    uint64_t maximum = is_signal ? (uint64_t)SIGRTMAX : row->maximum;
    bool readable = is_signal ? read_signal(text, value) : read_amount(text, row->kind, value);
    if (readable && *value >= minimum && *value <= maximum)
        return true;
    const char *fault = readable ? "is outside the allowed range" : *text ? "has an invalid value" : "has no value";
    return error_set("The option " OPTION_QUOTED " %s: give %s from %s to %s%s.", word, fault, expected[row->kind],
                     option_print(row->kind, minimum).text, option_print(row->kind, maximum).text,
                     *text ? "" : ", with no space before it");
}

option_printed option_print(option_kind kind, uint64_t value)
{
    static const char *const size_units[] = {"", "k", "m", "g", "t"};
    option_printed result;
    if (kind == OPTION_SWITCH) {
        stpcpy(result.text, value ? "on" : "off");
    } else if (kind == OPTION_MILLIS || kind == OPTION_SHARE) {
        int length = sprintf(result.text, "%" PRIu64 ".%06" PRIu64, value / OPTION_ONE, value % OPTION_ONE);
        while (result.text[length - 1] == '0')
            length--;
        result.text[length - (result.text[length - 1] == '.')] = '\0';
    } else {
        size_t unit = 0;
        for (; kind == OPTION_SIZE && value && value % 1024 == 0 && unit < 4; unit++)
            value /= 1024;
        sprintf(result.text, "%" PRIu64 "%s", value, size_units[unit]);
    }
    return result;
}
