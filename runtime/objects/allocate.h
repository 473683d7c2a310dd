/* Allocation's slow path, with all that it takes to find room. */
#pragma once

#include "collectors/parts/parts.h"

/* Null, with errno and the last error set, if there is none. */
void *runtime_allocate(uint64_t header, size_t bytes, space space);
