/* A JSON document library. malloc.c, plain.c and typed.c are the same document in three forms; link one of them with
 * text.c. A call that allocates returns NULL or false if memory runs out. */
#ifndef JSON_H
#define JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

typedef struct json json;
typedef enum json_kind {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
} json_kind;
typedef void json_visitor(void *context, const char *key, const json *value);

/* Call it once, first. False if the memory manager does not start. */
bool json_start(void);

/* A literal, or an empty array or object. */
json *json_new(json_kind kind);
json *json_new_number(double number);
json *json_new_string(const char *text);
/* Frees a value and all that it owns. Under lull it does nothing. */
void json_free(json *value);

json_kind json_kind_of(const json *value);
double json_number(const json *value);
const char *json_string(const json *value);
json *json_get(const json *object, const char *key);
/* Visits an array's items, with no key, or an object's members in the order of their keys. */
void json_each(const json *container, json_visitor *visit, void *context);

/* The container owns the value from here on, unless the call fails. */
bool json_append(json *array, json *value);
bool json_put(json *object, const char *key, json *value);
void json_remove(json *object, const char *key);
/* Sorts an array of strings. */
bool json_sort(json *array);

/* The library keeps one document of defaults, which it owns. */
bool json_set_defaults(json *object);
/* The object's member, or else that of the defaults. */
json *json_get_or_default(const json *object, const char *key);

/* NULL also if the text is no JSON, nests deeper than 200 or holds \u0000; `*end` then tells where. */
json *json_parse(const char *text, const char **end);
void json_write(FILE *to, const json *value);

#endif
