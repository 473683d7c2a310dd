#include "support/options/table.h"

#include "support/os.h"

#define TIB (MIB * MIB)
#define ONE_HOUR (3600000 * OPTION_ONE)
#define FIELD(member) .has_field = true, .offset = offsetof(options, member)
#define RANGE(least, most) .minimum = (least), .maximum = (most)
#define ROW(identifier, value_kind, collectors, text, ...) \
    {.name = #identifier, .kind = OPTION_##value_kind, .used_by = (collectors), .meaning = (text), __VA_ARGS__},

const option_row option_table[OPTION_ROWS] = {
#include "support/options/rows.h"
};

const char *option_name(option_id id)
{
    return option_table[id].short_name ? option_table[id].short_name : option_table[id].name;
}

static bool has_fraction(const option_row *row)
{
    return row->kind == OPTION_MILLIS || row->kind == OPTION_SHARE;
}

void option_store(options *to, option_id id, uint64_t value)
{
    const option_row *row = &option_table[id];
    void *field = (char *)to + row->offset;
    if (row->kind == OPTION_SWITCH)
        *(bool *)field = value;
    else if (has_fraction(row))
        *(double *)field = (double)value / OPTION_ONE;
    else
        *(uint64_t *)field = value;
}

uint64_t option_load(const options *from, option_id id)
{
    const option_row *row = &option_table[id];
    const void *field = (const char *)from + row->offset;
    if (row->kind == OPTION_SWITCH)
        return *(const bool *)field;
    if (has_fraction(row))
        return (uint64_t)(*(const double *)field * OPTION_ONE * 2 + 1) / 2; /* to the nearest */
    return *(const uint64_t *)field;
}
