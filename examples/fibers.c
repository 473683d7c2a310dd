/* Fibers on swapcontext. Each one collects words in a list that only its own stack points to. Every round another
 * thread hands each its next word, and then resumes them all.
 *
 *     cc -O2 fibers.c $(pkg-config --cflags --libs lull) -o fibers */
#include <err.h>
#include <lull.h>
#include <string.h>
#include <ucontext.h>

enum { FIBERS = 1000, ROUNDS = 10, STACK_BYTES = 64 << 10, WORD_BYTES = 1000 };

typedef struct word word;
struct word {
    LULL_REF(word) next;
    LULL_REF(const char) text;
};
LULL_TYPE(word, next, text);

typedef struct task {
    lull_fiber *fiber;
    ucontext_t context;
    const char **inbox; /* a local of the parked fiber */
} task;

static task tasks[FIBERS];
static ucontext_t scheduler;
static int round_number, words_kept;

static const char *word_for(int fiber, int round)
{
    char *text = lull_alloc_bytes(WORD_BYTES);
    snprintf(text, WORD_BYTES, "fiber %d, round %d", fiber, round);
    return text;
}

static const char *await_word(task *self)
{
    const char *inbox = NULL;
    self->inbox = &inbox;
    lull_fiber_swapcontext(NULL, &self->context, &scheduler); /* NULL: to the thread's own stack */
    self->inbox = NULL;
    return inbox;
}

static void collect_words(int number)
{
    word *list = NULL;
    for (int round = 1; round <= ROUNDS; round++) {
        word *fresh = LULL_NEW(word);
        LULL_SET(fresh, next, list);
        LULL_SET(fresh, text, await_word(&tasks[number]));
        list = fresh;
    }
    for (int round = ROUNDS; list; list = LULL_GET(list, next))
        words_kept += strcmp(LULL_GET(list, text), word_for(number, round--)) == 0;
    lull_fiber_finish(NULL); /* the return goes to uc_link */
}

static void *run_round(void *unused)
{
    /* Young pauses skip a stack that stays parked, so a plain store into it would go unseen. */
    for (int i = 0; i < FIBERS; i++)
        if (tasks[i].inbox)
            lull_fiber_store(tasks[i].fiber, tasks[i].inbox, word_for(i, round_number));
    for (int i = 0; i < FIBERS; i++)
        lull_fiber_swapcontext(tasks[i].fiber, &scheduler, &tasks[i].context);
    return unused;
}

static void start_task(task *fresh, int number)
{
    void *stack = malloc(STACK_BYTES);
    if (!stack || getcontext(&fresh->context) != 0)
        err(1, "cannot make a fiber");
    fresh->fiber = lull_fiber_new(stack, STACK_BYTES);
    if (!fresh->fiber)
        errx(1, "%s", lull_last_error());
    fresh->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fresh->context.uc_link = &scheduler;
    makecontext(&fresh->context, (void (*)(void))collect_words, 1, number);
}

int main(void)
{
    if (lull_init("-Xmx32m -Xmn256k -XX:+ExitOnOutOfMemoryError") != 0)
        errx(1, "%s", lull_last_error());
    for (int i = 0; i < FIBERS; i++)
        start_task(&tasks[i], i);
    for (round_number = 0; round_number <= ROUNDS; round_number++) {
        pthread_t thread;
        if (lull_thread_create(&thread, NULL, run_round, NULL) != 0 || lull_thread_join(thread, NULL) != 0)
            errx(1, "cannot run a thread");
    }
    for (int i = 0; i < FIBERS; i++) {
        lull_fiber_free(tasks[i].fiber); /* before its stack goes */
        free(tasks[i].context.uc_stack.ss_sp);
    }
    printf("%d fibers kept %d words through %llu pauses\n", FIBERS, words_kept,
           (unsigned long long)lull_stats_get().pauses);
    return words_kept != FIBERS * ROUNDS;
}
