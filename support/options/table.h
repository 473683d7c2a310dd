/* The table of options, whose rows are in rows.h. */
#pragma once

#include "support/options/values.h"

#include <stddef.h>

typedef enum option_kind {
    OPTION_SWITCH,  /* a bool */
    OPTION_COUNT,   /* this and the next three are uint64_t */
    OPTION_PERCENT, /* whole */
    OPTION_SIZE,
    OPTION_SIGNAL,
    OPTION_MILLIS, /* this and the next are double, and millionths until they are stored */
    OPTION_SHARE,  /* a percentage with a fraction */
    OPTION_PATH,
} option_kind;

#define OPTION_ONE ((uint64_t)1000000)

enum {
    BY_G1 = 1 << COLLECTOR_G1,
    BY_CMS = 1 << COLLECTOR_CMS,
    BY_PARALLEL = 1 << COLLECTOR_PARALLEL,
    BY_PARNEW = 1 << COLLECTOR_PARNEW,
    BY_SERIAL = 1 << COLLECTOR_SERIAL,
    BY_ALL = BY_G1 | BY_CMS | BY_PARALLEL | BY_PARNEW | BY_SERIAL
};

typedef struct option_row {
    const char *name;       /* after -XX: */
    const char *short_name; /* such as -Xmx, which the value follows directly */
    option_kind kind;
    unsigned used_by;
    uint64_t minimum, maximum;
    uint64_t preset;       /* the default, unless defaults.c works one out */
    const char *automatic; /* a value that asks for the default */
    bool has_field;        /* in `options`, at `offset` */
    size_t offset;
    bool changeable;         /* while running */
    unsigned selects;        /* the collector that this switch chooses */
    const char *replacement; /* for one of HotSpot's old log flags */
    const char *needless;    /* why it has no effect */

    /* For the manual. */
    const char *meaning;
    const char *usual;   /* the default, where `preset` does not tell */
    const char *heading; /* of the section that starts here */
} option_row;

typedef enum option_id {
#define ROW(name, ...) OPTION_##name,
#include "support/options/rows.h"
#undef ROW
    OPTION_ROWS
} option_id;

extern const option_row option_table[OPTION_ROWS];

/* The name that messages use: the short one if there is one. */
const char *option_name(option_id id);

/* Moves a value to and from the row's field. */
void option_store(options *to, option_id id, uint64_t value);
uint64_t option_load(const options *from, option_id id);
