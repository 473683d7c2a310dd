/* Cleaners, and the thread that runs them and frees dead buffers.
 *
 * A cleaner runs at most once, because it is taken out of the table, under its shard's lock, by whoever runs it.
 * Whatever ends an entry, or ends the clearing that kept entries back, signals the thread's event count afterwards. */
#include "runtime/references/cleaners.h"
#include "collectors/control/service.h"
#include "runtime/core/exit.h"
#include "runtime/core/visit.h"
#include "runtime/references/backlog.h"
#include "runtime/references/entries.h"

enum { REAPS_PER_TURN = 16 };

typedef enum thread_state { ABSENT, PRESENT, QUITTING } thread_state;

static struct {
    _Atomic uint32_t state;
    pthread_t thread;
} cleaners;

static __thread bool is_cleaner_thread;

typedef struct cleaning {
    void (*clean)(void *);
    void *native;
} cleaning;

/* A cleaner with a plain argument, which a handle keeps alive until it has run. */
typedef struct lull_cleaner {
    void (*clean)(void *);
    LULL_REF(void) native;
} lull_cleaner;
LULL_TYPE(lull_cleaner, native);

static void run_held(void *handle)
{
    const lull_cleaner *held = lull_handle_get(handle);
    held->clean(LULL_GET(held, native));
    lull_handle_free(handle);
}

static void drop_held(void *handle)
{
    lull_handle_free(handle);
}

/* Removes the entry. One that a parent process made has nothing to run. */
static cleaning take(weak_table *table, weak_entry *entry)
{
    cleaning taken = {(void (*)(void *))entry->owner, (void *)entry->value};
    if (entry->generation != table->generation)
        taken.clean = taken.clean == run_held ? drop_held : NULL;
    weak_table_remove(table, entry);
    return taken;
}

/* False if there was nothing to do. Not inlined, so that what a cleaner leaves on the stack is not scanned. */
__attribute__((noinline)) static bool take_a_turn(collector *gc, weak_shard *shard)
{
    mutator *self = runtime_enter_or_abort("run cleaners");
    cleaning next = {0};
    entries_lock(self, shard);
    bool more = entries_reap(gc, shard, REAPS_PER_TURN) || shard->first_queued;
    bool has_buffers = shard == weak_first_shard(&gc->weak) && gc->direct.unwanted;
    if (shard->first_queued) {
        weak_entry *entry = &gc->weak.entries[shard->first_queued];
        shard->first_queued = entry->next;
        add_relaxed(gc->weak.cleaners_started, 1);
        next = take(&gc->weak, entry);
    }
    entries_unlock(gc, self, shard);
    if (has_buffers)
        entries_free_buffers(gc, self);
    if (next.clean)
        next.clean(next.native);
    return more;
}

/* Goes round the shards until one has had work. False if none had, or the process is exiting. */
static bool take_turns(collector *gc, size_t *turns)
{
    if (!exit_hold())
        return false;
    bool more = false;
    for (size_t step = 0; !more && step < SHARDS; step++)
        more = take_a_turn(gc, &gc->weak.shards[(*turns)++ % SHARDS]);
    exit_release();
    return more;
}

static void *await_announcement(void *seen)
{
    event_count_wait(&runtime_collector()->weak.announcements, *(const uint32_t *)seen, OS_FOREVER);
    return NULL;
}

static void *run_cleaners(void *context)
{
    collector *gc = context;
    is_cleaner_thread = true;
    if (lull_thread_attach("lull-cleaner") != 0)
        error_fatal("could not attach the thread that runs cleaners: %s", error_last());
    for (size_t turns = 0;;) {
        uint32_t seen = event_count_read(&gc->weak.announcements);
        if (load_relaxed(cleaners.state) == QUITTING)
            break;
        SCHEDULE_POINT(CLEANER_LOOKING);
        if (!take_turns(gc, &turns))
            runtime_call_unstoppable(await_announcement, &seen);
    }
    runtime_detach();
    return NULL;
}

bool cleaners_start_locked(collector *gc)
{
    exit_watch();
    bool absent = atomic_load_explicit(&cleaners.state, memory_order_acquire) == ABSENT; /* pairs with cleaners_stop */
    bool good = !absent || os_thread_start(&cleaners.thread, "lull-cleaner", run_cleaners, gc);
    if (good && absent)
        store_relaxed(cleaners.state, PRESENT);
    return good;
}

static void *start_thread(void *gc)
{
    /* Held, so that neither lull_shutdown nor fork finds the thread half started. */
    instance_lock();
    bool good = cleaners_start_locked(gc);
    instance_unlock();
    return good ? gc : NULL;
}

bool cleaners_start(collector *gc)
{
    return load_relaxed(cleaners.state) != ABSENT || runtime_call_unstoppable(start_thread, gc);
}

