/* Listeners: a thread for each, which empties its ring of events.
 *
 * The list of rings changes under both the instance's lock and the world's. Whoever takes a listener from it ends that
 * listener, with neither lock, since the callback may need them. The program knows a listener by a number that is never
 * used again, so one that a shutdown has removed is not mistaken for a later one. */
#include "runtime/diagnostics/listener.h"
#include "runtime/core/visit.h"

typedef struct listener {
    event_ring ring; /* first, so that a ring is its listener */
    void (*listen)(const lull_event *event, void *context);
    void *context;
    pthread_t thread;
    lull_listener *number;
    _Atomic bool is_leaving;
} listener;

static uintptr_t last_number; /* under the instance's lock */
static head_count leaving;    /* taken from the list, and perhaps still in their callbacks */
static __thread listener *own_listener;

/* After its last callback; or after its thread has been joined, if a callback ended that. */
static void finish_leaving(listener *gone)
{
    if (exchange_relaxed(gone->is_leaving, false)) /* relaxed: only decides who counts */
        head_count_leave(&leaving);
}

static void *deliver(void *context)
{
    listener *self = own_listener = context;
    /* The callback may have attached this thread, and pauses must not wait for its sleep. */
    for (lull_event event; event_ring_take(&self->ring, &event, runtime_detach);)
        self->listen(&event, self->context);
    runtime_detach();
    finish_leaving(self);
    return NULL;
}

/* Returns its number, or null. */
static void *add(void *context)
{
    listener *fresh = context;
    collector *gc = instance_lock();
    lull_listener *number = NULL;
    if (!gc || (instance_closers && !instance_starts)) {
        error_set("lull is not running: call lull_init before lull_listener_add.");
    } else if (os_thread_start(&fresh->thread, "lull-listener", deliver, fresh)) {
        number = fresh->number = (lull_listener *)++last_number;
        world_lock(&gc->world);
        fresh->ring.next = gc->events.rings;
        gc->events.rings = &fresh->ring;
        world_unlock(&gc->world);
    }
    instance_unlock();
    return number;
}

lull_listener *lull_listener_add(void (*listen)(const lull_event *event, void *context), void *context)
{
    KEEP_ERRNO;
    if (!listen)
        return error_set("lull_listener_add needs a function to call, not NULL."), NULL;
    listener *fresh = mapping_new(sizeof *fresh, "a listener");
    if (!fresh)
        return NULL;
    fresh->listen = listen;
    fresh->context = context;
    lull_listener *number = runtime_call_unstoppable(add, fresh);
    if (!number)
        mapping_free(fresh, sizeof *fresh);
    return number;
}

/* Takes the listener with this number or, given null, all. Needs the instance's lock. */
static event_ring *take(collector *gc, const lull_listener *number)
{
    event_ring *taken = NULL;
    world_lock(&gc->world);
    for (event_ring **link = &gc->events.rings, *ring; (ring = *link);) {
        if (number && ((listener *)ring)->number != number) {
            link = &ring->next;
            continue;
        }
        *link = ring->next;
        ring->next = taken;
        taken = ring;
        head_count_enter(&leaving);
        store_relaxed(((listener *)ring)->is_leaving, true);
    }
    world_unlock(&gc->world);
    return taken;
}

static void end(event_ring *taken)
{
    for (event_ring *ring = taken; ring; ring = ring->next)
        event_ring_close(ring);
    for (event_ring *next; taken; taken = next) {
        next = taken->next;
        os_thread_join(((listener *)taken)->thread);
        finish_leaving((listener *)taken);
        mapping_free(taken, sizeof(listener));
    }
}

/* Returns null if there is no such listener. */
static void *remove_listener(void *number)
{
    collector *gc = instance_lock();
    event_ring *taken = gc ? take(gc, number) : NULL;
    instance_unlock();
    if (taken) {
        end(taken);
        return number;
    }
    /* A shutdown may be ending it, and the caller may free its context next. A listener could be waiting for itself. */
    if (!own_listener)
        head_count_drain(&leaving);
    return NULL;
}

int lull_listener_remove(lull_listener *listener)
{
    KEEP_ERRNO;
    if (own_listener && listener == own_listener->number)
        return error_set("A listener cannot remove itself: call lull_listener_remove on another thread."), -1;
    if (listener && runtime_call_unstoppable(remove_listener, listener))
        return 0;
    return error_set("lull_listener_remove was given no present listener: it was removed, or lull was shut down."), -1;
}

event_ring *runtime_take_listeners(collector *gc)
{
    if (own_listener)
        error_fatal("a listener cannot call the last lull_shutdown: call it on another thread");
    return take(gc, NULL);
}

void runtime_end_listeners(event_ring *taken)
{
    end(taken);
    head_count_drain(&leaving);
}

void runtime_forget_listeners(collector *gc)
{
    head_count_forget(&leaving);
    if (own_listener)
        store_relaxed(own_listener->is_leaving, false);
    if (!gc)
        return;
    store_relaxed(gc->events.named_dumps, 0);
    store_relaxed(gc->events.out_of_memory_dump, 0);
    for (event_ring *ring; (ring = gc->events.rings);) {
        gc->events.rings = ring->next;
        if ((listener *)ring != own_listener)
            mapping_free(ring, sizeof(listener));
    }
}
