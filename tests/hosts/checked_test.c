/* -DLULL_CHECKED: each mistake aborts with its place and its remedy, and correct programs pass. */
#define LULL_CHECKED
#include "tests/harness/product.h"

#include <sys/mman.h>

typedef struct pair {
    LULL_REF(cell) listed;
    LULL_REF(cell) forgotten;
} pair;
LULL_TYPE(pair, listed);

typedef struct row {
    size_t length;
    pair pairs[];
} row, untraced_row;
LULL_TYPE_TAIL(row, pairs, pair);
LULL_TYPE(untraced_row);

/* The child says here on which line it expects to abort. */
static int *expected_line;
#define WRONG(...) (*expected_line = __LINE__, (void)(__VA_ARGS__))

enum { YOUNG, OLD, LARGE, SPACES };
static int home;

#define NEW(T, extra_bytes) ((T *)settle(LULL_NEW_SIZED(T, home == LARGE ? 40000 : (extra_bytes))))

static void *settle(void *object)
{
    if (home == OLD)
        lull_collect();
    static const lull_space spaces[] = {LULL_SPACE_EDEN, LULL_SPACE_OLD, LULL_SPACE_LARGE};
    ck_assert_int_eq(lull_space_of(object), spaces[home]);
    return object;
}

static void *read_next(void *list)
{
    WRONG(LULL_GET((cell *)list, next));
    return NULL;
}

static void *read_slot(void *array)
{
    WRONG(lull_array_get(array, 0));
    return NULL;
}

static void *read_handle(void *handle)
{
    WRONG(lull_handle_get(handle));
    return NULL;
}

static void *read_next_of_hidden(void *hidden)
{
    return read_next(UNHIDE((uintptr_t)hidden));
}

/* An object as its argument would attach the thread. */
static void in_plain_thread(void *(*start)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, start, (void *)hide(argument));
    LULL_BLOCKING(pthread_join, thread, NULL);
}

static lull_handle *freed_handle(void)
{
    lull_handle *handle = lull_handle_new(NEW(cell, 0));
    lull_handle_free(handle);
    for (int i = 0; i < 100; i++) /* one of these would take its place */
        lull_handle_new(NULL);
    return handle;
}

/* A stale pointer leads to unused memory, such as the middle of this heap. */
static void *vacated(void)
{
    return (char *)lull_alloc_bytes(8) + 16 * MIB;
}

static ucontext_t scheduler, waiter;
static cell *waiters_local;

/* AddressSanitizer could move the local off the stack. */
__attribute__((no_sanitize("address"))) static void wait_in_fiber(void)
{
    cell local = {0};
    LULL_SET(&local, next, list_new(2));
    waiters_local = &local;
    lull_fiber_swapcontext(NULL, &waiter, &scheduler);
    waiters_local = NULL;
}

static cell *local_of_parked_fiber(void)
{
    static char stack[256 << 10];
    getcontext(&waiter);
    waiter.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&waiter, wait_in_fiber, 0);
    lull_fiber_swapcontext(lull_fiber_new(stack, sizeof stack), &scheduler, &waiter);
    return waiters_local;
}

#define OMITTED "offset 8 is not traced: list it in LULL_TYPE\\(pair"
#define INSIDE "points 16 bytes into an object of type cell: use the object's start"
#define NO_ROOT "is no root: .*LULL_NEW.*handle.*lull_roots_add"
#define FREED "already freed at .*checked_test.c:[0-9]+: lull_handle_free"
#define INTERIOR ((void *)&NEW(cell, 0)->value)

static cell global;

