/* Messages, and the hints that lull has no use for. A hint can be read back. */
#include "layer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int log_descriptor = 2;

#define PRINTER(name, descriptor)                                                     \
    EXPORTED __attribute__((format(printf, 1, 2))) void name(const char *format, ...) \
    {                                                                                 \
        va_list arguments;                                                            \
        va_start(arguments, format);                                                  \
        vdprintf(descriptor, format, arguments);                                      \
        va_end(arguments);                                                            \
    }

PRINTER(GC_printf, 1)
PRINTER(GC_err_printf, 2)
PRINTER(GC_log_printf, log_descriptor)

EXPORTED void GC_set_log_fd(int descriptor)
{
    log_descriptor = descriptor;
}

static void print_warning(char *format, word argument)
{
    dprintf(2, format, argument);
}

static void print_abort(const char *message)
{
    if (message)
        dprintf(2, "%s\n", message);
}

static void (*warn_procedure)(char *format, word argument) = print_warning;
void (*GC_on_abort)(const char *message) = print_abort;

ACCESSORS(warn_proc, warn_procedure)
ACCESSORS(abort_func, GC_on_abort)

void warn(const char *format, word argument)
{
    warn_procedure((char *)format, argument);
}

EXPORTED void GC_ignore_warn_proc(UNUSED char *format, UNUSED word argument)
{
}

EXPORTED void GC_abort_on_oom(void)
{
    dprintf(2, "The heap has no room for an allocation\n");
    GC_on_abort(NULL);
    exit(1);
}

/* Read when lull starts */

int GC_parallel;
unsigned markers_wanted;
word heap_limit;

EXPORTED void GC_set_markers_count(unsigned count)
{
    markers_wanted = count;
}

EXPORTED int GC_get_parallel(void)
{
    return GC_parallel;
}

/* Hints */

#define HINT(type, name, first) \
    static type name = first;   \
    ACCESSORS(name, name)
#define VARIABLE_HINT(type, name, first) \
    EXPORTED type GC_##name = first;     \
    ACCESSORS(name, GC_##name)

VARIABLE_HINT(int, dont_expand, 0)
VARIABLE_HINT(int, dont_precollect, 0)
VARIABLE_HINT(word, free_space_divisor, 3)
VARIABLE_HINT(int, full_freq, 19)
VARIABLE_HINT(word, max_retries, 0)
VARIABLE_HINT(word, time_limit, 999999)
HINT(word, allocd_bytes_per_finalizer, 10000)
HINT(int, manual_vdb_allowed, 0)
HINT(int, max_prior_attempts, 1)
HINT(size_t, min_bytes_allocd, 1)
HINT(int, rate, 10)
EXPORTED int GC_use_entire_heap;

typedef struct time_limit {
    word milliseconds, nanoseconds;
} time_limit;

static word time_limit_nanoseconds;

EXPORTED void GC_set_time_limit_tv(time_limit limit)
{
    GC_time_limit = limit.milliseconds;
    time_limit_nanoseconds = limit.nanoseconds;
}

EXPORTED time_limit GC_get_time_limit_tv(void)
{
    return (time_limit){GC_time_limit, time_limit_nanoseconds};
}

/* Both ABIs let a function leave its arguments unread. */
#define NOT_NEEDED(name)          \
    EXPORTED void GC_##name(void) \
    {                             \
    }

/* lull always follows interior pointers, finds writes and alternate stacks by itself, and prepares for fork. */
NOT_NEEDED(register_displacement)
NOT_NEEDED(debug_register_displacement)
NOT_NEEDED(change_stubborn)
NOT_NEEDED(debug_change_stubborn)
NOT_NEEDED(end_stubborn_change)
NOT_NEEDED(debug_end_stubborn_change)
NOT_NEEDED(register_altstack)
NOT_NEEDED(set_handle_fork)
NOT_NEEDED(atfork_prepare)
NOT_NEEDED(atfork_parent)
NOT_NEEDED(atfork_child)
NOT_NEEDED(start_mark_threads)
NOT_NEEDED(deinit)
NOT_NEEDED(noop1)
/* Hints without a getter. */
NOT_NEEDED(set_suspend_signal)
NOT_NEEDED(set_thr_restart_signal)
NOT_NEEDED(incr_bytes_allocd)
NOT_NEEDED(incr_bytes_freed)
NOT_NEEDED(register_describe_type_fn)
NOT_NEEDED(register_has_static_roots_callback)

/* No page that the program can see is ever protected. */
EXPORTED int GC_incremental_protection_needs(void)
{
    return 0;
}
