/* How attachments, blocking calls and managed calls nest.
 *
 * An attach of an attached thread opens a bracket, which the next detach closes. In a blocking call the bracket also
 * brings the thread back in, as a managed call does. Each blocking or managed call counts its own brackets, and ends
 * those that are left open.
 *
 * The state is the mutator's word that a fiber switch saves, so it goes with its stack. In a blocking call that word
 * only locates the call's record, which has the count and what the thread needs to become safe again. */
#include "runtime/core/nesting.h"

#include "runtime/core/command_thread.h"
#include "safepoint/thread_name.h"

#include <lull.h>
#include <string.h>

/* A count that reaches MOST_BRACKETS stays there: that program attaches without ever detaching. */
enum { MOST_BRACKETS = (1 << 24) - 1, KEPT_NAMES = 3 };

typedef enum scope { OUTERMOST, MANAGED_CALL, BLOCKING_CALL, BLOCKING_CALL_ON_SIDE_STACK } scope;

typedef union nesting {
    unsigned word;
    struct {
        unsigned scope : 2;
        unsigned brackets : 24;
        unsigned by_init : 6; /* a bit for each of the innermost brackets, the lowest for the last */
    };
    struct {
        unsigned : 2;
        unsigned depth : 30; /* of a blocking call's record, in words from the top of its stack */
    };
} nesting;

typedef struct blocking_record {
    nesting outer, inner;
    stack_view view;                     /* while a bracket is open */
    struct _pthread_cleanup_buffer jump; /* on the thread's own stack; a fiber's view has a guard */
} blocking_record;

/* The names that brackets on the thread's own stack have displaced. When there is no room, a name lasts until the
 * innermost of these returns. */
static __thread struct {
    unsigned count;
    struct displaced_name {
        char text[sizeof((mutator *)0)->name];
        unsigned brackets; /* the one that displaced it, and those inside that displaced none */
    } stack[KEPT_NAMES];
} names;

/* Read afresh after any call of the program's, in which a fiber may have changed threads. */
static mutator *own_mutator(void)
{
    return (mutator *)lull_self_();
}

static nesting nesting_of(const mutator *self)
{
    return (nesting){self->nesting};
}

static void rename_self(mutator *self, const char *name)
{
    no_safepoint_begin(self);
    mutator_rename(self, name);
    no_safepoint_end(self);
}

static void push_name(mutator *self, const char *name)
{
    bool differs = name && strncmp(name, self->name, sizeof self->name - 1) != 0;
    if (differs && names.count < KEPT_NAMES) {
        struct displaced_name *displaced = &names.stack[names.count++];
        memcpy(displaced->text, self->name, sizeof self->name);
        displaced->brackets = 0;
    }
    if (names.count)
        names.stack[names.count - 1].brackets++;
    if (differs)
        rename_self(self, name);
}

static void pop_name(mutator *self)
{
    if (names.count && --names.stack[names.count - 1].brackets == 0)
        rename_self(self, names.stack[--names.count].text);
}

static void *do_nothing(void *argument)
{
    return argument;
}

/* Null outside a blocking call. A cancellation may have left the side stack without unwinding it. */
static blocking_record *record_of(mutator *self)
{
    nesting now = nesting_of(self);
    if (now.scope == BLOCKING_CALL)
        return (blocking_record *)(self->running_high - now.depth * WORD);
    if (now.scope == BLOCKING_CALL_ON_SIDE_STACK && self->side.departed)
        return (blocking_record *)(self->side.high - now.depth * WORD);
    if (now.scope == BLOCKING_CALL_ON_SIDE_STACK)
        self->nesting = 0;
    return NULL;
}

/* These two are the halves of running_call. The guard is on a list of the thread's, which a fiber may leave. */
static void suspend_blocking(mutator *self, blocking_record *record)
{
    record->view = self->stack;
    if (record->view.guard)
        _pthread_cleanup_pop(record->view.guard, 0);
    safe_leave(self);
}

/* A running call ends safe, with the view that it found. The flag keeps the signal from replacing that first. */
static void resume_blocking(mutator *self, const blocking_record *record)
{
    safe_require_known_stack(self, record->view.pointer);
    if (record->view.guard)
        _pthread_cleanup_push(record->view.guard, record->view.guard->__routine, record->view.guard->__arg);
    lull_set_no_safepoint_(&self->fast, 1);
    self->stack = record->view;
    running_call(self, do_nothing, NULL);
}

