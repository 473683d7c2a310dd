/* From words to the rows of the table. */
#include "support/basics.h"
#include "support/options/draft.h"
#include "support/options/file.h"
#include "support/options/foreign.h"
#include "support/options/text.h"
#include "support/options/value.h"

#include <stdio.h>
#include <string.h>

enum { MOST_FILES = 64 };

/* One text being read: that of a source, or of a file that it names. */
typedef struct reading {
    option_draft *draft;
    option_source source;
    unsigned *files_read;    /* for this source */
    const option_file *file; /* null outside files */
    bool is_flags;           /* the words have no -XX: */
    option_cursor cursor;
    bool blamed; /* the last error says where it arose */
} reading;

static bool read_text(reading *from);

/* Puts the place of the present word before the last error. */
static void blame(const reading *from)
{
    char sentence[OPTION_SENTENCE_BYTES];
    (void)snprintf(sentence, sizeof sentence, "%s", error_last());
    if (from->file) {
        unsigned line = 1;
        for (const char *each = from->file->text; each < from->cursor.word_start; each++)
            line += *each == '\n' || (*each == '\r' && each[1] != '\n');
        error_set("In %.120s, line %u: %s", from->file->path, line, sentence);
    } else if (from->source == FROM_OPERATOR) {
        error_set("In LULL_OPTIONS: %s", sentence);
    }
}

/* A later option may ask to ignore it, so the refusal waits. */
static bool note_unknown(const reading *from, const char *word, const char *name, size_t length)
{
    option_draft *draft = from->draft;
    if (*draft->unknown) {
        option_note_unknown(draft, word, name, length);
    } else {
        char earlier[OPTION_SENTENCE_BYTES];
        (void)snprintf(earlier, sizeof earlier, "%s", error_last());
        option_refuse_unknown(word, name, length);
        blame(from);
        (void)snprintf(draft->unknown, sizeof draft->unknown, "%s", error_last());
        error_set("%s", earlier);
    }
    return true;
}

/* While running, nobody pastes a JVM's options, and success would say that something has changed. */
static bool takes_foreign(const reading *from)
{
    return from->source != FROM_RUNNING_PROGRAM;
}

/* Picks the name out of a word that does not start as any option does. */
static bool note_misshapen(const reading *from, const char *word)
{
    const char *name = word;
    while (option_skip(&name, "-") || option_skip(&name, "+") || option_skip(&name, "XX") || option_skip(&name, "xx") ||
           option_skip(&name, ":"))
        continue;
    return note_unknown(from, word, name, strcspn(name, (*name | 0x20) == 'x' ? "=:0123456789" : "=:"));
}

/* The first collector that a source switches on replaces all that earlier sources said about collectors. */
static void replace_earlier_collector(option_draft *draft, option_source source)
{
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].selects && draft->sources[id] < source)
            option_forget(draft, id);
}

/* A path may have a # in it, so there it is not plainly a comment. */
static bool check_path_ends(const reading *from, const char *word)
{
    return *from->cursor.text != '#' ||
           error_set("The option " OPTION_QUOTED " runs into a #: put a space before a comment, or quote the path.",
                     word);
}

/* NOLINTBEGIN(misc-no-recursion): option_file_load limits the depth. */

static bool read_file(reading *from, const char *path, option_syntax syntax, bool is_flags)
{
    if (++*from->files_read > MOST_FILES)
        return error_set("The options file '%.200s' passes the limit of %d files.", path, MOST_FILES);
    option_file file;
    if (!option_file_load(&file, path, from->file))
        return false;
    reading inner = {from->draft, from->source, from->files_read,
                     &file,       is_flags,     .cursor = {syntax, .text = file.text}};
    from->blamed = !read_text(&inner);
    option_file_free(&file);
    return !from->blamed;
}

static bool loses_to_direct(const reading *from, option_id id)
{
    return from->is_flags && from->draft->origins[id].direct == from->source;
}

static void store(const reading *from, option_id id, uint64_t value, bool is_automatic)
{
    option_draft *draft = from->draft;
    option_origin *origin = &draft->origins[id];
    if (loses_to_direct(from, id))
        return;
    if (value && option_table[id].selects)
        replace_earlier_collector(draft, from->source);
    origin->value = draft->values[id] = value;
    draft->sources[id] = is_automatic ? FROM_DEFAULT : from->source;
    draft->log_given |= option_table[id].replacement != NULL;
    if (!from->is_flags)
        origin->direct = from->source;
    const char *path = from->file ? from->file->path : "";
    stpcpy(origin->file, path + less_or_zero(strlen(path), sizeof origin->file - 1));
}

static bool keep_dump_path(const reading *from, const char *word, const char *path)
{
    option_draft *draft = from->draft;
    if (strlen(path) >= sizeof draft->heap_dump_path)
        return error_set("The option " OPTION_QUOTED " has a path of more than %zu bytes.", word,
                         sizeof draft->heap_dump_path - 1);
    if (!loses_to_direct(from, OPTION_HeapDumpPath))
        stpcpy(draft->heap_dump_path, path);
    store(from, OPTION_HeapDumpPath, 0, false);
    return true;
}

static bool read_path(reading *from, option_id id, const char *word, const char *path)
{
    if (!*path)
        return error_set("The option " OPTION_QUOTED " needs a path, with no space before it.", word);
    return check_path_ends(from, word) &&
           (id == OPTION_HeapDumpPath ? keep_dump_path(from, word, path)
                                      : read_file(from, path, SYNTAX_FILE, id == OPTION_Flags));
}

