/* How near the process is to its limit on open descriptors. Neither call changes errno or any descriptor. */
#pragma once

#include <stddef.h>

enum { DESCRIPTOR_PARTS = 32 };

size_t descriptors_limit(void);
/* Estimates how many of DESCRIPTOR_PARTS equal parts of the limit are free, and stops counting at `enough`. */
unsigned descriptors_free_parts(size_t limit, unsigned enough);
