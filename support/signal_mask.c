#include "support/signal_mask.h"

#include <sys/syscall.h>

void os_mask_signals(int how, const uint64_t *mask, uint64_t *before)
{
    /* Not through syscall(), which lull exports. */
#ifdef __x86_64__
    register long bytes __asm__("r10") = sizeof *mask;
    long result = SYS_rt_sigprocmask;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)how), "S"(mask), "d"(before), "r"(bytes)
                     : "rcx", "r11", "memory");
#else
    register long number __asm__("x8") = SYS_rt_sigprocmask, first __asm__("x0") = how,
                         second __asm__("x1") = (long)mask, third __asm__("x2") = (long)before,
                         bytes __asm__("x3") = sizeof *mask;
    __asm__ volatile("svc 0" : "+r"(first) : "r"(number), "r"(second), "r"(third), "r"(bytes) : "memory");
#endif
}

__thread volatile bool os_creates_plain_thread;
