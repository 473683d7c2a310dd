/* Control groups, on mock trees of /proc and /sys, and the defaults that follow from them. */
#include "support/container.h"
#include "support/topology.h"
#include "tests/harness/product.h"

#include <ftw.h>
#include <sched.h>
#include <sys/stat.h>

#define GROUPS "proc/self/cgroup"
#define MOUNTS "proc/self/mountinfo"
#define DISK "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define VERSION_2(top) DISK "30 22 0:26 " top " /sys/fs/cgroup rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw\n"
#define VERSION_1(top, names) "31 22 0:27 " top " /sys/fs/cgroup/" names " rw - cgroup cgroup rw," names "\n"
#define IN "sys/fs/cgroup/"

typedef struct tree {
    const char *name;
    uint64_t memory_bytes, processors;
    const char *files[9][2];
} tree;

static const tree trees[] = {
    {"no /proc", NO_LIMIT, NO_LIMIT, {{0}}},
    {"nothing mounted", NO_LIMIT, NO_LIMIT, {{GROUPS, "0::/\n"}, {MOUNTS, DISK}, {IN "memory.max", "4096\n"}}},
    {"version 2 without limits",
     NO_LIMIT,
     NO_LIMIT,
     {{GROUPS, "0::/a\n"}, {MOUNTS, VERSION_2("/")}, {IN "a/memory.max", "max\n"}, {IN "a/cpu.max", "max 100000\n"}}},
    {"version 2 in a namespace, with a fraction of a processor",
     536870912,
     2,
     {{GROUPS, "0::/\n"},
      {MOUNTS, VERSION_2("/")},
      {IN "memory.max", "536870912\n"},
      {IN "cpu.max", "150000 100000\n"}}},
    {"version 2, where parents are tighter and a sibling is tightest",
     20480,
     3,
     {{GROUPS, "0::/a/b/c\n"},
      {MOUNTS, VERSION_2("/")},
      {IN "a/b/c/memory.max", "40960\n"},
      {IN "a/b/c/cpu.max", "400000 100000\n"},
      {IN "a/b/cpu.max", "30000 10000\n"},
      {IN "a/memory.max", "20480\n"},
      {IN "a/d/memory.max", "4096\n"},
      {"sys/fs/memory.max", "4096\n"}}},
    {"memory.high",
     8192,
     1,
     {{GROUPS, "0::/a\n"},
      {MOUNTS, VERSION_2("/")},
      {IN "a/memory.max", "40960\n"},
      {IN "a/memory.high", "8192\n"},
      {IN "a/cpu.max", "1000 100000\n"}}},
    {"version 1, mounted from the container's own group",
     8192,
     4,
     {{GROUPS, "5:cpuset:/other\n4:cpu,cpuacct:/docker/x\n3:memory:/docker/x\n1:name=systemd:/\n"},
      {MOUNTS, VERSION_1("/", "cpuset") VERSION_1("/docker/x", "cpu,cpuacct") VERSION_1("/docker/x", "memory")},
      {IN "memory/memory.limit_in_bytes", "8192\n"},
      {IN "memory/docker/x/memory.limit_in_bytes", "4096\n"},
      {IN "cpuset/cpu.cfs_quota_us", "1000\n"},
      {IN "cpuset/cpu.cfs_period_us", "1000\n"},
      {IN "cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
      {IN "cpu,cpuacct/cpu.cfs_period_us", "50000\n"}}},
    {"version 1 beside version 2, with limits on parents that are seen and unseen",
     12288,
     2,
     {{GROUPS, "4:memory:/a/b\n1:cpu:/c/d\n0::/\n"},
      {MOUNTS, VERSION_2("/") VERSION_1("/a/b", "memory") VERSION_1("/", "cpu")},
      {IN "memory/memory.limit_in_bytes", "9223372036854771712\n"},
      {IN "memory/memory.stat", "cache 4096\nhierarchical_memory_limit 12288\nhierarchical_memsw_limit 8192\n"},
      {IN "cpu/c/d/cpu.cfs_quota_us", "-1\n"},
      {IN "cpu/c/d/cpu.cfs_period_us", "100000\n"},
      {IN "cpu/c/cpu.cfs_quota_us", "200000\n"},
      {IN "cpu/c/cpu.cfs_period_us", "100000\n"}}},
    {"spaces, colons and backslashes in names",
     8192,
     NO_LIMIT,
     {{GROUPS, "0::/my slice/a:b\\x2dc\n"},
      {MOUNTS, "30 22 0:26 /my\\040slice /a\\040-\\040b\\134 rw - cgroup2 none rw\n"},
      {"a - b\\/a:b\\x2dc/memory.max", "8192"}}},
    {"a mount of another group whose name starts alike",
     NO_LIMIT,
     NO_LIMIT,
     {{GROUPS, "0::/pod12\n"}, {MOUNTS, VERSION_2("/pod1")}, {IN "memory.max", "4096\n"}}},
    {"a group outside the namespace",
     NO_LIMIT,
     NO_LIMIT,
     {{GROUPS, "0::/../a\n"}, {MOUNTS, VERSION_2("/")}, {IN "memory.max", "4096\n"}}},
    {"nonsense among good lines",
     8192,
     NO_LIMIT,
     {{GROUPS, "\n0\n0:\n0::/a\n"},
      {MOUNTS, "\n - \n - cgroup2\n1 2 - cgroup2 none rw\n" VERSION_2("/")},
      {IN "a/memory.max", "12ab\n"},
      {IN "a/memory.high", "99999999999999999999999\n"},
      {IN "a/cpu.max", "100000 0\n"},
      {IN "cpu.max", "100000\n"},
      {IN "memory.high", "\n"},
      {IN "memory.max", "8192\n"}}},
};

static char root[] = "/tmp/lull-container-XXXXXX";

static void plant(const tree *mock)
{
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (size_t i = 0; mock->files[i][0]; i++) {
        char path[256];
        snprintf(path, sizeof path, "%s/%s", root, mock->files[i][0]);
        for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path, 0700);
        }
        FILE *file = fopen(path, "w");
        ck_assert(file && fputs(mock->files[i][1], file) >= 0 && fclose(file) == 0);
    }
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void uproot(void)
{
    ck_assert_int_eq(nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

TEST_EACH(the_tightest_limit_counts, LENGTH_OF(trees))
{
    plant(&trees[_i]);
    errno = EDOM;
    container_limits limits = container_read_limits(root);
    int error = errno;
    uproot();
    ck_assert_int_eq(error, EDOM);
    ck_assert_msg(limits.memory_bytes == trees[_i].memory_bytes && limits.processors == trees[_i].processors,
                  "%s: %zu bytes and %zu processors", trees[_i].name, limits.memory_bytes, limits.processors);
}

TEST_EACH(only_strict_overcommit_is_a_limit, 3)
{
    plant(&(tree){.files = {{"proc/sys/vm/overcommit_memory", (const char *[]){"0\n", "1\n", "2\n"}[_i]},
                            {"proc/meminfo", "MemTotal:       16384 kB\nCommitLimit:     8192 kB\n"}}});
    process_limits limits = container_read_process_limits(root);
    uproot();
    ck_assert_int_eq(limits.writable_bytes == 8 * MIB, _i == 2);
}

/* Starts lull under these limits, and returns its number of workers. */
static unsigned start_within(const char *memory, const char *quota, const char *options)
{
    plant(&(tree){
        .files = {{GROUPS, "0::/a\n"}, {MOUNTS, VERSION_2("/")}, {IN "memory.max", memory}, {IN "a/cpu.max", quota}}});
    topology_system_root = root;
    capture(STDOUT_FILENO);
    setenv("LULL_OPTIONS", "-Xlog:gc+init", 1);
    int outcome = lull_init(options);
    uproot();
    ck_assert_msg(outcome == 0, "%s", lull_last_error());
    lull_set_option("-Xlog:disable"); /* flushes the log */
    return (unsigned)first_number(captured(STDOUT_FILENO), "Parallel Workers: ([0-9]+)");
}

static const char *const collectors[] = {"-XX:+UseG1GC", "-XX:+UseConcMarkSweepGC", "-XX:+UseParallelGC"};

TEST_EACH(the_defaults_follow_the_limits, LENGTH_OF(collectors))
{
    ck_assert_uint_eq(start_within("536870912\n", "50000 100000\n", collectors[_i]), 1);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 128 * MIB);
}

TEST_ONCE(a_percentage_is_of_the_limit)
{
    start_within("268435456\n", "max 100000\n", "-XX:MaxRAMPercentage=75");
    ck_assert_uint_eq(lull_stats_get().max_bytes, 192 * MIB);
}

TEST_ONCE(options_overrule_the_limits)
{
    ck_assert_uint_eq(start_within("67108864\n", "50000 100000\n", "-Xmx96m -XX:ParallelGCThreads=3"), 3);
    ck_assert_uint_eq(lull_stats_get().max_bytes, 96 * MIB);
}

TEST_ONCE(the_machine_and_the_affinity_mask_bound_loose_limits)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    ck_assert_uint_eq(start_within("9223372036854771712\n", "6400000 100000\n", NULL), 1);
    ck_assert_uint_le(lull_stats_get().max_bytes, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2);
}

Suite *test_suite(void)
{
    return registered_suite("container");
}
