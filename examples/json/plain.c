/* The document in plain memory: malloc.c with other calls to allocate, and none to free. */
#include "json.h"

#include <lull.h>
#include <string.h>

typedef struct member member;
struct member {
    member *next;
    char *key;
    json *value;
};

struct json {
    json_kind kind;
    unsigned count, capacity; /* of `items` */
    union {
        double number;
        char *text;
        json **items;
        member *members;
    };
};

static json *defaults;

bool json_start(void)
{
    return lull_init(NULL) == 0;
}

static char *copy_of(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = lull_malloc_bytes(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

json *json_new(json_kind kind)
{
    json *value = lull_malloc(sizeof *value);
    if (value)
        value->kind = kind;
    return value;
}

json *json_new_number(double number)
{
    json *value = json_new(JSON_NUMBER);
    if (value)
        value->number = number;
    return value;
}

json *json_new_string(const char *text)
{
    json *value = json_new(JSON_STRING);
    return value && (value->text = copy_of(text)) ? value : NULL;
}

void json_free(json *value)
{
    (void)value;
}

json_kind json_kind_of(const json *value)
{
    return value->kind;
}

double json_number(const json *value)
{
    return value->number;
}

const char *json_string(const json *value)
{
    return value->text;
}

json *json_get(const json *object, const char *key)
{
    for (const member *each = object->members; each; each = each->next)
        if (strcmp(each->key, key) == 0)
            return each->value;
    return NULL;
}

void json_each(const json *container, json_visitor *visit, void *context)
{
    for (unsigned i = 0; i < container->count; i++)
        visit(context, NULL, container->items[i]);
    for (const member *each = container->kind == JSON_OBJECT ? container->members : NULL; each; each = each->next)
        visit(context, each->key, each->value);
}

bool json_append(json *array, json *value)
{
    if (array->count == array->capacity) {
        unsigned capacity = array->capacity ? 2 * array->capacity : 4;
        json **items = capacity ? lull_realloc(array->items, capacity * sizeof(json *)) : NULL;
        if (!items)
            return false;
        array->items = items;
        array->capacity = capacity;
    }
    array->items[array->count++] = value;
    return true;
}

/* The link to the first member whose key is not less. */
static member **find(json *object, const char *key)
{
    member **link = &object->members;
    while (*link && strcmp((*link)->key, key) < 0)
        link = &(*link)->next;
    return link;
}

bool json_put(json *object, const char *key, json *value)
{
    member *fresh = lull_malloc(sizeof *fresh);
    if (!fresh || !(fresh->key = copy_of(key)))
        return false;
    fresh->value = value;
    member **link = find(object, key);
    if (*link && strcmp((*link)->key, key) == 0)
        *link = (*link)->next;
    fresh->next = *link;
    *link = fresh;
    return true;
}

void json_remove(json *object, const char *key)
{
    member **link = find(object, key);
    if (*link && strcmp((*link)->key, key) == 0)
        *link = (*link)->next;
}

static int compare(const void *first, const void *second)
{
    return strcmp(json_string(*(json *const *)first), json_string(*(json *const *)second));
}

bool json_sort(json *array)
{
    if (array->count)
        qsort(array->items, array->count, sizeof(json *), compare);
    return true;
}

bool json_set_defaults(json *object)
{
    defaults = object;
    return true;
}

json *json_get_or_default(const json *object, const char *key)
{
    json *value = json_get(object, key);
    return value || !defaults ? value : json_get(defaults, key);
}
