/* Tells valgrind what it cannot know. Without its header lull still builds, and valgrind then reports the scans. */
#pragma once

#if __has_include(<valgrind/memcheck.h>)
#include <valgrind/memcheck.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_DISABLE_ERROR_REPORTING ((void)0)
#define VALGRIND_ENABLE_ERROR_REPORTING ((void)0)
#define VALGRIND_MAKE_MEM_DEFINED(start, bytes) ((void)(start), (void)(bytes))
#define VALGRIND_STACK_REGISTER(low, high) 0U
#define VALGRIND_STACK_DEREGISTER(number) ((void)(number))
#endif

#include <stdint.h>

/* For a word that is examined whether or not it was ever written. The memory that it came from stays as it was. */
__attribute__((no_sanitize("address"), unused)) static uintptr_t memcheck_defined(uintptr_t word)
{
    (void)VALGRIND_MAKE_MEM_DEFINED(&word, sizeof word);
    return word;
}
