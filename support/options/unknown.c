/* Options that are not lull's: the one warning that lists the foreign ones, and the refusal that lists the rest. */
#include "support/basics.h"
#include "support/error.h"
#include "support/options/draft.h"
#include "support/options/text.h"

#include <stdio.h>
#include <string.h>

/* With more edits, a name is likelier another option than a slip: OldSize is three from NewSize. */
enum { MOST_EDITS = 2, LONGEST_ITEM = 200 };

typedef struct suggestion {
    const char *typed;
    size_t length, distance;
    const char *prefix, *name, *suffix;
} suggestion;

static void consider(suggestion *best, const char *prefix, const char *name, const char *suffix)
{
    if (!name || (strncmp(name, "Max", 3) == 0 && option_spells(best->typed, 3, "min")))
        return;
    size_t distance = option_distance(best->typed, best->length, name);
    if (distance < best->distance)
        *best = (suggestion){best->typed, best->length, distance, prefix, name, suffix};
}

static suggestion suggest(const char *name, size_t length)
{
    suggestion best = {.typed = name, .length = length, .distance = MIN(length * 2 / 5, MOST_EDITS) + 1};
    for (const option_row *row = option_table; row < option_table + OPTION_ROWS; row++) {
        bool is_switch = row->kind == OPTION_SWITCH;
        consider(&best, is_switch ? "-XX:+" : "-XX:", row->name, is_switch ? "" : "=");
        consider(&best, "-", row->short_name ? row->short_name + 1 : NULL, "");
    }
    consider(&best, "-", "Xmn", "");
    consider(&best, "-", "Xlog", "");
    consider(&best, "-", "Xloggc", ":");
    consider(&best, "-", "verbose", ":gc");
    return best;
}

/* Each item stands once, after a comma and a space. */
static void add_item(option_names *list, const char *item)
{
    size_t length = strlen(item), used = strlen(list->text);
    for (const char *found = list->text; (found = strstr(found, item)); found++)
        if (found[length] == ',' || !found[length])
            return;
    if (!list->left_out && used + length < sizeof list->text)
        stpcpy(list->text + used, item);
    else
        list->left_out++;
}

typedef struct ending {
    char text[32];
} ending;

static ending ending_of(const option_names *list)
{
    ending result = {""};
    if (list->left_out)
        (void)snprintf(result.text, sizeof result.text, " and %u more", list->left_out);
    return result;
}

void option_note_foreign(option_draft *draft, const char *word)
{
    /* Without its value, which may be a password. */
    char item[LONGEST_ITEM];
    (void)snprintf(item, sizeof item, ", %.*s", (int)MIN(strcspn(word, "="), 100), word);
    add_item(&draft->foreign, item);
}

void option_refuse_unknown(const char *word, const char *name, size_t length)
{
    suggestion best = suggest(name, length);
    if (best.name)
        error_set("Unrecognized option " OPTION_QUOTED ". Did you mean '%s%s%s'?", word, best.prefix, best.name,
                  best.suffix);
    else
        error_set("Unrecognized option " OPTION_QUOTED ": remove it, or see lull's list of options.", word);
}

void option_note_unknown(option_draft *draft, const char *word, const char *name, size_t length)
{
    suggestion best = draft->more_unknown.left_out ? (suggestion){0} : suggest(name, length);
    char item[LONGEST_ITEM];
    if (best.name)
        (void)snprintf(item, sizeof item, ", " OPTION_QUOTED " (did you mean '%s%s%s'?)", word, best.prefix, best.name,
                       best.suffix);
    else
        (void)snprintf(item, sizeof item, ", " OPTION_QUOTED, word);
    add_item(&draft->more_unknown, item);
}

static bool refuse_all(const option_draft *draft)
{
    const option_names *more = &draft->more_unknown;
    if (!*more->text)
        return error_set("%s", draft->unknown);
    const char *list = more->text + strlen(", ");
    if (strlen(draft->unknown) + sizeof " Also unrecognized: ." + strlen(list) <= ERROR_BYTES)
        return error_set("%s Also unrecognized: %s.", draft->unknown, list);
    error_warn("Also unrecognized: %s%s.", list, ending_of(more).text);
    return error_set("%s A warning on standard error lists the other unrecognized options.", draft->unknown);
}

bool option_check_known(const option_draft *draft)
{
    if (draft->values[OPTION_IgnoreUnrecognizedVMOptions])
        return true;
    if (*draft->unknown)
        return refuse_all(draft);
    if (draft->warns && *draft->foreign.text)
        error_warn("These options of the JVM mean nothing to lull, and are ignored: %s%s.",
                   draft->foreign.text + strlen(", "), ending_of(&draft->foreign).text);
    return true;
}
