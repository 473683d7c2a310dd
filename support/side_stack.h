/* A second stack for each thread that runs fibers. Whatever needs deep frames runs there, so that a fiber's own stack
 * can be small: pauses, helping with one, formatting a message, and lull's allocator. */
#pragma once

#include "support/basics.h"

typedef struct side_stack {
    uintptr_t low, high; /* both 0 until it is mapped */
    /* During a call, the lowest word that the caller needs of the stack that it came from; otherwise null. */
    const uintptr_t *volatile departed;
    unsigned valgrind_number;
} side_stack;

/* The calling thread's, while it is on a fiber; otherwise null. */
extern __thread side_stack *side_stack_current;

bool side_stack_map(side_stack *stack);
void side_stack_unmap(side_stack *stack);

HOT bool side_stack_holds(const side_stack *stack, const void *frame)
{
    return (uintptr_t)frame >= stack->low && (uintptr_t)frame < stack->high;
}

void *side_stack_visit(side_stack *stack, void *(*call)(void *), void *argument);

/* Runs `call` on the side stack, or in place if the thread is not on a fiber. `call` does not switch fibers. */
HOT void *side_stack_call(void *(*call)(void *), void *argument)
{
    return side_stack_current ? side_stack_visit(side_stack_current, call, argument) : call(argument);
}
