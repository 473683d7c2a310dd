/* INV-ADOPTED: in a stop, every thread of the host's that may hold an object is attached.
 * The first adopter raises `attach_is_for_life` and then lists the threads. One that lull's pthread_create starts
 * exists before it reads the flag, so it attaches itself or is listed. A thread that is detaching reads the flag under
 * the world's lock, which the adopter has throughout, so it stays or is listed as unattached.
 *
 * Other threads are started behind lull's back: by libc itself, or by a host that is bound to libc's pthread_create.
 * So each stop compares glibc's count of threads with its own, and lists them again only if some are missing.
 *
 * A listed thread is offered a record and takes it in a signal handler. Neither side calls an allocator, whose lock the
 * thread or a stopped one may have. The handler goes on with the system call that it has interrupted. */
#include "runtime/core/adoption.h"

#include "runtime/core/attach.h"
#include "runtime/core/nesting.h"
#include "safepoint/signals.h"
#include "support/os_thread.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOOK_EVERY (100 * MICROSECOND)
#define PATIENCE (100 * MICROSECOND) /* with a thread that may be just starting or ending */

enum { LOOKS_AT_A_SLEEPER = 20, LOOKS_AT_MOST = 20000, LISTINGS_AT_MOST = 8, DEAF_KEPT = 16, MOST_UNKNOWN = 1 << 16 };
enum { MOST_IDS = 1 << 22 }; /* the kernel's PID_MAX_LIMIT */

typedef enum answer { NO_ANSWER, TAKEN, NOT_NEEDED, NOT_YET, NO_STACK, DEAF, ENDED } answer;

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* All seq_cst. The one offer is for the thread `offered_to`; whoever clears that owns the record. */
static _Atomic pid_t offered_to;
static mutator *_Atomic offer;
static _Atomic uint32_t given;
static _Atomic bool has_adopted_all;

/* Under the world's lock: threads that block even glibc's own signal. They are not the program's, but a sanitizer's. */
static pid_t deaf[DEAF_KEPT];
static size_t deaf_count;

/* The mapping that has the address, from the first two numbers of each line. Safe in a signal handler. */
static bool find_mapping(uintptr_t address, uintptr_t bounds[2])
{
    int file = open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC), field = 0;
    bool is_found = false;
    char text[512];
    bounds[0] = bounds[1] = 0;
    for (ssize_t count; file >= 0 && !is_found && (count = read(file, text, sizeof text)) > 0;) {
        for (const char *next = text; next < text + count && !is_found; next++) {
            if (*next == '\n')
                bounds[0] = bounds[1] = field = 0;
            else if (field < 2 && (*next == '-' || *next == ' '))
                is_found = ++field == 2 && address >= bounds[0] && address < bounds[1];
            else if (field < 2)
                bounds[field] = bounds[field] * 16 + (uintptr_t)(*next <= '9' ? *next - '0' : *next - 'a' + 10);
        }
    }
    if (file >= 0)
        close(file);
    return is_found;
}

/* pthread_getattr_np allocates. glibc keeps a thread's descriptor at the top of its stack, but for the first. */
static bool find_own_stack(mutator *self)
{
    uintptr_t bounds[2], descriptor = (uintptr_t)pthread_self();
    struct rlimit limit;
    if (self->id == getpid() && (uintptr_t)__builtin_frame_address(0) > descriptor) {
        if (getrlimit(RLIMIT_STACK, &limit) != 0)
            return false;
        self->stack_high = round_up((uintptr_t)__libc_stack_end, PAGE);
        self->stack_low = self->stack_high - MIN(limit.rlim_cur, self->stack_high - descriptor);
    } else {
        if (!find_mapping(descriptor, bounds))
            return false;
        self->stack_low = bounds[0];
        self->stack_high = MIN(bounds[1], round_up(descriptor + PAGE / 2, PAGE));
    }
    self->running_low = self->stack_low;
    self->running_high = self->stack_high;
    self->stack.pointer = (const uintptr_t *)self->stack_high;
    return true;
}

static answer consider(mutator *self, ucontext_t *context)
{
    if (os_is_own_thread || attach_is_in_transit || attach_has_departed)
        return NOT_NEEDED;
    if (os_own_thread_is_starting() && sigismember(&context->uc_sigmask, SPARE_SIGNAL))
        return NOT_YET;
    if (!find_own_stack(self))
        return NO_STACK;
    self->thread_pointer = __builtin_thread_pointer();
    self->adopted = pthread_self();
    attach_take(self);
    signals_settle_mask_in(context);
    return TAKEN;
}

