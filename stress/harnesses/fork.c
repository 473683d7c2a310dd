/* Forks while the other threads allocate and store, and while cycles follow each other.
 *
 * A child checks the heap that it was given, goes on with the cycle that was under way, collects and checks again. It
 * has the slots that no thread had claimed, and borrows its worker while the parent only waits for it. */
#include "../shelf.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BALLAST_PERCENT = 30, STEPS_BETWEEN_FORKS = 4000, CHILD_STEPS = 4000, GENERATIONS = 2 };

static shelf ballast;
static claim forking;       /* one family at a time, so that memory stays bounded */
static bool a_child_passed; /* relaxed: guards no data */

static void churn(worker *self)
{
    shelf_renew_any(&ballast, self);
    shelf_swap_any(&ballast, self);
    shelf_swap_any(&ballast, self);
    make_garbage(1024);
}

static void check_unclaimed(worker *self)
{
    for (size_t slot = 0; slot < ballast.length; slot++) {
        if (!claim_try(&ballast.claims[slot]))
            continue;
        shelf_check(&ballast, slot);
        claim_release(&ballast.claims[slot]);
        worker_advance(self);
    }
}

static void *churn_in_child(void *self)
{
    for (size_t steps = random_below(self, CHILD_STEPS); steps > 0; steps--) {
        churn(self);
        worker_advance(self);
    }
    return NULL;
}

static void churn_on_a_new_thread(worker *self)
{
    pthread_t thread;
    int error = lull_thread_create(&thread, NULL, churn_in_child, self);
    if (error)
        fail("cannot start a thread: %s", strerror(error));
    lull_thread_join(thread, NULL);
}

static void fork_and_wait(worker *self, unsigned generation);

static void live_as_child(worker *self, unsigned generation) /* NOLINT(misc-no-recursion) */
{
    worker_doing(self, "in a child, before it collects");
    if (one_in(self, 2))
        check_unclaimed(self);
    churn_in_child(self);
    if (one_in(self, 4))
        churn_on_a_new_thread(self);
    if (generation < GENERATIONS && one_in(self, 4))
        fork_and_wait(self, generation + 1);
    worker_doing(self, "in a child, collecting");
    lull_collect();
    churn_in_child(self);
    worker_doing(self, "in a child, after it has collected");
    check_unclaimed(self);
}

static void fork_and_wait(worker *self, unsigned generation) /* NOLINT(misc-no-recursion) */
{
    label name = label_new(self, 64);
    const parcel *local = parcel_new(name);
    worker_doing(self, "forking");
    pid_t child = one_in(self, 4) ? LULL_BLOCKING(fork) : fork();
    if (child < 0)
        fail("cannot fork: %s", strerror(errno));
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        live_as_child(self, generation);
        parcel_check(local, name, "a local from before the fork, in the child");
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (LULL_BLOCKING(waitpid, child, &status, 0) != child)
        fail("cannot wait for a child: %s", strerror(errno));
    if (WIFSIGNALED(status))
        fail("expected a clean exit, found signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    if (status != 0)
        fail("expected a clean exit, found exit status %d", WEXITSTATUS(status));
    parcel_check(local, name, "a local from before the fork, in the parent");
}

static void work(worker *self)
{
    while (worker_continues(self)) {
        worker_doing(self, "renewing old objects");
        churn(self);
        if (one_in(self, STEPS_BETWEEN_FORKS) && claim_try(&forking)) {
            fork_and_wait(self, 1);
            __atomic_store_n(&a_child_passed, true, __ATOMIC_RELAXED);
            claim_release(&forking);
        }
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

static const char *unprovoked(void)
{
    return __atomic_load_n(&a_child_passed, __ATOMIC_RELAXED) ? NULL : "no child came to its end";
}

const harness fork_harness = {
    .name = "fork",
    .purpose = "Children that check, allocate and collect, forked at any moment of a cycle",
    .heap_mebibytes = 16,
    .requests = REQUEST_CYCLES,
    .prepare = prepare,
    .work = work,
    .audit = audit,
    .unprovoked = unprovoked,
};
