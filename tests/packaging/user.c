/* A user's program, in C and in C++. It fails unless its list survives collections and its malloc is libc's. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <lull.h>
#include <string.h>

typedef struct item item;
struct item {
    LULL_REF(item) next;
    LULL_REF(char) name;
    long number;
};
LULL_TYPE(item, next, name);

enum { ITEMS = 1000000, KEEP_EVERY = 100 };

static void *count_survivors(void *count)
{
    item *list = NULL;
    for (long number = 0; number < ITEMS; number++) {
        item *fresh = LULL_NEW(item);
        LULL_SET(fresh, name, lull_strdup("hello"));
        LULL_SET(fresh, next, list);
        fresh->number = number;
        if (number % KEEP_EVERY == 0)
            list = fresh;
    }
    lull_collect();
    for (; list; list = LULL_GET(list, next))
        *(long *)count += list->number % KEEP_EVERY == 0 && strcmp(LULL_GET(list, name), "hello") == 0;
    return NULL;
}

static const char *home_of_malloc(void)
{
    Dl_info found;
    free(strdup(lull_last_error())); /* a linker keeps an allocator only for a program that calls one */
    return dladdr(dlsym(RTLD_DEFAULT, "malloc"), &found) ? found.dli_fname : "nowhere";
}

int main(void)
{
    if (strcmp(lull_version(), LULL_VERSION) != 0)
        return fprintf(stderr, "The library is %s, and its header %s.\n", lull_version(), LULL_VERSION), 1;
    if (lull_init("-Xmx16m -XX:+ExitOnOutOfMemoryError") != 0)
        return fprintf(stderr, "%s\n", lull_last_error()), 1;
    long survivors = 0;
    pthread_t thread;
    if (lull_thread_create(&thread, NULL, count_survivors, &survivors) != 0 || lull_thread_join(thread, NULL) != 0)
        return 1;
    unsigned long pauses = lull_stats_get().pauses;
    printf("lull %s: %ld survivors, %lu pauses, malloc in %s\n", lull_version(), survivors, pauses, home_of_malloc());
    bool passed = survivors == ITEMS / KEEP_EVERY && pauses > 1 && strstr(home_of_malloc(), "/libc.so");
    lull_shutdown();
    return !passed;
}
