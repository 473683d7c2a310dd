/* Writing JSON to a descriptor from a snapshot's job. A failed write fails the job. */
#pragma once

#include "support/descriptor.h"

#include "support/basics.h"

typedef struct json {
    const descriptor *file;
    char *tlab;
    size_t used;
    uint64_t written;
    bool in_list; /* the next item needs a comma */
} json;

json json_open(const descriptor *file);
void json_flush(json *out);

/* Punctuation and keys. The next item is the first of its list. */
void json_raw(json *out, const char *text);
/* These three write items of a list, with the commas between them. */
void json_number(json *out, uint64_t number);
/* Bytes that are not UTF-8 become U+FFFD. */
void json_string(json *out, const char *text, size_t length);
void json_text(json *out, const char *text);

/* The length of the well-formed UTF-8 character that the text starts with, or 0. */
size_t utf8_character_bytes(const char *text, size_t length);
