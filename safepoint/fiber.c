#include "safepoint/fiber.h"

#include "support/metadata.h"

void fiber_table_init(fiber_table *table, uint32_t *next_pins)
{
    pthread_mutex_init(&table->lock, NULL);
    stripes_init(&table->listed);
    CDS_INIT_LIST_HEAD(&table->all);
    table->next_pins = next_pins;
}

void fiber_table_destroy(fiber_table *table)
{
    if (!table->next_pins)
        return;
    lull_fiber *fiber, *next;
    cds_list_for_each_entry_safe (fiber, next, &table->all, link) {
        fake_loans_end(&fiber->loans);
        metadata_free(fiber);
    }
}

void fiber_table_add(fiber_table *table, lull_fiber *fiber)
{
    ASSERT_IN(NO_SAFEPOINT);
    pthread_mutex_lock(&table->lock);
    fiber->stripe = stripes_deal(&table->dealt);
    cds_list_add(&fiber->link, &table->all);
    pthread_mutex_unlock(&table->lock);
}

bool fiber_table_holds(fiber_table *table, uintptr_t address, bool if_running)
{
    bool found = false;
    const lull_fiber *fiber;
    pthread_mutex_lock(&table->lock);
    cds_list_for_each_entry (fiber, &table->all, link)
        found |= address >= fiber->low && address < fiber->high &&
                 (!if_running || load_relaxed(fiber->state) == FIBER_RUNNING);
    pthread_mutex_unlock(&table->lock);
    return found;
}

static uint32_t take_pins_and_unlock(fiber_table *table, lull_fiber *fiber)
{
    uint32_t first = fiber->first_pin;
    fiber->first_pin = 0;
    pthread_mutex_unlock(&table->lock);
    return first;
}

static void list_locked(fiber_table *table, lull_fiber *fiber)
{
    if (!load_relaxed(fiber->listed))
        stripes_add(&table->listed, fiber->stripe, &fiber->listed_link);
    store_relaxed(fiber->listed, true);
}

void fiber_table_list_all(fiber_table *table)
{
    ASSERT_IN(WORLD_LOCKED);
    pthread_mutex_lock(&table->lock);
    lull_fiber *fiber;
    cds_list_for_each_entry (fiber, &table->all, link) {
        if (load_relaxed(fiber->listed))
            continue;
        store_relaxed(fiber->state, FIBER_RESTLESS); /* so that whoever resumes it frees its pins */
        list_locked(table, fiber);
    }
    pthread_mutex_unlock(&table->lock);
}

uint32_t fiber_table_list(fiber_table *table, lull_fiber *fiber)
{
    ASSERT_IN(NO_SAFEPOINT);
    pthread_mutex_lock(&table->lock);
    list_locked(table, fiber);
    return take_pins_and_unlock(table, fiber);
}

uint32_t fiber_table_remove(fiber_table *table, lull_fiber *fiber)
{
    ASSERT_IN(NO_SAFEPOINT);
    pthread_mutex_lock(&table->lock);
    if (load_relaxed(fiber->listed))
        stripes_remove(&table->listed, &fiber->listed_link);
    cds_list_del(&fiber->link);
    return take_pins_and_unlock(table, fiber);
}

void fiber_enter(mutator *thread, lull_fiber *to, stack_view left)
{
    if (thread->fiber) {
        thread->fiber->stack = left;
        store_relaxed(thread->fiber->state, FIBER_PARKED);
    } else {
        thread->own_stack = left;
    }
    thread->fiber = to;
    if (to)
        store_relaxed(to->state, FIBER_RUNNING);
    thread->running_low = to ? to->low : thread->stack_low;
    thread->running_high = to ? to->high : thread->stack_high;
    if (thread == mutator_current())
        side_stack_current = to && thread->side.low ? &thread->side : NULL;
}

/* The jump skips the ends of the managed calls that the thread was in. */
static void leave_for_good(mutator *thread, lull_fiber *to)
{
    fiber_enter(thread, to, (stack_view){.pointer = (const uintptr_t *)thread->fiber->high});
    thread->nesting = 0;
    thread->returning = false;
    thread->exited_on_fiber = true;
}

void fiber_abandon(mutator *thread)
{
    if (thread->fiber)
        leave_for_good(thread, NULL);
}

/* The innermost fiber that is parked with frames and includes the address. It is listed, and keeps its pins. */
static lull_fiber *list_parked_at(fiber_table *table, uintptr_t address)
{
    lull_fiber *fiber, *found = NULL;
    pthread_mutex_lock(&table->lock);
    cds_list_for_each_entry (fiber, &table->all, link)
        if (address >= fiber->low && address < fiber->high && load_relaxed(fiber->state) != FIBER_RUNNING &&
            (uintptr_t)fiber->stack.pointer < fiber->high && (!found || fiber->high < found->high))
            found = fiber;
    if (found)
        list_locked(table, found);
    pthread_mutex_unlock(&table->lock);
    return found;
}

bool fiber_follow_exit(fiber_table *table, mutator *self, const void *frame)
{
    lull_fiber *parked = list_parked_at(table, (uintptr_t)frame);
    if (!parked && !mutator_owns(self, frame))
        return false;
    leave_for_good(self, parked);
    return true;
}

void fiber_stir(lull_fiber *fiber)
{
    /* relaxed: only pauses act on the state. If this fails, another thread has resumed the fiber. */
    fiber_state seen = load_relaxed(fiber->state);
    if (seen > FIBER_PARKED)
        cas_relaxed(fiber->state, &seen, FIBER_PARKED);
}
