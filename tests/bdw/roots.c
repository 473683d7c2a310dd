/* Roots, stacks, threads and the collector's callbacks. */
#include "cases.h"

#include <gc/javaxfc.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

/* Fills the slots with lists, and returns links to those. */
static GC_hidden_pointer *fill(cell **slots)
{
    GC_hidden_pointer *links = calloc(MANY, sizeof *links);
    for (size_t i = 0; i < MANY; i++) {
        links[i] = GC_HIDE_POINTER(slots[i] = new_list(10));
        GC_general_register_disappearing_link((void **)&links[i], slots[i]);
    }
    return links;
}

static size_t count_dead(const GC_hidden_pointer *links)
{
    size_t dead = 0;
    for (size_t i = 0; i < MANY; i++) {
        REQUIRE(!links[i] || is_whole(GC_REVEAL_POINTER(links[i]), 10));
        dead += !links[i];
    }
    return dead;
}

CASE(a_range_is_a_root_until_it_is_removed)
{
    cell **slots = calloc(MANY, sizeof(cell *));
    GC_add_roots(slots, slots + MANY);
    const GC_hidden_pointer *links = fill(slots);
    GC_remove_roots(slots + 1, slots + MANY);
    churn(2);
    REQUIRE(count_dead(links) == 0);
    GC_remove_roots(slots, slots + MANY);
    collect();
    REQUIRE(count_dead(links) >= MOST);
}

CASE(excluded_globals_are_no_roots)
{
    static cell *slots[50][MANY]; /* long enough for lull to scan them beside the program */
    const GC_hidden_pointer *before = fill(slots[1]), *excluded = fill(slots[2]), *after = fill(slots[3]);
    GC_exclude_static_roots(slots[2], slots[3]);
    churn(3);
    REQUIRE(count_dead(before) == 0 && count_dead(excluded) >= MOST && count_dead(after) == 0);
}

static cell **pushed;
static pthread_t main_thread;
static GC_push_other_roots_proc push_earlier_roots;
static size_t starts, pushes, events[GC_EVENT_THREAD_SUSPENDED];
static volatile bool is_allocating;

static void note_start(void)
{
    REQUIRE(starts++ == pushes && is_allocating && pthread_equal(pthread_self(), main_thread));
}

static void push_roots(void)
{
    REQUIRE(++pushes == starts && events[GC_EVENT_POST_STOP_WORLD] == events[GC_EVENT_PRE_START_WORLD] + 1);
    GC_push_all_eager(pushed, pushed + MANY / 2);
    GC_push_all(pushed + MANY / 2, pushed + MANY);
    push_earlier_roots();
}

static void note_event(GC_EventType event)
{
    REQUIRE(is_allocating && pthread_equal(pthread_self(), main_thread));
    events[event]++;
}

/* Between allocations the roots are in disorder, for long enough that a marker could finish. */
CASE(callbacks_pair_up_inside_allocations)
{
    main_thread = pthread_self();
    pushed = calloc(MANY, sizeof(cell *));
    push_earlier_roots = GC_get_push_other_roots();
    GC_gcollect();
    GC_word before = GC_get_gc_no();
    GC_set_start_callback(note_start);
    GC_set_push_other_roots(push_roots);
    GC_set_on_collection_event(note_event);
    is_allocating = true;
    const GC_hidden_pointer *links = fill(pushed);
    for (size_t turn = 0; GC_get_gc_no() < before + 4; turn++) {
        new_list(MANY);
        is_allocating = false;
        cell **slots = pushed;
        pushed = NULL;
        usleep(turn % 4 ? 0 : 500);
        pushed = slots;
        is_allocating = true;
    }
    GC_gcollect_and_unmap();
    GC_gcollect();
    REQUIRE(count_dead(links) == 0 && starts == pushes && events[GC_EVENT_POST_START_WORLD] == pushes);
    for (int event = GC_EVENT_START; event <= GC_EVENT_END; event++)
        REQUIRE(events[event] == GC_get_gc_no() - before);
}

/* As Crystal does it: the program sets the bottom of the stack that runs, and pushes the others. */
enum { FIBERS = 8, FIBER_BYTES = 256 * 1024 };

static struct {
    ucontext_t context;
    char *top, *bottom;
} * fibers, *running;
static void *thread_handle;

static void push_fibers(void)
{
    for (size_t i = 0; i <= FIBERS; i++) {
        if (&fibers[i] != running && fibers[i].top) {
            GC_push_all_eager(&fibers[i].context, &fibers[i].context + 1);
            GC_push_all_eager(fibers[i].top, fibers[i].bottom);
        }
    }
    push_earlier_roots();
}

__attribute__((noinline)) static void switch_to(size_t number)
{
    ucontext_t *left = &running->context;
    running->top = (char *)__builtin_frame_address(0) - 128; /* with the registers that this call has saved */
    running = &fibers[number];
    GC_set_stackbottom(thread_handle, &(struct GC_stack_base){running->bottom});
    swapcontext(left, &running->context);
    GC_reachable_here(left);
}