/* Where the innermost call counts its brackets. */
static nesting *count_of(mutator *self, blocking_record *record)
{
    return record ? &record->inner : (nesting *)&self->nesting;
}

static void follow_exit(mutator *self)
{
    if (self->fiber && !mutator_is_safe(self))
        safe_require_known_stack(self, __builtin_frame_address(0));
}

void nesting_open(mutator *self, const char *name, bool by_init)
{
    wait_abandon(self);
    follow_exit(self);
    blocking_record *record = record_of(self);
    if (mutator_is_safe(self)) {
        if (!record) /* the program's malloc, called by lull */
            return;
        suspend_blocking(self, record);
    }
    nesting *count = count_of(self, record);
    count->brackets += count->brackets < MOST_BRACKETS;
    count->by_init = count->by_init << 1 | by_init;
    if (!self->fiber) /* which might close the bracket on another thread */
        push_name(self, name);
}

bool nesting_close(mutator *self, bool only_by_init)
{
    follow_exit(self);
    blocking_record *record = record_of(self);
    nesting *count = count_of(self, record);
    if (mutator_is_safe(self) || !count->brackets || (only_by_init && !(count->by_init & 1)))
        return false;
    count->brackets -= count->brackets < MOST_BRACKETS;
    count->by_init >>= 1;
    if (!self->fiber)
        pop_name(self);
    if (record && !count->brackets)
        resume_blocking(self, record);
    return true;
}

void nesting_end(mutator *self)
{
    if (nesting_of(self).scope != OUTERMOST || mutator_is_safe(self))
        error_fatal("thread \"%s\" cannot detach inside a blocking call", thread_name_own(self).text);
    if (self->fiber)
        error_fatal("thread \"%s\" cannot detach on a fiber: switch to its own stack first",
                    thread_name_own(self).text);
    names.count = 0;
}

static void end_managed_call(const nesting *outer)
{
    own_mutator()->nesting = outer->word;
}

/* A longjmp, or an exit, is leaving the call. */
static void jump_out(void *record)
{
    mutator *self = own_mutator();
    self->nesting = ((const blocking_record *)record)->outer.word;
    if (mutator_is_safe(self))
        safe_leave(self);
}

static void end_blocking_call(blocking_record *record)
{
    mutator *self = own_mutator();
    if (record->jump.__routine)
        _pthread_cleanup_pop(&record->jump, 0);
    if (record->inner.brackets && !mutator_is_safe(self))
        resume_blocking(self, record);
    self->nesting = record->outer.word;
}

typedef struct blocking_call {
    void *(*call)(void *);
    void *argument; /* pinned from here */
} blocking_call;

/* Not sanitized, so that the record is on the real stack. */
__attribute__((no_sanitize("address"))) static void *run_blocking_call(void *context)
{
    const blocking_call *order = context;
    mutator *self = own_mutator();
    __attribute__((cleanup(end_blocking_call))) blocking_record record = {.outer = nesting_of(self)};
    bool is_aside = side_stack_holds(&self->side, &record);
    nesting inside = {.scope = is_aside ? BLOCKING_CALL_ON_SIDE_STACK : BLOCKING_CALL};
    inside.depth = ((is_aside ? self->side.high : self->running_high) - (uintptr_t)&record) / WORD;
    self->nesting = inside.word;
    if (!self->fiber)
        _pthread_cleanup_push(&record.jump, jump_out, &record);
    lull_keep_alive(&record); /* the callee reaches it through that number */
    return order->call(order->argument);
}

void *runtime_call_unstoppable(void *(*call)(void *), void *argument)
{
    mutator *self = mutator_current();
    wait_abandon(self);
    if (!self || mutator_is_safe(self))
        return side_stack_call(call, argument);
    return safe_call(self, run_blocking_call, &(blocking_call){call, argument});
}

void *runtime_call_blocking(void *(*call)(void *), void *argument)
{
    mutator *self = mutator_current();
    if (!self || mutator_is_safe(self))
        return call(argument);
    if (command_thread_is_lacking())
        command_thread_revive(self);
    return safe_call_in_place(self, run_blocking_call, &(blocking_call){call, argument});
}

void *runtime_call_managed(mutator *self, void *(*call)(void *), void *argument)
{
    __attribute__((cleanup(end_managed_call), unused)) nesting outer = nesting_of(self);
    self->nesting = (nesting){.scope = MANAGED_CALL}.word;
    return running_call(self, call, argument);
}