bool cleaners_stop(collector *gc)
{
    if (is_cleaner_thread)
        error_fatal("a cleaner cannot call the last lull_shutdown: call it on another thread");
    /* Not held for the join, because the cleaner that is running may need it. */
    instance_lock();
    bool present = load_relaxed(cleaners.state) == PRESENT;
    if (present)
        store_relaxed(cleaners.state, QUITTING);
    instance_unlock();
    if (present) {
        event_count_signal(&gc->weak.announcements, INT_MAX);
        os_thread_join(cleaners.thread);
        atomic_store_explicit(&cleaners.state, ABSENT, memory_order_release); /* pairs with cleaners_start_locked */
    }
    return present;
}

void cleaners_after_fork(collector *gc)
{
    gc->weak.generation++;
    backlog_after_fork();
    if (!is_cleaner_thread) {
        store_relaxed(cleaners.state, ABSENT);
        exit_forget_hold();
    }
}

static uint32_t hash_for(const void *object)
{
    return (uint32_t)lull_identity_hash(object);
}

static const void *start_of(const collector *gc, const void *object)
{
    return (const void *)heap_referent(&gc->heap, (uintptr_t)object);
}

static bool check_cleaner(collector *gc, const void *object, void (*clean)(void *), const void *native)
{
    if (!heap_contains(&gc->heap, (uintptr_t)object))
        error_set("lull_on_collect needs an object in the heap, and %p is not one.", object);
    else if (!clean)
        error_set("lull_on_collect needs a function to call, not NULL.");
    else if (heap_contains(&gc->heap, (uintptr_t)native) && !heap_is_plain(&gc->heap, (uintptr_t)native))
        error_set("lull_on_collect needs a `native` outside the heap, or a plain one: pass a descriptor, or memory "
                  "from malloc or lull_malloc.");
    else if (start_of(gc, native) == start_of(gc, object))
        error_set("lull_on_collect keeps `native` alive, so an object that is its own `native` would never die.");
    else
        return true;
    errno = EINVAL;
    return false;
}

static bool add_cleaner(collector *gc, mutator *self, const void *object, void (*clean)(void *), void *native)
{
    if (!is_cleaner_thread)
        backlog_pace(gc, self);
    uint32_t hash = hash_for(object);
    weak_shard *shard = weak_shard_for_hash(&gc->weak, hash);
    bool has_collected = false;
    weak_entry *entry;
    do {
        entries_lock(self, shard);
        entry = entries_add(gc, self, shard, WEAK_CLEANER, hash, object, (const void *)clean);
        if (entry)
            slot_store(&entry->value, (uintptr_t)native);
        entries_unlock(gc, self, shard);
    } while (!entry &&
             ((!is_cleaner_thread && backlog_await_some(gc, self)) || entries_make_room(gc, self, &has_collected)));
    service_wake(gc);
    return entry != NULL;
}

static bool add_held_cleaner(collector *gc, mutator *self, const void *object, cleaning wanted)
{
    lull_cleaner *held = LULL_NEW(lull_cleaner);
    lull_handle *handle = held ? lull_handle_new(held) : NULL;
    if (!handle)
        return false;
    held->clean = wanted.clean;
    LULL_SET(held, native, wanted.native);
    bool added = add_cleaner(gc, self, object, run_held, handle);
    if (!added)
        lull_handle_free(handle);
    return added;
}

int lull_on_collect(const void *object, void (*clean)(void *), void *native)
{
    mutator *self = runtime_enter("register a cleaner");
    collector *gc = runtime_collector();
    if (!self || !check_cleaner(gc, object, clean, native) || !entries_accept(gc, self, object, "lull_on_collect") ||
        !cleaners_start(gc))
        return -1;
    bool added = heap_contains(&gc->heap, (uintptr_t)native)
                     ? add_held_cleaner(gc, self, start_of(gc, object), (cleaning){clean, native})
                     : add_cleaner(gc, self, start_of(gc, object), clean, native);
    return added ? 0 : -1;
}

void lull_clean_now(const void *object)
{
    if (!visit_finds_in_heap(object) || !runtime_enter_if_running("run cleaners"))
        return;
    collector *gc = runtime_collector();
    if (!entries_accept(gc, mutator_current(), object, "lull_clean_now"))
        error_fatal("%s", error_last());
    object = start_of(gc, object);
    for (uint32_t hash = hash_for(object);;) {
        mutator *self = runtime_enter_or_abort("run cleaners");
        weak_shard *shard = weak_shard_for_hash(&gc->weak, hash);
        entries_lock(self, shard);
        weak_entry *entry = weak_table_find(&gc->weak, WEAK_CLEANER, hash, (uintptr_t)object, 0);
        cleaning next = entry ? take(&gc->weak, entry) : (cleaning){0};
        entries_unlock(gc, self, shard);
        if (!entry)
            return;
        if (next.clean)
            next.clean(next.native);
    }
}
