/* Registered ranges, for lull's own use. */
#pragma once

#include "runtime/core/attach.h"

void runtime_add_range(mutator *self, root_range *range);
/* Frees the range that root_tables_remove_range finds, if there is one. */
void runtime_remove_range(uintptr_t key, uint64_t last_serial);
