/* What lull's versions of libc's calls share. runtime/libc/calls.h lists them.
 *
 * Most pass their arguments on as words. Both ABIs put each integer or pointer in a register of its own, also in a
 * variadic call, so that is exact whatever libc's headers declare. */
#pragma once

#include "runtime/core/command_thread.h"
#include "runtime/core/instance.h"
#include "safepoint/wait.h"

/* Exports `function` as NAME. Weak, so that a program with a NAME of its own can link liblull.a. */
#define EXPORT_AS(name, function) \
    LULL_API __typeof__(function) exported_##name __asm__(#name) __attribute__((weak, alias(#function)))
#define EXPORT_AS_LIBC(name) EXPORT_AS(name, lull_##name##_)

/* A sanitizer calls these before it has started, and their locals must be on the real stack. */
#define UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* Begins the definition of lull's NAME. */
#define EXPORTED(result, name, ...)                    \
    UNSANITIZED static result own_##name(__VA_ARGS__); \
    EXPORT_AS(name, own_##name);                       \
    UNSANITIZED static result own_##name(__VA_ARGS__)

typedef uintptr_t word;
typedef word libc_call(word first, ...);

#define WORDS word a, word b, word c, word d, word e, word f
/* The first few of those, and zeros: a register that a call does not use may hold a dead pointer. */
#define FIRST(count)                                                                                         \
    (count) > 0 ? a : 0, (count) > 1 ? b : 0, (count) > 2 ? c : 0, (count) > 3 ? d : 0, (count) > 4 ? e : 0, \
        (count) > 5 ? f : 0

typedef enum libc_name {
#define WAIT(name, arguments) LIBC_##name,
#define EXPORT(name) LIBC_##name,
#define ORIGINAL(name) LIBC_##name,
#define RENAMED(name) LIBC_##name,
#include "runtime/libc/calls.h"
#undef WAIT
#undef EXPORT
#undef ORIGINAL
#undef RENAMED
    LIBC_NAMES
} libc_name;

extern libc_call *libc_originals[LIBC_NAMES];
/* Null if this libc lacks the call. */
libc_call *libc_find(libc_name name);
/* The same, but never null: a missing call fails with ENOSYS. */
libc_call *libc_find_or_fail(libc_name name);

/* relaxed: every thread finds the same address. */
#define LIBC_WORDS(name) \
    (__atomic_load_n(&libc_originals[LIBC_##name], __ATOMIC_RELAXED) ?: libc_find_or_fail(LIBC_##name))
/* libc's own NAME, or that of whatever comes next in the search order. */
#define LIBC(name) ((__typeof__(&(name)))(lull_function_ *)LIBC_WORDS(name))

/* For a child of fork that lull-cmd cannot reach yet: starts its thread if this is a call in which a server idles. */
void libc_note_wait_in_child(libc_call *call);

/* Before a system call that changes the calling thread's rights or namespaces. `first` is its first argument. */
void libc_note_confinement(long number, word first);

/* Makes the call as a wait, with whatever its arguments point into pinned. */
word libc_wait(WORDS, libc_call *call);

/* The same without a frame of its own. A kernel that guards against return speculation leaves the processor with no
 * predictions, so each return after a system call costs about as much as all the rest of a wait. */
UNSANITIZED HOT word libc_wait_here(WORDS, libc_call *call)
{
    UNUSED volatile word first = a, second = b, third = c, fourth = d, fifth = e, sixth = f; /* an array is slower */
    if (command_thread_is_lacking())
        libc_note_wait_in_child(call);
    WAIT_FROM_HERE(NULL);
    return call(a, b, c, d, e, f);
}

/* Whether a scan could take the word for a pointer to an object or into a direct buffer. The caller is attached. */
HOT bool word_may_be_root(const collector *gc, uintptr_t value)
{
    return value - gc->heap.start <= gc->heap.reserved_bytes || direct_table_may_hold(&gc->direct, value);
}
