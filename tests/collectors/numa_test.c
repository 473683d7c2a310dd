/* Placement on topologies faked through hwloc, and the binding call on the real one. */
#include "support/topology.h"
#include "tests/harness/product.h"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define HEAP " -Xms64m -Xmx64m -Xmn8m "

enum { MEMBER_BYTES = 1016, COUNT = 150 };

static void start_on(int collector, const char *topology, size_t nodes, const char *options)
{
    setenv("HWLOC_SYNTHETIC", topology, 1);
    start_heap(collector, HEAP "%s", options);
    ck_assert_uint_eq(lull_stats_get().nodes, nodes);
}

/* A node of a topology that hwloc's synthetic strings cannot describe. */
typedef struct fake_node {
    unsigned processors; /* a mask */
    size_t memory_bytes;
} fake_node;

static void start_on_nodes(int collector, const fake_node *nodes, unsigned count, const char *distances)
{
    static const char sets[] = "cpuset=\"%#x\" complete_cpuset=\"%#x\" nodeset=\"%#x\" complete_nodeset=\"%#x\"";
    int file = memfd_create("topology", 0);
    unsigned processors = 0, all = (1U << count) - 1;
    for (unsigned i = 0; i < count; i++)
        processors |= nodes[i].processors;
    dprintf(file, "<?xml version=\"1.0\"?>\n<topology version=\"2.0\"><object type=\"Machine\" ");
    dprintf(file, sets, processors, processors, all, all);
    for (unsigned i = 0; i < count; i++) {
        unsigned own = nodes[i].processors, node = 1U << i;
        dprintf(file, "%s<object type=\"Group\" ", i ? "" : ">");
        dprintf(file, sets, own, own, node, node);
        dprintf(file, "><object type=\"NUMANode\" os_index=\"%u\" local_memory=\"%zu\" ", i, nodes[i].memory_bytes);
        dprintf(file, sets, own, own, node, node);
        dprintf(file, "/>");
        for (unsigned rest = own; rest; rest &= rest - 1) {
            dprintf(file, "<object type=\"PU\" os_index=\"%d\" ", __builtin_ctz(rest));
            dprintf(file, sets, rest & -rest, rest & -rest, node, node);
            dprintf(file, "/>");
        }
        dprintf(file, "</object>");
    }
    dprintf(file, "</object>%s</topology>\n", distances);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    setenv("HWLOC_XMLFILE", path, 1);
    start_heap(collector, HEAP);
}

static size_t count_on_node(const crowd *members, int node)
{
    size_t count = 0;
    for (size_t i = 0; i < members->count; i++)
        count += lull_node_of(crowd_member(members, i)) == node;
    return count;
}

typedef struct order {
    int node;
    size_t count, bytes;
    crowd result;
} order;

static void *fulfil(void *argument)
{
    order *wanted = argument;
    topology_node_override = wanted->node;
    wanted->result = crowd_new(wanted->count, wanted->bytes);
    return NULL;
}

static crowd crowd_made_on(int node, size_t count, size_t bytes)
{
    order wanted = {.node = node, .count = count, .bytes = bytes};
    join(spawn(fulfil, &wanted));
    return wanted.result;
}

static void expect_objects_stay_on_their_nodes(int nodes)
{
    crowd small[4], large[4];
    for (int node = 0; node < nodes; node++) {
        small[node] = crowd_made_on(node, COUNT, MEMBER_BYTES);
        large[node] = crowd_made_on(node, 3, 100 * KIB);
        lull_node_stats stats = lull_node_stats_get((unsigned)node);
        ck_assert_uint_eq(stats.max_bytes, 64 * MIB / (size_t)nodes);
        expect_between(stats.allocated_bytes, COUNT * KIB + 300 * KIB, MIB);
    }
    /* They are born, survive, are promoted and are compacted. */
    for (int pause = 0; pause < 4; pause++) {
        for (int node = 0; node < nodes; node++) {
            ck_assert_uint_eq(count_on_node(&small[node], node), COUNT);
            ck_assert_uint_eq(count_on_node(&large[node], node), 3);
        }
        pause < 2 ? empty_eden(1) : lull_collect();
    }
    for (int node = 0; node < nodes; node++) {
        lull_node_stats stats = lull_node_stats_get((unsigned)node);
        ck_assert_uint_ge(stats.copied_local_bytes + stats.copied_remote_bytes, (COUNT - STRAYS) * KIB);
        crowd_check_and_drop(&small[node]);
        crowd_check_and_drop(&large[node]);
    }
}

TEST_UNDER_ALL(objects_stay_on_two_nodes)
{
    start_on(_i, "numa:2 pu:1", 2, "-XX:MaxTenuringThreshold=1");
    expect_objects_stay_on_their_nodes(2);
}

TEST_UNDER_ALL(objects_stay_on_four_nodes_and_the_log_has_their_figures)
{
    start_on(_i, "pack:4 numa:1 pu:2", 4, "-XX:MaxTenuringThreshold=1" LOGGED);
    expect_objects_stay_on_their_nodes(4);
    expect_text(stop_heap(), "gc,lull,numa.*[Nn]ode 0.*allocated.*copied.*stole", "gc,lull,numa.*[Nn]ode 3.*allocated");
}

TEST_UNDER_ALL(a_thread_allocates_on_the_node_of_its_processor)
{
    cpu_set_t allowed, one;
    ck_assert_int_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    start_on(_i, "numa:2 pu:512(indexes=512*2:1*512)", 2, "");
    /* The even processors are on node 0, and the odd ones on node 1. */
    for (int processor = 0, tried = 0; processor < CPU_SETSIZE && tried < 4; processor++) {
        if (CPU_ISSET(processor, &allowed)) {
            CPU_ZERO(&one);
            CPU_SET(processor, &one);
            ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
            crowd members = crowd_made_on(-1, COUNT, MEMBER_BYTES);
            ck_assert_uint_eq(count_on_node(&members, processor % 2), COUNT);
            tried++;
        }
    }
}

