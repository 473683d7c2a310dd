/* Fibers on swapcontext. */
#include "tests/harness/product.h"

#include <lull/operations.h>
#include <sys/mman.h>

enum { STACK_BYTES = 64 * 1024, LENGTH = 3 };

typedef struct task {
    lull_fiber *fiber;
    ucontext_t context, *scheduler;
    void (*body)(struct task *self);
    cell *volatile *inbox;
    size_t turns, damaged;
    bool ending;
} task;

static task *tasks;

static void run_task(int number)
{
    task *self = &tasks[number];
    self->body(self);
    lull_fiber_finish(NULL);
    setcontext(self->scheduler);
}

static void start_task_on(size_t number, void (*body)(task *), void *stack, size_t bytes)
{
    task *fresh = &tasks[number];
    *fresh = (task){.fiber = lull_fiber_new(stack, bytes), .body = body};
    getcontext(&fresh->context);
    fresh->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    makecontext(&fresh->context, (void (*)(void))run_task, 1, (int)number);
}

static void start_tasks(size_t count, void (*body)(task *))
{
    tasks = calloc(count, sizeof *tasks);
    char *stacks = mmap(NULL, count * STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(stacks, MAP_FAILED);
    for (size_t i = 0; i < count; i++)
        start_task_on(i, body, stacks + i * STACK_BYTES, STACK_BYTES);
}

static void resume(task *other)
{
    ucontext_t scheduler;
    other->scheduler = &scheduler;
    lull_fiber_swapcontext(other->fiber, &scheduler, &other->context);
    other->scheduler = NULL;
}

static void park(task *self)
{
    lull_fiber_swapcontext(NULL, &self->context, self->scheduler);
}

static void resume_all(size_t count)
{
    for (size_t i = 0; i < count; i++)
        resume(&tasks[i]);
}

static void end_tasks(size_t count, size_t least_turns)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        tasks[i].ending = true;
        resume(&tasks[i]);
        wrong += tasks[i].damaged || tasks[i].turns < least_turns;
        lull_fiber_free(tasks[i].fiber);
        munmap(tasks[i].context.uc_stack.ss_sp, STACK_BYTES);
    }
    ck_assert_uint_eq(wrong, 0);
}

/* Parks with one list that it has had from the start, one from this turn, and perhaps one that it is given. */
static void keep_lists(task *self)
{
    cell *first = list_new(LENGTH), *volatile inbox = NULL;
    for (self->inbox = &inbox; !self->ending; self->turns++) {
        cell *recent = list_new(LENGTH);
        park(self);
        self->damaged +=
            !list_intact(first, LENGTH) || !list_intact(recent, LENGTH) || (inbox && !list_intact(inbox, LENGTH));
    }
    self->inbox = NULL;
}

TEST_UNDER(parked_fibers_keep_their_objects_and_what_they_are_given, G1, PARALLEL)
{
    enum { COUNT = 300 };
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    start_tasks(COUNT, keep_lists);
    const unsigned pauses[] = {1, 3, 20}; /* scanned, settled, and promoted */
    for (size_t round = 0; round < LENGTH_OF(pauses); round++) {
        resume_all(COUNT);
        empty_eden(pauses[round]);
        for (size_t i = 0; i < COUNT; i += 2)
            lull_fiber_store(tasks[i].fiber, (void *)tasks[i].inbox, list_new(LENGTH));
        shake_heap();
    }
    end_tasks(COUNT, LENGTH_OF(pauses));
    shake_heap();
}

static void hold_a_kilobyte(task *self)
{
    void *bytes = stamped_new(KIB, 1);
    park(self);
    self->damaged += !stamped_intact(bytes, KIB, 1);
}

TEST_UNDER(the_objects_of_a_finished_or_freed_fiber_die, G1, PARALLEL)
{
    enum { COUNT = 1000 };
    start_heap(_i, SMALL_HEAP "%s", concurrent_collect(_i));
    start_tasks(COUNT, hold_a_kilobyte);
    resume_all(COUNT);
    empty_eden(20);
    lull_collect();
    ck_assert_uint_ge(lull_stats_get().live_bytes, COUNT * KIB);
    resume_all(COUNT / 2);
    for (size_t i = COUNT / 2; i < COUNT; i++)
        lull_fiber_free(tasks[i].fiber);
    munmap(tasks[COUNT / 2].context.uc_stack.ss_sp, (size_t)COUNT / 2 * STACK_BYTES);
    shake_heap();
    expect_between(lull_stats_get().live_bytes, 0, 2 * KIB * STRAYS);
}

