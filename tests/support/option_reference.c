/* Copies docs/options.md from standard input to standard output, with its reference made anew from the table. */
#include "support/options/draft.h"
#include "support/options/value.h"

#include <stdio.h>
#include <string.h>

#define BEGINNING "<!-- `make docs` writes the following from support/options/rows.h. -->\n"
#define END "<!-- End of the generated part. -->\n"

static void print_range(const option_row *row)
{
    if (row->kind == OPTION_SWITCH || row->kind == OPTION_PATH)
        printf(row->kind == OPTION_PATH ? "a path" : "switch");
    else if (row->kind == OPTION_SIGNAL)
        printf("`SIGRTMIN+n`, `SIGRTMAX-n` or the number");
    else
        printf("%s to %s", option_print(row->kind, row->minimum).text, option_print(row->kind, row->maximum).text);
    if (row->automatic)
        printf("; %s for the default", row->automatic);
}

static void print_meaning(const option_row *row)
{
    printf("%s", row->meaning);
    if (row->replacement)
        printf(": use `%s`", row->replacement);
    if (row->needless)
        printf(": %s", row->needless);
    const char *separator = ". Only under ";
    for (collector_kind each = COLLECTOR_G1; row->used_by != BY_ALL && each <= COLLECTOR_SERIAL; each++) {
        if (row->used_by & 1U << each) {
            printf("%s%s", separator, option_collector_name(each));
            separator = ", ";
        }
    }
}

static void print_row(const option_row *row)
{
    if (row->heading)
        printf("\n## %s\n\n| Option | Default | Values | Meaning |\n|---|---|---|---|\n", row->heading);
    printf("| ");
    if (row->short_name)
        printf("`%s`, ", row->short_name);
    printf("`%s`", row->name);
    bool has_preset = row->kind != OPTION_PATH && !row->needless;
    option_printed preset = option_print(row->kind, row->preset);
    printf(" | %s | ", row->usual ? row->usual : has_preset ? preset.text : "none");
    print_range(row);
    printf(" | ");
    print_meaning(row);
    printf(" |\n");
}

int main(void)
{
    bool inside = false, replaced = false;
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        if (inside && strcmp(line, END) == 0) {
            for (option_id id = 0; id < OPTION_ROWS; id++)
                print_row(&option_table[id]);
            printf("\n");
            inside = false;
            replaced = true;
        }
        if (!inside)
            printf("%s", line);
        inside |= strcmp(line, BEGINNING) == 0;
    }
    if (!replaced)
        (void)fprintf(stderr, "The page lacks these two lines:\n" BEGINNING END);
    return !replaced || fflush(stdout) != 0;
}
