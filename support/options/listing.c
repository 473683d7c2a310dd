/* -XX:+PrintFlagsFinal, in HotSpot's columns. */
#include "support/options/draft.h"
#include "support/options/value.h"
#include "support/os.h"

#include <stdio.h>

static void print_row(const option_draft *draft, option_id id)
{
    static const char *const types[] = {
        [OPTION_SWITCH] = "bool", [OPTION_COUNT] = "uintx",   [OPTION_PERCENT] = "uintx", [OPTION_SIZE] = "size_t",
        [OPTION_SIGNAL] = "int",  [OPTION_MILLIS] = "double", [OPTION_SHARE] = "double",  [OPTION_PATH] = "ccstr"};
    static const char *const sources[] = {[FROM_PROGRAM] = "lull_init", [FROM_OPERATOR] = "LULL_OPTIONS"};
    const option_row *row = &option_table[id];
    uint64_t value = draft->values[id];
    option_printed number = option_print(row->kind == OPTION_SIZE ? OPTION_COUNT : row->kind, value);
    const char *text = row->kind == OPTION_SWITCH ? (value ? "true" : "false") : number.text;
    if (id == OPTION_HeapDumpPath)
        text = draft->heap_dump_path;
    const option_origin *origin = &draft->origins[id];
    printf("%8s %-34s = %-20s {", types[row->kind], row->name, text);
    if (draft->sources[id] == FROM_DEFAULT)
        printf("%s}\n", value == row->preset ? "default" : "ergonomic");
    else
        printf("%s%s%s%s}\n", sources[draft->sources[id]], *origin->file ? ", file " : "", origin->file,
               value == origin->value ? "" : ", ergonomic");
}

void option_list(const option_draft *draft)
{
    KEEP_ERRNO;
    printf("[Global flags]\n");
    for (option_id id = 0; id < OPTION_ROWS; id++)
        if (id != OPTION_VMOptionsFile && id != OPTION_Flags && !option_table[id].needless)
            print_row(draft, id);
    (void)fflush(stdout);
}
