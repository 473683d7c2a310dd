/* The dump that -XX:+HeapDumpOnOutOfMemoryError asks for. */
#pragma once

#include "collectors/collector.h"

/* At the start, since running out of memory is too late to learn of a wrong path. It only warns. */
void runtime_check_dump_path(const collector *gc);
/* When an allocation has failed, before the process ends for that. Keeps the last error. */
void runtime_dump_on_out_of_memory(void);
