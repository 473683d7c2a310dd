/* lull's own threads, which do not keep the process alive.
 *
 * glibc counts its threads, and the one that brings the count to zero calls exit(0). No public call exempts a thread,
 * so lull takes its own out of that count, which glibc exports for debuggers, and puts each back just before it ends.
 * The host's last thread then runs the exit handlers, as it would without lull, and lull's threads still serve them.
 *
 * INV-ONE-EXIT: the count reaches zero once. Each of lull's changes begins with count_in, which adds one for good if it
 * finds zero, because exit has then begun. */
#include "support/os_thread.h"

#include "support/basics.h"
#include "support/error.h"
#include "support/os.h"
#include "support/signal_mask.h"

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define LEAST_STACK_BYTES MIB
enum { PROCESSOR_SETS = 8192 / CPU_SETSIZE }; /* the most that Linux can be built for */

/* Hidden, so that only `cc -static` binds it and nothing is tied to one build of glibc. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern _Atomic unsigned __nptl_nthreads __attribute__((weak, visibility("hidden")));
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern const uint32_t _thread_db_pthread_cancelhandling[3] __attribute__((weak, visibility("hidden")));

/* relaxed, throughout: it publishes nothing, and INV-ONE-EXIT rests on the order of changes to this one word. */
static _Atomic unsigned *thread_count;
static _Atomic bool has_reached_zero;
static _Atomic unsigned starting;   /* seq_cst */
static const uint32_t *flags_field; /* of a thread's descriptor, as its width, its count and its offset */
static size_t local_bytes;
__thread bool os_is_own_thread;

/* Changes only while lull has no threads. */
static struct {
    bool is_known;
    cpu_set_t processors[PROCESSOR_SETS];
    int policy, nice;
    struct sched_param priority;
} scheduling;

static int add_local_bytes(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *unused)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            local_bytes += object->dlpi_phdr[i].p_memsz + 2 * object->dlpi_phdr[i].p_align;
    return 0;
}

/* Both take the loader's locks, which later could be held by a thread that waits for lull. */
__attribute__((constructor(101))) static void ask_the_loader(void)
{
    static _Atomic unsigned stand_in = 1; /* before glibc 2.34 */
    KEEP_ERRNO;
    thread_count = &__nptl_nthreads ? &__nptl_nthreads : dlsym(RTLD_DEFAULT, "__nptl_nthreads");
    thread_count = thread_count ? thread_count : &stand_in;
    flags_field = _thread_db_pthread_cancelhandling ?: dlsym(RTLD_DEFAULT, "_thread_db_pthread_cancelhandling");
    dl_iterate_phdr(add_local_bytes, NULL);
}

size_t os_thread_local_bytes(void)
{
    return round_up(local_bytes, 64 * KIB);
}

static void count_in(UNUSED void *unused)
{
    unsigned count = load_relaxed(*thread_count);
    do
        if (!count)
            store_relaxed(has_reached_zero, true);
    while (!cas_relaxed(*thread_count, &count, MAX(count, 1) + 1));
}

bool os_last_thread_has_ended(void)
{
    return !load_relaxed(*thread_count) || load_relaxed(has_reached_zero);
}

size_t os_host_threads(void)
{
    return atomic_load(thread_count);
}

__attribute__((no_sanitize("address", "thread"))) bool os_thread_may_be_uncounted(pthread_t thread)
{
    enum { EXITING = 0x10 };
    return flags_field && *(const volatile int *)(thread + flags_field[2]) & EXITING;
}

bool os_own_thread_is_starting(void)
{
    return atomic_load(&starting);
}

void os_thread_after_fork(void)
{
    store_relaxed(starting, 0);
}

static void *end_at_once(void *unused)
{
    return unused;
}

/* If the host's last thread has ended meanwhile, a new one calls exit: the caller may hold lull's locks. */
static void count_out(unsigned threads)
{
    pthread_t last;
    if (sub_relaxed(*thread_count, threads) == threads && pthread_create(&last, NULL, end_at_once, NULL) != 0)
        error_fatal("could not start a thread to end the process");
}