/* clang-format off */
#define MISTAKES(X) \
    X(WRONG(LULL_SET(NEW(pair, 0), forgotten, NULL)), "LULL_SET of field forgotten in pair: .*" OMITTED) \
    X(WRONG(LULL_CAS(NEW(pair, 0), forgotten, NULL, NULL)), "LULL_CAS of field forgotten in pair: .*" OMITTED) \
    X(WRONG(LULL_EXCHANGE(NEW(pair, 0), forgotten, NULL)), "LULL_EXCHANGE of field forgotten in pair: .*" OMITTED) \
    X(WRONG(LULL_SET(NEW(row, 64), pairs[2].forgotten, NULL)), "forgotten in row: .*48 .*LULL_TYPE\\(pair") \
    X(WRONG(LULL_SET(NEW(untraced_row, 64), pairs[1].listed, NULL)), "listed in untraced_row: .*LULL_TYPE_TAIL") \
    X(WRONG(LULL_SET((cell *)lull_alloc_bytes(64), data, NULL)), "field data: .*lull_alloc_bytes.*LULL_NEW") \
    X(WRONG(LULL_SET(&global, next, NEW(cell, 0))), "LULL_SET of field next: .*" NO_ROOT) \
    X(WRONG(LULL_SET((cell *)calloc(1, sizeof(cell)), next, NULL)), "LULL_SET of field next: .*" NO_ROOT) \
    X(WRONG(LULL_SET(local_of_parked_fiber(), next, NEW(cell, 0))), "field next: .*parked fiber.*lull_fiber_store") \
    X(WRONG(LULL_COPY(cell, &global, NEW(cell, 0), 1)), "LULL_COPY of cell: .*" NO_ROOT) \
    X(WRONG(LULL_COPY(pair, NEW(row, 64)->pairs, NULL, 5000)), "LULL_COPY of pair in row: 5000 .* past the end") \
    X(WRONG(LULL_COPY(pair, NEW(untraced_row, 64)->pairs, NULL, 2)), "in untraced_row: .*LULL_TYPE_TAIL") \
    X(WRONG(LULL_SET(NEW(pair, 0), listed, INTERIOR)), "LULL_SET of field listed in pair: .*" INSIDE) \
    X(WRONG(LULL_CAS(NEW(pair, 0), listed, NULL, INTERIOR)), "LULL_CAS of field listed in pair: .*" INSIDE) \
    X(WRONG(LULL_SET(NEW(cell, 0), data, lull_strdup("word") + 1)), "data in cell: .*1 bytes into .* bytes") \
    X(WRONG(LULL_SET(NEW(cell, 0), data, LULL_NEW(pair) + 1)), "data in cell: .*16 bytes into .* pair") \
    X(WRONG(LULL_SET(NEW(cell, 0), data, vacated())), "data in cell: .*no object: .*needs a handle") \
    X(WRONG(LULL_SET((cell *)vacated(), data, NULL)), "field data: there is no object here: .*needs a handle") \
    X(WRONG(lull_array_set(lull_array_new(1), 0, INTERIOR)), "lull_array_set: .*" INSIDE) \
    X(WRONG(lull_array_cas(lull_array_new(1), 0, NULL, INTERIOR)), "lull_array_cas: .*" INSIDE) \
    X(WRONG(lull_array_get((void *)NEW(cell, 0), 0)), "lull_array_get in cell: this is no array") \
    X(WRONG(lull_array_copy(lull_array_new(1), 0, (void *)NEW(cell, 0), 0, 0)), "lull_array_copy in cell: .*no array") \
    X(WRONG(lull_handle_new(INTERIOR)), "lull_handle_new: .*" INSIDE) \
    X(WRONG(lull_pin(INTERIOR)), "lull_pin: .*" INSIDE) \
    X(WRONG(lull_handle_set(lull_handle_new(NULL), INTERIOR)), "lull_handle_set: .*" INSIDE) \
    X(WRONG(lull_identity_hash(INTERIOR)), "lull_identity_hash: .*" INSIDE) \
    X(lull_call_blocking(read_next, NEW(cell, 0)), "LULL_GET of field next in cell: .*blocking.*lull_call_managed") \
    X(lull_call_blocking(read_slot, lull_array_new(1)), "lull_array_get in lull_array: .*blocking call") \
    X(lull_call_blocking(read_handle, lull_handle_new(NULL)), "lull_handle_get: .*blocking call") \
    X(in_plain_thread(read_next_of_hidden, NEW(cell, 0)), \
      "LULL_GET of field next in cell: .*not attached.*lull_thread_attach") \
    X((lull_shutdown(), read_next(&global)), "LULL_GET of field next: .*call lull_init") \
    X(WRONG(lull_handle_get(freed_handle())), "lull_handle_get: .*" FREED) \
    X(WRONG(lull_handle_set(freed_handle(), NULL)), "lull_handle_set: .*" FREED) \
    X(WRONG(lull_handle_free(freed_handle())), "lull_handle_free: .*" FREED) \
    X(WRONG(lull_handle_get((void *)NEW(cell, 0))), "lull_handle_get: .*an object, not a handle") \
    X(WRONG(lull_handle_get(NULL)), "lull_handle_get: .*not a handle")
/* clang-format on */

#define MESSAGE_OF(mistake, message) message,
static const char *const messages[] = {MISTAKES(MESSAGE_OF)};

static void make_mistake(int number)
{
    static const int collectors[] = {G1, CMS, PARALLEL};
    start_heap(collectors[(number + home) % 3], "-Xmx32m -Xmn2m" UNVERIFIED "%s",
               home == OLD ? "-XX:PretenureSizeThreshold=8" : "");
#define MAKE(mistake, message) \
    if (number-- == 0)         \
        (mistake);
    MISTAKES(MAKE) /* NOLINT(clang-analyzer-unix.Malloc) */
}

TEST_EACH(a_mistake_aborts_with_its_place_and_remedy, LENGTH_OF(messages))
{
    expected_line = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    for (home = 0; home < SPACES; home++) {
        expect_abort(make_mistake, _i, messages[_i]);
        ck_assert_int_eq(first_number(captured(STDERR_FILENO), "^lull: fatal: [a-z/]*checked_test.c:([0-9]+): "),
                         *expected_line);
    }
}

static void *answer_waiter(void *waiter)
{
    LULL_SET((cell *)waiter, next, list_new(3));
    return NULL;
}

