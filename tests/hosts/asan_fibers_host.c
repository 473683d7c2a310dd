/* Fibers that change threads, in a program that is built with AddressSanitizer against the ordinary library. Their only
 * pointers are in locals whose address is taken, and each turn adds a frame.
 *   asan_fibers_host silent|around|within staying|detached|ended
 * says where the program tells the sanitizer of a switch, and what becomes of a thread that has run the fibers. */
#include "workload.h"

#include <sanitizer/asan_interface.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { FIBERS = 4, TURNS = 4, HELD = 8, LARGE_FRAME = 3000, STACK_BYTES = 256 * 1024 };

typedef struct note {
    LULL_REF(char) text;
    size_t number;
} note;
LULL_TYPE(note, text);

typedef struct place {
    lull_fiber *fiber;
    ucontext_t context;
    const void *bottom;
    size_t bytes;
    void *fake_stack;
    struct place *next, *last; /* in a switch */
} place;

static place tasks[FIBERS];
static const char *annotation, *afterlife;
static void *lent[TURNS]; /* each thread's fake stack */
static atomic_int turns_taken, spinning, spins_over, intact;
static atomic_bool finished;

static bool is(const char *choice, const char *name)
{
    return strcmp(choice, name) == 0;
}

static void begin_switch(place *from)
{
    __sanitizer_start_switch_fiber(&from->fake_stack, from->next->bottom, from->next->bytes);
}

static void end_switch(place *at)
{
    __sanitizer_finish_switch_fiber(at->fake_stack, &at->last->bottom, &at->last->bytes);
}

static void jump(void *context)
{
    place *from = context;
    if (is(annotation, "within"))
        begin_switch(from);
    swapcontext(&from->context, &from->next->context);
    if (is(annotation, "within"))
        end_switch(from);
}

static void switch_to(place *from, place *to)
{
    from->next = to;
    to->last = from;
    if (is(annotation, "around"))
        begin_switch(from);
    lull_fiber_switch(to->fiber, jump, from);
    if (is(annotation, "around"))
        end_switch(from);
}

__attribute__((noinline)) static void fill(note **held, size_t first)
{
    for (size_t i = 0; i < HELD; i++) {
        held[i] = LULL_NEW(note);
        held[i]->number = first + i;
        LULL_SET(held[i], text, lull_strdup("a note"));
    }
}

__attribute__((noinline)) static void count_intact(note **held, size_t first)
{
    for (size_t i = 0; i < HELD; i++)
        intact += held[i]->number == first + i && strcmp(LULL_GET(held[i], text), "a note") == 0;
}

__attribute__((noinline, no_sanitize("address"))) static void scrub(void)
{
    char below[16 * 1024];
    explicit_bzero(below, sizeof below);
}

static void collect(void)
{
    for (int round = 0; round < 3; round++)
        for (uint64_t pauses = lull_stats_get().pauses; lull_stats_get().pauses == pauses;)
            lull_alloc_bytes(1000);
    lull_collect();
}

typedef struct mailbox {
    LULL_REF(note) letter;
} mailbox;

__attribute__((noinline)) static void take_turns(place *self, size_t turn) /* NOLINT(misc-no-recursion) */
{
    mailbox box;
    note *held[HELD];
    fill(held, turn * HELD);
    scrub();
    switch_to(self, self->last);
    LULL_SET(&box, letter, held[0]); /* -DLULL_CHECKED must know this for a root */
    if (self == &tasks[0]) {
        collect();
        for (int spin = ++spinning; spins_over < spin;) /* until the signal has stopped it for the first thread */
            continue;
    }
    if (turn + 2 < TURNS)
        take_turns(self, turn + 1);
    count_intact(held, turn * HELD);
}

static void run_task(int number)
{
    place *self = &tasks[number];
    if (!is(annotation, "silent"))
        end_switch(self);
    note *held[LARGE_FRAME];
    fill(held + LARGE_FRAME - HELD, 0);
    take_turns(self, 0);
    count_intact(held + LARGE_FRAME - HELD, 0);
    switch_to(self, self->last);
}

static void *run_turn(void *unused)
{
    place home = {0};
    note *held[HELD];
    fill(held, 0);
    scrub();
    lent[turns_taken] = __asan_get_current_fake_stack();
    for (size_t i = 0; i < FIBERS; i++)
        switch_to(&home, &tasks[i]);
    count_intact(held, 0);
    if (is(afterlife, "detached"))
        lull_thread_detach();
    for (turns_taken++; !is(afterlife, "ended") && !finished;)
        lull_poll(NULL, 0, 1);
    return unused;
}

static void start_task(int number)
{
    place *task = &tasks[number];
    void *stack = malloc(STACK_BYTES);
    *task = (place){.fiber = lull_fiber_new(stack, STACK_BYTES), .bottom = stack, .bytes = STACK_BYTES};
    getcontext(&task->context);
    task->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    makecontext(&task->context, (void (*)(void))run_task, 1, number);
    task->context.uc_stack = (stack_t){0}; /* or the sanitizer clears the stack's shadow at each switch */
}

static void await_turn(int turn)
{
    while (turns_taken == turn) {
        if (spinning > spins_over) {
            collect();
            spins_over++;
        }
        lull_poll(NULL, 0, 1);
    }
}

static bool is_mapped(void *address)
{
    return msync(address, 1, MS_ASYNC) == 0;
}

int main(int count, char **arguments)
{
    REQUIRE(count == 3);
    annotation = arguments[1];
    afterlife = arguments[2];
    REQUIRE(lull_init("-Xmx16m -XX:+StressGC") == 0);
    for (int i = 0; i < FIBERS; i++)
        start_task(i);
    pthread_t threads[TURNS];
    for (int turn = 0; turn < TURNS; turn++) {
        REQUIRE(lull_thread_create(&threads[turn], NULL, run_turn, NULL) == 0);
        await_turn(turn);
        if (is(afterlife, "ended"))
            lull_thread_join(threads[turn], NULL);
        collect();
    }
    finished = true;
    for (int turn = 0; turn < TURNS && !is(afterlife, "ended"); turn++)
        lull_thread_join(threads[turn], NULL);
    REQUIRE(intact == (FIBERS + 1) * TURNS * HELD);
    for (int i = 0; i < FIBERS; i++) {
        lull_fiber_free(tasks[i].fiber);
        free((void *)tasks[i].bottom);
    }
    REQUIRE(!lent[0] || !is(annotation, "silent") || !is_mapped(lent[0]));
    return 0;
}
