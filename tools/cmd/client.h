/* The client's side of runtime/core/command_protocol.h. Any failure ends the program with a message. */
#pragma once

#include "processes.h"

typedef struct answer {
    char *text; /* from malloc, with a zero after it */
    size_t length;
} answer;

/* Checks that the process takes commands, and joins its network namespace. Called once. */
void client_prepare(pid_t process);
/* `words` ends with a null pointer. `file` goes with them, unless it is negative. */
answer client_ask(pid_t process, char *const *words, int file);
