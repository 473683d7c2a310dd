/* A paced cache in plain memory whose values are random bytes, to show false retention and any other growth.
 *
 * The values are scanned. They have every length, so their last words are numbers of every width. The run is counted
 * in requests, and the clock only paces it. */
#include <err.h>
#include <lull.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { THREADS = 2, KEYS = 1 << 14, BUCKETS = KEYS / 4, MOST_PARTS = 4, LONGEST_PART = 400, LARGE_PART = 40000 };
enum { SAMPLES = 60, REQUESTS_PER_SLEEP = 256, REQUESTS_PER_LEAK = 32 };

#define MEBIBYTE 1048576.0
#define MOST_GROWTH 1.15
#define MOST_LIVE_PER_HELD 1.5

typedef struct part {
    struct part *next;
    uint64_t seed;
    size_t length;
    unsigned char bytes[];
} part;

typedef struct entry {
    struct entry *next, *leaked_before;
    uint64_t key;
    part *parts;
} entry;

typedef struct worker {
    entry **buckets, *leaked;
    uint64_t random, requests;
    size_t held_bytes;
} worker;

typedef struct sample {
    double live, resident;
} sample;

static worker workers[THREADS];
static sample samples[SAMPLES];
static pthread_barrier_t sampling;
static double seconds, rate, began;
static bool leaks;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* SplitMix64. */
static uint64_t next_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

static part *part_new(worker *self, part *next)
{
    size_t length = next_random(&self->random) % (next_random(&self->random) % 1024 ? LONGEST_PART : LARGE_PART);
    part *fresh = lull_malloc(sizeof *fresh + length);
    *fresh = (part){next, next_random(&self->random), length};
    for (uint64_t state = fresh->seed, at = 0; at < length; at += 8)
        memcpy(fresh->bytes + at, &(uint64_t){next_random(&state)}, MIN(8, length - at));
    return fresh;
}

/* Checks the entry, and returns what it takes of the heap. */
static size_t checked_bytes(const entry *item)
{
    size_t bytes = lull_size_of(item) + 1;
    for (const part *each = item->parts; each; each = each->next) {
        for (uint64_t state = each->seed, at = 0; at < each->length; at += 8)
            if (memcmp(each->bytes + at, &(uint64_t){next_random(&state)}, MIN(8, each->length - at)) != 0)
                errx(1, "FAILED: the value of key %zu is damaged", (size_t)item->key);
        bytes += lull_size_of(each) + 1;
    }
    return bytes;
}

/* As in code written for free, the entry that leaves keeps its links. */
static void replace(worker *self, uint64_t key)
{
    entry **bucket = &self->buckets[key % BUCKETS], **link = bucket;
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    entry *old = *link;
    if (old) {
        self->held_bytes -= checked_bytes(old);
        *link = old->next;
        if (leaks && self->requests % REQUESTS_PER_LEAK == 0)
            old->leaked_before = self->leaked, self->leaked = old;
    }
    entry *fresh = lull_malloc(sizeof *fresh);
    *fresh = (entry){.next = *bucket, .key = key};
    for (uint64_t count = 1 + next_random(&self->random) % MOST_PARTS; count--;)
        fresh->parts = part_new(self, fresh->parts);
    self->held_bytes += checked_bytes(fresh);
    *bucket = fresh;
}

static double resident_bytes(void)
{
    char text[128] = "";
    FILE *from = fopen("/proc/self/statm", "re");
    if (!from || !fgets(text, sizeof text, from) || fclose(from) != 0)
        err(2, "cannot read /proc/self/statm");
    return strtod(strchr(text, ' '), NULL) * getpagesize();
}

static double held_bytes(void)
{
    size_t bytes = 0;
    for (const worker *each = workers; each < workers + THREADS; each++)
        bytes += each->held_bytes;
    return (double)bytes;
}

