/* A host that uses liburcu itself: the memb flavour, which allows one registration a thread, and lull's own bp. Its
 * readers are stopped inside their read sections while a writer waits for them. */
#include "workload.h"

#include <stdatomic.h>
#include <urcu/urcu-memb.h>

/* Only the first flavour's header declares call_rcu. */
#include <urcu/urcu-bp.h>

typedef struct version {
    lull_handle *necklace;
    struct rcu_head head;
} version;

static version *_Atomic current;
static atomic_bool done;
static atomic_uint reads, published, retired;

static void *read_under_both_flavours(void *unused)
{
    urcu_memb_register_thread();
    urcu_memb_read_lock();
    urcu_bp_read_lock();
    const version *seen = current;
    REQUIRE(necklace_intact(necklace_new()) && necklace_intact(lull_handle_get(seen->necklace)));
    REQUIRE(lull_stats_get().allocated_bytes > 0); /* lull's own read section, nested in the host's */
    urcu_bp_read_unlock();
    urcu_memb_read_unlock();
    urcu_memb_unregister_thread();
    reads++;
    return unused;
}

/* On liburcu's thread, which this attaches. */
static void retire(struct rcu_head *head)
{
    version *old = caa_container_of(head, version, head);
    lull_handle_free(old->necklace);
    lull_thread_detach();
    free(old);
    retired++;
}

static version *version_new(void)
{
    version *fresh = malloc(sizeof *fresh);
    REQUIRE(fresh);
    fresh->necklace = lull_handle_new(necklace_new());
    return fresh;
}

static void *publish(void *unused)
{
    urcu_memb_register_thread();
    do {
        version *old = atomic_exchange(&current, version_new());
        LULL_BLOCKING(urcu_bp_synchronize_rcu); /* it blocks every signal, so it must be declared */
        urcu_memb_call_rcu(&old->head, retire);
        published++;
        LULL_BLOCKING(urcu_memb_barrier);
    } while (!done);
    urcu_memb_unregister_thread();
    return unused;
}

int main(void)
{
    REQUIRE(lull_init(HEAP_OPTIONS) == 0);
    current = version_new();
    pthread_t writer;
    REQUIRE(lull_thread_create(&writer, NULL, publish, NULL) == 0);
    /* Enough threads end for lull to wait for grace periods of its own. */
    while (reads < 40 || published < 3)
        in_threads(read_under_both_flavours);
    done = true;
    lull_thread_join(writer, NULL);
    REQUIRE(retired == published);
    lull_shutdown();
    return 0;
}
