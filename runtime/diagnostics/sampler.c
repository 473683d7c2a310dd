#include "runtime/diagnostics/sampler.h"

#include "runtime/core/instance.h"
#include "runtime/diagnostics/sites.h"
#include "safepoint/fiber.h"
#include "support/reentry.h"

#include <dlfcn.h>
#include <math.h>
#include <unwind.h>

#define USUAL_INTERVAL (512 * KIB)
#define LONGEST_INTERVAL (4096 * MIB)

/* Each countdown's samples may take one part in this many of their thread's processor time. */
enum { COST_PARTS = 300 };
enum { MAKECONTEXT_BYTES = 24 }; /* the most that it leaves above a function with few arguments */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker names these. */
__attribute__((visibility("hidden"))) extern const char __start_lull_allocators[], __stop_lull_allocators[];
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

typedef struct sampling {
    mutator *thread;
    countdown *gap;
    const void *object;
    const lull_handle *handle; /* if there is no object */
    size_t object_bytes, bytes;
    const void *caller;
} sampling;

typedef struct stack_walk {
    const sampling *job;
    bool has_reached_caller;
    unsigned steps;
    uintptr_t last_function;
    call_stack stack;
} stack_walk;

__thread struct thread_sampler sampler;

static _Atomic uintptr_t embedder_start, embedder_end; /* relaxed: a stale value only leaves a frame in a sample */

void sampler_pass_over_library(void *address)
{
    struct dl_find_object library;
    if (_dl_find_object(address, &library) == 0) {
        store_relaxed(embedder_start, (uintptr_t)library.dlfo_map_start);
        store_relaxed(embedder_end, (uintptr_t)library.dlfo_map_end);
    }
}

static bool is_in_an_allocator(uintptr_t address)
{
    return (address > (uintptr_t)__start_lull_allocators && address <= (uintptr_t)__stop_lull_allocators) ||
           (address > load_relaxed(embedder_start) && address <= load_relaxed(embedder_end));
}

size_t sampler_interval(uint64_t option)
{
    return option ? option : USUAL_INTERVAL;
}

/* The unwinder reads the code at a return address before it says that the stack has ended. So it must not leave the
 * outermost frame of a stack that the program has laid out itself, where that address may be any word. */
static bool may_leave_frame(const mutator *thread, struct _Unwind_Context *frame)
{
    return !(thread->fiber && thread->fiber->has_own_switch) &&
           mutator_runs_on(thread, (void *)(_Unwind_GetCFA(frame) + MAKECONTEXT_BYTES));
}

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context)
{
    stack_walk *walk = context;
    call_stack *stack = &walk->stack;
    int is_interrupted;
    uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted), function = _Unwind_GetRegionStart(frame);
    walk->has_reached_caller |= address == (uintptr_t)walk->job->caller;
    if (!walk->has_reached_caller || is_in_an_allocator(address))
        return _URC_NO_REASON;
    /* A function that calls itself is recorded once, or each path through a tree would be a site. */
    if (address && (!stack->depth || function != walk->last_function))
        stack->frames[stack->depth++] = address - !is_interrupted;
    walk->last_function = function;
    return ++walk->steps < MOST_FRAMES && may_leave_frame(walk->job->thread, frame) ? _URC_NO_REASON
                                                                                    : _URC_END_OF_STACK;
}

/* The unwinder may take a lock that no fork handler releases, so no thread is in it during a fork. seq_cst: each side
 * announces itself and then looks for the other, so at least one of them waits. */
static _Atomic unsigned unwinders;
static _Atomic bool is_forking;

static void *unwind(void *walk)
{
    NOT_REENTRANT;
    for (unsigned turns = 0; atomic_fetch_add(&unwinders, 1), atomic_load(&is_forking);) {
        atomic_fetch_sub(&unwinders, 1);
        while (load_relaxed(is_forking))
            os_spin(&turns);
    }
    _Unwind_Backtrace(visit_frame, walk);
    atomic_fetch_sub(&unwinders, 1);
    return NULL;
}