static void run_fiber(void)
{
    for (const cell *list = new_list(MANY);; switch_to((size_t)(running - fibers + 1) % (FIBERS + 1))) {
        const cell *next = new_list(MANY);
        REQUIRE(is_whole(list, MANY));
        list = next;
    }
}

CASE(fibers_change_the_stack_bottom)
{
    struct GC_stack_base own;
    thread_handle = GC_get_my_stackbottom(&own);
    running = fibers = calloc(FIBERS + 1, sizeof *fibers);
    fibers->bottom = own.mem_base;
    for (size_t i = 1; i <= FIBERS; i++) {
        getcontext(&fibers[i].context);
        fibers[i].context.uc_stack = (stack_t){.ss_sp = malloc(FIBER_BYTES), .ss_size = FIBER_BYTES};
        fibers[i].bottom = (char *)fibers[i].context.uc_stack.ss_sp + FIBER_BYTES;
        makecontext(&fibers[i].context, run_fiber, 0);
    }
    push_earlier_roots = GC_get_push_other_roots();
    GC_set_push_other_roots(push_fibers);
    const cell *list = new_list(MANY);
    for (GC_word last = GC_get_gc_no() + 5; GC_get_gc_no() < last;)
        switch_to(1);
    REQUIRE(is_whole(list, MANY));
}

static void *churn_and_return(void *list)
{
    REQUIRE(GC_thread_is_registered());
    churn(2);
    REQUIRE(is_whole(list, MANY));
    return new_list(MANY);
}

static void *come_back_in(void *list)
{
    return GC_call_with_gc_active(churn_and_return, list);
}

static void *block_and_return(void *list)
{
    return GC_do_blocking(come_back_in, list);
}

CASE(threads_keep_their_arguments_and_results)
{
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++)
        REQUIRE(pthread_create(&threads[i], NULL, i % 2 ? churn_and_return : block_and_return, new_list(MANY)) == 0);
    for (size_t i = 0; i < 4; i++) {
        void *result;
        churn(2);
        REQUIRE(pthread_join(threads[i], &result) == 0 && is_whole(result, MANY));
    }
}

static _Atomic size_t turns;
static _Atomic bool is_over;

static void *allocate_until_the_end(void *result)
{
    for (; !is_over; turns++)
        REQUIRE(is_whole(new_list(100), 100));
    return result;
}

static void await_turn(void)
{
    for (size_t seen = turns; turns == seen;)
        usleep(100);
}

CASE(threads_can_be_stopped_and_suspended)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, allocate_until_the_end, NULL) == 0);
    for (int round = 0; round < 5; round++) {
        await_turn();
        GC_stop_world_external();
        size_t seen = turns;
        usleep(2000);
        REQUIRE(turns == seen);
        GC_start_world_external();
        await_turn();
        GC_suspend_thread(thread);
        seen = turns;
        churn(1);
        REQUIRE(turns == seen && GC_is_thread_suspended(thread));
        GC_resume_thread(thread);
    }
    is_over = true;
    usleep(2000); /* it may or may not have ended */
    GC_suspend_thread(thread);
    REQUIRE(GC_is_thread_suspended(thread));
    GC_resume_thread(thread);
    REQUIRE(!GC_is_thread_suspended(thread) && pthread_join(thread, NULL) == 0);
}

CASE(a_forked_child_collects)
{
    pthread_t thread;
    const cell *list = new_list(MANY);
    REQUIRE(pthread_create(&thread, NULL, allocate_until_the_end, NULL) == 0);
    for (int round = 0; round < 5; round++) {
        await_turn();
        GC_atfork_prepare();
        pid_t child = fork();
        if (!child) {
            GC_atfork_child();
            churn(2);
            _exit(!is_whole(list, MANY));
        }
        GC_atfork_parent();
        int status;
        REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    }
    is_over = true;
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static void *fork_here(void *child)
{
    *(pid_t *)child = fork();
    return child;
}

CASE(a_program_may_fork_with_the_lock)
{
    pid_t child;
    const cell *list = new_list(MANY);
    GC_call_with_alloc_lock(fork_here, &child);
    churn(2);
    if (!child)
        _exit(!is_whole(list, MANY));
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

#undef pthread_create
#undef pthread_join

static void *register_and_churn(void *result)
{
    struct GC_stack_base base;
    REQUIRE(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
    REQUIRE(GC_register_my_thread(&base) == GC_SUCCESS);
    REQUIRE(GC_register_my_thread(&base) == GC_DUPLICATE);
    churn_and_return(new_list(MANY));
    REQUIRE(GC_unregister_my_thread() == GC_SUCCESS && !GC_thread_is_registered());
    return result;
}

CASE(a_foreign_thread_registers_itself)
{
    pthread_t thread;
    GC_allow_register_threads();
    REQUIRE(pthread_create(&thread, NULL, register_and_churn, NULL) == 0);
    churn(2);
    REQUIRE(pthread_join(thread, NULL) == 0);
}
