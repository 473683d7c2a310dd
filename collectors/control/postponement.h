/* Postponing a young pause until a crowd of threads is at rest.
 *
 * Every thread that wakes during a pause has to sleep and be woken again, and takes the processor from the leader
 * meanwhile. In a burst of hundreds, that costs several times the pause. And each of them needs a TLAB for the little
 * that it allocates, which would soon use up a small eden. So when eden is full, the threads of a crowd may overdraw it
 * by a few small TLABs each, and the service thread leads the pause as soon as none has woken for a moment. A thread
 * that allocates more than its share, or finds the overdraft used up, leads it as usual.
 *
 * The atomics are relaxed: they only decide when the pause comes. */
#pragma once

#include "collectors/collector.h"

#define SMALLEST_TLAB (2 * KIB)

/* In a no-safepoint section, when eden is full: whether the thread may have another TLAB of the smallest size. */
bool postponement_grant(collector *gc, const mutator *thread, size_t bytes);
/* For the service thread. Waits until the crowd is at rest, and returns whether a postponed pause is due. */
bool postponement_await(collector *gc);
