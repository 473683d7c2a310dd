/* A growing array of words. It calls no allocator, so a pause may add to it. All zero is an empty one. */
#pragma once

#include "support/basics.h"

typedef struct word_list {
    uintptr_t *words;
    size_t count, capacity;
} word_list;

/* Fatal if the kernel gives no memory. */
void word_list_grow(word_list *list);

HOT void word_list_add(word_list *list, uintptr_t word)
{
    if (UNLIKELY(list->count == list->capacity))
        word_list_grow(list);
    list->words[list->count++] = word;
}

HOT void word_list_add_pair(word_list *list, uintptr_t first, uintptr_t second)
{
    word_list_add(list, first);
    word_list_add(list, second);
}

HOT uintptr_t word_list_pop(word_list *list)
{
    return list->words[--list->count];
}
