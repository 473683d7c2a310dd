#include "collectors/parts/verify_stacks.h"

#include "heap/locate.h"
#include "support/foreign_memory.h"
#include "support/memcheck.h"

#include <string.h>

/* Adds the word to the thread's Bloom filter, and says whether it was there. */
static bool note_stray(mutator *thread, uintptr_t word)
{
    uint64_t hash = hash_mix(word), bit = (uint64_t)1 << hash % 64;
    uint64_t *bits = &thread->strays[hash / 64 % (sizeof thread->strays / sizeof *thread->strays)];
    bool was_there = *bits & bit;
    *bits |= bit;
    return was_there;
}

__attribute__((no_sanitize("address", "thread"))) static void check_stack(const heap *heap, mutator *thread,
                                                                          const char *moment)
{
    if (!thread->has_known_strays)
        memset(thread->strays, 0, sizeof thread->strays);
    for (const volatile uintptr_t *slot = thread->stack.pointer; (uintptr_t)slot < thread->stack_high; slot++) {
        if ((uintptr_t)slot % PAGE == 0 && !foreign_is_readable((uintptr_t)slot)) {
            slot += PAGE / WORD - 1;
            continue;
        }
        uintptr_t word = memcheck_defined(*slot);
        if (!heap_contains(heap, word))
            continue;
        bool is_stray = !heap_object_containing(heap, word) && !heap_object_containing(heap, word - 1);
        if (!thread->has_known_strays && (is_stray || heap_is_plain(heap, word))) /* lull_free ignores pins */
            note_stray(thread, word);
        else if (is_stray && !note_stray(thread, word))
            error_fatal("verification failed %s: %p was written to %p, in the stack of the blocked thread \"%s\", and "
                        "has lost its object: pass it in a handle, or remove -XX:+PrivateStacks",
                        moment, (void *)word, (void *)slot, thread->name);
    }
    thread->has_known_strays = true;
}

void verify_private_stacks(const parts *parts, const char *moment)
{
    FOR_EACH_MUTATOR (thread, parts->threads)
        if (thread->activity == THREAD_SETTLED)
            check_stack(parts->heap, thread, moment);
}
