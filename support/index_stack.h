/* A stack of numbered nodes that is lock-free for any number of pushers and poppers. Its head carries a count of
 * changes, so a pop that read a stale link fails. Nodes are never unmapped, so reading that link is safe. */
#pragma once

#include "support/basics.h"

typedef _Atomic uint64_t index_stack; /* changes << 32 | the top's number; 0 is none */

/* Where the nodes' links are: that of number n lies n strides after the origin. */
typedef struct index_links {
    uintptr_t origin;
    size_t stride;
} index_links;

HOT _Atomic uint32_t *index_link(index_links links, uint32_t number)
{
    return (_Atomic uint32_t *)(links.origin + number * links.stride);
}

HOT uint64_t index_changed_head(uint64_t head, uint32_t top)
{
    return ((head >> 32) + 1) << 32 | top;
}

/* release here and acquire in the pop: a node's next owner sees its link, and all that its last one wrote. */
HOT void index_stack_push(index_stack *stack, index_links links, uint32_t number)
{
    uint64_t head = load_relaxed(*stack);
    do
        store_relaxed(*index_link(links, number), (uint32_t)head);
    while (!atomic_compare_exchange_weak_explicit(stack, &head, index_changed_head(head, number), memory_order_release,
                                                  memory_order_relaxed));
}

/* 0 if it is empty. */
HOT uint32_t index_stack_pop(index_stack *stack, index_links links)
{
    uint64_t head = atomic_load_explicit(stack, memory_order_acquire);
    while ((uint32_t)head &&
           !atomic_compare_exchange_weak_explicit(
               stack, &head, index_changed_head(head, load_relaxed(*index_link(links, (uint32_t)head))),
               memory_order_acquire, memory_order_acquire))
        continue;
    return (uint32_t)head;
}
