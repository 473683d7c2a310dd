/* -DLULL_CHECKED for roots: which memory counts as one, and freed handles.
 *
 * A freed handle would be given out again at once, and a stale use of it would look right. So a checked free parks the
 * handle for a while. It then holds the address of its grave: a word outside the heap, which collectors leave alone. */
#include "runtime/checked/roots.h"
#include "lull/checked.h"
#include "safepoint/stack.h"

#include <string.h>

#undef lull_handle_free
#undef lull_handle_set

enum { GRAVES = 4096 };

typedef struct grave {
    lull_handle *handle;
    char site[120]; /* a copy, because the caller may be a plugin that is unloaded */
} grave;

/* Guarded by the root tables' lock. */
static grave graves[GRAVES];
static size_t burials;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak, visibility("default"))) void *__asan_addr_is_in_fake_stack(void *, void *, void **, void **);

static bool stack_holds(const mutator *thread, void *fake_stack, const void *address)
{
    return ((uintptr_t)address >= thread->stack_low && (uintptr_t)address < thread->stack_high) ||
           (fake_stack && __asan_addr_is_in_fake_stack(fake_stack, (void *)address, NULL, NULL));
}

static void *find_in_any_stack(void *address)
{
    world *world = &runtime_collector()->world;
    bool found = false;
    world_lock(world);
    FOR_EACH_MUTATOR (thread, &world->threads)
        found |= stack_holds(thread, mutator_is_safe(thread) ? load_relaxed(thread->fake_stack) : NULL, address);
    world_unlock(world);
    return found ? address : NULL;
}

static bool is_in_a_range(mutator *self, const void *address)
{
    root_tables *tables = &runtime_collector()->roots;
    bool found = false;
    const root_range *range;
    no_safepoint_begin(self);
    pthread_mutex_lock(&tables->lock);
    cds_list_for_each_entry (range, &tables->ranges, link)
        found |= (uintptr_t)address - (uintptr_t)range->start < range->bytes;
    pthread_mutex_unlock(&tables->lock);
    no_safepoint_end(self);
    return found;
}

bool checked_is_in_a_fiber(mutator *self, const void *address, bool if_running)
{
    no_safepoint_begin(self);
    bool found = fiber_table_holds(&runtime_collector()->fibers, (uintptr_t)address, if_running);
    no_safepoint_end(self);
    return found;
}

/* A fiber's locals may be in the fake stack of any thread that has run it. */
static bool is_in_own_fake_frame(const mutator *self, const void *address)
{
    return fake_stacks_are_possible() &&
           fake_frame_find((uintptr_t)address, self->running_low, self->running_high, &(fake_frame){0});
}

static int holds_variable(struct dl_phdr_info *object, UNUSED size_t size, void *address)
{
    for (const ElfW(Phdr) *header = object->dlpi_phdr; header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        uintptr_t start = header->p_type == PT_LOAD  ? object->dlpi_addr + header->p_vaddr
                          : header->p_type == PT_TLS ? (uintptr_t)object->dlpi_tls_data
                                                     : 0;
        if (start && (uintptr_t)address - start < header->p_memsz)
            return true;
    }
    return false;
}

/* A global, or one of the caller's thread-locals. */
static bool is_scanned_variable(const void *address)
{
    return heap_has_plain(&runtime_collector()->heap) && dl_iterate_phdr(holds_variable, (void *)address);
}

bool checked_is_root(mutator *self, const void *address)
{
    return mutator_runs_on(self, address) || stack_holds(self, stack_current_fake(), address) ||
           is_in_own_fake_frame(self, address) || is_in_a_range(self, address) ||
           checked_is_in_a_fiber(self, address, true) || is_scanned_variable(address) ||
           safe_call(self, find_in_any_stack, (void *)address);
}

mutator *checked_enter(const char *site)
{
    if (!mutator_current() && lull_thread_attach(NULL) != 0)
        error_fatal("%s: %s", site, error_last());
    if (mutator_is_safe(mutator_current()))
        error_fatal("%s: " BLOCKING_ADVICE, site);
    return mutator_current();
}

static bool is_in_table(const root_tables *tables, const lull_handle *handle)
{
    uintptr_t offset = (uintptr_t)handle - (uintptr_t)tables->handles;
    return offset && offset % sizeof *handle == 0 && offset / sizeof *handle < load_relaxed(tables->handle_end);
}

void *lull_check_handle_(const lull_handle *handle, const char *site)
{
    checked_enter(site);
    const collector *gc = runtime_collector();
    if (!is_in_table(&gc->roots, handle))
        error_fatal("%s: %p is %s: pass what lull_handle_new or lull_pin returned since lull_init", site,
                    (const void *)handle,
                    heap_contains(&gc->heap, (uintptr_t)handle) ? "an object, not a handle" : "not a handle");
    uintptr_t object = slot_load(&handle->object);
    if (object - (uintptr_t)graves < sizeof graves)
        error_fatal("%s: the handle was already freed at %s; free it once, after its last use", site,
                    ((const grave *)object)->site);
    if (handle->next_free > 1)
        error_fatal("%s: the handle was already freed; free it once, after its last use", site);
    return (void *)handle;
}

void lull_checked_handle_free_(lull_handle *handle, const char *site)
{
    if (!handle)
        return;
    lull_handle_set(lull_check_handle_(handle, site), NULL);
    mutator *self = mutator_current();
    root_tables *tables = &runtime_collector()->roots;
    no_safepoint_begin(self);
    pthread_mutex_lock(&tables->lock);
    grave *oldest = &graves[burials++ % GRAVES];
    lull_handle *leaving = oldest->handle;
    /* A grave may be left from before lull_shutdown. */
    if (!is_in_table(tables, leaving) || slot_load(&leaving->object) != (uintptr_t)oldest)
        leaving = NULL;
    oldest->handle = handle;
    const char *end = site + less_or_zero(strlen(site), sizeof oldest->site - 1);
    memcpy(oldest->site, end, strlen(end) + 1);
    slot_store(&handle->object, (uintptr_t)oldest);
    pthread_mutex_unlock(&tables->lock);
    no_safepoint_end(self);
    lull_handle_free(leaving);
}
