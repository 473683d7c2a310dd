/* Threads attach, exit, are cancelled, block and spin, with ten times more of them than cores.
 *
 * Each worker plays short acts, in which a pause may find it anywhere: in a declared or undeclared wait, between two
 * instructions of an allocation or a store, or half-way through starting or ending. A thread that a worker starts
 * borrows that worker's random state while the worker only waits for it. */
#include "../shelf.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

enum { BALLAST_PERCENT = 25, HELD = 6, PARCEL_BYTES = 96, PATIENCE = 1 << 16 };

typedef struct tray {
    LULL_REF(parcel) parcels[HELD];
} tray;
LULL_TYPE(tray, parcels);

typedef struct bead bead;
struct bead {
    LULL_REF(bead) next;
    uint64_t number;
};
LULL_TYPE(bead, next);

/* What a worker hands to a thread that it starts. */
typedef struct errand {
    worker *owner;
    label given, returned;
    LULL_REF(parcel) gift;
    sem_t *ready;
} errand;
LULL_TYPE(errand, gift);

typedef enum waiting { SPINNING, POLLING, SLEEPING_DECLARED, SLEEPING_UNDECLARED, WAYS_OF_WAITING } waiting;

static shelf ballast;
static claim promotion_claim; /* one thread at a time plays the longest act */

static void churn(worker *self, size_t most_steps)
{
    for (size_t steps = random_below(self, most_steps); steps > 0; steps--) {
        shelf_renew_any(&ballast, self);
        shelf_swap_any(&ballast, self);
        make_garbage(512);
    }
}

static void renew_ballast(worker *self)
{
    churn(self, 1000);
}

/* Pointers in registers */

static NOINLINE tray *tray_new(worker *self, label *names)
{
    tray *fresh = required(LULL_NEW(tray));
    for (size_t i = 0; i < HELD; i++) {
        names[i] = label_new(self, PARCEL_BYTES);
        LULL_SET(fresh, parcels[i], parcel_new(names[i]));
    }
    return fresh;
}

/* The tray is the witness: if a pause overlooks a register, it moves the parcel and updates only the tray. The last
 * parcel has no witness, so it would die instead. */
static NOINLINE void wait_holding(worker *self, tray *witness, const label *names)
{
    waiting way = (waiting)random_below(self, WAYS_OF_WAITING);
    size_t rounds = way == SPINNING || way == POLLING ? random_below(self, 400000) : 1;
    parcel *first = LULL_GET(witness, parcels[0]), *second = LULL_GET(witness, parcels[1]);
    parcel *third = LULL_GET(witness, parcels[2]), *fourth = LULL_GET(witness, parcels[3]);
    parcel *fifth = LULL_GET(witness, parcels[4]), *last = LULL_EXCHANGE(witness, parcels[HELD - 1], NULL);
    for (; rounds > 0; rounds--) {
        __asm__ volatile("" : "+r"(first), "+r"(second), "+r"(third), "+r"(fourth), "+r"(fifth), "+r"(last));
        if (way == POLLING)
            lull_safepoint();
        else if (way == SLEEPING_DECLARED)
            lull_poll(NULL, 0, 2);
        else if (way == SLEEPING_UNDECLARED)
            usleep(2000);
    }
    const parcel *held[HELD] = {first, second, third, fourth, fifth, last};
    for (size_t i = 0; i < HELD; i++) {
        if (i < HELD - 1 && held[i] != LULL_GET(witness, parcels[i]))
            fail("a parcel held in a local: expected it to stay at %p, found it at %p", (const void *)held[i],
                 (void *)LULL_GET(witness, parcels[i]));
        parcel_check(held[i], names[i], "a parcel held in a local");
    }
}

static void hold_in_registers(worker *self)
{
    label names[HELD];
    tray *witness = tray_new(self, names);
    scrub_stack();
    wait_holding(self, witness, names);
}

/* Allocations and stores that the signal may split */

