#include "support/word_list.h"

#include "support/mapping.h"

#include <string.h>

void word_list_grow(word_list *list)
{
    size_t bytes = list->capacity * sizeof *list->words, grown = MAX(2 * bytes, 64 * KIB);
    uintptr_t *words = mapping_new(grown, "a list");
    if (!words)
        error_fatal("%s", error_last());
    if (bytes)
        memcpy(words, list->words, bytes);
    mapping_free(list->words, bytes);
    list->words = words;
    list->capacity = grown / sizeof *words;
}
