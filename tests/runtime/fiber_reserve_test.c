/* How much of a fiber's stack lull uses, measured by painting it. The manual promises RESERVE and the kernel's frame
 * for one signal, and the signal may come at the deepest point of any call. */
#include "collectors/phases/stall.h"
#include "runtime/core/instance.h"
#include "tests/harness/product.h"

#include <lull/operations.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { RESERVE = 4096, STACK_BYTES = 128 * 1024, PAINT = 0xA5 };

#define EVERYTHING_ON SMALL_HEAP LOGGED
#define BORN_OLD " -XX:PretenureSizeThreshold=256k "

typedef struct painted {
    unsigned char *stack;
    void (*body)(void);
    uintptr_t entry; /* the frame that calls the body */
    ucontext_t context, home;
} painted;

static __thread painted *running;

static void jump_in(void *context)
{
    painted *self = context;
    swapcontext(&self->home, &self->context);
}

static void jump_out(void *context)
{
    painted *self = context;
    swapcontext(&self->context, &self->home);
}

static void run_body(void)
{
    painted *self = running;
    self->entry = (uintptr_t)__builtin_frame_address(0);
    self->body();
    lull_fiber_switch(NULL, jump_out, self);
}

/* Runs `body` on a fiber, and returns how many bytes that and the switch back have used. */
static size_t depth_of(void (*body)(void), bool takes_signals)
{
    painted self = {mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), body,
                    .entry = 0};
    memset(self.stack, PAINT, STACK_BYTES);
    uint64_t before = mask_all_signals();
    if (takes_signals)
        unmask_signals(before);
    getcontext(&self.context);
    self.context.uc_stack = (stack_t){.ss_sp = self.stack, .ss_size = STACK_BYTES};
    makecontext(&self.context, run_body, 0);
    lull_fiber *fiber = lull_fiber_new(self.stack, STACK_BYTES);
    running = &self;
    lull_fiber_switch(fiber, jump_in, &self);
    unmask_signals(before);
    running = NULL;
    lull_fiber_free(fiber);
    const unsigned char *lowest = self.stack;
    while (*lowest == PAINT)
        lowest++;
    return self.entry - (uintptr_t)lowest;
}

static uintptr_t handlers_frame;

static void note_frame(int signal)
{
    (void)signal;
    handlers_frame = (uintptr_t)__builtin_frame_address(0);
}

/* The kernel's frame as it is here and now, which is at most AT_MINSIGSTKSZ. */
static size_t signal_frame_bytes(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_frame, .sa_flags = SA_ONSTACK}, NULL);
    static _Alignas(64) char alternate[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
    (void)raise(SIGUSR1);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return (uintptr_t)(alternate + sizeof alternate) - handlers_frame;
}

static atomic_int spinning, finished;

static void spin(void)
{
    for (spinning = 1; !finished;)
        continue;
}

static void poll_for_pauses(void)
{
    for (spinning = 1; !finished;)
        lull_safepoint();
}

static void block_between_pauses(void)
{
    for (spinning = 1; !finished;)
        lull_poll(NULL, 0, 0);
}

static void *lead_pauses(void *unused)
{
    await_count(&spinning, 1);
    const cell *list = list_new(20000);
    for (int i = 0; i < 5; i++)
        shake_heap();
    lull_keep_alive(list);
    finished = 1;
    return unused;
}

/* The fiber's thread stops for another's pauses, and helps with them. */
static size_t depth_among_pauses(void (*body)(void))
{
    spinning = finished = 0;
    pthread_t leader = spawn(lead_pauses, NULL);
    size_t depth = depth_of(body, body == spin);
    join(leader);
    return depth;
}

/* What the stop signal adds beside the kernel's frame. */
static size_t handler_bytes(void)
{
    start_heap(G1, EVERYTHING_ON);
    size_t depth = depth_among_pauses(spin), frame = signal_frame_bytes();
    lull_shutdown();
    ck_assert_uint_gt(depth, frame);
    return depth - frame;
}

static void expect_room_for_a_signal(size_t depth, size_t handler)
{
    ck_assert_msg(depth + handler <= RESERVE, "the call takes %zu bytes and the signal's handler %zu", depth, handler);
}

static void lead_young_and_full_pauses(void)
{
    const cell *list = list_new(20000);
    for (int i = 0; i < 10000; i++)
        lull_alloc_bytes(KIB);
    lull_collect();
    lull_keep_alive(list);
}

/* Old objects that come and go keep cycles running. */
static void allocate_old_objects(void)
{
    lull_array *kept = lull_array_new(20000);
    for (size_t i = 0; i < 400; i++) {
        for (size_t j = 0; j < 500; j++)
            lull_array_set(kept, (i * 500 + j) % 20000, cell_new(i, NULL));
        lull_array_set(kept, i % 50, lull_alloc_bytes(300 * KIB));
    }
}

/* The log of slots grows until a store leads a pause. */
static void store_young_references(void)
{
    enum { SLOTS = 1000 * 1000 };
    lull_array *old = lull_array_new(SLOTS);
    for (int round = 0; round < 3; round++) {
        const cell *young = cell_new(0, NULL);
        for (size_t i = 0; i < SLOTS; i++)
            lull_array_set(old, i, young);
    }
}

static bool give_up(lull_shortage kind, size_t bytes, void *context)
{
    (void)kind, (void)bytes, (void)context;
    return false;
}

static void run_out_of_memory(void)
{
    lull_on_shortage(give_up, NULL);
    lull_array *kept = lull_array_new(100);
    size_t count = 0;
    for (void *bytes; (bytes = lull_alloc_bytes(MIB));)
        lull_array_set(kept, count++, bytes);
    lull_buffer_new(SIZE_MAX / 2);
}

