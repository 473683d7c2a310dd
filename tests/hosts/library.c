/* A library that uses lull without its host knowing. It is built twice, once with -DSECOND. */
#include "library.h"

#include "workload.h"

/* The two builds give one name to different layouts. */
typedef struct state {
#ifdef SECOND
    long padding;
#endif
    LULL_REF(bead) necklace;
} state;
LULL_TYPE(state, necklace);

static lull_handle *kept;

static void start(const char *options)
{
    REQUIRE(lull_init(options) == 0);
    state *fresh = LULL_NEW(state);
    LULL_SET(fresh, necklace, necklace_new());
    kept = lull_handle_new(fresh);
}

static void *work(void *unused)
{
    make_and_check(NULL);
    const state *own = lull_handle_get(kept);
    REQUIRE(necklace_intact(LULL_GET(own, necklace)));
    return unused;
}

static size_t heap_bytes(void)
{
    return lull_stats_get().max_bytes;
}

static void stop(void)
{
    lull_handle_free(kept);
    lull_shutdown();
}

#ifdef SECOND
const library second_library = {start, work, heap_bytes, stop};
#else
const library first_library = {start, work, heap_bytes, stop};
#endif