/* `text` is the value, or the sign of a switch. */
static bool set(reading *from, option_id id, const char *word, const char *text)
{
    const option_row *row = &option_table[id];
    if (from->source == FROM_RUNNING_PROGRAM && !row->changeable)
        return error_set("The option " OPTION_QUOTED " cannot change while running: give it to lull_init or in "
                         "LULL_OPTIONS.",
                         word);
    if (row->kind == OPTION_PATH)
        return read_path(from, id, word, text);
    const char *rest = text;
    bool is_automatic = row->automatic && option_skip(&rest, row->automatic) && !*rest;
    uint64_t value = row->preset;
    if (row->kind == OPTION_SWITCH)
        value = *text == '+';
    else if (!is_automatic && !option_read_value(row, word, text, &value))
        return false;
    store(from, id, value, is_automatic);
    return true;
}

/* Moves past `name`, and the equals sign after it, if that is the whole of the option's name. */
static bool skip_name(const char **text, const char *name, bool *has_value)
{
    const char *rest = *text;
    if (!option_skip(&rest, name))
        return false;
    *has_value = option_skip(&rest, "=");
    if (!*has_value && *rest)
        return false;
    *text = rest;
    return true;
}

/* `text` is what follows -XX: in `word`. */
static bool read_long_option(reading *from, const char *word, const char *text)
{
    bool on = option_skip(&text, "+");
    bool has_sign = on || option_skip(&text, "-");
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        const option_row *row = &option_table[id];
        bool has_value;
        if (!skip_name(&text, row->name, &has_value))
            continue;
        if (row->kind == OPTION_SWITCH && (!has_sign || has_value))
            return error_set("The option " OPTION_QUOTED " is a switch: write -XX:+%s or -XX:-%s.", word, row->name,
                             row->name);
        if (row->kind != OPTION_SWITCH && has_sign)
            return error_set("The option " OPTION_QUOTED " is no switch: write -XX:%s=<value>.", word, row->name);
        return set(from, id, word, !has_sign ? text : on ? "+" : "-");
    }
    size_t length = strcspn(text, "=");
    if (!takes_foreign(from) || !option_is_foreign_flag(text, length))
        return note_unknown(from, word, text, length);
    option_note_foreign(from->draft, word);
    return true;
}

static bool read_log_option(const reading *from, const char *word)
{
    option_draft *draft = from->draft;
    const char *text = word, *verbose = word;
    bool good = true;
    if (option_skip(&text, "-Xloggc:"))
        good = check_path_ends(from, word) && option_read_gc_log(draft, word, text);
    else if (option_skip(&text, "-Xlog:") || (option_skip(&text, "-Xlog") && !*text))
        good = check_path_ends(from, word) && option_read_log(draft, word, text);
    else if (option_skip(&verbose, "-verbose:gc") && !*verbose)
        draft->verbose = true;
    else
        return note_misshapen(from, word);
    draft->log_given = true;
    return good;
}

/* An option is no argument: swallowing it would hide that it was not applied. Not inlined, which would put its buffer
 * in every frame of the recursion. */
__attribute__((noinline)) static void skip_argument(reading *from)
{
    char word[OPTION_WORD_BYTES];
    const char *text = word;
    option_cursor after = from->cursor;
    if (option_next_word(&after, word) && !option_skip(&text, "-") && !option_skip(&text, "@"))
        from->cursor = after;
}

static bool read_word(reading *from, const char *typed)
{
    const char *word = typed;
    bool takes_next = false;
    if (takes_foreign(from) && (!option_skip_versions(&word) || option_is_foreign_word(word, &takes_next))) {
        option_note_foreign(from->draft, typed);
        if (takes_next)
            skip_argument(from);
        return true;
    }
    const char *text = word;
    if (option_skip(&text, "-XX:") || from->is_flags)
        return read_long_option(from, word, text);
    if (option_skip(&text, "@"))
        return *text ? check_path_ends(from, word) && read_file(from, text, SYNTAX_ARGUMENT_FILE, false)
                     : error_set("The option '@' needs a path, with no space before it.");
    if (option_skip(&text, "-Xmn")) {
        option_skip(&text, "=");
        return set(from, OPTION_NewSize, word, text) && set(from, OPTION_MaxNewSize, word, text);
    }
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        if (option_table[id].short_name && option_skip(&text, option_table[id].short_name)) {
            option_skip(&text, "=");
            return set(from, id, word, text);
        }
    }
    return read_log_option(from, word);
}

static bool read_text(reading *from)
{
    char word[OPTION_WORD_BYTES];
    while (option_next_word(&from->cursor, word)) {
        if (!*word)
            return true;
        if (!read_word(from, word))
            break;
    }
    if (!from->blamed)
        blame(from);
    return false;
}

/* NOLINTEND(misc-no-recursion) */

bool option_read(option_draft *draft, const char *text, option_source source)
{
    unsigned files_read = 0;
    reading from = {draft, source, &files_read, .cursor = {SYNTAX_PLAIN, .text = text}};
    if (!text || strnlen(text, OPTION_TEXT_BYTES + 1) <= OPTION_TEXT_BYTES)
        return !text || read_text(&from);
    error_set("The options are longer than the limit of %d bytes.", OPTION_TEXT_BYTES);
    blame(&from);
    return false;
}
