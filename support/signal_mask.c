#include "support/signal_mask.h"

#include "support/system_call.h"

void os_mask_signals(int how, const uint64_t *mask, uint64_t *before)
{
    SYSTEM_CALL(SYS_rt_sigprocmask, how, mask, before, sizeof *mask);
}

__thread volatile bool os_creates_plain_thread;
