/* Everything for a suite that tests lull through lull.h and its log. */
#ifndef LULL_TESTS_PRODUCT_H
#define LULL_TESTS_PRODUCT_H

#include "support/sanitizer.h"
#include "tests/harness/collectors.h"
#include "tests/harness/objects.h"
#include "tests/harness/output.h"
#include "tests/harness/threads.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* ThreadSanitizer keeps a record for each slot that was ever stored to, so it gets a part of the largest shapes. */
#ifdef UNDER_THREAD_SANITIZER
enum { MILLION = 50 * 1000 };
#else
enum { MILLION = 1000 * 1000 };
#endif

#define LENGTH_OF(array) (sizeof(array) / sizeof *(array))

#define expect_between(value, least, most)                                                                       \
    do {                                                                                                         \
        size_t value_ = (size_t)(value), least_ = (least), most_ = (most);                                       \
        ck_assert_msg(value_ >= least_ && value_ <= most_, "%s is %zu, not between %zu and %zu", #value, value_, \
                      least_, most_);                                                                            \
    } while (0)

#endif
