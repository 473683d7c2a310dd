/* A file descriptor that lull keeps open in the host's table, where the host may close it, as closefrom does, and use
 * its number again. One thread at a time changes it. None of these changes errno or is a cancellation point. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zero is a closed one. */
typedef struct descriptor {
    int number, mark;
    dev_t device;
    ino_t inode;
} descriptor;

/* Takes over `number`, which the caller has just opened, and moves it to a high one that is closed on exec. Any file
 * but one with O_PATH, O_ASYNC or a lease will do. On failure closes it and sets errno. A negative number, as from a
 * failed open, fails and keeps errno. */
bool descriptor_keep(descriptor *kept, int number);
/* Its number, or -1 if that no longer names the same open file. Ask before each use; it takes two system calls.
 * The child of a fork shares the open file, and gets the number too. */
int descriptor_number(const descriptor *kept);
/* Closes it, if it is still lull's. */
void descriptor_close(descriptor *kept);
