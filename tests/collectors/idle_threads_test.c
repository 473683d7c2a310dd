/* What blocked threads cost a pause, and that they lose nothing. */
#include "runtime/core/instance.h"
#include "safepoint/stack.h"
#include "tests/harness/product.h"

#include <semaphore.h>

enum { THREADS = 200, FRAME_BYTES = 16 * 1024, LENGTH = 5 }; /* more threads than stripes */

#define PRIVATE " -XX:+PrivateStacks "

static struct {
    sem_t go;
    atomic_int blocked[THREADS], damaged;
    cell *volatile *_Atomic inbox;
    pthread_t threads[THREADS];
} shared;

static void *await_go(void *unused)
{
    while (sem_wait(&shared.go) != 0)
        continue;
    return unused;
}

static void *idle(void *blocked)
{
    char frames[FRAME_BYTES];
    memset(frames, 1, sizeof frames);
    lull_keep_alive(frames);
    cell *volatile inbox = NULL, *list = list_new(LENGTH);
    shared.inbox = &inbox;
    *(atomic_int *)blocked = gettid();
    lull_call_blocking(await_go, NULL);
    shared.damaged += !list_intact(list, LENGTH) || (inbox && !list_intact(inbox, LENGTH));
    lull_keep_alive(frames);
    return NULL; /* NOLINT(clang-analyzer-core.StackAddressEscape): the inbox is used only while this blocks */
}

static void start_idlers(size_t count)
{
    sem_init(&shared.go, 0, 0);
    for (size_t i = 0; i < count; i++)
        shared.threads[i] = spawn(idle, &shared.blocked[i]);
    for (size_t i = 0; i < count; i++)
        await_asleep(&shared.blocked[i]);
    for (int round = 0; round < 100 && runtime_collector()->world.threads.awake.count > 1; round++)
        empty_eden(1);
    ck_assert_uint_eq(runtime_collector()->world.threads.awake.count, 1);
}

static void end_idlers(size_t count)
{
    for (size_t i = 0; i < count; i++)
        sem_post(&shared.go);
    for (size_t i = 0; i < count; i++)
        join(shared.threads[i]);
    ck_assert_int_eq(shared.damaged, 0);
}

static size_t words_of_next_pause(void)
{
    empty_eden(1);
    return (size_t)runtime_collector()->ergonomics.planner.fixed_words;
}

TEST_UNDER_ALL(a_pause_reads_the_frames_of_idle_threads_and_little_else)
{
    start_heap(_i, SMALL_HEAP VERIFY_AFTER_ONLY);
    size_t alone = words_of_next_pause();
    start_idlers(THREADS);
    size_t bytes_each = (words_of_next_pause() - alone) * sizeof(void *) / THREADS;
    ck_assert_uint_gt(bytes_each, FRAME_BYTES / (fake_stacks_are_possible() ? FRAME_BYTES : 1));
    ck_assert_uint_lt(bytes_each, FRAME_BYTES + 3 * KIB);
    shake_heap();
    end_idlers(THREADS);
    stop_heap();
}

TEST_UNDER_ALL(private_stacks_are_not_read_and_their_pins_end_with_the_wait)
{
    start_heap(_i, SMALL_HEAP PRIVATE "%s", concurrent_collect(_i));
    size_t alone = words_of_next_pause();
    start_idlers(THREADS);
    ck_assert_uint_lt(words_of_next_pause(), alone + THREADS);
    ck_assert_uint_ge(index_pool_taken(&runtime_collector()->roots.free_handles), THREADS);
    shake_heap();
    end_idlers(THREADS);
    empty_eden(1);
    ck_assert_uint_eq(index_pool_taken(&runtime_collector()->roots.free_handles), 0);
    stop_heap();
}

__attribute__((noinline)) static void post_list(void)
{
    *shared.inbox = list_new(LENGTH);
}

