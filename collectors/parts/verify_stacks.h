/* The verifier's check of -XX:+PrivateStacks. What a settled stack named is pinned, so a word of it that points at no
 * object either did so when it was settled, or was written since and has lost its object. */
#pragma once

#include "collectors/parts/parts.h"

/* In a pause, after roots_retire_tlabs. The first call after a thread is settled must come before anything moves. */
void verify_private_stacks(const parts *parts, const char *moment);
