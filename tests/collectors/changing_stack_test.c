/* A stack whose words change while the signal has its thread stopped. */
#include "tests/harness/product.h"

enum { CELLS = 30000, ROUNDS = 6 }; /* the cells fill several regions */

static struct {
    _Atomic(uintptr_t) *_Atomic word; /* on the stopped thread's stack */
    _Atomic(uintptr_t) hidden;
    atomic_int started, done, word_is_unused;
} shared;

/* Never polls, so only the signal stops it. */
static void *spin_over_word(void *unused)
{
    _Atomic(uintptr_t) word = 0;
    shared.word = &word;
    shared.started++;
    while (!shared.word_is_unused)
        continue;
    return unused; /* NOLINT(clang-analyzer-core.StackAddressEscape): the word is not used once the test is done */
}

/* Not attached, so it runs through pauses. The word is a stale pointer that comes and goes. */
static void *flicker(void *unused)
{
    for (size_t turn = 0; !shared.done; turn++)
        *shared.word = turn % 2 ? 0 : ~shared.hidden;
    return unused;
}

__attribute__((noinline)) static void aim_at_middle(const cell *list)
{
    while (list->value > CELLS / 2)
        list = LULL_GET(list, next);
    shared.hidden = hide(list);
}

SIGNAL_TEST_UNDER_ALL(a_word_that_changes_during_a_pause_does_no_harm)
{
    start_heap(_i, SMALL_HEAP UNVERIFIED);
    pthread_t spinner = spawn(spin_over_word, NULL), writer;
    await_count(&shared.started, 1);
    ck_assert_int_eq(pthread_create(&writer, NULL, flicker, NULL), 0);
    for (int round = 0; round < ROUNDS; round++) {
        cell *list = list_new(CELLS);
        aim_at_middle(list);
        scrub_stack();
        empty_eden(1);
        ck_assert(list_intact(list, CELLS));
    }
    shared.done = 1;
    join(writer);
    shared.word_is_unused = 1;
    join(spinner);
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("changing_stack");
}
