#include "safepoint/mutator.h"

#include "safepoint/dormancy.h"
#include "safepoint/own_stack.h"
#include "support/metadata.h"
#include "support/sanitizer.h"
#include "support/signal_mask.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <urcu/rculist.h>
#include <urcu/urcu-bp.h>

enum { RECORDS_PER_GRACE_PERIOD = 32 };

lull_thread_ unattached_thread;
__thread lull_thread_ *lull_thread_v1_ = &unattached_thread;

void mutator_rename(mutator *thread, const char *name)
{
    size_t length = strnlen(name, sizeof thread->name - 1);
    while (length && (name[length] & 0xC0) == 0x80) /* not in the middle of a UTF-8 character */
        length--;
    memcpy(thread->name, name, length);
    thread->name[length] = '\0';
}

bool stacks_are_unannounced;

mutator *mutator_new(struct world *world, const char *name)
{
    KEEP_ERRNO;
    uintptr_t low, high;
    if (!own_stack_find(&low, &high))
        return NULL;
    mutator *thread = metadata_allocate(sizeof *thread);
    if (!thread)
        return NULL;
    thread->world = world;
    thread->id = gettid();
    thread->thread_pointer = __builtin_thread_pointer();
    thread->is_own = os_is_own_thread;
    thread->stack_high = thread->running_high = high;
    thread->stack_low = thread->running_low = low;
    thread->stack.pointer = (const uintptr_t *)thread->stack_high;
    store_relaxed(thread->state, MUTATOR_SAFE);
    pthread_getname_np(pthread_self(), thread->first_system_name, sizeof thread->first_system_name);
    memcpy(thread->system_name, thread->first_system_name, sizeof thread->system_name);
    mutator_rename(thread, name ? name : thread->first_system_name);
    return thread;
}

bool mutator_follow_stack(mutator *self, const void *frame)
{
    if (!self->fiber)
        self->stack_low = self->running_low = own_stack_follow(self->stack_low, self->stack_high, frame);
    return mutator_runs_on(self, frame);
}

void mutator_count_allocation(mutator *thread)
{
    size_t bytes = thread->fast.cursor - thread->counted;
    thread->counted = thread->fast.cursor;
    thread->bytes_since_pause += bytes;
    store_relaxed(thread->allocated_bytes, load_relaxed(thread->allocated_bytes) + bytes);
}

/* INV-SPLIT-BUMP: an inline allocation that the signal interrupts can go on after the pause.
 * Its memory is the only part below the cursor that starts with a zero. If that lies inside the TLAB, the thread may
 * have passed its check, so it becomes plain bytes, and the thread will write the real header over theirs. Otherwise,
 * or if the check is still to come, the thread finds no limit and starts again. */
static void settle_cursor(mutator *thread)
{
    uintptr_t position = thread->counted, cursor = thread->tlab.end ? thread->fast.cursor : 0;
    while (position < MIN(cursor, thread->tlab.ready) && header_of(position + WORD))
        position += header_stride(header_of(position + WORD));
    if (position < cursor && cursor <= thread->tlab.ready)
        header_set(position + WORD, LULL_BYTES_HEADER_ | (cursor - position) / WORD << SIZE_SHIFT);
    else
        thread->fast.cursor = position;
}

size_t mutator_retire_tlab(mutator *thread, heap *heap)
{
    if (thread->stack.interrupted)
        settle_cursor(thread);
    return mutator_retire_own_tlab(thread, heap);
}

size_t mutator_retire_own_tlab(mutator *thread, heap *heap)
{
    size_t unused = thread->tlab.end - thread->fast.cursor;
    mutator_count_allocation(thread);
    young_fill(heap, thread->fast.cursor, thread->tlab.end);
    thread->tlab = (tlab){0};
    thread->fast.cursor = thread->counted = thread->open_limit = 0;
    mutator_set_limit(thread, 0);
    return unused;
}

void registry_init(registry *threads)
{
    KEEP_ERRNO;
    CDS_INIT_LIST_HEAD(&threads->mutators);
    stripes_init(&threads->awake);
    stripes_init(&threads->dormant);
    void (*describe_tls)(size_t * bytes, size_t * alignment) = dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info");
    if (describe_tls)
        describe_tls(&threads->static_tls_bytes, &(size_t){0});
}