static void allocate_tightly(worker *self)
{
    uint64_t base = random_word(self);
    for (size_t strings = random_below(self, 200); strings > 0; strings--) {
        bead *string = NULL;
        uint64_t number = base;
        for (; number != base + 256; number++) {
            bead *fresh = LULL_NEW(bead);
            if (!fresh || fresh->number)
                fail("a new object: expected zeroes, found %#" PRIx64, ((bead *)required(fresh))->number);
            fresh->number = number;
            LULL_SET(fresh, next, string);
            string = fresh;
        }
        for (; number-- != base; string = LULL_GET(string, next))
            if (!string || string->number != number)
                fail("a list of new objects: expected the number %#" PRIx64 ", found %#" PRIx64 " at %p", number,
                     string ? string->number : 0, (void *)string);
    }
}

static void swap_tightly(worker *self)
{
    for (size_t steps = random_below(self, 5000); steps > 0; steps--)
        shelf_swap_any(&ballast, self);
}

static bool is_young(const void *object)
{
    lull_space space = lull_space_of(object);
    return space == LULL_SPACE_EDEN || space == LULL_SPACE_SURVIVOR;
}

/* Stores a young parcel over NULL again and again, and stops at the very store during which the holder became old. */
static NOINLINE void store_until_old(tray *holder, label name)
{
    parcel *young = parcel_new(name);
    for (size_t rounds = PATIENCE; rounds > 0; rounds--) {
        for (size_t i = 0; i < HELD; i++)
            LULL_SET(holder, parcels[i], young);
        if (rounds == 1 || !is_young(holder))
            return;
        for (size_t i = 0; i < HELD; i++)
            LULL_SET(holder, parcels[i], NULL);
    }
}

/* A holder that a stack pins is promoted in place, perhaps between a store's barrier and its write. */
static void store_through_promotion(worker *self)
{
    if (!claim_try(&promotion_claim))
        return;
    tray *holder = required(LULL_NEW(tray));
    label name = 0;
    do {
        name = label_new(self, PARCEL_BYTES);
        store_until_old(holder, name);
    } while (is_young(holder) && worker_continues(self));
    claim_release(&promotion_claim);

    scrub_stack();
    for (uint64_t pauses = lull_stats_get().pauses; lull_stats_get().pauses < pauses + 2 && worker_continues(self);)
        make_garbage(1 << 16);
    for (size_t i = 0; i < HELD; i++)
        parcel_check(LULL_GET(holder, parcels[i]), name, "a field written while its object was promoted");
}

/* Blocking calls */

static void *churn_managed(void *self)
{
    churn(self, 50);
    return self;
}

/* Uses the plain bytes of its argument while pauses come and go, and calls back in half-way. */
static void *fill_while_blocking(void *argument)
{
    errand *task = argument;
    task->returned = task->given / 2;
    if (usleep(500) != 0)
        fail("a sleep in a blocking call: expected no interruption, found: %s", strerror(errno));
    lull_call_managed(churn_managed, task->owner);
    task->returned += task->given - task->given / 2;
    errno = EDOM;
    return NULL;
}

static errand *errand_new(worker *self)
{
    errand *task = required(LULL_NEW(errand));
    task->owner = self;
    task->given = label_new(self, PARCEL_BYTES);
    LULL_SET(task, gift, parcel_new(task->given));
    return task;
}

static void block_and_call_back(worker *self)
{
    errand *task = errand_new(self);
    lull_call_blocking(fill_while_blocking, task);
    if (errno != EDOM)
        fail("errno after a blocking call: expected %d, found %d", EDOM, errno);
    parcel_check(LULL_GET(task, gift), task->returned, "an object written during a blocking call");
}

/* Starting and ending */

static void detach_and_return(worker *self)
{
    label name = label_new(self, PARCEL_BYTES);
    lull_handle *kept = required(lull_handle_new(parcel_new(name)));
    churn(self, 20);
    lull_thread_detach();
    if (usleep((useconds_t)random_below(self, 2000)) != 0)
        fail("a detached thread's sleep: expected no interruption, found: %s", strerror(errno));
    if (one_in(self, 2) && lull_thread_attach("returned") != 0)
        fail("expected to attach again, found: %s", lull_last_error());
    parcel_check(lull_handle_get(kept), name, "a handle kept while detached");
    lull_handle_free(kept);
}

/* It ends with its last few stores still in its own logs. */
static void *run_errand(void *argument)
{
    errand *task = argument;
    parcel_check(LULL_GET(task, gift), task->given, "a new thread's argument");
    churn(task->owner, 40);
    parcel *answer = parcel_new(task->given + 1);
    if (one_in(task->owner, 2))
        pthread_exit(answer);
    return answer;
}

