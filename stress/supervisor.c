#include "supervisor.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCH_MILLISECONDS = 200 };

typedef struct child {
    const trial *plan;
    record *shared;
    pid_t id;
    int errors; /* the other end of its standard error */
    char line[MESSAGE_BYTES], last_line[MESSAGE_BYTES];
    size_t line_length;
} child;

static void start(child *process)
{
    int ends[2];
    fflush(NULL);
    if (pipe2(ends, O_CLOEXEC) != 0 || (process->id = fork()) < 0)
        err(EXIT_FAILURE, "cannot start a process");
    if (process->id == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(STDERR_FILENO, STDOUT_FILENO); /* keeps -Xlog out of the report */
        dup2(ends[1], STDERR_FILENO);
        trial_run(process->plan, process->shared);
    }
    close(ends[1]);
    process->errors = ends[0];
}

static uint64_t count_operations(const child *process, unsigned workers)
{
    uint64_t sum = 0;
    for (unsigned index = 0; index < workers; index++)
        sum += __atomic_load_n(&process->shared->workers[index].operations, __ATOMIC_RELAXED);
    return sum;
}

static void erase_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static void show_progress(const child *process, double elapsed)
{
    const trial *plan = process->plan;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r%s under %s: %.0f of %g s, %" PRIu64 " operations\033[K", plan->harness->name,
                plan->collector->name, elapsed, plan->seconds, count_operations(process, plan->threads));
}

static void end_line(child *process)
{
    process->line[process->line_length] = '\0';
    process->line_length = 0;
    if (!*process->line || (process->plan->harness->exhausts_heap && strcasestr(process->line, "out of memory")))
        return;
    erase_progress();
    fprintf(stderr, "%s\n", process->line);
    memcpy(process->last_line, process->line, MESSAGE_BYTES);
}

/* Passes on what the child wrote, but for the lines that exhausting the heap is meant to cause. False at its end. */
static bool relay_errors(child *process)
{
    char bytes[4096];
    ssize_t count = read(process->errors, bytes, sizeof bytes);
    for (ssize_t i = 0; i < count; i++) {
        if (bytes[i] != '\n')
            process->line[process->line_length++] = bytes[i];
        if (bytes[i] == '\n' || process->line_length == MESSAGE_BYTES - 1)
            end_line(process);
    }
    if (count <= 0)
        end_line(process);
    return count > 0;
}

/* Waits for the child to end. False if it stops making progress instead. */
static bool watch(child *process)
{
    double started = seconds_now();
    double progressed = started;
    uint64_t seen = 0;
    for (;;) {
        struct pollfd errors = {.fd = process->errors, .events = POLLIN};
        if (poll(&errors, 1, WATCH_MILLISECONDS) > 0 && !relay_errors(process))
            return true;
        double now = seconds_now();
        uint64_t operations = count_operations(process, process->plan->threads + 1);
        if (operations != seen)
            progressed = now;
        else if (now - progressed > process->plan->hang_seconds)
            return false;
        seen = operations;
        show_progress(process, now - started);
    }
}

static void explain_death(FILE *out, const child *process, int status)
{
    const record *shared = process->shared;
    if (WIFSIGNALED(status))
        fprintf(out, "expected a clean exit, found signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        fprintf(out, "expected a clean exit, found exit status %d", WEXITSTATUS(status));
    if (shared->crash_address)
        fprintf(out, " at address %p", shared->crash_address);
    if (shared->crashed_thread) {
        const worker *culprit = worker_on_thread(process->plan, shared, shared->crashed_thread);
        if (culprit)
            fprintf(out, " in thread %u, %s", culprit->index, culprit->activity);
        else
            fputs(" in a thread that is no worker", out);
    }
    if (*process->last_line)
        fprintf(out, "\nits last message: %s", process->last_line);
}

static verdict judge(FILE *reason, const child *process, int status)
{
    const record *shared = process->shared;
    if (*shared->failure) {
        fputs(shared->failure, reason);
        return shared->options_refused ? VERDICT_NOT_STARTED : VERDICT_FAIL;
    }
    if (status != 0 || !shared->finished) {
        explain_death(reason, process, status);
        return VERDICT_FAIL;
    }
    if (!shared->unprovoked)
        return VERDICT_PASS;
    fputs(shared->unprovoked, reason);
    return VERDICT_UNPROVEN;
}

result supervise(const trial *plan)
{
    result outcome = {.trial = *plan};
    size_t reason_length = 0;
    FILE *reason = open_memstream(&outcome.reason, &reason_length);
    size_t shared_bytes = sizeof(record) + (plan->threads + 1) * sizeof(worker);
    child process = {.plan = plan};
    process.shared = mmap(NULL, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!reason || process.shared == MAP_FAILED)
        err(EXIT_FAILURE, "no memory for a trial");

    start(&process);
    bool hung = !watch(&process);
    erase_progress();
    if (hung) {
        fprintf(reason, "expected progress, found a hang of %g s, with these threads:", plan->hang_seconds);
        describe_threads(reason, process.id, plan, process.shared);
        kill(process.id, SIGKILL);
    }
    int status = 0;
    struct rusage usage;
    if (wait4(process.id, &status, 0, &usage) < 0)
        err(EXIT_FAILURE, "cannot wait for the harness");

    outcome.verdict = hung ? VERDICT_FAIL : judge(reason, &process, status);
    outcome.operations = count_operations(&process, plan->threads);
    outcome.peak_resident_bytes = (uint64_t)usage.ru_maxrss * 1024;
    outcome.figures = process.shared->figures;
    fclose(reason);
    close(process.errors);
    munmap(process.shared, shared_bytes);
    return outcome;
}
