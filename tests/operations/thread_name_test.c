/* A thread is reported under the name that it has now, unless it attached with one. */
#include "tests/operations/written.h"

#include <signal.h>

typedef struct token {
    long number;
} token;
LULL_TYPE(token);

static atomic_int ready, done;

static void *hold_a_token(void *given)
{
    if (given)
        lull_thread_attach(given);
    pthread_setname_np(pthread_self(), "worker-7");
    token *own = LULL_NEW(token);
    ready = 1;
    await_count(&done, 1);
    lull_keep_alive(own);
    return NULL;
}

static int write_paths(FILE *to)
{
    return lull_type_paths_write(to, "token");
}

TEST_EACH(paths_name_a_renamed_thread, 2)
{
    start_heap(G1, SMALL_HEAP);
    pthread_t thread;
    ck_assert_int_eq(lull_thread_create(&thread, NULL, hold_a_token, _i ? "given" : NULL), 0);
    await_count(&ready, 1);
    expect_text(WRITTEN(write_paths), _i ? "thread \"given\"" : "thread \"worker-7\"");
    ck_assert_int_eq(pthread_setname_np(thread, "fifteen-letters"), 0);
    expect_text(WRITTEN(write_paths), _i ? "thread \"given\"" : "thread \"fifteen-letters\"");
    done = 1;
    lull_thread_join(thread, NULL);
}

Suite *test_suite(void)
{
    return registered_suite("thread names");
}
