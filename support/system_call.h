/* System calls that go round libc, and so round lull's own `syscall`, which would make the thread safe. None changes
 * errno or is a cancellation point. */
#pragma once

#include <sys/syscall.h>

/* Returns the result, or an error number negated. */
static inline long system_call_with(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long call __asm__("x8") = number, first __asm__("x0") = a, second __asm__("x1") = b,
                       third __asm__("x2") = c, fourth __asm__("x3") = d, fifth __asm__("x4") = e,
                       sixth __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(first)
                     : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "memory");
    return first;
#endif
}

/* The same, with a number and up to six integers or pointers. */
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    system_call_with(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
