/* The text that a call of lull/operations.h writes. */
#ifndef LULL_TESTS_OPERATIONS_WRITTEN_H
#define LULL_TESTS_OPERATIONS_WRITTEN_H

#include "tests/harness/product.h"

__attribute__((unused)) static char written_text[64 * KIB];

/* Valid until the next use. Fails the test if the call does. */
#define WRITTEN(call, ...)                                                     \
    ({                                                                         \
        FILE *to_ = fmemopen(written_text, sizeof written_text, "w");          \
        ck_assert_msg(call(to_, ##__VA_ARGS__) == 0, "%s", lull_last_error()); \
        ck_assert_int_eq(fclose(to_), 0);                                      \
        (const char *)written_text;                                            \
    })

#define expect_failure(result, pattern)          \
    do {                                         \
        ck_assert_int_eq(result, -1);            \
        expect_text(lull_last_error(), pattern); \
    } while (0)

#endif
