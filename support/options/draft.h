/* The options on their way from text to `options`: what was asked for, and by whom. */
#pragma once

#include "support/options/table.h"

enum { OPTION_SENTENCE_BYTES = 512 };

/* A later source overrules an earlier one. */
typedef enum option_source { FROM_DEFAULT, FROM_PROGRAM, FROM_OPERATOR, FROM_RUNNING_PROGRAM } option_source;

typedef struct option_origin {
    uint64_t value;       /* as it was given */
    char file[96];        /* the end of its path, if it came from a file */
    option_source direct; /* the last source that gave it other than through -XX:Flags */
} option_origin;

/* A list for a message. */
typedef struct option_names {
    char text[1920];
    unsigned left_out;
} option_names;

typedef struct option_draft {
    uint64_t values[OPTION_ROWS];
    option_source sources[OPTION_ROWS];
    option_origin origins[OPTION_ROWS];
    collector_kind collector;
    char unknown[OPTION_SENTENCE_BYTES]; /* the refusal of the first unknown option */
    option_names more_unknown, foreign;

    char heap_dump_path[LOG_PATH_BYTES];

    log_settings log;
    bool log_given;
    bool verbose;                     /* -verbose:gc */
    char gc_log_path[LOG_PATH_BYTES]; /* -Xloggc */

    bool warns; /* off in a trial run, so that options that fail give no warnings */
} option_draft;

/* Takes back what was asked for. */
static inline void option_forget(option_draft *draft, option_id id)
{
    draft->values[id] = option_table[id].preset;
    draft->sources[id] = FROM_DEFAULT;
}

/* reader.c: adds the options in `text`, which may be NULL. Unknown ones wait for option_check_known. */
bool option_read(option_draft *draft, const char *text, option_source source);

/* unknown.c: `name` is the part of `word` to find a suggestion for. The first sets the last error. */
void option_refuse_unknown(const char *word, const char *name, size_t length);
void option_note_unknown(option_draft *draft, const char *word, const char *name, size_t length);
void option_note_foreign(option_draft *draft, const char *word);
/* Refuses the unknown options, or else warns of the foreign ones. */
bool option_check_known(const option_draft *draft);

/* collector.c: settles `collector`, which holds the default. */
bool option_choose_collector(option_draft *draft);
/* Forgets the options that the collector does not use, with a warning for each. */
void option_drop_unused(option_draft *draft);
const char *option_collector_name(collector_kind collector);

/* defaults.c: works out the defaults, and checks the options against each other. */
bool option_complete(option_draft *draft, const machine_facts *machine);
bool option_check_pause_interval(const option_draft *draft);

/* log.c: `text` is what follows -Xlog: in `word`. */
bool option_read_log(option_draft *draft, const char *word, const char *text);
/* Reads the path of -Xloggc. */
bool option_read_gc_log(option_draft *draft, const char *word, const char *path);
/* Turns the old log flags into settings, and removes outputs that take nothing. */
bool option_complete_log(option_draft *draft);

/* listing.c: prints each value and its origin. */
void option_list(const option_draft *draft);
