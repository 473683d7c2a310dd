/* The document in typed objects. Against plain.c, pointers in objects are references, the number has left their
 * union, the items are a lull_array, and the global is a handle. */
#include "json.h"

#include <lull.h>
#include <string.h>

struct member {
    LULL_REF(struct member) next;
    LULL_REF(char) key;
    LULL_REF(json) value;
};
LULL_TYPE(struct member, next, key, value);

struct json {
    json_kind kind;
    unsigned count; /* of `items` */
    double number;
    union {
        LULL_REF(char) text;
        LULL_REF(lull_array) items;
        LULL_REF(struct member) members;
    };
};
LULL_TYPE(json, text, items, members);

static lull_handle *defaults;

bool json_start(void)
{
    return lull_init(NULL) == 0;
}

json *json_new(json_kind kind)
{
    json *value = LULL_NEW(json);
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
    char *copy = value ? lull_strdup(text) : NULL;
    if (!copy)
        return NULL;
    LULL_SET(value, text, copy);
    return value;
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
    return LULL_GET(value, text);
}

json *json_get(const json *object, const char *key)
{
    for (const struct member *each = LULL_GET(object, members); each; each = LULL_GET(each, next))
        if (strcmp(LULL_GET(each, key), key) == 0)
            return LULL_GET(each, value);
    return NULL;
}

void json_each(const json *container, json_visitor *visit, void *context)
{
    for (unsigned i = 0; i < container->count; i++)
        visit(context, NULL, lull_array_get(LULL_GET(container, items), i));
    const struct member *each = container->kind == JSON_OBJECT ? LULL_GET(container, members) : NULL;
    for (; each; each = LULL_GET(each, next))
        visit(context, LULL_GET(each, key), LULL_GET(each, value));
}

bool json_append(json *array, json *value)
{
    lull_array *items = LULL_GET(array, items);
    if (!items || array->count == lull_array_length(items)) {
        unsigned capacity = items ? 2 * array->count : 4;
        items = capacity ? lull_array_resize(items, capacity) : NULL;
        if (!items)
            return false;
        LULL_SET(array, items, items);
    }
    lull_array_set(items, array->count++, value);
    return true;
}

/* The link to the first member whose key is not less. */
static LULL_LINK(struct member) find(json *object, const char *key)
{
    LULL_LINK(struct member) link = LULL_LINK_TO(object, members);
    for (struct member *each; (each = LULL_LOAD(link)) && strcmp(LULL_GET(each, key), key) < 0;)
        link = LULL_LINK_TO(each, next);
    return link;
}

/* The member that the link leads to, or the next if that one has the key. */
static struct member *skip(LULL_LINK(struct member) link, const char *key)
{
    struct member *found = LULL_LOAD(link);
    return found && strcmp(LULL_GET(found, key), key) == 0 ? LULL_GET(found, next) : found;
}

bool json_put(json *object, const char *key, json *value)
{
    struct member *fresh = LULL_NEW(struct member);
    char *name = fresh ? lull_strdup(key) : NULL;
    if (!name)
        return false;
    LULL_SET(fresh, key, name);
    LULL_SET(fresh, value, value);
    LULL_LINK(struct member) link = find(object, key);
    LULL_SET(fresh, next, skip(link, key));
    LULL_STORE(link, fresh);
    return true;
}

void json_remove(json *object, const char *key)
{
    LULL_LINK(struct member) link = find(object, key);
    LULL_STORE(link, skip(link, key));
}

static int compare(const void *first, const void *second, void *context)
{
    (void)context;
    return strcmp(json_string(first), json_string(second));
}

bool json_sort(json *array)
{
    return !array->count || lull_array_sort(LULL_GET(array, items), array->count, compare, NULL) == 0;
}

bool json_set_defaults(json *object)
{
    lull_handle_free(defaults);
    defaults = lull_handle_new(object);
    return defaults != NULL;
}

json *json_get_or_default(const json *object, const char *key)
{
    json *value = json_get(object, key);
    return value || !defaults ? value : json_get(lull_handle_get(defaults), key);
}
