/* Keeps cleaners from starting once exit has begun, because its handlers tear down what they would call. */
#pragma once

#include <stdbool.h>

/* Says that exit begins. Waits a moment for a cleaner that is running. */
void exit_announce(void);
/* With the instance's lock, before the first cleaner. */
void exit_watch(void);
/* After any exit handler has been registered. */
void exit_note_handler(void);
bool exit_has_begun(void);

/* Round each cleaner, on the one thread that runs them. False if it may not start, and then no exit_release follows. */
bool exit_hold(void);
void exit_release(void);
/* In the child of a fork that lacks that thread. */
void exit_forget_hold(void);