/* glibc puts them at the top of every stack but the first. On aarch64 they start at the thread pointer, so this finds
 * none. */
static void find_thread_locals(const registry *threads, mutator *thread)
{
    uintptr_t low = thread->stack_high - threads->static_tls_bytes, high = (uintptr_t)thread->thread_pointer;
    bool is_inside = low < high && high < thread->stack_high;
    thread->locals_low = is_inside ? low : thread->stack_high;
    thread->locals_high = is_inside ? high : thread->stack_high;
}

void registry_add(registry *threads, mutator *thread)
{
    ASSERT_IN(WORLD_LOCKED);
    find_thread_locals(threads, thread);
    thread->stripe = stripes_deal(&threads->dealt);
    stripes_add(&threads->awake, thread->stripe, &thread->stripe_link);
    sanitizer_release(thread);
    cds_list_add_rcu(&thread->link, &threads->mutators);
    add_relaxed(threads->count, 1);
    threads->own_count += thread->is_own;
    threads->adopted_count += thread->adopted != 0;
}

mutator *registry_remove(registry *threads, mutator *thread)
{
    ASSERT_IN(WORLD_LOCKED);
    dormancy_forget(threads, thread);
    cds_list_del_rcu(&thread->link);
    sub_relaxed(threads->count, 1);
    threads->own_count -= thread->is_own;
    threads->adopted_count -= thread->adopted != 0;
    add_relaxed(threads->departed_bytes, load_relaxed(thread->allocated_bytes));
    thread->next_retired = threads->retired;
    threads->retired = thread;
    if (++threads->retired_count < RECORDS_PER_GRACE_PERIOD)
        return NULL;
    threads->retired = NULL;
    threads->retired_count = 0;
    return thread;
}

static bool is_forked;
static pthread_mutex_t readers_lock;

void registry_after_fork(void)
{
    is_forked = true;
    pthread_mutex_init(&readers_lock, NULL);
}

void registry_reclaim(mutator *retired)
{
    KEEP_ERRNO;
    if (!retired)
        return;
    NO_CANCELLATION; /* the wait sleeps in poll() */
    if (!is_forked)
        urcu_bp_synchronize_rcu();
    else if (pthread_mutex_lock(&readers_lock) == 0)
        pthread_mutex_unlock(&readers_lock);
    while (retired) {
        mutator *next = retired->next_retired;
        sanitizer_acquire(retired);
        side_stack_unmap(&retired->side);
        metadata_free(retired->plain);
        retired->adopted ? (void)munmap(retired, sizeof *retired) : metadata_free(retired);
        retired = next;
    }
}

/* liburcu publishes the links with fences and volatile accesses, which ThreadSanitizer does not understand. */
__attribute__((no_sanitize("thread"), noinline)) static struct cds_list_head *next_link(struct cds_list_head *link)
{
    return __atomic_load_n(&link->next, __ATOMIC_ACQUIRE); /* acquire: pairs with cds_list_add_rcu */
}

static void *sum_allocated_bytes(void *context)
{
    KEEP_ERRNO;
    registry *threads = context;
    uint64_t bytes = load_relaxed(threads->departed_bytes);
    is_forked ? (void)pthread_mutex_lock(&readers_lock) : urcu_bp_read_lock();
    for (struct cds_list_head *link = next_link(&threads->mutators); link != &threads->mutators;
         link = next_link(link)) {
        mutator *thread = cds_list_entry(link, mutator, link);
        sanitizer_acquire(thread);
        bytes += load_relaxed(thread->allocated_bytes);
        sanitizer_release(thread);
    }
    is_forked ? (void)pthread_mutex_unlock(&readers_lock) : urcu_bp_read_unlock();
    return (void *)bytes;
}

/* liburcu may register the thread, and bind its own calls. */
uint64_t registry_allocated_bytes(registry *threads)
{
    return (uintptr_t)side_stack_call(sum_allocated_bytes, threads);
}