TEST_UNDER_ALL(workers_count_what_they_copy_for_their_own_node_and_for_others)
{
    start_on(_i, "numa:4 pu:1", 4, "");
    topology_node_override = 0;
    for (int node = 0; node < 4; node++)
        crowd_made_on(node, COUNT, MEMBER_BYTES);
    empty_eden(1);
    uint64_t local = 0, remote = 0;
    for (unsigned node = 0; node < 4; node++) {
        local += lull_node_stats_get(node).copied_local_bytes;
        remote += lull_node_stats_get(node).copied_remote_bytes;
    }
    /* Two workers cannot belong to four nodes. */
    ck_assert_uint_ge(remote, 2 * (COUNT - STRAYS) * KIB);
    ck_assert_uint_eq(local + remote, lull_stats_get().copied_bytes);
}

TEST_UNDER_ALL(without_use_numa_the_heap_is_one_node)
{
    start_on(_i, "numa:4 pu:1", 1, "-XX:-UseNUMA");
    ck_assert_uint_eq(lull_node_stats_get(0).max_bytes, 64 * MIB);
}

TEST_UNDER_ALL(a_node_without_processors_takes_the_overflow)
{
    start_on_nodes(_i, (fake_node[]){{0x3, 1024 * MIB}, {0, 1024 * MIB}}, 2, "");
    ck_assert_uint_eq(lull_stats_get().nodes, 2);
    crowd first = crowd_new(COUNT, MEMBER_BYTES), rest = crowd_new(3000, 16 * KIB - 8);
    ck_assert_uint_gt(count_on_node(&rest, 0), 1000);
    ck_assert_uint_gt(count_on_node(&rest, 1), 500);
    crowd_check_and_drop(&first);
    crowd_check_and_drop(&rest);
}

TEST_UNDER_ALL(a_node_without_memory_owns_no_heap)
{
    start_on_nodes(_i, (fake_node[]){{0x3, 0}, {0x4, 1024 * MIB}, {0x8, 1024 * MIB}}, 3, "");
    ck_assert_uint_eq(lull_stats_get().nodes, 2);
    ck_assert_uint_eq(lull_node_stats_get(0).system_index, 1);
    ck_assert_uint_eq(lull_node_stats_get(1).system_index, 2);
    expect_objects_stay_on_their_nodes(2);
}

TEST_UNDER_ALL(a_full_node_spills_to_the_nearest)
{
    static const fake_node nodes[] = {{0x1, 1024 * MIB}, {0x2, 1024 * MIB}, {0x4, 1024 * MIB}, {0x8, 1024 * MIB}};
    start_on_nodes(
        _i, nodes, 4,
        "<distances2 type=\"NUMANode\" nbobjs=\"4\" kind=\"5\" name=\"NUMALatency\" indexing=\"os\"><indexes "
        "length=\"8\">0 1 2 3 </indexes>"
        "<u64values length=\"48\">10 30 15 30 30 10 30 15 15 30 10 30 30 15 30 10 </u64values></distances2>");
    ck_assert_uint_eq(lull_stats_get().nodes, 4);
    /* A node has 16 MiB, and node 3 is the nearest to node 1. */
    topology_node_override = 1;
    crowd members = crowd_new(22 * 16, 64 * KIB - 64);
    ck_assert_uint_ge(count_on_node(&members, 1), 14 * 16);
    ck_assert_uint_eq(count_on_node(&members, 1) + count_on_node(&members, 3), 22 * 16);
    crowd small = crowd_new(2000, MEMBER_BYTES);
    ck_assert_uint_eq(count_on_node(&small, 1) + count_on_node(&small, 3), 2000);
    crowd_check_and_drop(&members);
}

TEST_UNDER_ALL(a_failed_binding_is_a_warning)
{
    setenv("HWLOC_THISSYSTEM", "1", 1);
    capture(STDERR_FILENO);
    start_on(_i, "numa:2(indexes=0,63) pu:1", 2, "");
    expect_text(captured(STDERR_FILENO), "warning: .*node 63");
    expect_objects_stay_on_their_nodes(2);
}

/* The kernel's policy for a new object's page, or -1 where a container forbids asking. */
static int policy_of_the_heap(const char *options)
{
    start_heap(G1, HEAP "%s", options);
    void *object = lull_alloc_bytes(MIB);
    unsigned long mask[16] = {0};
    int policy = -1;
    if (syscall(SYS_get_mempolicy, &policy, mask, 8 * sizeof mask, object, MPOL_F_ADDR) != 0)
        ck_assert(errno == EPERM || errno == ENOSYS);
    uint64_t node = lull_node_stats_get((unsigned)lull_node_of(object)).system_index;
    if (policy > MPOL_DEFAULT)
        ck_assert_uint_eq(mask[node / 64], 1UL << node % 64);
    stop_heap();
    return policy;
}

TEST_ONCE(use_numa_binds_the_heap_to_the_real_node)
{
    capture(STDERR_FILENO);
    int policy = policy_of_the_heap("-XX:+UseNUMA");
    if (policy < 0) {
        expect_text(captured(STDERR_FILENO), "warning: .*node");
        return;
    }
    ck_assert(policy == MPOL_PREFERRED || policy == MPOL_PREFERRED_MANY);
    ck_assert_int_eq(policy_of_the_heap("-XX:-UseNUMA"), MPOL_DEFAULT);
    ck_assert_str_eq(captured(STDERR_FILENO), "");
}

Suite *test_suite(void)
{
    return registered_suite("numa");
}
