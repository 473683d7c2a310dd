/* Ending a no-safepoint section that has taken the write barrier. */
#pragma once

#include "runtime/core/attach.h"

/* Makes a pause if the remembered log is too long, or assists a marking that lags behind the SATB buffers. */
void store_help_collector(collector *gc, mutator *self);

HOT void store_end_section(collector *gc, mutator *self)
{
    no_safepoint_end(self);
    if (UNLIKELY(self->has_filled_buffer))
        store_help_collector(gc, self);
}