void sampler_before_fork(void)
{
    atomic_store(&is_forking, true);
    for (unsigned turns = 0; atomic_load(&unwinders);)
        os_spin(&turns);
}

void sampler_after_fork(bool in_child)
{
    atomic_store(&is_forking, false);
    if (in_child) /* a thread may have been on its way to wait */
        store_relaxed(unwinders, 0);
}

static void draw_gap(countdown *gap)
{
    static _Atomic uint64_t draws;
    double uniform = (double)((hash_mix(add_relaxed(draws, 1) + 1) >> 11) + 1) * 0x1p-53;
    gap->left = (size_t)(-log(uniform) * (double)gap->mean);
}

/* Sets the mean at which samples keep to their share of the time. It at most doubles, since one may meet page faults.
 */
static void adapt_mean(countdown *gap, uint64_t began, uint64_t ended)
{
    gap->recent_gaps = gap->recent_gaps * 3 / 4 + less_or_zero(began, gap->last_sample_time) / 4;
    gap->recent_means = gap->recent_means * 3 / 4 + gap->mean / 4;
    gap->recent_costs = gap->recent_costs * 3 / 4 + less_or_zero(ended, began) / 4;
    gap->last_sample_time = ended;
    double wanted =
        (double)gap->recent_means * (double)(gap->recent_costs * COST_PARTS) / (double)(gap->recent_gaps + 1);
    gap->mean = MAX((size_t)fmin(wanted, (double)MIN(2 * gap->mean, LONGEST_INTERVAL)), USUAL_INTERVAL);
}

/* On the side stack, if the thread is on a fiber. Not inlined, which would put its frame on that. */
__attribute__((noinline)) static void *take_sample(void *context)
{
    const sampling *job = context;
    collector *gc = runtime_collector();
    countdown *gap = job->gap;
    KEEP_ERRNO;
    if (!gc->options.heap_sampling) {
        *gap = (countdown){.left = USUAL_INTERVAL}; /* lull may start again with other options */
        return NULL;
    }
    uint64_t began = os_processor_time(pthread_self());
    if (!gap->mean) {
        *gap = (countdown){.mean = sampler_interval(gc->options.heap_sampling_interval), .last_sample_time = began};
        draw_gap(gap);
        if (job->bytes <= gap->left) {
            gap->left -= job->bytes;
            return NULL;
        }
    }
    float bytes = (float)(gap->mean + job->bytes - gap->left);
    stack_walk walk = {.job = job};
    safe_call(job->thread, unwind, &walk); /* the unwinder may wait for the loader's lock */
    if (job->object) {
        float objects = job->object_bytes ? bytes / (float)job->object_bytes : 0;
        sites_add_object(gc, job->thread, &walk.stack, (sample_weight){{objects, bytes}}, job->object);
    } else {
        sample_weight weight = {.of[SITE_HANDLES] = bytes / SAMPLER_HANDLE_BYTES};
        sites_add_handle(gc, job->thread, &walk.stack, weight, job->handle);
    }
    if (gc->options.heap_sampling_interval)
        gap->mean = gc->options.heap_sampling_interval;
    else
        adapt_mean(gap, began, os_processor_time(pthread_self()));
    draw_gap(gap);
    return NULL;
}

void sampler_take_object(mutator *self, const void *object, size_t object_bytes, size_t bytes, const void *caller)
{
    side_stack_call(take_sample, &(sampling){self, &sampler.objects, object, NULL, object_bytes, bytes, caller});
}

void sampler_take_handle(mutator *self, const lull_handle *handle, const void *caller)
{
    side_stack_call(take_sample, &(sampling){self, &sampler.handles, .handle = handle, .bytes = SAMPLER_HANDLE_BYTES,
                                             .caller = caller});
}
