#include "support/topology.h"

#include "support/basics.h"
#include "support/container.h"
#include "support/os.h"

#include <hwloc.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

__thread int topology_node_override = -1;
const char *topology_system_root = "";

static hwloc_obj_t node_object(const topology *machine, unsigned node)
{
    return hwloc_get_numanode_obj_by_os_index(machine->hwloc, machine->system_index[node]);
}

/* The firmware's figure where there is one, else how much of the machine one must take in to hold both. */
static uint64_t distance(struct hwloc_distances_s *matrix, hwloc_obj_t from, hwloc_obj_t to)
{
    if (from == to)
        return 0;
    hwloc_uint64_t there, back;
    if (matrix && hwloc_distances_obj_pair_values(matrix, from, to, &there, &back) == 0)
        return there;
    hwloc_obj_t common = from->parent;
    while (common->parent && !hwloc_bitmap_isincluded(to->nodeset, common->nodeset))
        common = common->parent;
    return (uint64_t)hwloc_bitmap_weight(common->nodeset);
}

static void order_by_distance(const topology *machine, struct hwloc_distances_s *matrix, hwloc_obj_t from,
                              uint8_t *order)
{
    uint64_t distances[MAX_NODES];
    for (unsigned node = 0; node < machine->nodes; node++) {
        uint64_t length = distance(matrix, from, node_object(machine, node));
        unsigned at = node;
        for (; at > 0 && distances[at - 1] > length; at--) {
            distances[at] = distances[at - 1];
            order[at] = order[at - 1];
        }
        distances[at] = length;
        order[at] = (uint8_t)node;
    }
}

static void read_nodes(topology *machine)
{
    hwloc_obj_t object = NULL;
    while ((object = hwloc_get_next_obj_by_type(machine->hwloc, HWLOC_OBJ_NUMANODE, object)))
        if (object->attr->numanode.local_memory && machine->nodes < MAX_NODES)
            machine->system_index[machine->nodes++] = object->os_index;
    if (!machine->nodes) /* a kernel without NUMA gives one node of unknown size */
        machine->system_index[machine->nodes++] =
            hwloc_get_obj_by_type(machine->hwloc, HWLOC_OBJ_NUMANODE, 0)->os_index;

    struct hwloc_distances_s *matrix = NULL;
    unsigned matrices = 1;
    hwloc_distances_get_by_type(machine->hwloc, HWLOC_OBJ_NUMANODE, &matrices, &matrix,
                                HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    for (unsigned node = 0; node < machine->nodes; node++)
        order_by_distance(machine, matrix, node_object(machine, node), machine->nearest[node]);

    hwloc_obj_t processor = NULL;
    while ((processor = hwloc_get_next_obj_by_type(machine->hwloc, HWLOC_OBJ_PU, processor))) {
        hwloc_obj_t home = processor;
        while (!home->memory_arity && home->parent)
            home = home->parent;
        for (home = home->memory_first_child; home && home->type != HWLOC_OBJ_NUMANODE;)
            home = home->memory_first_child;
        uint8_t order[MAX_NODES] = {0};
        if (home)
            order_by_distance(machine, matrix, home, order);
        machine->has_processors[order[0]] = true;
        if (processor->os_index < MAX_PROCESSORS)
            machine->node_of_processor[processor->os_index] = order[0];
    }
    if (matrix)
        hwloc_distances_release(machine->hwloc, matrix);
}

/* A memory policy, as numactl sets one, decides where the heap goes: a binding of lull's own would override it. hwloc
 * reports a preferred node as a binding, so this asks the kernel. */
static void honour_memory_policy(topology *machine)
{
    enum { MASK_BITS = 1024, LONG_BITS = 8 * sizeof(long) };
    unsigned long mask[MASK_BITS / LONG_BITS] = {0};
    int mode = MPOL_DEFAULT;
    syscall(SYS_get_mempolicy, &mode, mask, (unsigned long)MASK_BITS, NULL, 0UL);
    mode &= ~MPOL_MODE_FLAGS;
    if (mode == MPOL_DEFAULT || mode == MPOL_LOCAL)
        return;
    uint64_t bound_bytes = 0;
    for (unsigned node = 0; mode == MPOL_BIND && node < machine->nodes; node++) {
        unsigned index = machine->system_index[node];
        if (index < MASK_BITS && mask[index / LONG_BITS] >> index % LONG_BITS & 1)
            bound_bytes += node_object(machine, node)->attr->numanode.local_memory;
    }
    if (bound_bytes)
        machine->memory_bytes = MIN(machine->memory_bytes, bound_bytes);
    topology_ignore_nodes(machine);
}

/* Without /sys, hwloc's component for Linux would say so on the standard error before it gives way to the next. */
static int pass_over_missing_sysfs(hwloc_topology_t hwloc)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology", MAX(sched_getcpu(), 0));
    return access(path, F_OK) == 0
               ? 0
               : hwloc_topology_set_components(hwloc, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "linux");
}

