#include "safepoint/dormancy.h"

#include "support/signal_mask.h"

bool dormancy_begin(registry *threads, mutator *thread)
{
    ASSERT_IN(WORLD_STOPPED);
    /* A pause repairs what the signal may have split, each time (INV-SPLIT-STORE). */
    if (thread->stack.interrupted)
        return false;
    /* seq_cst: pairs with dormancy_end, which writes the link that this leader may have read. */
    uint32_t state = MUTATOR_SAFE;
    if (atomic_compare_exchange_strong(&thread->state, &state, MUTATOR_SAFE | MUTATOR_RESTING) ||
        state != (MUTATOR_SAFE | MUTATOR_RESTING) ||
        !atomic_compare_exchange_strong(&thread->state, &state, MUTATOR_SAFE | MUTATOR_DORMANT))
        return false;
    stripes_remove(&threads->awake, &thread->stripe_link);
    stripes_add(&threads->dormant, thread->stripe, &thread->stripe_link);
    thread->activity = THREAD_DORMANT;
    thread->whole_at = 0;
    return true;
}

void dormancy_end(registry *threads, mutator *self)
{
    /* A handler that came between the two steps would take the thread for one that stops look at. */
    uint64_t all = ~(uint64_t)0, before;
    os_mask_signals(SIG_SETMASK, &all, &before);
    /* seq_cst: INV-DORMANT. */
    if (atomic_fetch_and(&self->state, ~(uint32_t)MUTATOR_DORMANT) & MUTATOR_DORMANT) {
        mutator *_Atomic *roused = &threads->in_stripe[self->stripe].roused;
        add_relaxed(threads->roused_count, 1);
        self->next_roused = atomic_load(roused);
        SCHEDULE_POINT(LEAVING_SAFE);
        while (!atomic_compare_exchange_weak(roused, &self->next_roused, self))
            continue;
    }
    os_mask_signals(SIG_SETMASK, &before, NULL);
}

static void unlist(registry *threads, mutator *thread)
{
    if (thread->activity != THREAD_SETTLED)
        stripes_remove(thread->activity == THREAD_AWAKE ? &threads->awake : &threads->dormant, &thread->stripe_link);
    if (thread->first_pin) {
        *thread->last_pin_link = threads->in_stripe[thread->stripe].first_stale_pin;
        threads->in_stripe[thread->stripe].first_stale_pin = thread->first_pin;
        add_relaxed(threads->unsettled_count, 1);
        thread->first_pin = 0;
    }
}

void dormancy_take_roused(registry *threads, size_t stripe)
{
    ASSERT_IN(WORLD_LOCKED);
    mutator *_Atomic *roused = &threads->in_stripe[stripe].roused;
    /* seq_cst: INV-DORMANT. A worker has its job from the leader, after the raising of `stops`. */
    for (mutator *thread = atomic_load(roused) ? atomic_exchange(roused, NULL) : NULL; thread;
         thread = thread->next_roused) {
        sub_relaxed(threads->roused_count, 1);
        unlist(threads, thread);
        stripes_add(&threads->awake, thread->stripe, &thread->stripe_link);
        thread->activity = THREAD_AWAKE;
        thread->has_idle_descriptor = false;
    }
}

void dormancy_forget(registry *threads, mutator *thread)
{
    dormancy_take_roused(threads, thread->stripe);
    unlist(threads, thread);
}