TEST_UNDER(young_pauses_stop_scanning_ten_thousand_parked_fibers, G1, PARALLEL)
{
    enum { COUNT = 10000 };
    start_heap(_i, SMALL_HEAP UNVERIFIED);
    start_tasks(COUNT, keep_lists);
    resume_all(COUNT);
    empty_eden(2);
    /* Any pause that read one of the stacks would crash. */
    ck_assert_int_eq(mprotect(tasks[0].context.uc_stack.ss_sp, (size_t)COUNT * STACK_BYTES, PROT_NONE), 0);
    empty_eden(20);
    shake_heap();
    mprotect(tasks[0].context.uc_stack.ss_sp, (size_t)COUNT * STACK_BYTES, PROT_READ | PROT_WRITE);
    end_tasks(COUNT, 1);
}

enum { SHARED = 64 };
static atomic_bool taken[SHARED];

static void *park_inside(void *self)
{
    cell *list = list_new(LENGTH);
    park(self);
    ((task *)self)->damaged += !list_intact(list, LENGTH);
    return NULL;
}

static void *call_back(void *self)
{
    return lull_call_managed(park_inside, self);
}

/* Also parks inside a callback from a blocking call, and spins without polling, so that the signal finds it. */
static void migrate(task *self)
{
    for (cell *first = list_new(LENGTH); !self->ending; self->turns++) {
        if (self->turns % 2)
            lull_call_blocking(call_back, self);
        else
            park_inside(self);
        for (volatile int spin = self->turns % 16 ? 0 : 50000; spin;)
            spin = spin - 1;
        self->damaged += !list_intact(first, LENGTH);
    }
}

static bool run_some_fiber(int thread)
{
    static __thread uint64_t random;
    random += (uint64_t)thread;
    const cell *own = list_new(LENGTH);
    size_t number = random_below(&random, random_below(&random, SHARED) + 1); /* some stay parked for long */
    if (!atomic_exchange(&taken[number], true)) {
        resume(&tasks[number]);
        taken[number] = false;
    }
    return list_intact(own, LENGTH);
}

REGISTERED_TEST(fibers_change_threads_through_collections, G1, PARALLEL + 1, true)
{
    start_heap(_i, "-Xmx32m -Xmn256k %s", concurrent_collect(_i));
    start_tasks(SHARED, migrate);
    resume_all(SHARED);
    step_through_collections(3, 20, run_some_fiber);
    end_tasks(SHARED, 1);
}

static void collect_here(task *self)
{
    const cell *list = list_new(LENGTH);
    shake_heap();
    park(self);
    self->damaged += !list_intact(list, LENGTH);
}

TEST_UNDER_ALL(a_fiber_s_stack_may_be_a_local_array)
{
    start_heap(_i, SMALL_HEAP);
    char stack[STACK_BYTES];
    tasks = calloc(1, sizeof *tasks);
    start_task_on(0, collect_here, stack, sizeof stack);
    const cell *list = list_new(LENGTH);
    resume(&tasks[0]);
    shake_heap();
    resume(&tasks[0]);
    ck_assert(list_intact(list, LENGTH) && !tasks[0].damaged);
    lull_fiber_free(tasks[0].fiber);
}

static atomic_int jumping;

static void jump_after_a_signal(void *context)
{
    task *self = context;
    jumping = 1;
    nanosleep(&(struct timespec){.tv_sec = 2}, NULL);
    swapcontext(&self->context, self->scheduler);
}

static void return_slowly(task *self)
{
    lull_fiber_switch(tasks[0].fiber, jump_after_a_signal, self);
}

static void *collect_during_the_jump(void *unused)
{
    await_count(&jumping, 1);
    lull_collect();
    return unused;
}

/* Its frame lies below the inner fiber's stack. */
__attribute__((noinline)) static void hold_cells_and_resume_inner(task *self)
{
    enum { COUNT = 100 };
    cell *volatile cells[COUNT];
    lull_array *weak = lull_array_new(COUNT);
    lull_pin(weak);
    for (size_t i = 0; i < COUNT; i++)
        lull_array_set(weak, i, lull_weak_new(cells[i] = cell_new(i, NULL)));
    pthread_t thread = spawn(collect_during_the_jump, NULL);
    ucontext_t here;
    tasks[1].scheduler = &here;
    lull_fiber_swapcontext(tasks[1].fiber, &here, &tasks[1].context);
    tasks[1].scheduler = NULL;
    join(thread);
    for (size_t i = 0; i < COUNT; i++)
        self->damaged += lull_weak_get(lull_array_get(weak, i)) != cells[i];
}

static void run_inner_fiber(task *self)
{
    char stack[STACK_BYTES];
    start_task_on(1, return_slowly, stack, sizeof stack);
    hold_cells_and_resume_inner(self);
    lull_fiber_free(tasks[1].fiber);
}

