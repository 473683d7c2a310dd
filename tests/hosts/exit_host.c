/* Hosts that end in each way there is. The argument names one. */
#include "workload.h"

#include <err.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CLEANERS = 10000 };

static atomic_long cleaned;
static const char *way;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

static void clean_slowly(void *unused)
{
    (void)unused;
    cleaned++;
    usleep(1000);
}

/* Cleaners are queued, and lull still works. One may have been on its way in. */
static void tear_down(void)
{
    long before = cleaned;
    make_and_check(NULL);
    usleep(50000);
    REQUIRE(cleaned <= before + 1);
    if (is("last_thread"))
        lull_shutdown();
    usleep(10000); /* for a second exit to show */
    dprintf(STDOUT_FILENO, "torn down\n");
}

static void *end(void *unused)
{
    if (is("exit"))
        exit(0);
    if (is("quick_exit") && at_quick_exit(tear_down) == 0)
        quick_exit(0);
    if (is("err"))
        errx(0, "ending soon");
    return unused;
}

/* The last to end. Cleaners go on until then. */
static void *outlive(void *main_thread)
{
    REQUIRE(pthread_join((pthread_t)main_thread, NULL) == 0);
    for (long before = cleaned; cleaned < before + 3;)
        usleep(1000);
    return NULL;
}

static void listen_to(const lull_event *event, void *unused)
{
    (void)event, (void)unused;
}

/* The child's only thread returns. */
static void *fork_and_return(void *unused)
{
    pid_t child = fork();
    if (child == 0)
        return make_and_check(unused);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    puts("torn down");
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;
    REQUIRE(count == 2);
    way = words[1];
    REQUIRE(lull_init(HEAP_OPTIONS " -Xlog:gc:/dev/null") == 0 && lull_listener_add(listen_to, NULL));
    if (is("forked"))
        return pthread_create(&thread, NULL, fork_and_return, NULL) || pthread_join(thread, NULL);
    lull_array *owners = lull_array_new(CLEANERS);
    for (size_t i = 0; i < CLEANERS; i++) {
        lull_array_set(owners, i, lull_alloc_bytes(8));
        REQUIRE(lull_on_collect(lull_array_get(owners, i), clean_slowly, NULL) == 0);
    }
    for (size_t i = 0; i < CLEANERS; i++)
        lull_array_set(owners, i, NULL);
    atexit(tear_down);
    for (lull_collect(); !cleaned;)
        usleep(1000);
    if (is("return"))
        return 0;
    REQUIRE(pthread_create(&thread, NULL, is("last_thread") ? outlive : end, (void *)pthread_self()) == 0);
    if (is("last_thread"))
        pthread_exit(NULL);
    return pthread_join(thread, NULL) + 1;
}
