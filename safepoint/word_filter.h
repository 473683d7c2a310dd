/* A vector test for whether a block of words may hold an address in a range. It compares bits 16 to 47, for which the
 * baseline instructions of both architectures suffice, and keeps up with memory. */
#pragma once

#include "support/basics.h"

enum { FILTER_WORDS = 16, FILTER_SHIFT = 16 };

typedef uint64_t filter_words __attribute__((vector_size(16), aligned(8), may_alias));
typedef uint32_t filter_lanes __attribute__((vector_size(16)));
typedef int32_t filter_signed __attribute__((vector_size(16)));

/* Both are offset by half the lanes' range, which turns the unsigned comparison into a signed one. */
typedef struct word_filter {
    filter_lanes low;
    filter_signed span;
} word_filter;

/* Passes every word from `low` to `high`, both included, and a few others. */
static inline word_filter word_filter_for(uintptr_t low, uintptr_t high)
{
    uint32_t first = (uint32_t)(low >> FILTER_SHIFT) ^ 1U << 31;
    int32_t span = (int32_t)((uint32_t)MIN((high >> FILTER_SHIFT) - (low >> FILTER_SHIFT), UINT32_MAX) ^ 1U << 31);
    return (word_filter){{first, first, first, first}, {span, span, span, span}};
}

/* For the low lane of each word: all ones if the word is outside the range. */
#define WORD_FILTER_REJECTS(filter, words) \
    ((filter_signed)((filter_lanes)((words) >> FILTER_SHIFT) - (filter).low) > (filter).span)
