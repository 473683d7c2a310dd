/* The commands that show and change options. They become lull_set_option's text, and it does the checking. */
#include "runtime/commands/commands.h"
#include "runtime/core/instance.h"
#include "support/log/format.h"
#include "support/options/draft.h"
#include "support/options/value.h"

#include <string.h>

/* NOLINTBEGIN(cert-err33-c): the connection checks the stream at the end, and the texts are shorter than a request. */

enum { OPTION_BYTES = COMMAND_REQUEST_BYTES + 32 };

static options options_in_force(void)
{
    options copy = instance_lock()->options;
    instance_unlock();
    return copy;
}

static void write_flag(FILE *to, const options *chosen, option_id id)
{
    const option_row *row = &option_table[id];
    uint64_t value = option_load(chosen, id);
    if (row->kind == OPTION_SWITCH)
        fprintf(to, "-XX:%c%s\n", value ? '+' : '-', row->name);
    else
        fprintf(to, "-XX:%s=%s\n", row->name, option_print(row->kind, value).text);
}

bool command_flags(const command *asked)
{
    if (asked->count > 1 && strcmp(asked->words[1], "-all") != 0) /* jcmd needs that to show as much */
        return error_set("VM.flags takes no arguments.");
    options chosen = options_in_force();
    unsigned collector = 1U << chosen.collector;
    for (option_id id = 0; id < OPTION_ROWS; id++) {
        const option_row *row = &option_table[id];
        if (row->selects == collector && (!row->has_field || chosen.collector == COLLECTOR_PARNEW))
            fprintf(asked->to, "-XX:+%s\n", row->name);
        else if (id == OPTION_HeapDumpPath && *chosen.heap_dump_path)
            fprintf(asked->to, "-XX:%s=%s\n", row->name, chosen.heap_dump_path);
        else if (row->has_field && row->used_by & collector && (!row->selects || option_load(&chosen, id)))
            write_flag(asked->to, &chosen, id);
    }
    return true;
}

static bool refuse_flag(const char *name)
{
    char names[ERROR_BYTES / 2] = "";
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (option_table[id].changeable && option_table[id].has_field)
            snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                     option_table[id].name);
    return error_set("'%.100s' is no option that can change while the process runs. These are: %s.", name, names);
}

bool command_set_flag(const command *asked)
{
    const char *name = asked->words[1], *value = asked->words[2];
    option_id id = 0;
    while (id < OPTION_ROWS && strcmp(option_table[id].name, name) != 0)
        id++;
    if (id == OPTION_ROWS || !option_table[id].changeable || !option_table[id].has_field)
        return refuse_flag(name);
    /* lull_set_option would only warn, and on the process's standard error. */
    collector_kind collector = runtime_collector()->options.collector;
    if (!(option_table[id].used_by & 1U << collector))
        return error_set("The %s collector does not use %s.", option_collector_name(collector), name);
    if (value[strspn(value, "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.,+-%")])
        return error_set("'%.100s' is no value for %s: give one word, such as 5.", value, name);
    char text[OPTION_BYTES];
    snprintf(text, sizeof text, "-XX:%s=%s", name, value);
    if (lull_set_option(text) != 0)
        return false;
    options changed = options_in_force();
    write_flag(asked->to, &changed, id);
    return true;
}

static void list_log(FILE *to)
{
    const options chosen = options_in_force();
    const log_settings *log = &chosen.log;
    if (!log->count)
        fputs("The log is off.\n", to);
    for (const log_output_settings *output = log->outputs; output < log->outputs + log->count; output++) {
        if (output->destination == LOG_TO_FILE)
            fprintf(to, "file=%s", output->path);
        else
            fputs(output->destination == LOG_TO_STDOUT ? "stdout" : "stderr", to);
        char separator = ' ';
        for (log_tags set = 0; set < LOG_TAG_SETS; set++) {
            if (output->levels[set] == LOG_OFF)
                continue;
            fputc(separator, to);
            for (const char *next = log_tag_set_names[set]; *next; next++)
                fputc(*next == ',' ? '+' : *next, to);
            fprintf(to, "=%s", log_level_names[output->levels[set]]);
            separator = ',';
        }
        fputc('\n', to);
    }
}

/* NOLINTEND(cert-err33-c) */

static bool set_log(const command *asked)
{
    static const char *const names[] = {"what=", "output=", "decorators=", "output_options="};
    const char *parts[] = {"", "", "", ""};
    for (const char *const *word = asked->words + 1; word < asked->words + asked->count; word++) {
        size_t part = 0;
        while (part < 4 && strncmp(*word, names[part], strlen(names[part])) != 0)
            part++;
        if (part == 4)
            return error_set("VM.log takes what=, output=, decorators= and output_options=, or 'disable' or 'list' "
                             "alone, and not '%.100s'.",
                             *word);
        parts[part] = *word + strlen(names[part]);
        if (strpbrk(parts[part], "\":"))
            return error_set("A setting of VM.log cannot have a colon or a quote, as '%.100s' does.", *word);
    }
    char text[OPTION_BYTES];
    (void)snprintf(text, sizeof text, "\"-Xlog:%s:%s:%s:%s\"", parts[0], parts[1], parts[2], parts[3]);
    return lull_set_option(text) == 0;
}

bool command_change_log(const command *asked)
{
    const char *only = asked->count == 1 ? "list" : asked->count == 2 ? asked->words[1] : "";
    bool good = strcmp(only, "list") == 0 ||
                (strcmp(only, "disable") == 0 ? lull_set_option("-Xlog:disable") == 0 : set_log(asked));
    if (good)
        list_log(asked->to);
    return good;
}
