/* GC.run. Under an embedder only the program's threads may collect, so its next allocation carries the command out. */
#pragma once

/* For that allocation, on a running thread. */
void command_collect_in_program(void);