REGISTERED_TEST(a_fiber_s_stack_may_be_a_local_array_of_another_fiber, G1, G1 + 1, true)
{
    static char outer_stack[4 * STACK_BYTES];
    start_heap(_i, SMALL_HEAP);
    tasks = calloc(2, sizeof *tasks);
    start_task_on(0, run_inner_fiber, outer_stack, sizeof outer_stack);
    resume(&tasks[0]);
    ck_assert_uint_eq(tasks[0].damaged, 0);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t bytes);

/* The exit skips the frames on the thread's own stack, and AddressSanitizer would trip over their red zones. */
static void clear_red_zones(void)
{
    pthread_attr_t attributes;
    void *stack;
    size_t bytes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &stack, &bytes);
    pthread_attr_destroy(&attributes);
    if (__asan_unpoison_memory_region)
        __asan_unpoison_memory_region(stack, bytes);
}

static void end_thread(task *self)
{
    (void)self;
    clear_red_zones();
    pthread_exit(list_new(LENGTH));
}

static void *resume_first(void *unused)
{
    resume(&tasks[0]);
    return unused;
}

REGISTERED_TEST(a_thread_may_end_on_a_fiber, G1, G1 + 1, true)
{
    start_heap(_i, SMALL_HEAP);
    start_tasks(1, end_thread);
    pthread_t thread = spawn(resume_first, NULL);
    while (lull_stats_get().threads > 1)
        nap();
    shake_heap();
    ck_assert(list_intact(join(thread), LENGTH));
    lull_fiber_free(tasks[0].fiber);
}

static void (*while_writing)(task *);

static ssize_t write_by_callback(void *self, const char *bytes, size_t count)
{
    (void)bytes;
    LULL_MANAGED(while_writing, self);
    return (ssize_t)count;
}

/* The stream's callback runs on the side stack. */
static void write_metrics(task *self, void (*callback)(task *))
{
    while_writing = callback;
    FILE *stream = fopencookie(self, "w", (cookie_io_functions_t){.write = write_by_callback});
    self->damaged += lull_metrics_write(stream) != 0;
    (void)fclose(stream);
}

static void hold_lists_through(task *self, void (*work)(task *))
{
    enum { COUNT = 100 };
    cell *volatile lists[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        lists[i] = list_new(LENGTH);
    work(self);
    for (size_t i = 0; i < COUNT; i++)
        self->damaged += !list_intact(lists[i], LENGTH);
}

static void take_a_turn_of_pauses(task *self)
{
    shake_heap();
    self->turns++;
}

static void hold_lists_through_pauses(task *self)
{
    hold_lists_through(self, take_a_turn_of_pauses);
}

static void write_through_pauses(task *self)
{
    write_metrics(self, hold_lists_through_pauses);
}

static void hold_lists_and_write(task *self)
{
    hold_lists_through(self, write_through_pauses);
}

TEST_ONCE(a_stream_s_callback_on_a_fiber_keeps_its_objects_and_the_fiber_s)
{
    start_heap(G1, SMALL_HEAP "-XX:+StressGC");
    start_tasks(1, hold_lists_and_write);
    end_tasks(1, 1);
}

static void park_while_writing(task *self)
{
    write_metrics(self, park);
}

static void free_own_fiber(task *self)
{
    lull_fiber_free(self->fiber);
}

static void detach(task *self)
{
    (void)self;
    lull_thread_detach();
}

static void return_unannounced(task *self)
{
    setcontext(self->scheduler);
}

static void make_mistake(int which)
{
    void (*const bodies[])(task *) = {keep_lists, free_own_fiber,     resume,
                                      detach,     return_unannounced, park_while_writing};
    start_heap(G1, SMALL_HEAP);
    start_tasks(1, bodies[which]);
    if (which == 0)
        swapcontext(&(ucontext_t){0}, &tasks[0].context);
    resume(&tasks[0]);
}

TEST_EACH(mistakes_are_fatal_and_name_the_remedy, 6)
{
    const char *const messages[] = {"a stack that lull does not know: register it with lull_fiber_new",
                                    "free a fiber that is running",
                                    "switch to a fiber that is running",
                                    "cannot detach on a fiber",
                                    "a stack that lull does not know",
                                    "cannot switch fibers inside a call"};
    expect_abort(make_mistake, _i, messages[_i]);
}

TEST_ONCE(bad_stacks_are_refused)
{
    start_heap(G1, SMALL_HEAP);
    ck_assert_ptr_null(lull_fiber_new(NULL, STACK_BYTES));
    ck_assert_ptr_null(lull_fiber_new(taken, 16 * KIB - 1));
    ck_assert_ptr_null(lull_fiber_new(taken, SIZE_MAX));
    ck_assert_ptr_null(lull_fiber_new(lull_alloc_bytes(STACK_BYTES), STACK_BYTES));
    ck_assert_int_eq(errno, EINVAL);
    expect_text(lull_last_error(), "outside the heap");
    lull_fiber_free(NULL);
}

Suite *test_suite(void)
{
    return registered_suite("fibers");
}