bool topology_load(topology *machine)
{
    KEEP_ERRNO;
    *machine = (topology){.binds = true};
    if (hwloc_topology_init(&machine->hwloc) != 0 ||
        hwloc_topology_set_flags(machine->hwloc, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) != 0 ||
        pass_over_missing_sysfs(machine->hwloc) != 0 || hwloc_topology_load(machine->hwloc) != 0)
        return error_set("hwloc could not read the machine's topology (%m): check /sys and any HWLOC_ variables.");
    read_nodes(machine);
    machine->nodes_found = machine->nodes;
    container_limits limits = container_read_limits(topology_system_root);
    uint64_t installed_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    process_limits own = container_read_process_limits(topology_system_root);
    machine->memory_bytes = MIN(installed_bytes, own.writable_bytes);
    machine->address_bytes = own.address_bytes;
    honour_memory_policy(machine);
    machine->host_memory_bytes = machine->memory_bytes;
    machine->memory_bytes = MIN(machine->memory_bytes, limits.memory_bytes);
    cpu_set_t allowed[MAX_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return error_set("Could not read the processor affinity (%m): lull supports %d processors.", MAX_PROCESSORS);
    machine->host_processors = (unsigned)CPU_COUNT_S(sizeof allowed, allowed);
    machine->processors = (unsigned)MIN((uint64_t)machine->host_processors, limits.processors);
    return true;
}

void topology_ignore_nodes(topology *machine)
{
    machine->nodes = 1;
    machine->nearest[0][0] = 0;
    machine->binds = false;
}

void topology_free(topology *machine)
{
    if (machine->hwloc)
        hwloc_topology_destroy(machine->hwloc);
    machine->hwloc = NULL;
}

unsigned topology_current_node(const topology *machine)
{
    if (machine->nodes == 1)
        return 0;
    if (topology_node_override >= 0)
        return (unsigned)topology_node_override % machine->nodes;
    unsigned processor = (unsigned)sched_getcpu();
    return processor < MAX_PROCESSORS ? machine->node_of_processor[processor] : 0;
}

void topology_bind_memory(const topology *machine, unsigned node, void *start, size_t bytes)
{
    KEEP_ERRNO;
    if (machine->binds && bytes &&
        hwloc_set_area_membind(machine->hwloc, start, bytes, node_object(machine, node)->nodeset, HWLOC_MEMBIND_BIND,
                               HWLOC_MEMBIND_BYNODESET) != 0)
        error_warn("could not bind heap memory to NUMA node %u (%m); the kernel will place it",
                   machine->system_index[node]);
}

void topology_bind_thread(const topology *machine, unsigned index)
{
    if (machine->nodes == 1)
        return;
    unsigned node = 0;
    while (!machine->has_processors[node] || index-- > 0)
        node = (node + 1) % machine->nodes;
    topology_node_override = (int)node;

    /* Stay inside the inherited affinity mask, which hwloc would otherwise escape. */
    hwloc_bitmap_t processors = hwloc_bitmap_alloc();
    if (!processors || hwloc_get_cpubind(machine->hwloc, processors, HWLOC_CPUBIND_THREAD) != 0 ||
        hwloc_bitmap_and(processors, processors, node_object(machine, node)->cpuset) != 0 ||
        (!hwloc_bitmap_iszero(processors) && hwloc_set_cpubind(machine->hwloc, processors, HWLOC_CPUBIND_THREAD) != 0))
        error_warn("could not bind a worker to NUMA node %u (%m); it will run anywhere", machine->system_index[node]);
    hwloc_bitmap_free(processors);
}
