#include "support/side_stack.h"

#include "support/memcheck.h"
#include "support/os.h"

#include <sys/mman.h>

#define STACK_BYTES (256 * KIB) /* also for the program's signal handlers */
#define GUARD_BYTES (64 * KIB)  /* a whole page, at every page size */

__thread side_stack *side_stack_current;

bool side_stack_map(side_stack *stack)
{
    KEEP_ERRNO;
    char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED)
        return false;
    if (mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0) {
        munmap(guard, GUARD_BYTES + STACK_BYTES);
        return false;
    }
    stack->low = (uintptr_t)guard + GUARD_BYTES;
    stack->high = stack->low + STACK_BYTES;
    stack->valgrind_number = VALGRIND_STACK_REGISTER(stack->low, stack->high);
    return true;
}

void side_stack_unmap(side_stack *stack)
{
    if (!stack->low)
        return;
    VALGRIND_STACK_DEREGISTER(stack->valgrind_number);
    munmap((void *)(stack->low - GUARD_BYTES), GUARD_BYTES + STACK_BYTES);
}

/* Calls `call(argument)` with the stack pointer at `top`. Its frame pointer leads unwinders and debuggers back. */
__attribute__((visibility("hidden"))) void *side_stack_run(void *argument, void *(*call)(void *), uintptr_t top);
__asm__(".pushsection .text\n"
        ".p2align 4\n"
        ".globl side_stack_run\n"
        ".hidden side_stack_run\n"
        ".type side_stack_run, %function\n"
        "side_stack_run:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "pushq %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "movq %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "movq %rdx, %rsp\n"
        "callq *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, #-16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], #16\n"
        ".cfi_def_cfa sp, 0\n"
        ".cfi_restore x29\n"
        ".cfi_restore x30\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size side_stack_run, . - side_stack_run\n"
        ".popsection");

static void come_back(side_stack *const *stack)
{
    (*stack)->departed = NULL;
}

/* Not inlined, so that its frame lies below the registers that its caller has saved. */
__attribute__((noinline, no_sanitize("address"))) static void *depart(side_stack *stack, void *(*call)(void *),
                                                                      void *argument)
{
    __attribute__((cleanup(come_back), unused)) side_stack *visited = stack;
    stack->departed = __builtin_frame_address(0);
    return side_stack_run(argument, call, stack->high);
}

__attribute__((noinline)) void *side_stack_visit(side_stack *stack, void *(*call)(void *), void *argument)
{
    /* A signal handler on an alternate stack may have interrupted a visit. */
    if (stack->departed || side_stack_holds(stack, __builtin_frame_address(0)))
        return call(argument);
    __builtin_unwind_init();
    void *volatile result = depart(stack, call, argument); /* and no tail call */
    return result;
}
