/* The part of marking that grows with the threads and the regions, which a pause's workers share. */
#pragma once

#include "collectors/parts/parts.h"

/* When marking starts, before a scan of the roots counts them anew. */
void roots_forget_old_ambiguous_pins(const parts *parts);
/* In a pause, while marking: greys the old objects that ambiguous roots name. */
void roots_grey_ambiguous(const parts *parts, bool counts_pins);
