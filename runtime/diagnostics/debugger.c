#include "runtime/diagnostics/debugger.h"

volatile int lull_debugger_signal_;

__attribute__((noinline)) void lull_debugger_hook_(void)
{
    __asm__ volatile("" ::: "memory");
}

void debugger_announce(int stop_signal)
{
    lull_debugger_signal_ = stop_signal;
    lull_debugger_hook_();
}
