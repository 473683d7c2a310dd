/* Assertions, which only the tests' builds have. Most state the context that a function needs. */
#pragma once

#include "support/error.h"

/* What the calling thread holds or is inside. A pause's workers share its leader's context. */
enum { WORLD_LOCKED = 1, WORLD_STOPPED = 2, GATE_CLOSED = 4, IN_SLICE = 8, NO_SAFEPOINT = 16, WEAK_TABLE_LOCKED = 32 };

#ifdef LULL_ASSERTIONS
extern __thread unsigned thread_context;
#define ASSERT(condition) ((condition) ? (void)0 : error_fatal("%s:%d: %s is false", __FILE__, __LINE__, #condition))
#define CONTEXT_NOW thread_context
#define CONTEXT_ENTER(flags) (ASSERT_NOT_IN(flags), (void)(thread_context |= (flags)))
#define CONTEXT_LEAVE(flags) ((void)(thread_context &= ~(unsigned)(flags)))
#else
#define ASSERT(condition) ((void)sizeof(condition))
#define CONTEXT_NOW 0U
#define CONTEXT_ENTER(flags) ((void)(flags))
#define CONTEXT_LEAVE(flags) ((void)(flags))
#endif

/* In at least one of these contexts, and in none. */
#define ASSERT_IN(flags) ASSERT((CONTEXT_NOW & (flags)) != 0)
#define ASSERT_NOT_IN(flags) ASSERT((CONTEXT_NOW & (flags)) == 0)
