/* Listeners: a thread for each, which empties its ring of events. The world's lock guards the list of rings. */
#include "runtime/operations.h"
#include "support/error.h"

struct lull_listener {
    event_ring ring; /* first, so that a ring is its listener */
    void (*listen)(const lull_event *event, void *context);
    void *context;
    pthread_t thread;
};

static __thread lull_listener *own_listener;

static void *deliver(void *context)
{
    lull_listener *listener = own_listener = context;
    /* The callback may have attached this thread, and pauses must not wait for its sleep. */
    for (lull_event event; event_ring_take(&listener->ring, &event, lull_thread_detach);)
        listener->listen(&event, listener->context);
    return NULL;
}

static void *add(void *wanted)
{
    collector *gc = runtime_collector();
    lull_listener *listener = wanted;
    if (!os_thread_start(&listener->thread, "lull-listener", deliver, listener))
        return NULL;
    world_lock(&gc->world);
    listener->ring.next = gc->monitor.rings;
    gc->monitor.rings = &listener->ring;
    world_unlock(&gc->world);
    return listener;
}

lull_listener *lull_listener_add(void (*listen)(const lull_event *event, void *context), void *context)
{
    KEEP_ERRNO;
    if (!runtime_collector())
        return error_set("lull is not running: call lull_init before lull_listener_add."), NULL;
    if (!listen)
        return error_set("lull_listener_add needs a function to call, not NULL."), NULL;
    lull_listener *listener = os_reserve(sizeof *listener, "a listener");
    if (!listener)
        return NULL;
    listener->listen = listen;
    listener->context = context;
    if (runtime_call_unstoppable(add, listener))
        return listener;
    os_unreserve(listener, sizeof *listener);
    return NULL;
}

/* Removes this listener or, given null, any one. Returns null if there is no such. */
static void *remove_listener(void *wanted)
{
    collector *gc = runtime_collector();
    world_lock(&gc->world);
    event_ring **link = &gc->monitor.rings;
    while (wanted && *link && *link != wanted)
        link = &(*link)->next;
    lull_listener *listener = (lull_listener *)*link;
    if (listener)
        *link = listener->ring.next;
    world_unlock(&gc->world);
    if (!listener)
        return NULL;
    event_ring_close(&listener->ring);
    os_thread_join(listener->thread);
    os_unreserve(listener, sizeof *listener);
    return gc;
}

int lull_listener_remove(lull_listener *listener)
{
    KEEP_ERRNO;
    if (listener && listener == own_listener)
        return error_set("A listener cannot remove itself: call lull_listener_remove on another thread."), -1;
    if (listener && runtime_collector() && runtime_call_unstoppable(remove_listener, listener))
        return 0;
    return error_set("lull_listener_remove was given no present listener: it was removed, or lull was shut down."), -1;
}

void runtime_remove_listeners(void)
{
    if (own_listener)
        error_fatal("a listener cannot call the last lull_shutdown: call it on another thread");
    while (runtime_collector() && remove_listener(NULL))
        continue;
}

void runtime_forget_listeners(collector *gc)
{
    POKE(gc->monitor.named_dumps, 0);
    POKE(gc->monitor.out_of_memory_dump, 0);
    for (event_ring *ring; (ring = gc->monitor.rings);) {
        gc->monitor.rings = ring->next;
        if ((lull_listener *)ring != own_listener)
            os_unreserve(ring, sizeof(lull_listener));
    }
}