static void take_offer(ucontext_t *context)
{
    pid_t own = gettid();
    if (!atomic_compare_exchange_strong(&offered_to, &own, 0))
        return;
    NO_CANCELLATION;
    atomic_store(&given, consider(atomic_load(&offer), context));
    os_wake(&given, 1);
}

typedef struct thread_status {
    char name[16], state; /* the state is 0 if the thread has gone */
    uint64_t blocked;
} thread_status;

static thread_status status_of(pid_t thread)
{
    thread_status status = {0};
    char path[64], text[4096];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", (int)thread);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return errno == ENOENT || errno == ESRCH ? status : (thread_status){.state = '?'};
    ssize_t count = read(file, text, sizeof text - 1);
    close(file);
    text[MAX(count, 0)] = '\0';
    const char *state = strstr(text, "\nState:\t"), *mask = strstr(text, "\nSigBlk:\t");
    if (!state)
        return status;
    sscanf(text, "Name:\t%15[^\n]", status.name);
    status.state = state[8];
    status.blocked = mask ? strtoull(mask + 9, NULL, 16) : 0;
    return status;
}

/* A first thread that has ended, lull's threads and io_uring's workers. */
static bool needs_no_offer(const thread_status *status)
{
    return status->state == 'Z' || (status->blocked >> (SPARE_SIGNAL - 1) & 1 &&
                                    (!strncmp(status->name, "lull-", 5) || !strncmp(status->name, "iou-", 4)));
}

static bool is_known_deaf(pid_t thread)
{
    for (size_t i = 0; i < MIN(deaf_count, DEAF_KEPT); i++)
        if (deaf[i] == thread)
            return true;
    return false;
}

/* What to make of the thread unless it answers. It blocks the signal for a moment as it starts. */
static answer await_answer(mutator *record, int signal)
{
    bool is_sent = false;
    for (int looks = 0, asleep = 0; looks < LOOKS_AT_MOST && !atomic_load(&given); looks++) {
        thread_status status = status_of(record->id);
        bool is_masked = status.blocked >> (signal - 1) & 1;
        if (!status.state)
            return ENDED;
        if (needs_no_offer(&status) || (is_masked && is_known_deaf(record->id)))
            return NOT_NEEDED;
        asleep = is_masked && status.state == 'S' ? asleep + 1 : 0;
        if (asleep == LOOKS_AT_A_SLEEPER)
            return DEAF;
        if (!is_sent && !is_masked) {
            mutator_rename(record, status.name);
            is_sent = signals_summon(signal, record->id);
        }
        os_wait(&given, NO_ANSWER, LOOK_EVERY);
    }
    return NO_ANSWER;
}

static adoption fail(const char *what, pid_t thread, const char *why)
{
    error_set("Could not %s %d: %s.", what, (int)thread, why);
    return ADOPTION_FAILED;
}

