/* Small things that every part uses. */
#pragma once

#include "support/assert.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define HOT static inline __attribute__((always_inline))
#define UNUSED __attribute__((unused))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Relaxed access, for counters, hints and cursors: values that publish no other memory. Wherever an order is needed,
 * the code spells out the atomic call and its reason. */
#define load_relaxed(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define store_relaxed(variable, value) atomic_store_explicit(&(variable), (value), memory_order_relaxed)
#define add_relaxed(variable, amount) atomic_fetch_add_explicit(&(variable), (amount), memory_order_relaxed)
#define sub_relaxed(variable, amount) atomic_fetch_sub_explicit(&(variable), (amount), memory_order_relaxed)
#define exchange_relaxed(variable, value) atomic_exchange_explicit(&(variable), (value), memory_order_relaxed)
#define cas_relaxed(variable, expected, desired)                                                      \
    atomic_compare_exchange_strong_explicit(&(variable), (expected), (desired), memory_order_relaxed, \
                                            memory_order_relaxed)

static inline size_t round_up(size_t value, size_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline size_t less_or_zero(size_t value, size_t amount)
{
    return value > amount ? value - amount : 0;
}

/* A bijection in which each bit of the result depends on all of the input. */
static inline uint64_t hash_mix(uint64_t value)
{
    value = (value ^ value >> 31) * 0x9E3779B97F4A7C15U;
    value = (value ^ value >> 29) * 0xBF58476D1CE4E5B9U;
    return value ^ value >> 32;
}

typedef void range_visitor(void *context, uintptr_t start, uintptr_t end);