static void check_started(int error)
{
    if (error)
        fail("cannot start a thread: %s", strerror(error));
}

static NOINLINE label start_errand(worker *self, pthread_t *thread)
{
    errand *task = errand_new(self);
    label given = task->given;
    check_started(lull_thread_create(thread, NULL, run_errand, task));
    return given;
}

static void start_and_join(worker *self)
{
    pthread_t thread;
    label given = start_errand(self, &thread);
    scrub_stack();
    lull_poll(NULL, 0, 1);
    void *answer = NULL;
    lull_thread_join(thread, &answer);
    parcel_check(answer, given + 1, "a joined thread's result");
}

/* Its first handle call attaches it, and its exit detaches it. */
static void *run_unannounced(void *handle)
{
    run_errand(lull_handle_get(handle));
    return NULL;
}

static void start_unannounced(worker *self)
{
    lull_handle *task = required(lull_handle_new(errand_new(self)));
    pthread_t thread;
    check_started(pthread_create(&thread, NULL, run_unannounced, task));
    lull_thread_join(thread, NULL);
    lull_handle_free(task);
}

static void clean_up(void *argument)
{
    errand *task = argument;
    parcel_check(LULL_GET(task, gift), task->given, "an object in a cancelled thread's cleanup handler");
    task->returned = label_new(task->owner, PARCEL_BYTES);
    LULL_SET(task, gift, parcel_new(task->returned));
}

static void unlock(void *mutex)
{
    pthread_mutex_unlock(mutex);
}

/* A condition is the one wait that ThreadSanitizer can follow a cancelled thread out of. */
static void wait_for_good(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    lull_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    while (lull_cond_wait(&never, &mutex) == 0)
        continue;
    pthread_cleanup_pop(1);
}

static void *await_cancellation(void *argument)
{
    errand *task = argument;
    pthread_cleanup_push(clean_up, task);
    sem_post(task->ready);
    wait_for_good();
    pthread_cleanup_pop(0);
    return NULL;
}

static void start_and_cancel(worker *self)
{
    sem_t ready;
    sem_init(&ready, 0, 0);
    errand *task = errand_new(self);
    task->ready = &ready;
    pthread_t thread;
    check_started(lull_thread_create(&thread, NULL, await_cancellation, task));
    LULL_BLOCKING(sem_wait, &ready);
    pthread_cancel(thread);
    void *answer = NULL;
    lull_thread_join(thread, &answer);
    sem_destroy(&ready);
    if (answer != PTHREAD_CANCELED)
        fail("a blocked thread: expected it to be cancelled, found that its wait ended");
    parcel_check(LULL_GET(task, gift), task->returned, "an object made by a cleanup handler");
}

/* The harness */

static void work(worker *self)
{
    static const struct {
        void (*play)(worker *self);
        const char *activity;
    } acts[] = {
        {renew_ballast, "renewing old objects"},
        {hold_in_registers, "waiting with pointers in registers"},
        {allocate_tightly, "allocating in a tight loop"},
        {swap_tightly, "storing without polling"},
        {store_through_promotion, "storing into an object until it is promoted"},
        {block_and_call_back, "in a blocking call that calls back"},
        {detach_and_return, "detaching and attaching"},
        {start_and_join, "starting and joining a thread"},
        {start_unannounced, "running a thread that attaches by itself"},
        {start_and_cancel, "cancelling a blocked thread"},
    };
    while (worker_continues(self)) {
        size_t act = random_below(self, COUNT_OF(acts));
        worker_doing(self, acts[act].activity);
        acts[act].play(self);
    }
}

static void prepare(worker *self, scale size)
{
    shelf_prepare_ballast(&ballast, self, size.heap_bytes / 100 * BALLAST_PERCENT);
}

static void audit(worker *self)
{
    shelf_audit(&ballast, self);
}

const harness threads_harness = {
    .name = "threads",
    .purpose = "Attach, exit, cancel, block and spin; ten times more threads than cores",
    .heap_mebibytes = 16,
    .threads_per_core = 10,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .needs_signal = true,
};
