/* A plain C program, which never calls lull_init. It prints nothing unless it loses an object.
 *   plain_host own                 its own globals, thread-locals and keys, also after a second start
 *   plain_host threads             threads that began before lull and never call it, and threads that start and end
 *   plain_host load LIBRARY...     those of libraries that it loads later
 *   plain_host unseen              threads that libc's own pthread_create starts, and that block every signal
 *   plain_host unload LIBRARY      loading and unloading while pauses run
 *   plain_host race LIBRARY BROKEN the same in a blocking call, where a second library fails to load */
#include <dlfcn.h>
#include <iconv.h>
#include <lull.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { KEYS = 40, ROUNDS = 6, UNLOADS = 300, RACES = 500, MOST_PLACES = 16 };

typedef void **place_finder(int is_thread_local);

typedef struct padded {
    char tag;
    void **place;
} padded;

static void *global;
static __thread void *thread_local_pointer;
static pthread_key_t keys[KEYS]; /* glibc allocates room for those after the 32nd */
static place_finder *finders[MOST_PLACES / 2];
static int finder_count;
static atomic_bool is_over;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "%s\n", what);
        exit(1);
    }
}

/* The copy brings uninitialised padding into scanned memory. */
static NOINLINE void *object_for(void **place)
{
    padded local;
    local.tag = 1;
    local.place = place;
    return memcpy(lull_malloc(sizeof local), lull_opaque_(&local), sizeof local);
}

static NOINLINE void check(const padded *object, void **place)
{
    require(object && lull_base_of(object) == object && object->place == place, "an object was lost");
}

static NOINLINE void scrub_stack(void)
{
    char below[8192];
    explicit_bzero(below, sizeof below);
}

/* The main thread has the globals, and every thread its own thread-locals. */
static void *hold(void *has_globals)
{
    void **places[MOST_PLACES + 2] = {&thread_local_pointer, has_globals ? &global : NULL};
    for (int i = 0; i < finder_count; i++) {
        places[2 + 2 * i] = finders[i](true);
        places[3 + 2 * i] = has_globals ? finders[i](false) : NULL;
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < MOST_PLACES + 2; i++)
            if (places[i])
                *places[i] = object_for(places[i]);
        for (int i = 0; i < KEYS; i++)
            pthread_setspecific(keys[i], object_for(NULL));
        scrub_stack();
        lull_collect();
        for (int i = 0; i < MOST_PLACES + 2; i++)
            if (places[i])
                check(*places[i], places[i]);
        for (int i = 0; i < KEYS; i++)
            check(pthread_getspecific(keys[i]), NULL);
    }
    return NULL;
}

static void hold_on_two_threads(void)
{
    pthread_t other;
    require(pthread_create(&other, NULL, hold, NULL) == 0, "no thread");
    hold(&global);
    pthread_join(other, NULL);
}

static void *_Atomic mailbox;
static atomic_int started, destructions;

static NOINLINE void take_mail(void *volatile *place)
{
    while (!(*place = atomic_exchange(&mailbox, NULL)))
        usleep(100);
}

/* It never calls lull, and gives back what it has held. */
static void *hold_unawares(void *spins)
{
    void *volatile local;
    started++;
    take_mail(spins ? &local : &thread_local_pointer);
    scrub_stack();
    while (!is_over)
        if (!spins)
            usleep(100);
    return spins ? local : thread_local_pointer;
}

static NOINLINE void send_mail(void)
{
    for (mailbox = object_for(NULL); mailbox;)
        usleep(100);
}

static void collect_often(void)
{
    scrub_stack();
    for (int round = 0; round < ROUNDS; round++, usleep(1000))
        lull_collect();
}

static void *pass_on(void *object)
{
    return object;
}

static void destroy(void *object)
{
    collect_often();
    check(object, NULL);
    destructions++;
}

static void *leave_in_key(void *object)
{
    pthread_setspecific(keys[0], object);
    return NULL;
}

static NOINLINE pthread_t start_with_object(void *(*start)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, start, object_for(NULL)) == 0, "no thread");
    return thread;
}

static void hold_on_foreign_threads(void)
{
    pthread_t threads[4], ending;
    for (uintptr_t spins = 0; spins < 2; spins++)
        require(pthread_create(&threads[spins], NULL, hold_unawares, (void *)spins) == 0, "no thread");
    while (started < 2)
        usleep(100);
    send_mail();
    send_mail();
    threads[2] = start_with_object(pass_on);
    threads[3] = start_with_object(pass_on);
    pthread_key_create(&keys[0], destroy);
    ending = start_with_object(leave_in_key);
    collect_often();
    is_over = true;
    collect_often(); /* now only the threads' results hold the objects */
    for (int i = 0; i < 4; i++) {
        void *result;
        pthread_join(threads[i], &result);
        check(result, NULL);
    }
    pthread_join(ending, NULL);
    require(destructions == 1, "no destructor ran");
}

