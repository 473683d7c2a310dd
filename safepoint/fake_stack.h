/* AddressSanitizer's fake stacks, which hold the address-taken locals under detect_stack_use_after_return=1.
 *
 * A fiber's frames may be in any number of them: in one for each thread that has run it or, if the program announces
 * its switches to the sanitizer, in one of its own that lull may never be shown. So frames are recognised by the
 * sanitizer's shadow memory, whichever fake stack they are in.
 *
 * The sanitizer unmaps a thread's fake stack when the thread ends. One that still has frames of parked fibers is taken
 * from the thread first, and destroyed when the last of those has gone. */
#pragma once

#include "support/basics.h"

typedef struct fake_frame {
    uintptr_t start, end;
} fake_frame;

/* A fiber's hold on one thread's fake stack, and the rest of its holds. */
typedef struct fake_loan fake_loan;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void *__asan_get_current_fake_stack(void);

HOT bool fake_stacks_are_possible(void)
{
    return __asan_get_current_fake_stack != NULL;
}

/* The rest need the sanitizer. */

/* Finds the live frame that `word` points into, if its function's real frame is between `low` and `high`. `*frame`
 * starts empty, and the one that it has already is not found again. Takes no lock. */
bool fake_frame_find(uintptr_t word, uintptr_t low, uintptr_t high, fake_frame *frame);

/* Before a thread leaves its own stack for a fiber. */
void fake_stack_offer(void);
/* Before the running fiber parks with these words: holds the fake stacks that they point into, and no others. */
void fake_loans_renew(fake_loan **loans, const uintptr_t *pointer, uintptr_t high);
void fake_loans_end(fake_loan **loans);