static void write_into_idle_stack(int collector, const char *options)
{
    start_heap(collector, SMALL_HEAP "%s", options);
    start_idlers(1);
    post_list();
    scrub_stack();
    empty_eden(2);
    shake_heap();
    end_idlers(1);
    stop_heap();
}

TEST_UNDER_ALL(an_object_that_is_written_into_an_idle_stack_is_kept)
{
    write_into_idle_stack(_i, "");
}

static void break_the_promise(int collector)
{
    write_into_idle_stack(collector, PRIVATE);
}

TEST_ONCE(the_verifier_finds_a_broken_promise)
{
    if (!fake_stacks_are_possible()) /* the inbox would not be on the stack */
        expect_abort(break_the_promise, G1, "in the stack of the blocked thread .* remove -XX:\\+PrivateStacks");
}

/* Some naps span pauses, and some end in one. */
static bool nap_with_a_list(int thread)
{
    static uint64_t seeds[MOST_STEPPERS];
    cell *list = list_new(LENGTH);
    lull_nanosleep(&(struct timespec){.tv_nsec = (long)random_below(&seeds[thread], 500000 * (thread + 1))}, NULL);
    return list_intact(list, LENGTH);
}

TEST_EACH(threads_wake_at_any_moment, 4)
{
    start_heap(_i % 2 ? CMS : G1, " -Xmx8m -Xmn256k -XX:+ExplicitGCInvokesConcurrent %s", _i / 2 ? PRIVATE : "");
    step_through_collections(MOST_STEPPERS, 20, nap_with_a_list);
    stop_heap();
}

static void count_visit(void *count, UNUSED uintptr_t object)
{
    ++*(size_t *)count;
}

TEST_ONCE(the_filter_passes_a_pointer_at_every_place_in_a_range)
{
    enum { WORDS = 70 };
    start_heap(G1, SMALL_HEAP);
    collector *gc = runtime_collector();
    const void *targets[] = {(char *)lull_alloc_bytes(MIB) + 100, (char *)lull_buffer_data(lull_buffer_new(64)) + 8};
    lull_collect(); /* the buffer is old, so it can be found outside a pause */
    size_t visits = 0, expected = 0;
    ambiguous_scan scan = {&gc->heap, &gc->direct, HOLDS_OBJECTS, count_visit, &visits, .words = 0};
    for (size_t target = 0; target < LENGTH_OF(targets); target++) {
        for (size_t place = 0; place < WORDS; place++) {
            const void *words[WORDS] = {0};
            words[place] = targets[target];
            for (size_t first = 0; first < WORDS; first++) {
                scan_range(&scan, words + first, (WORDS - 1 - first) * sizeof *words);
                expected += first <= place && place < WORDS - 1;
            }
        }
    }
    ck_assert_uint_eq(visits, expected);
    stop_heap();
}

TEST_ONCE(ranges_that_are_read_side_by_side_are_each_read_once)
{
    enum { WORDS = 20000, LONGEST = 400 };
    start_heap(G1, SMALL_HEAP);
    collector *gc = runtime_collector();
    static const void *words[WORDS];
    const char *target = (char *)lull_alloc_bytes(MIB) + 100;
    uint64_t seed = 1;
    for (uint64_t sparseness = 1; sparseness < 1000; sparseness *= 3) {
        size_t visits = 0, expected = 0;
        for (size_t i = 0; i < WORDS; i++)
            expected += (words[i] = random_below(&seed, sparseness) ? NULL : target) != NULL;
        ambiguous_scan scan = {&gc->heap, &gc->direct, HOLDS_OBJECTS, count_visit, &visits, .interleaves = true};
        for (size_t first = 0, length; first < WORDS; first += length) {
            length = random_below(&seed, LONGEST);
            scan_range(&scan, words + first, MIN(length, WORDS - first) * sizeof *words);
        }
        scan_finish(&scan);
        ck_assert_uint_eq(visits, expected);
    }
    stop_heap();
}

Suite *test_suite(void)
{
    return registered_suite("idle_threads");
}
