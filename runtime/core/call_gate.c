/* The gates of LULL_BLOCKING and LULL_MANAGED in C.
 *
 * The macro calls a gate through the type of the program's function, so the compiler converts the arguments and puts
 * them where that function expects them. The gate takes every register and stack word that can hold one, changes the
 * thread's state, and passes them all on. Its record of them pins what they point into. */
#include "runtime/core/attach.h"
#include "runtime/core/nesting.h"

#include <stdarg.h>

typedef uintptr_t word;
typedef word vector __attribute__((vector_size(16)));

#ifdef __x86_64__
#define WORD_REGISTERS(X) X(0), X(1), X(2), X(3), X(4), X(5)
#define STACK_ARGUMENTS(list) (list)[0].overflow_arg_area
#else
#define WORD_REGISTERS(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)
#define STACK_ARGUMENTS(list) (list).__stack
#endif
#define VECTOR_REGISTERS(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)

/* Six parameters of the widest type that a number converts to, a complex long double. */
#define FOUR_FROM(X, i) X(i), X((i) + 1), X((i) + 2), X((i) + 3)
#define STACK_WORDS(X) \
    FOUR_FROM(X, 0), FOUR_FROM(X, 4), FOUR_FROM(X, 8), FOUR_FROM(X, 12), FOUR_FROM(X, 16), FOUR_FROM(X, 20)

#define ZERO(i) 0
#define ZERO_VECTOR(i) ((vector){0})
#define WORD_PARAMETER(i) word word_##i
#define VECTOR_PARAMETER(i) vector vector_##i
#define WORD_NAME(i) word_##i
#define VECTOR_NAME(i) vector_##i
#define SAVED_WORD(i) call->words[i]
#define SAVED_VECTOR(i) call->vectors[i]
#define SAVED_STACK(i) call->stack[i]
#define COUNT_OF(LIST) (sizeof(char[]){LIST(ZERO)})

#define PARAMETERS WORD_REGISTERS(WORD_PARAMETER), VECTOR_REGISTERS(VECTOR_PARAMETER), ...
#define ARGUMENTS WORD_REGISTERS(SAVED_WORD), VECTOR_REGISTERS(SAVED_VECTOR), STACK_WORDS(SAVED_STACK)

/* Functions here are called through other types than their own, and read their callers' frames. */
#define UNCHECKED __attribute__((no_sanitize("undefined", "address", "thread")))

typedef struct word_pair {
    word first, second;
} word_pair;

typedef struct passage {
    lull_function_ *function;
    void *(*way)(void *(*call)(void *), void *argument);
} passage;

typedef struct gated_call {
    lull_function_ *function;
    word words[COUNT_OF(WORD_REGISTERS)], stack[COUNT_OF(STACK_WORDS)];
    vector vectors[COUNT_OF(VECTOR_REGISTERS)];
    word_pair word_result;
    vector vector_result;
} gated_call;

/* The macro evaluates nothing between setting this and entering the gate. */
static __thread passage next;

/* The variadic types make these calls right for open and printf too. */
UNCHECKED static void *call_for_words(void *context)
{
    gated_call *call = context;
    call->word_result = ((word_pair(*)(word, ...))call->function)(ARGUMENTS);
    return NULL;
}

UNCHECKED static void *call_for_vector(void *context)
{
    gated_call *call = context;
    call->vector_result = ((vector(*)(word, ...))call->function)(ARGUMENTS);
    return NULL;
}

/* A fiber's first frame may be closer to the end of its stack than the longest list of arguments. */
UNCHECKED static void pass_through(gated_call *call, const volatile word *stack, void *(*make)(void *))
{
    const mutator *self = mutator_current();
    uintptr_t end = side_stack_holds(&self->side, call) ? self->side.high : self->running_high;
    size_t count = MIN(COUNT_OF(STACK_WORDS), (end - (uintptr_t)stack) / WORD);
    for (size_t i = 0; i < count; i++)
        call->stack[i] = stack[i];
    call->function = next.function;
    next.way(make, call);
}

#define DEFINE_GATE(name, type, make, result)                                                                 \
    UNCHECKED static type name(PARAMETERS)                                                                    \
    {                                                                                                         \
        gated_call call = {.words = {WORD_REGISTERS(WORD_NAME)}, .vectors = {VECTOR_REGISTERS(VECTOR_NAME)}}; \
        va_list rest;                                                                                         \
        va_start(rest, vector_7);                                                                             \
        const word *stack = STACK_ARGUMENTS(rest);                                                            \
        va_end(rest);                                                                                         \
        pass_through(&call, stack, make);                                                                     \
        return call.result;                                                                                   \
    }

DEFINE_GATE(word_gate, word_pair, call_for_words, word_result)
DEFINE_GATE(vector_gate, vector, call_for_vector, vector_result)

static void ignore(word first, ...)
{
    (void)first;
}

/* Or a dead pointer in a register that the call does not use would keep its object for as long as the call blocks. */
static void clear_argument_registers(void)
{
    void (*volatile unknown)(word, ...) = ignore;
    unknown(WORD_REGISTERS(ZERO), VECTOR_REGISTERS(ZERO_VECTOR));
}

lull_function_ *lull_gate_(bool blocks, lull_function_ *function, bool returns_floating)
{
    const mutator *self = mutator_current();
    wait_abandon(self);
    if (self ? mutator_is_safe(self) == blocks : blocks)
        return function;
    if (!self)
        runtime_enter_or_abort("enter a managed call");
    next = (passage){function, blocks ? runtime_call_blocking : self ? lull_call_managed : runtime_call_borrowed};
    clear_argument_registers();
    return returns_floating ? (lull_function_ *)vector_gate : (lull_function_ *)word_gate;
}
