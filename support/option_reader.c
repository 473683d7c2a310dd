/* From words to the rows of the table. */
#include "support/error.h"
#include "support/option_draft.h"
#include "support/option_text.h"
#include "support/option_value.h"

#include <string.h>

void option_forget(option_draft *draft, option_id id)
{
    draft->values[id] = option_table[id].preset;
    draft->sources[id] = FROM_DEFAULT;
}

typedef struct suggestion {
    const char *typed;
    size_t length, distance;
    const char *prefix, *name, *suffix;
} suggestion;

static void consider(suggestion *best, const char *prefix, const char *name, const char *suffix)
{
    if (!name)
        return;
    size_t distance = option_distance(best->typed, best->length, name);
    if (distance < best->distance)
        *best = (suggestion){best->typed, best->length, distance, prefix, name, suffix};
}

static bool refuse_unknown(const char *word, const char *name, size_t length)
{
    suggestion best = {.typed = name, .length = length, .distance = length * 2 / 5 + 1};
    for (const option_row *row = option_table; row < option_table + OPTION_ROWS; row++) {
        bool is_switch = row->kind == OPTION_SWITCH;
        consider(&best, is_switch ? "-XX:+" : "-XX:", row->name, is_switch ? "" : "=");
        consider(&best, "-XX:", row->alias, "=");
        consider(&best, "-", row->short_name ? row->short_name + 1 : NULL, "");
    }
    consider(&best, "-", "Xlog", "");
    consider(&best, "-", "Xloggc", ":");
    consider(&best, "-", "verbose", ":gc");
    if (!best.name)
        return error_set("Unrecognized option " OPTION_QUOTED ": remove it, or see lull's list of options.", word);
    return error_set("Unrecognized option " OPTION_QUOTED ". Did you mean '%s%s%s'?", word, best.prefix, best.name,
                     best.suffix);
}

/* Picks the name out of a word that does not start as any option does. */
static bool refuse_misshapen(const char *word)
{
    const char *name = word;
    while (option_skip(&name, "-") || option_skip(&name, "+") || option_skip(&name, "XX") || option_skip(&name, "xx") ||
           option_skip(&name, ":"))
        continue;
    return refuse_unknown(word, name, strcspn(name, (*name | 0x20) == 'x' ? "=:0123456789" : "=:"));
}

/* The first collector that a source switches on replaces all that earlier sources said about collectors. */
static void replace_earlier_collector(option_draft *draft, option_source source)
{
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].selects && draft->sources[id] < source)
            option_forget(draft, id);
}

static bool check_changeable(option_id id, const char *word, option_source source)
{
    return source != FROM_RUNNING_PROGRAM || option_table[id].changeable ||
           error_set("The option " OPTION_QUOTED " cannot change while running: give it to lull_init or in "
                     "LULL_OPTIONS.",
                     word);
}

static bool set_switch(option_draft *draft, option_id id, bool on, option_source source)
{
    if (on && option_table[id].selects)
        replace_earlier_collector(draft, source);
    draft->values[id] = on;
    draft->sources[id] = source;
    draft->log_given |= option_table[id].replacement != NULL;
    return true;
}

static bool set_value(option_draft *draft, option_id id, const char *word, const char *text, option_source source)
{
    const option_row *row = &option_table[id];
    const char *rest = text;
    if (row->automatic && option_skip(&rest, row->automatic) && !*rest) {
        option_forget(draft, id);
        return true;
    }
    draft->sources[id] = source;
    return option_read_value(row, word, text, &draft->values[id]);
}

/* Moves past `name`, and the equals sign after it, if that is the whole of the option's name. */
static bool skip_name(const char **text, const char *name, bool *has_value)
{
    const char *rest = *text;
    if (!name || !option_skip(&rest, name))
        return false;
    *has_value = option_skip(&rest, "=");
    if (!*has_value && *rest)
        return false;
    *text = rest;
    return true;
}

/* `text` is what follows -XX: in `word`. */
static bool read_long_option(option_draft *draft, const char *word, const char *text, option_source source)
{
    bool on = option_skip(&text, "+");
    bool has_sign = on || option_skip(&text, "-");
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        const option_row *row = &option_table[id];
        bool has_value;
        if (!skip_name(&text, row->name, &has_value) && !skip_name(&text, row->alias, &has_value))
            continue;
        if (row->kind == OPTION_SWITCH && (!has_sign || has_value))
            return error_set("The option " OPTION_QUOTED " is a switch: write -XX:+%s or -XX:-%s.", word, row->name,
                             row->name);
        if (row->kind != OPTION_SWITCH && has_sign)
            return error_set("The option " OPTION_QUOTED " is no switch: write -XX:%s=<value>.", word, row->name);
        return check_changeable(id, word, source) &&
               (has_sign ? set_switch(draft, id, on, source) : set_value(draft, id, word, text, source));
    }
    return refuse_unknown(word, text, strcspn(text, "="));
}

static bool read_word(option_draft *draft, const char *word, option_source source)
{
    const char *text = word;
    if (option_skip(&text, "-XX:"))
        return read_long_option(draft, word, text, source);
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        if (option_table[id].short_name && option_skip(&text, option_table[id].short_name)) {
            option_skip(&text, "=");
            return check_changeable(id, word, source) && set_value(draft, id, word, text, source);
        }
    }
    draft->log_given = true;
    if (option_skip(&text, "-Xloggc:"))
        return option_read_gc_log(draft, word, text);
    if (option_skip(&text, "-Xlog:") || (option_skip(&text, "-Xlog") && !*text))
        return option_read_log(draft, word, text);
    text = word;
    if (option_skip(&text, "-verbose:gc") && !*text)
        return draft->verbose = true;
    return refuse_misshapen(word);
}

bool option_read(option_draft *draft, const char *text, option_source source)
{
    if (!text)
        return true;
    if (strnlen(text, OPTION_TEXT_BYTES + 1) > OPTION_TEXT_BYTES)
        return error_set("The options are longer than the limit of %d bytes.", OPTION_TEXT_BYTES);
    char word[OPTION_WORD_BYTES];
    do {
        if (!option_next_word(&text, word))
            return false;
    } while (*word && read_word(draft, word, source));
    return !*word;
}
