/* INV-ADOPTED: once adoption has ended, no thread that the spare signal can reach is unattached.
 * The adopter raises `attach_is_for_life` and then lists the threads. A new thread exists before it reads the flag, so
 * it attaches itself or is listed. A thread that is detaching reads the flag under the world's lock, which the adopter
 * has throughout, so it stays or is listed as unattached.
 *
 * A listed thread is offered a record and takes it in the handler of the spare signal, which can allocate nothing. No
 * pause can begin until the record is registered. The handler goes on with the system call that it has interrupted. */
#include "runtime/core/adoption.h"

#include "runtime/core/attach.h"
#include "runtime/core/nesting.h"
#include "safepoint/signals.h"
#include "support/metadata.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LOOK_EVERY (100 * MICROSECOND)

enum { LOOKS_AT_A_SLEEPER = 20, LOOKS_AT_MOST = 20000 };

extern void *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* All seq_cst. The one offer is for the thread `offered_to`; whoever clears that owns the record. */
static _Atomic pid_t offered_to;
static mutator *_Atomic offer;
static _Atomic uint32_t is_answered;
static _Atomic bool has_adopted_all;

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

static void take_offer(void)
{
    pid_t own = gettid();
    if (!atomic_compare_exchange_strong(&offered_to, &own, 0))
        return;
    NO_CANCELLATION;
    mutator *self = atomic_load(&offer);
    if (find_own_stack(self)) {
        self->thread_pointer = __builtin_thread_pointer();
        attach_take(self);
    }
    atomic_store(&is_answered, 1);
    os_wake(&is_answered, 1);
}

typedef struct thread_status {
    char name[16], state; /* the state is 0 if the thread has ended */
    bool is_masked;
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
    status.state = (char)(strchr("ZX", state[8]) ? 0 : state[8]);
    status.is_masked = mask && strtoull(mask + 9, NULL, 16) >> (SPARE_SIGNAL - 1) & 1;
    return status;
}

/* lull's own threads, libc's helpers and the kernel's workers block every signal for good. A thread of the program's
 * does so only for a moment, as it starts or ends. */
static bool await_answer(mutator *record)
{
    bool is_sent = false;
    for (int looks = 0, asleep = 0; looks < LOOKS_AT_MOST && !atomic_load(&is_answered); looks++) {
        thread_status status = status_of(record->id);
        asleep = status.is_masked && status.state == 'S' ? asleep + 1 : 0;
        if (!status.state || asleep == LOOKS_AT_A_SLEEPER || (status.is_masked && !strncmp(status.name, "lull-", 5)))
            return true;
        if (!is_sent && !status.is_masked) {
            mutator_rename(record, status.name);
            is_sent = tgkill(getpid(), record->id, SPARE_SIGNAL) == 0;
        }
        os_wait(&is_answered, 0, LOOK_EVERY);
    }
    return atomic_load(&is_answered) || error_set("Could not attach thread %d: it takes no signal.", (int)record->id);
}

static bool adopt(collector *gc, pid_t thread)
{
    FOR_EACH_MUTATOR (known, &gc->world.threads)
        if (known->id == thread && !known->has_ended)
            return true;
    mutator *record = metadata_allocate(sizeof *record);
    if (!record)
        return false;
    record->world = &gc->world;
    record->id = thread;
    atomic_store(&offer, record);
    atomic_store(&is_answered, 0);
    atomic_store(&offered_to, thread);
    bool good = await_answer(record);
    if (!atomic_exchange(&offered_to, 0)) {
        while (!atomic_load(&is_answered))
            os_wait(&is_answered, 0, OS_FOREVER);
        if (record->thread_pointer) {
            registry_add(&gc->world.threads, record);
            return true;
        }
        good = error_set("Could not find the stack of thread %d: check that a descriptor is left.", (int)thread);
    }
    metadata_free(record);
    return good;
}

static void *adopt_listed(void *context)
{
    collector *gc = context;
    instance_lock();
    atomic_store(&signals_on_unattached, take_offer);
    atomic_store(&attach_is_for_life, true); /* seq_cst: INV-ADOPTED */
    DIR *threads = opendir("/proc/self/task");
    bool good = threads || error_set("Could not list this process's threads (%m): check that /proc is mounted.");
    world_lock(&gc->world);
    for (const struct dirent *entry; threads && good && (entry = readdir(threads));)
        good = entry->d_name[0] == '.' || adopt(gc, (pid_t)strtol(entry->d_name, NULL, 10));
    world_unlock(&gc->world);
    if (threads)
        closedir(threads);
    instance_unlock();
    return good ? gc : NULL;
}

bool runtime_adopt_new_threads(void)
{
    KEEP_ERRNO;
    return runtime_call_unstoppable(adopt_listed, runtime_collector()) != NULL;
}

bool runtime_adopt_all_threads(void)
{
    if (atomic_load(&has_adopted_all) && atomic_load(&attach_is_for_life))
        return true;
    atomic_store(&has_adopted_all, false);
    bool good = runtime_adopt_new_threads();
    if (good)
        atomic_store(&has_adopted_all, true);
    return good;
}
