/* Runs the guide's queue on many threads. No item may be lost, doubled or overtaken, and a stale pointer to the first
 * node must not keep the rest, which would fill the heap several times. */
#include <lull.h>
#include <stdatomic.h>

enum { THREADS = 8, EACH = 400000 };

typedef struct queue queue;
queue *queue_new(void);
bool enqueue(queue *line, void *value);
void *dequeue(queue *line);

typedef struct ticket {
    long thread, number;
} ticket;

static atomic_long threads, taken, sum, overtaken;

/* The queue stays short, so the nodes that threads hold are always about to leave it. */
static void *give_and_take(void *line)
{
    long thread = threads++, last[THREADS] = {0};
    for (long number = 1; number <= EACH; number++) {
        ticket *given = lull_alloc_bytes(sizeof *given);
        *given = (ticket){thread, number};
        enqueue(line, given);
        const ticket *found = dequeue(line);
        if (!found)
            continue;
        overtaken += found->number <= last[found->thread];
        sum += last[found->thread] = found->number;
        taken++;
    }
    return NULL;
}

int main(void)
{
    if (lull_init("-Xmx32m -XX:+ExitOnOutOfMemoryError") != 0)
        return 2;
    queue *line = queue_new();
    lull_pin(*(void **)line);
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        if (lull_thread_create(&workers[i], NULL, give_and_take, line) != 0)
            return 2;
    for (int i = 0; i < THREADS; i++)
        lull_thread_join(workers[i], NULL);
    long all = (long)THREADS * EACH;
    printf("%ld of %ld items came out, %ld of them late\n", (long)taken, all, (long)overtaken);
    return taken != all || sum != all * (EACH + 1) / 2 || overtaken || dequeue(line);
}