static sample take_sample(void)
{
    lull_collect(); /* a minor cycle does not tell what is alive */
    lull_stats stats = lull_stats_get();
    sample taken = {(double)stats.marked_bytes, resident_bytes()};
    printf("%7.0f %13.0f %8.1f %8.1f %12.1f %7zu %5zu %11.2f %6.1f\n", now() - began,
           (double)stats.allocated_bytes / MEBIBYTE, held_bytes() / MEBIBYTE, taken.live / MEBIBYTE,
           taken.resident / MEBIBYTE, (size_t)stats.concurrent_cycles, (size_t)stats.full_pauses,
           (double)stats.longest_pause_ns / 1e6, 100.0 * (double)clock() / CLOCKS_PER_SEC / (now() - began));
    if (fflush(stdout) != 0)
        err(2, "cannot write");
    return taken;
}

static void pace(const worker *self)
{
    double ahead = began + (double)self->requests * THREADS / rate - now();
    if (ahead > 0)
        lull_nanosleep(&(struct timespec){(time_t)ahead, (long)((ahead - (double)(time_t)ahead) * 1e9)}, NULL);
}

static void *serve(void *argument)
{
    worker *self = argument;
    self->random = (uint64_t)(self - workers) << 60;
    self->buckets = lull_calloc(BUCKETS, sizeof(entry *));
    for (uint64_t key = 0; key < KEYS; key++)
        replace(self, key);
    for (int index = 0; index < SAMPLES; index++) {
        while ((double)self->requests < seconds * rate / THREADS * (index + 1) / SAMPLES) {
            replace(self, next_random(&self->random) % KEYS);
            if (++self->requests % REQUESTS_PER_SLEEP == 0)
                pace(self);
        }
        LULL_BLOCKING(pthread_barrier_wait, &sampling);
        if (self == workers)
            samples[index] = take_sample();
        LULL_BLOCKING(pthread_barrier_wait, &sampling);
    }
    return NULL;
}

/* The least of a quarter of the run, which leaves out passing peaks. */
static sample floor_of(int quarter)
{
    const sample *first = &samples[quarter * SAMPLES / 4];
    sample least = *first;
    for (const sample *each = first; each < first + SAMPLES / 4; each++)
        least = (sample){MIN(least.live, each->live), MIN(least.resident, each->resident)};
    return least;
}

static int judge(void)
{
    sample early = floor_of(1), late = floor_of(3);
    const char *failure = late.live > MOST_GROWTH * early.live            ? "live bytes grow"
                          : late.live > MOST_LIVE_PER_HELD * held_bytes() ? "much more is alive than is held"
                          : late.resident > MOST_GROWTH * early.resident  ? "resident memory grows"
                                                                          : NULL;
    printf("From the second quarter to the last: live %.1f to %.1f MiB, resident %.1f to %.1f MiB\n%s%s\n",
           early.live / MEBIBYTE, late.live / MEBIBYTE, early.resident / MEBIBYTE, late.resident / MEBIBYTE,
           failure ? "FAILED: " : "PASSED", failure ? failure : "");
    return failure != NULL;
}

static double number_in(const char *word)
{
    char *end;
    double number = strtod(word, &end);
    return *end || !(number > 0 && number <= 1e9) ? 0 : number;
}

int main(int count, char **words)
{
    leaks = count == 4 && strcmp(words[3], "--leak") == 0;
    if (count != 3 + leaks || !(seconds = number_in(words[1])) || !(rate = number_in(words[2])))
        errx(2, "usage: soak SECONDS REQUESTS-A-SECOND [--leak]\n--leak keeps some old values, so that the run fails.");
    if (lull_init("-Xmx128m -XX:MaxGCPauseMillis=1 -XX:+ExitOnOutOfMemoryError -XX:+ExplicitGCInvokesConcurrent") != 0)
        errx(2, "%s", lull_last_error());
    puts("seconds allocated MiB held MiB live MiB resident MiB  cycles  full longest, ms CPU, %");
    pthread_barrier_init(&sampling, NULL, THREADS);
    began = now();
    pthread_t threads[THREADS];
    for (int i = 1; i < THREADS; i++)
        if (lull_thread_create(&threads[i], NULL, serve, &workers[i]) != 0)
            errx(2, "cannot start a thread");
    serve(workers);
    for (int i = 1; i < THREADS; i++)
        lull_thread_join(threads[i], NULL);
    return judge();
}
