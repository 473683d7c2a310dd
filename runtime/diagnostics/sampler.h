/* Choosing which allocations and handles to sample, and taking their stacks.
 *
 * Each thread counts bytes down to a random point, and samples the object in which it lies. The gaps are exponentially
 * distributed, so no pattern of allocation can stay in step with them. A sample weighs the mean gap and the bytes that
 * were counted beyond its point, which makes each site's expected sum its true one, also while the mean changes. */
#pragma once

#include "heap/root_tables.h"
#include "safepoint/mutator.h"

/* For each function from a public call down to the one that tells the sampler. Stacks leave these out. */
#define ALLOCATOR __attribute__((section("lull_allocators")))

/* A handle counts as this many bytes, in a countdown of its own. */
#define SAMPLER_HANDLE_BYTES (8 * KIB)

/* The way to a thread's next sample. */
typedef struct countdown {
    size_t left, mean;                                /* bytes; both 0 at first */
    uint64_t last_sample_time;                        /* on the thread's processor clock */
    uint64_t recent_means, recent_gaps, recent_costs; /* decaying averages; the last two are times */
} countdown;

/* It outlasts the thread's record, so a thread that attaches for each call keeps its pace. */
extern __thread struct thread_sampler {
    countdown objects, handles;
    uint64_t noted_bytes; /* the part of the record's `allocated_bytes` that has been counted down */
} sampler;

/* These two are for a countdown that has run out. `caller` is the return address at which the stack begins. */
void sampler_take_object(mutator *self, const void *object, size_t object_bytes, size_t bytes, const void *caller);
void sampler_take_handle(mutator *self, const lull_handle *handle, const void *caller);

/* For the end of any slow path of allocation, in a running thread, outside a no-safepoint section; it may stop there.
 * `bytes` is what the thread has added to its `allocated_bytes` since the last call, this object included. The object
 * is one that a weak entry can name, and is never read. The caller is an ALLOCATOR.
 *
 * Returns how many more bytes pass unsampled. If the fast path ends there, the next sample is the very object that its
 * point lies in. Otherwise that is the slow path's object, and a short cycle of allocations may always show one site.
 */
HOT size_t sampler_note_allocation(mutator *self, const void *object, size_t object_bytes, size_t bytes)
{
    sampler.noted_bytes += bytes;
    if (LIKELY(bytes <= sampler.objects.left))
        sampler.objects.left -= bytes;
    else
        sampler_take_object(self, object, object_bytes, bytes, __builtin_return_address(0));
    return sampler.objects.left;
}

/* Direct memory counts as its buffer's bytes, and as no further object. */
HOT void sampler_note_direct_bytes(mutator *self, const void *buffer, size_t bytes)
{
    sampler.noted_bytes -= bytes; /* they are no part of `allocated_bytes` */
    sampler_note_allocation(self, buffer, 0, bytes);
}

HOT void sampler_note_handle(mutator *self, const lull_handle *handle)
{
    if (LIKELY(SAMPLER_HANDLE_BYTES <= sampler.handles.left))
        sampler.handles.left -= SAMPLER_HANDLE_BYTES;
    else
        sampler_take_handle(self, handle, __builtin_return_address(0));
}

/* With the instance's lock, so for one fork at a time. */
/* For an embedder: leaves the frames of the library with this address out of the samples. */
void sampler_pass_over_library(void *address);

void sampler_before_fork(void);
void sampler_after_fork(bool in_child);

/* The mean gap in bytes, unless the cost of sampling lengthens it. */
size_t sampler_interval(uint64_t option);
