#include "runtime/commands/collect.h"

#include "collectors/control/requests.h"
#include "collectors/phases/embedding.h"
#include "runtime/commands/commands.h"
#include "runtime/core/instance.h"
#include "runtime/core/nesting.h"

#define PATIENCE (3 * SECOND) /* for an allocation */

enum { ASKED, COLLECTING, COLLECTED, FORBIDDEN };

/* seq_cst, for simplicity: it only decides what the answer is. */
static _Atomic uint32_t progress;

/* As in HotSpot, -XX:+DisableExplicitGC silences only the program. */
static void collect(collector *gc)
{
    if (gc->options.disable_explicit_gc)
        runtime_call_unstoppable(request_run, &(collection_request){gc, YOUNG_EXPLICIT, REQUEST_FULL});
    else
        lull_collect();
}

void command_collect_in_program(void)
{
    collector *gc = runtime_collector();
    atomic_store(&progress, COLLECTING);
    bool is_forbidden = embedding_forbids_pause(gc);
    if (!is_forbidden)
        collect(gc);
    atomic_store(&progress, is_forbidden ? FORBIDDEN : COLLECTED);
    os_wake(&progress, 1);
}

static void *await_program(UNUSED void *unused)
{
    uint64_t deadline = os_now() + PATIENCE;
    uint32_t seen;
    while ((seen = atomic_load(&progress)) == COLLECTING || (seen == ASKED && os_now() < deadline))
        os_wait(&progress, seen, PATIENCE);
    return (void *)(uintptr_t)seen;
}

bool command_run_collection(const command *asked)
{
    collector *gc = runtime_collector();
    if (!gc->parts.embedder)
        return collect(gc), true;
    atomic_store(&progress, ASKED);
    gc->parts.embedder->calls.ask_for_collection();
    uintptr_t outcome = (uintptr_t)runtime_call_unstoppable(await_program, NULL);
    if (outcome == ASKED)
        (void)fputs("The program is not allocating. It will collect in its next allocation.\n", asked->to);
    return outcome != FORBIDDEN || error_set("The program has disabled collection: try again when it has enabled it.");
}
