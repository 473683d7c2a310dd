/* Making a mutator of every thread, for a program whose threads can hold objects without ever calling lull. */
#pragma once

#include "runtime/core/instance.h"

/* Attaches every thread of the process but lull's own, for the rest of its life, and from then on each new one before
 * its start routine. The caller is attached and running. Cheap once it has succeeded. On failure sets the last error.
 */
bool runtime_adopt_all_threads(void);
/* Afterwards: looks again, for threads that were not created through lull's pthread_create. Reads /proc. */
bool runtime_adopt_new_threads(void);