#ifndef WHOLLY_STATIC
static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library, path);
    return library;
}

static void *collect_until_over(void *unused)
{
    lull_keep_alive(lull_malloc(1));
    while (!is_over)
        lull_collect();
    return unused;
}

static void unload_under_pauses(const char *path)
{
    pthread_t collector;
    require(pthread_create(&collector, NULL, collect_until_over, NULL) == 0, "no thread");
    for (int i = 0; i < UNLOADS || lull_stats_get().pauses < UNLOADS; i++) {
        void *library = load(path), **place = ((place_finder *)dlsym(library, "library_place"))(i % 2);
        *place = object_for(place);
        scrub_stack();
        check(*place, place);
        require((i % 4 < 2 ? dlclose(library) : LULL_BLOCKING(dlclose, library)) == 0, "dlclose failed");
    }
    is_over = true;
    pthread_join(collector, NULL);
}

typedef struct race {
    const char *whole, *broken;
} race;

static void *churn_libraries(void *context)
{
    const race *paths = context;
    while (!is_over) {
        require(!dlopen(paths->broken, RTLD_NOW), "a broken library has loaded");
        void *other = dlmopen(LM_ID_NEWLM, paths->whole, RTLD_NOW);
        require(other && dlclose(other) == 0, "dlmopen or dlclose failed");
        iconv_close(iconv_open("UTF-8", started++ % 2 ? "KOI8-R" : "ISO-8859-2")); /* libc loads and unloads these */
    }
    return NULL;
}

static void *churn_while_blocking(void *paths)
{
    return LULL_BLOCKING(churn_libraries, paths);
}

static void race_with_the_linker(race paths)
{
    pthread_t churner;
    require(pthread_create(&churner, NULL, churn_while_blocking, &paths) == 0, "no thread");
    while (started < 2)
        usleep(100);
    void **place = ((place_finder *)dlsym(load(paths.whole), "library_place"))(false); /* after some that will go */
    *place = object_for(place);
    scrub_stack();
    for (int i = 0; i < RACES || started < RACES; i++)
        lull_collect();
    check(*place, place);
    is_over = true;
    pthread_join(churner, NULL);
}

static __typeof__(pthread_sigmask) *libc_sigmask;

static void *hold_behind_mask(void *spins)
{
    sigset_t all;
    sigfillset(&all);
    libc_sigmask(SIG_SETMASK, &all, NULL);
    check(hold_unawares(spins), NULL);
    return NULL;
}

/* As in a host that has loaded lull by dlopen. A sanitizer's pthread_create is unseen anyway, and may not be passed. */
static void hold_on_unseen_threads(void)
{
    void *libc = load("libc.so.6");
#ifdef __SANITIZE_ADDRESS__
    __typeof__(pthread_create) *libc_create = dlsym(RTLD_DEFAULT, "pthread_create");
#else
    __typeof__(pthread_create) *libc_create = dlsym(libc, "pthread_create");
#endif
    libc_sigmask = dlsym(libc, "pthread_sigmask");
    pthread_t threads[2];
    for (uintptr_t spins = 0; spins < 2; spins++)
        require(libc_create(&threads[spins], NULL, hold_behind_mask, (void *)spins) == 0, "no thread");
    send_mail();
    send_mail();
    collect_often();
    is_over = true;
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}
#endif

int main(int count, char **arguments)
{
    require(count > 1, "no mode");
    if (strcmp(arguments[1], "threads") == 0) {
        hold_on_foreign_threads();
        return 0;
    }
    require(lull_malloc(1), "no start");
    for (int i = 0; i < KEYS; i++)
        pthread_key_create(&keys[i], NULL);
#ifndef WHOLLY_STATIC
    for (int i = 2; strcmp(arguments[1], "load") == 0 && i < count; i++)
        finders[finder_count++] = (place_finder *)dlsym(load(arguments[i]), "library_place");
    if (strcmp(arguments[1], "unload") == 0)
        unload_under_pauses(arguments[2]);
    if (strcmp(arguments[1], "race") == 0)
        race_with_the_linker((race){arguments[2], arguments[3]});
    if (strcmp(arguments[1], "unseen") == 0)
        hold_on_unseen_threads();
#endif
    hold_on_two_threads();
    if (strcmp(arguments[1], "own") == 0) {
        lull_shutdown();
        hold_on_two_threads();
    }
    return 0;
}
