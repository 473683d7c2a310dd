/* Making a mutator of every thread, for a program whose threads can hold objects without ever calling lull. */
#pragma once

#include "runtime/core/instance.h"

/* Attaches every thread of the process but lull's own, for the rest of its life. From then on each new one is attached
 * before its start routine or, if lull does not see it start, by the next stop. The caller is attached and running.
 * Cheap once it has succeeded. On failure sets the last error. */
bool runtime_adopt_all_threads(void);
