/* Writes a real log for lull-report: `program steady|tight|leak|flood`, with LULL_OPTIONS. Prints lull's own figures.
 */
#include <inttypes.h>
#include <lull.h>
#include <string.h>

enum { OBJECT_BYTES = 1000, SLOTS = 26000, FEW_SLOTS = 3000, STEPS = 200000, COLLECTIONS = 10 };

int main(int count, char **words)
{
    if (count != 2 || lull_init("-Xms32m -Xmx32m -XX:+ExitOnOutOfMemoryError") != 0)
        return fprintf(stderr, "%s\n", lull_last_error()), 1;
    bool leaks = strcmp(words[1], "leak") == 0, is_tight = strcmp(words[1], "tight") == 0;
    while (strcmp(words[1], "flood") == 0)
        lull_handle_new(lull_alloc_bytes(OBJECT_BYTES));
    lull_array *kept = lull_array_new(SLOTS);
    for (size_t step = 0; step < STEPS; step++) {
        size_t slot = leaks ? step / 16 : step % (is_tight ? SLOTS : FEW_SLOTS);
        lull_array_set(kept, slot, lull_alloc_bytes(OBJECT_BYTES));
        if (leaks && step % (STEPS / COLLECTIONS) == 0)
            lull_collect();
    }
    /* That leaves no cycle under way, so the figures are final. */
    lull_collect();
    lull_keep_alive(kept);
    lull_stats stats = lull_stats_get();
    printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", stats.pauses, stats.full_pauses,
           stats.missed_pauses, stats.concurrent_cycles, stats.longest_pause_ns, stats.allocated_bytes);
    lull_shutdown();
    return 0;
}
