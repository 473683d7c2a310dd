/* The machine's processors and NUMA nodes, from hwloc. A node here is one that has memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_NODES = 64, MAX_PROCESSORS = 4096 };

typedef struct topology {
    struct hwloc_topology *hwloc;
    uint64_t memory_bytes;  /* the machine's, or the tightest limit on it */
    uint64_t address_bytes; /* that the process could still map */
    unsigned processors;    /* in the affinity mask, or the container's quota */
    /* The same without the container's limits. */
    uint64_t host_memory_bytes;
    unsigned host_processors;
    unsigned nodes_found;
    unsigned nodes; /* among which the heap is divided */
    bool binds;     /* false: one node stands for the whole machine */
    unsigned system_index[MAX_NODES];
    bool has_processors[MAX_NODES];
    uint8_t nearest[MAX_NODES][MAX_NODES]; /* for each node, all nodes by distance, itself first */
    uint8_t node_of_processor[MAX_PROCESSORS];
} topology;

/* The node that this thread belongs to, or -1 for the one where it happens to run. */
extern __thread int topology_node_override;
/* Where the container's limits are read. Only tests change it. */
extern const char *topology_system_root;

/* On failure sets the last error. */
bool topology_load(topology *machine);
void topology_ignore_nodes(topology *machine);
void topology_free(topology *machine);

unsigned topology_current_node(const topology *machine);
/* A failed binding is a warning. */
void topology_bind_memory(const topology *machine, unsigned node, void *start, size_t bytes);
/* Makes the caller the `index`th of a group of threads that is spread over the nodes with processors. */
void topology_bind_thread(const topology *machine, unsigned index);
