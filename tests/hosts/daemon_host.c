/* Hosts that change what lull saw when it started. The argument names one. Each runs in an empty folder. */
#include "workload.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static _Thread_local volatile char scratch[1100 << 10];

static off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

static void limit(int resource, rlim_t most)
{
    struct rlimit limits;
    REQUIRE(getrlimit(resource, &limits) == 0);
    limits.rlim_cur = most;
    REQUIRE(setrlimit(resource, &limits) == 0);
}

/* Closes, and then takes, every number that lull may have had. */
static void close_and_reuse(const char *options, bool keeps_folder)
{
    limit(RLIMIT_NOFILE, 64);
    REQUIRE(mkdir("logs", 0700) == 0 && dup2(open("logs/gc.log", O_WRONLY | O_CREAT, 0600), 5) == 5);
    REQUIRE(lull_init(options) == 0);
    while (size_of("logs/gc.log") <= 0)
        usleep(1000);
    limit(RLIMIT_NOFILE, 128);
    REQUIRE(keeps_folder || rename("logs", "gone") == 0);
    closefrom(3);
    int data = open("data", O_WRONLY | O_CREAT, 0600);
    for (int number = 4; number < 64; number++)
        REQUIRE(fcntl(data, F_DUPFD, number) >= 0);
    off_t before = size_of("logs/gc.log");
    make_and_check(NULL);
    lull_shutdown();
    REQUIRE(fcntl(5, F_GETFD) == 0 && fcntl(48, F_GETFD) == 0);
    REQUIRE(size_of("data") == 0 && (!keeps_folder || size_of("logs/gc.log") > before));
}

static void lose_the_folder(void)
{
    REQUIRE(mkdir("logs", 0700) == 0 && lull_init(HEAP_OPTIONS " -Xlog:gc*:logs/gc.log::filecount=2,filesize=8k") == 0);
    REQUIRE(rename("logs", "gone") == 0);
    while (size_of("gone/gc.log") < 64 << 10)
        make_and_check(NULL);
}

static long descend(long depth)
{
    volatile char frame[32 << 10];
    char *own = lull_alloc_bytes(4000);
    frame[0] = own[0] = 1;
    return depth ? descend(depth - 1) + (own[0] & frame[0]) : 0;
}

static void raise_the_stack_limit(void)
{
    limit(RLIMIT_STACK, 2 << 20);
    REQUIRE(lull_init(HEAP_OPTIONS) == 0);
    limit(RLIMIT_STACK, 32 << 20);
    REQUIRE(descend(600) == 600 && lull_stats_get().pauses > 1);
}

/* glibc then cannot read /proc, just as in a jail. */
static void start_without_descriptors(void)
{
    limit(RLIMIT_NOFILE, 0);
    REQUIRE(lull_init(HEAP_OPTIONS) == 0);
    make_and_check(NULL);
}

static void start_in_a_jail(void)
{
    if (geteuid() != 0 && unshare(CLONE_NEWUSER) != 0)
        return;
    REQUIRE(chroot(".") == 0 && lull_init(HEAP_OPTIONS " -XX:-UsePageTracking") == 0);
    make_and_check(NULL);
    static char *volatile plain;
    REQUIRE((plain = lull_malloc(8)));
    memcpy(plain, "kept", sizeof "kept");
    in_threads(make_and_check);
    REQUIRE(lull_base_of(plain) == plain && !strcmp(plain, "kept"));
}

static void *use_scratch(void *unused)
{
    scratch[0] = 1;
    REQUIRE(descend(20) == 20);
    return unused;
}

static void start_threads(void)
{
    REQUIRE(lull_init(HEAP_OPTIONS) == 0);
    in_threads(use_scratch);
}

static void pin_the_thread(void)
{
    cpu_set_t all, one;
    REQUIRE(sched_getaffinity(0, sizeof all, &all) == 0 && lull_init(HEAP_OPTIONS) == 0);
    int policy = sched_getscheduler(0), cleaners = 0;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    REQUIRE(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    REQUIRE(lull_on_collect(lull_alloc_bytes(8), free, NULL) == 0);
    DIR *tasks = opendir("/proc/self/task");
    for (const struct dirent *task; (task = readdir(tasks));) {
        pid_t id = (pid_t)strtol(task->d_name, NULL, 10);
        if (!id || id == getpid())
            continue;
        REQUIRE(sched_getaffinity(id, sizeof one, &one) == 0 && CPU_EQUAL(&one, &all));
        REQUIRE(sched_getscheduler(id) == policy);
        char path[64], name[16] = "";
        snprintf(path, sizeof path, "/proc/self/task/%d/comm", id);
        REQUIRE(read(open(path, O_RDONLY), name, sizeof name - 1) > 0);
        cleaners += strcmp(name, "lull-cleaner\n") == 0;
    }
    closedir(tasks);
    REQUIRE(cleaners == 1);
}

int main(int count, char **words)
{
    REQUIRE(count == 2);
    if (!strcmp(words[1], "reopen"))
        close_and_reuse(HEAP_OPTIONS " -Xlog:gc:logs/gc.log::filecount=0", true);
    else if (!strcmp(words[1], "cannot_reopen"))
        close_and_reuse(HEAP_OPTIONS " -Xlog:gc:logs/gc.log::filecount=0", false);
    else if (!strcmp(words[1], "by_number"))
        close_and_reuse(HEAP_OPTIONS " -Xlog:gc:/dev/fd/5", false);
    else if (!strcmp(words[1], "rotation"))
        lose_the_folder();
    else if (!strcmp(words[1], "stack_limit"))
        raise_the_stack_limit();
    else if (!strcmp(words[1], "jail"))
        start_in_a_jail();
    else if (!strcmp(words[1], "no_proc"))
        start_without_descriptors();
    else if (!strcmp(words[1], "affinity"))
        pin_the_thread();
    else if (!strcmp(words[1], "large_tls"))
        start_threads();
    else
        return 2;
    return 0;
}