void os_thread_adopt_scheduling(void)
{
    KEEP_ERRNO;
    scheduling.policy = sched_getscheduler(0);
    scheduling.nice = getpriority(PRIO_PROCESS, 0);
    scheduling.is_known = scheduling.policy >= 0 && sched_getparam(0, &scheduling.priority) == 0 &&
                          sched_getaffinity(0, sizeof scheduling.processors, scheduling.processors) == 0;
    if (scheduling.is_known && scheduling.policy & SCHED_RESET_ON_FORK) { /* what a new thread would get */
        scheduling.policy &= ~SCHED_RESET_ON_FORK;
        if (scheduling.policy != SCHED_BATCH && scheduling.policy != SCHED_IDLE)
            scheduling.policy = SCHED_OTHER;
        scheduling.priority.sched_priority = 0;
        scheduling.nice = MAX(scheduling.nice, 0);
    }
}

/* Changes only what differs, for a host whose seccomp filter forbids these calls. What the kernel refuses stays. */
static void apply_scheduling(void)
{
    cpu_set_t processors[PROCESSOR_SETS];
    struct sched_param priority;
    if (!scheduling.is_known)
        return;
    if (sched_getaffinity(0, sizeof processors, processors) == 0 &&
        !CPU_EQUAL_S(sizeof processors, processors, scheduling.processors))
        sched_setaffinity(0, sizeof scheduling.processors, scheduling.processors);
    if (sched_getscheduler(0) != scheduling.policy ||
        (sched_getparam(0, &priority) == 0 && priority.sched_priority != scheduling.priority.sched_priority))
        sched_setscheduler(0, scheduling.policy, &scheduling.priority);
    if (getpriority(PRIO_PROCESS, 0) != scheduling.nice)
        setpriority(PRIO_PROCESS, 0, scheduling.nice);
}

typedef struct launch {
    const char *name;
    void *(*start)(void *);
    void *argument;
    _Atomic uint32_t taken;
} launch;

/* glibc points only into its table of a thread's local storage, which valgrind reports as a possible leak. */
static uintptr_t start_of_local_table(void)
{
    const uintptr_t *control_block = __builtin_thread_pointer();
#ifdef __x86_64__
    control_block++;
#endif
    return *control_block - 2 * sizeof(uintptr_t);
}

static void *run(void *context)
{
    launch *order = context;
    void *(*start)(void *) = order->start;
    void *argument = order->argument, *result;
    UNUSED volatile uintptr_t for_valgrind = start_of_local_table();
    os_is_own_thread = true;
    prctl(PR_SET_NAME, order->name);
    apply_scheduling();
    /* release: the order is read before its creator's frame ends. A late wake is only a spurious one. */
    atomic_store_explicit(&order->taken, 1, memory_order_release);
    os_wake(&order->taken, 1);
    pthread_cleanup_push(count_in, NULL);
    result = start(argument);
    pthread_cleanup_pop(1);
    return result;
}

static int create(pthread_t *thread, launch *order)
{
    pthread_attr_t attributes;
    size_t stack_bytes = 0;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    pthread_attr_setstacksize(&attributes, MAX(stack_bytes, LEAST_STACK_BYTES + os_thread_local_bytes()));
    atomic_fetch_add(&starting, 1);
    count_in(NULL);
    int failure = pthread_create(thread, &attributes, run, order);
    count_out(failure ? 1 : 2);
    pthread_attr_destroy(&attributes);
    /* The new thread may need this one's processor to get away from it. acquire: pairs with run. */
    while (!failure && !atomic_load_explicit(&order->taken, memory_order_acquire))
        os_wait(&order->taken, 0, OS_FOREVER);
    atomic_fetch_sub(&starting, 1);
    return failure;
}

bool os_thread_start(pthread_t *thread, const char *name, void *(*start)(void *), void *argument)
{
    KEEP_ERRNO;
    sigset_t all, before;
    sigfillset(&all);
    os_creates_plain_thread = true;
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = create(thread, &(launch){.name = name, .start = start, .argument = argument});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    os_creates_plain_thread = false;
    if (failure) {
        errno = failure;
        return error_set("Could not start the thread %s (%m): raise the process's limits or ask for fewer threads.",
                         name);
    }
    return true;
}

void os_thread_join(pthread_t thread)
{
    NO_CANCELLATION;
    pthread_join(thread, NULL);
}