static adoption adopt(world *world, pid_t thread, int signal)
{
    mutator *record = mmap(NULL, sizeof *record, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (record == MAP_FAILED)
        return fail("attach thread", thread, "the process is out of memory");
    record->world = world;
    record->id = thread;
    atomic_store(&offer, record);
    atomic_store(&given, NO_ANSWER);
    atomic_store(&offered_to, thread);
    answer outcome = await_answer(record, signal);
    if (!atomic_exchange(&offered_to, 0))
        while (!(outcome = atomic_load(&given)))
            os_wait(&given, NO_ANSWER, OS_FOREVER);
    if (outcome == TAKEN) {
        registry_add(&world->threads, record);
        return ADOPTED_SOME;
    }
    munmap(record, sizeof *record);
    if (outcome == ENDED) /* it may have left a newer one */
        return ADOPTED_SOME;
    if (outcome == DEAF)
        deaf[deaf_count++ % DEAF_KEPT] = thread;
    /* Outside a stop, the next one will look again. In one, a new thread may be waiting for its stopped creator. */
    if (outcome == NOT_NEEDED || (!world_is_stopping(world) && (outcome == DEAF || outcome == NOT_YET)))
        return ADOPTED_NONE;
    return outcome == NO_STACK ? fail("find the stack of thread", thread, "check that a descriptor is left")
                               : fail("attach thread", thread, "it takes no signal");
}

/* Backed only where it is touched. */
typedef struct listing {
    size_t count;
    pid_t unknown[MOST_UNKNOWN]; /* the oldest first. Any more are left for the next listing */
    uint64_t is_known[MOST_IDS / 64];
    _Alignas(struct dirent64) char entries[8 * KIB];
} listing;

static size_t count_threads(int folder)
{
    struct stat status = {0};
    fstat(folder, &status);
    return status.st_nlink - 2;
}

/* Returns how many threads it has seen, or 0 on failure. */
static size_t list_unknown(listing *self, int folder)
{
    size_t seen = 0;
    ssize_t bytes;
    self->count = 0;
    lseek(folder, 0, SEEK_SET);
    while ((bytes = getdents64(folder, self->entries, sizeof self->entries)) > 0) {
        const struct dirent64 *entry;
        for (ssize_t offset = 0; offset < bytes; offset += entry->d_reclen) {
            entry = (const void *)(self->entries + offset);
            long id = strtol(entry->d_name, NULL, 10);
            seen += id != 0;
            if (id && self->count < MOST_UNKNOWN && !(self->is_known[id / 64] >> id % 64 & 1))
                self->unknown[self->count++] = (pid_t)id;
        }
    }
    return bytes == 0 ? seen : 0;
}

static bool take_listing(listing *self, const registry *threads)
{
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    FOR_EACH_MUTATOR (known, threads)
        self->is_known[known->id / 64] |= (uint64_t)!known->has_ended << known->id % 64;
    size_t seen = 0;
    for (int tries = 0; tries < LISTINGS_AT_MOST; tries++) { /* a thread's end can make a listing skip another */
        size_t before = count_threads(folder);
        seen = list_unknown(self, folder);
        if (!seen || (seen == before && seen == count_threads(folder)))
            break;
    }
    close(folder);
    return seen != 0;
}

/* Adopts up to `most` threads, the newest first. */
static adoption adopt_listed(world *world, size_t most)
{
    KEEP_ERRNO;
    NO_CANCELLATION;
    listing *listed =
        mmap(NULL, sizeof *listed, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    adoption outcome = ADOPTED_NONE;
    if (listed == MAP_FAILED || !take_listing(listed, &world->threads)) {
        error_set("Could not list this process's threads (%s): check that /proc is mounted and a descriptor is left.",
                  strerrordesc_np(errno));
        outcome = ADOPTION_FAILED;
    } else {
        int signal = signals_begin_summons();
        while (most && listed->count && outcome != ADOPTION_FAILED) {
            adoption one = adopt(world, listed->unknown[--listed->count], signal);
            most -= one == ADOPTED_SOME;
            outcome = MAX(outcome, one);
        }
        signals_end_summons(signal);
    }
    if (listed != MAP_FAILED)
        munmap(listed, sizeof *listed);
    return outcome;
}

static adoption adopt_in_stop(world *world)
{
    ptrdiff_t unknown = attach_count_unknown(world);
    for (uint64_t began = unknown > 0 ? os_now() : 0; unknown > 0 && os_now() - began < PATIENCE; os_yield())
        unknown = attach_count_unknown(world);
    return unknown > 0 ? adopt_listed(world, (size_t)unknown) : ADOPTED_NONE;
}

static void *adopt_first(void *context)
{
    collector *gc = context;
    instance_lock();
    atomic_store(&signals_on_unattached, take_offer);
    atomic_store(&attach_is_for_life, true); /* seq_cst: INV-ADOPTED */
    world_lock(&gc->world);
    /* A jail has no /proc, which is not needed if the count shows no thread missing. Each stop checks that again. */
    bool good = adopt_listed(&gc->world, SIZE_MAX) != ADOPTION_FAILED || attach_count_unknown(&gc->world) <= 0;
    if (good)
        gc->world.threads.adopt = adopt_in_stop;
    world_unlock(&gc->world);
    instance_unlock();
    return good ? gc : NULL;
}

bool runtime_adopt_all_threads(void)
{
    if (atomic_load(&has_adopted_all) && atomic_load(&attach_is_for_life))
        return true;
    atomic_store(&has_adopted_all, false);
    bool good = runtime_call_unstoppable(adopt_first, runtime_collector()) != NULL;
    if (good)
        atomic_store(&has_adopted_all, true);
    return good;
}
