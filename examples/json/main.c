/* Parses and edits ORDERS small documents, keeps the latest thousand, and prints the last three and a total. */
#include "json.h"

#include <err.h>
#include <stdlib.h>

enum { KEPT = 1000, PRINTED = 3 };

static const char order_format[] =
    "{\"id\": %ld, \"paid\": true, \"note\": null, \"customer\": {\"name\": \"Zo\\u00eb \\\"%ld\\\"\", \"city\": "
    "\"Oslo\"}, \"tags\": [\"gift\", \"t%ld\", \"express\", \"bulk\", \"fragile\"], \"lines\": [{\"sku\": \"a-1\", "
    "\"count\": 2}, {\"sku\": \"b-22\", \"count\": 1}, {\"sku\": \"c\\ud83d\\ude00\", \"count\": 0.5}]}";

static void require(bool holds)
{
    if (!holds)
        errx(1, "out of memory");
}

static json *parse(const char *text)
{
    const char *end;
    json *value = json_parse(text, &end);
    if (!value)
        errx(1, "cannot parse at '%.20s'", end);
    return value;
}

static void add_count(void *total, const char *key, const json *line)
{
    (void)key;
    *(double *)total += json_number(json_get(line, "count"));
}

static json *next_order(long number, double *total)
{
    char text[sizeof order_format + 64];
    snprintf(text, sizeof text, order_format, number, number % 97, number % 10);
    json *order = parse(text);
    json *currency = json_new_string(json_string(json_get_or_default(order, "currency")));
    require(currency && json_put(order, "currency", currency) && json_sort(json_get(order, "tags")));
    json_remove(order, "note");
    json_each(json_get(order, "lines"), add_count, total);
    return order;
}

int main(int count, char **words)
{
    char *end = NULL;
    long orders = count == 2 ? strtol(words[1], &end, 10) : 0;
    if (orders < 1 || *end)
        errx(2, "give a number of orders, such as 1000000");
    if (!json_start())
        errx(1, "cannot start: check LULL_OPTIONS");
    require(json_set_defaults(parse("{\"currency\": \"NOK\"}")));
    json *kept[KEPT] = {0};
    double total = 0;
    for (long number = 0; number < orders; number++) {
        json_free(kept[number % KEPT]);
        kept[number % KEPT] = next_order(number, &total);
    }
    for (long number = orders > PRINTED ? orders - PRINTED : 0; number < orders; number++) {
        json_write(stdout, kept[number % KEPT]);
        putchar('\n');
    }
    printf("%.1f items\n", total);
    for (size_t i = 0; i < KEPT; i++)
        json_free(kept[i]);
    require(json_set_defaults(NULL));
}
