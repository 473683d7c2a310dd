/* Starting lull under each collector, and making it pause. */
#ifndef LULL_TESTS_COLLECTORS_H
#define LULL_TESTS_COLLECTORS_H

#include "tests/harness/registry.h"

#include <lull.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

#define SMALL_HEAP " -Xmx32m -Xmn2m "
/* For heaps that are too big to walk three times a pause. */
#define VERIFY_AFTER_ONLY " -XX:-VerifyBeforeGC -XX:-VerifyDuringGC "
#define UNVERIFIED VERIFY_AFTER_ONLY "-XX:-VerifyAfterGC "
#define LOGGED " -Xlog:gc*=trace "

/* The index `_i` of a loop test. The concurrent collectors come first. */
enum { G1, CMS, CMS_SERIAL_YOUNG, PARALLEL, PARALLEL_SERIAL_OLD, PARNEW, SERIAL, COLLECTORS };

/* Tests that run under the collectors from `first` to `last`, or under all. */
#define TEST_UNDER(name, first, last) REGISTERED_TEST(name, first, (last) + 1, false)
#define TEST_UNDER_ALL(name) TEST_UNDER(name, G1, SERIAL)
#define SIGNAL_TEST_UNDER_ALL(name) REGISTERED_TEST(name, G1, COLLECTORS, true)

/* Starts lull with the verifier on and two workers, and captures standard output. The options override both. */
void start_heap(int collector, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Shuts lull down and returns its log. */
const char *stop_heap(void);

bool is_concurrent(int collector);
/* The option that makes lull_collect a concurrent cycle, where the collector has one. */
const char *concurrent_collect(int collector);
/* The option that keeps the generations' sizes and the tenuring rule as given, where the collector adapts them. */
const char *fixed_sizes(int collector);

void make_garbage(size_t bytes);
/* Allocates garbage until `count` more pauses have emptied eden. */
void empty_eden(unsigned count);
/* Young pauses around lull_collect: whatever may move has moved, and what was vacated has been used again. */
void shake_heap(void);
/* Erases the stale pointers that returned calls left below the caller's frame. */
void scrub_stack(void);

#endif
