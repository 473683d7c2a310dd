/* The process's end of a connection with lull-cmd. A client can keep it waiting only for a few seconds. */
#pragma once

#include <stdint.h>

/* For command_thread_start: connects to the client with this token, and answers its command. */
void connection_serve(uint64_t token);
/* The child of a fork closes what a command in progress had open. */
void connection_after_fork(void);
