/* A plain C program, which never calls lull_init. It prints nothing unless it loses an object.
 *   plain_host own                 its own globals, thread-locals and keys, also after a second start
 *   plain_host load LIBRARY...     those of libraries that it loads later
 *   plain_host unload LIBRARY      loading and unloading while pauses run */
#include <dlfcn.h>
#include <lull.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

enum { KEYS = 40, ROUNDS = 6, UNLOADS = 300, MOST_PLACES = 16 };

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
        require(dlclose(library) == 0, "dlclose failed");
    }
    is_over = true;
    pthread_join(collector, NULL);
}
#endif

int main(int count, char **arguments)
{
    require(count > 1 && lull_malloc(1), "no start");
    for (int i = 0; i < KEYS; i++)
        pthread_key_create(&keys[i], NULL);
#ifndef WHOLLY_STATIC
    for (int i = 2; strcmp(arguments[1], "load") == 0 && i < count; i++)
        finders[finder_count++] = (place_finder *)dlsym(load(arguments[i]), "library_place");
    if (strcmp(arguments[1], "unload") == 0)
        unload_under_pauses(arguments[2]);
#endif
    hold_on_two_threads();
    if (strcmp(arguments[1], "own") == 0) {
        lull_shutdown();
        hold_on_two_threads();
    }
    return 0;
}