static void ignore(void *native)
{
    (void)native;
}

static void *return_argument(void *argument)
{
    return argument;
}

static void use_tables(void)
{
    static void *range;
    lull_weak_map *map = lull_weak_map_new();
    for (size_t i = 0; i < 2000; i++) {
        cell *key = LULL_NEW_FIXED(cell);
        lull_weak_map_set(map, key, lull_weak_new(lull_buffer_new(10 * KIB)));
        lull_handle_free(lull_pin(lull_weak_map_get(map, key)));
        lull_on_collect(key, ignore, NULL);
        lull_clean_now(key);
    }
    lull_buffer_free(lull_buffer_new(MIB));
    lull_roots_add(&range, sizeof range);
    lull_roots_remove(&range);
    lull_fiber_free(lull_fiber_new(&range, STACK_BYTES));
    lull_fiber_new(NULL, 0);
    pthread_t thread;
    lull_thread_create(&thread, NULL, return_argument, LULL_NEW_PERMANENT(cell));
    lull_thread_join(thread, NULL);
}

static void hear(const lull_event *event, void *context)
{
    (void)event, (void)context;
}

static void operate(void)
{
    lull_init("-Xmx64m");
    lull_shutdown();
    lull_set_option("-XX:MaxGCPauseMillis=2");
    lull_listener_remove(lull_listener_add(hear, NULL));
    lull_stats_get();
    pid_t child = fork();
    if (!child)
        _exit(0);
    LULL_BLOCKING(waitpid, child, NULL, 0);
    lull_delay_quantile_ns(LULL_DELAY_PAUSE, 0.5);
    lull_metrics_write(stderr);
    lull_heap_dump("/nonexistent/dump");
    lull_histogram_write(stderr);
    lull_path_write(stderr, list_new(3));
}

static void *operate_and_return(void *unused)
{
    operate();
    return unused;
}

static void *call_back(void *unused)
{
    lull_metrics_write(stderr);
    return lull_call_managed(operate_and_return, unused);
}

static void operate_in_a_callback(void)
{
    lull_call_blocking(call_back, NULL);
}

static const struct {
    void (*body)(void);
    const char *options;
    const char *logged, *printed; /* which show that the path was taken */
} paths[] = {
    {lead_young_and_full_pauses, "", "Pause Full", NULL},
    {allocate_old_objects, UNVERIFIED BORN_OLD, "Pause Young|Pause Full", NULL},
    {store_young_references, UNVERIFIED "-XX:MaxGCPauseMillis=1", "Pause Young", NULL},
    {run_out_of_memory, "-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=/nonexistent/dump", "Pause Full",
     "Out of memory"},
    {use_tables, "-XX:MaxDirectMemorySize=4m", "Pause", NULL},
    {operate, "", NULL, "already running"},
    {operate_in_a_callback, "", NULL, "lull_"},
};

REGISTERED_TEST(no_call_needs_more_than_the_reserve, 0, (int)LENGTH_OF(paths) * COLLECTORS, true)
{
    size_t handler = handler_bytes(), path = (size_t)_i / COLLECTORS;
    capture(STDERR_FILENO);
    start_heap(_i % COLLECTORS, EVERYTHING_ON "%s", paths[path].options);
    expect_room_for_a_signal(depth_of(paths[path].body, false), handler);
    const char *log = stop_heap();
    if (paths[path].logged)
        expect_text(log, paths[path].logged);
    if (paths[path].printed)
        expect_text(captured(STDERR_FILENO), paths[path].printed);
}

static void allocate_until_assisting(void)
{
    for (int round = 0; round < 100 && !stall_count_for_cycles(runtime_collector()); round++)
        allocate_old_objects();
}

REGISTERED_TEST(an_assist_needs_no_more, G1, CMS + 1, true)
{
    size_t handler = handler_bytes();
    start_heap(_i, EVERYTHING_ON UNVERIFIED BORN_OLD);
    expect_room_for_a_signal(depth_of(allocate_until_assisting, false), handler);
    expect_text(stop_heap(), "Assist of thread|Allocation stall of thread");
}

REGISTERED_TEST(waiting_for_a_pause_needs_no_more, 0, 2 * COLLECTORS, true)
{
    size_t handler = handler_bytes();
    start_heap(_i % COLLECTORS, EVERYTHING_ON);
    expect_room_for_a_signal(depth_among_pauses(_i < COLLECTORS ? poll_for_pauses : block_between_pauses), handler);
}

/* This program is linked for lazy binding, and calls this function nowhere else. */
static void call_for_the_first_time(void)
{
    (void)sched_get_priority_max(SCHED_OTHER);
}

REGISTERED_TEST(lazy_binding_needs_no_more, 0, 1, true)
{
    size_t handler = handler_bytes();
    start_heap(G1, EVERYTHING_ON);
    size_t unbound = depth_of(call_for_the_first_time, false);
    ck_assert_uint_gt(unbound, depth_of(call_for_the_first_time, false));
    expect_room_for_a_signal(unbound, handler);
}

TEST_ONCE(the_smallest_stack_holds_the_reserve)
{
    static char stack[STACK_BYTES];
    start_heap(G1, SMALL_HEAP);
    size_t reserve = RESERVE + getauxval(AT_MINSIGSTKSZ);
    ck_assert_ptr_null(lull_fiber_new(stack, reserve - 1));
    ck_assert_ptr_nonnull(lull_fiber_new(stack, reserve > 16 * KIB ? reserve : 16 * KIB));
}

Suite *test_suite(void)
{
    return registered_suite("fiber reserve");
}