TEST_UNDER_ALL(every_kind_of_root_passes)
{
    start_heap(_i, SMALL_HEAP);
    cell local = {0};
    pthread_t thread;
    ck_assert_int_eq(lull_thread_create(&thread, NULL, answer_waiter, &local), 0);
    lull_thread_join(thread, NULL);
    LULL_SET(&local, data, "a word outside the heap");
    ck_assert_int_eq(lull_roots_add(&global, sizeof global), 0);
    LULL_COPY(cell, &global, &local, 1);
    LULL_COPY(cell, &local, NULL, 1);
    LULL_SET(LULL_NEW_PERMANENT(cell), next, LULL_NEW_FIXED(cell));
    LULL_SET(local_of_parked_fiber(), data, "a word outside the heap");
    shake_heap();
    ck_assert(list_intact(LULL_GET(&global, next), 3));
    ck_assert(list_intact(LULL_GET(waiters_local, next), 2));
}

TEST_ONCE(data_that_looks_like_a_header_blames_nobody)
{
    start_heap(G1, SMALL_HEAP);
    row *mimic = LULL_NEW_SIZED(row, 4 * sizeof(pair));
    mimic->length = ((const uint64_t *)lull_alloc_bytes(32))[-1];
    LULL_SET(mimic, pairs[0].listed, list_new(2));
    LULL_COPY(pair, mimic->pairs + 1, mimic->pairs, 3);
    ck_assert(list_intact(LULL_GET(mimic, pairs[1].listed), 2));
}

static int evaluations;

static void count_evaluation(void)
{
    evaluations++;
}

TEST_ONCE(each_argument_is_evaluated_once)
{
    start_heap(G1, SMALL_HEAP);
#define ONCE(value) (count_evaluation(), value)
    cell *first = list_new(1);
    lull_array *array = lull_array_new(2);
    LULL_SET(ONCE(first), data, ONCE(array));
    ck_assert(LULL_CAS(ONCE(first), data, ONCE(array), ONCE(first)));
    lull_array_set(ONCE(array), ONCE(0), LULL_EXCHANGE(ONCE(first), data, ONCE(array)));
    lull_handle *handle = lull_handle_new(LULL_GET(ONCE(first), data));
    void *found = lull_array_get(lull_handle_get(ONCE(handle)), ONCE(0));
    lull_handle_free(ONCE(handle));
    ck_assert_ptr_eq(found, first);
    ck_assert_int_eq(evaluations, 13);
}

TEST_ONCE(freed_handles_let_go_and_come_back_also_after_a_restart)
{
    for (int start = 0; start < 2; start++) {
        start_heap(G1, SMALL_HEAP UNVERIFIED);
        lull_handle *kept = lull_handle_new(list_new(5)), *highest = kept;
        for (int i = 0; i < 20000; i++) {
            lull_handle *handle = (i % 2 ? lull_pin : lull_handle_new)(lull_alloc_bytes(10000));
            ck_assert(handle != kept);
            highest = handle > highest ? handle : highest;
            lull_handle_free(handle);
        }
        ck_assert_uint_lt((uintptr_t)highest - (uintptr_t)kept, 5000 * 16);
        ck_assert(list_intact(lull_handle_get(kept), 5));
        stop_heap();
    }
}

enum { THREADS = 3, SLOTS = 2000, ROUNDS = 30000 };

static void *rewire(void *shared)
{
    uint64_t random = (uintptr_t)&shared;
    for (int round = 0; round < ROUNDS; round++) {
        size_t length = 1 + random_below(&random, round % 500 ? 8 : 4000);
        row *fresh = LULL_NEW_SIZED(row, length * sizeof(pair));
        fresh->length = length;
        LULL_SET(fresh, pairs[length - 1].listed, cell_new(length, NULL));
        row *other = lull_array_get(shared, random_below(&random, SLOTS));
        if (other)
            LULL_SET(LULL_GET(other, pairs[other->length - 1].listed), data,
                     stamped_new(40, lull_identity_hash(other)));
        lull_array_set(shared, random_below(&random, SLOTS), fresh);
        if (round % (ROUNDS / 3) == 0)
            lull_collect();
    }
    return NULL;
}

TEST_UNDER_ALL(correct_threads_pass_while_objects_move)
{
    start_heap(_i, "-Xmx16m -Xmn512k" UNVERIFIED "%s", concurrent_collect(_i));
    lull_array *shared = lull_array_new(SLOTS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(lull_thread_create(&threads[i], NULL, rewire, shared), 0);
    for (int i = 0; i < THREADS; i++)
        lull_thread_join(threads[i], NULL);
    size_t intact = 0;
    for (size_t i = 0; i < SLOTS; i++) {
        const row *each = lull_array_get(shared, i);
        intact += LULL_GET(each, pairs[each->length - 1].listed)->value == each->length;
    }
    ck_assert_uint_eq(intact, SLOTS);
    ck_assert_uint_gt(lull_stats_get().pauses, 10);
}

Suite *test_suite(void)
{
    return registered_suite("checked");
}
