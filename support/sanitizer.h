/* Tells ThreadSanitizer about the ordering that liburcu provides. */
#pragma once

#ifdef __SANITIZE_THREAD__
#define UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#ifdef UNDER_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define sanitizer_release(address) __tsan_release(address)
#define sanitizer_acquire(address) __tsan_acquire(address)
#else
#define sanitizer_release(address) ((void)(address))
#define sanitizer_acquire(address) ((void)(address))
#endif
