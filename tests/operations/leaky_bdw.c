/* A program of BDW's for cmd_test.sh. It reads orders, one a line, and answers each with its ID. */
#include <gc.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *volatile leaked;
static _Thread_local int is_allocating;

/* BDW promises this. */
static void on_collection(GC_EventType event)
{
    (void)event;
    if (!is_allocating)
        abort();
}

__attribute__((noinline)) static void leak_one(void)
{
    is_allocating = 1;
    void **fresh = GC_malloc(100);
    is_allocating = 0;
    *fresh = leaked;
    leaked = fresh;
}

int main(void)
{
    GC_INIT();
    GC_set_on_collection_event(on_collection);
    char order[64] = "";
    setbuf(stdin, NULL);
    do {
        for (int i = 0; i < 200000 && strcmp(order, "leak\n") == 0; i++)
            leak_one();
        if (strcmp(order, "disable\n") == 0)
            GC_disable();
        dprintf(STDOUT_FILENO, "%d\n", (int)getpid());
        while (strcmp(order, "trickle\n") == 0 && poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 5) == 0)
            leak_one();
    } while (fgets(order, sizeof order, stdin));
    return 0;
}
