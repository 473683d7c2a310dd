/* Long queues that only stacks hold. Everything survives its first pauses and then dies old, which is when a collector
 * promotes young regions whole, without tracing them. */
#include "../parcel.h"

#include <sys/param.h>

enum { QUEUED_PERCENT = 40, PARCEL_BYTES = 200, KEPT = 16 };

typedef struct entry entry;
struct entry {
    LULL_REF(entry) next;
    LULL_REF(parcel) content;
};
LULL_TYPE(entry, next, content);

typedef struct queue {
    entry *first, *last;
    label *labels; /* a ring */
    size_t added, taken;
} queue;

static size_t queue_length;

static void add(worker *self, queue *line)
{
    label name = label_new(self, random_below(self, 2 * (size_t)PARCEL_BYTES));
    entry *fresh = required(LULL_NEW(entry));
    LULL_SET(fresh, content, parcel_new(name));
    line->labels[line->added++ % queue_length] = name;
    if (line->first)
        LULL_SET(line->last, next, fresh);
    else
        line->first = fresh;
    line->last = fresh;
}

/* Unlinks the entry, or a stale word that points to it would keep all later ones. */
static parcel *take(queue *line)
{
    entry *oldest = line->first;
    if (!oldest)
        fail("a queue: expected %zu more entries, found its end", line->added - line->taken);
    parcel *content = LULL_GET(oldest, content);
    parcel_check(content, line->labels[line->taken++ % queue_length], "the oldest entry of a queue");
    line->first = LULL_EXCHANGE(oldest, next, NULL);
    return content;
}

static void work(worker *self)
{
    queue line = {.labels = model_new(queue_length, sizeof(label))};
    /* No store touches these for several rounds of the queue, so only a scan of the stack can mark them. */
    parcel *kept[KEPT] = {0};
    label kept_labels[KEPT] = {0};
    while (worker_continues(self)) {
        add(self, &line);
        /* Or with many threads, one would go through its whole queue between two pauses. */
        if (one_in(self, queue_length / 16 + 1))
            worker_nap(self, 200);
        if (line.added - line.taken < queue_length)
            continue;
        parcel *content = take(&line);
        if (!one_in(self, queue_length / 4 + 1))
            continue;
        size_t slot = random_below(self, KEPT);
        parcel_check(kept[slot], kept_labels[slot], "a parcel kept on a stack");
        kept[slot] = content;
        kept_labels[slot] = content->label;
    }
    for (; line.taken < line.added; worker_advance(self))
        take(&line);
    for (size_t slot = 0; slot < KEPT; slot++)
        parcel_check(kept[slot], kept_labels[slot], "a parcel kept on a stack");
    free(line.labels);
}

static void prepare(worker *self, scale size)
{
    (void)self;
    size_t entry_bytes = PARCEL_BYTES + sizeof(entry) + 3 * sizeof(uint64_t); /* with three headers */
    queue_length = MAX(size.heap_bytes / 100 * QUEUED_PERCENT / entry_bytes / size.threads, 2);
}

const harness backlog_harness = {
    .name = "backlog",
    .purpose = "Long queues that only stacks hold: everything survives, and dies old",
    .heap_mebibytes = 32,
    .prepare = prepare,
    .work = work,
    .needs_whole_promotion = true,
};
