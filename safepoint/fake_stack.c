#include "safepoint/fake_stack.h"

#include "heap/heap.h"
#include "support/foreign_memory.h"
#include "support/metadata.h"
#include "support/os.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define OPTIONAL __attribute__((weak, visibility("default")))
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
OPTIONAL void __asan_get_shadow_mapping(size_t *scale, size_t *offset);
OPTIONAL void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **start, void **end);
OPTIONAL void __sanitizer_start_switch_fiber(void **saved, const void *bottom, size_t bytes);
OPTIONAL void __sanitizer_finish_switch_fiber(void *saved, const void **old_bottom, size_t *old_bytes);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread"), noinline))

/* What both compilers write into a frame and its shadow. A frame's place is a power of two in size, and aligned to that
 * or to LARGEST_ALIGNMENT. */
enum { LEFT_RED_ZONE = 0xF1, RIGHT_RED_ZONE = 0xF3, LIVE_FRAME = 0x41B58AB3 };
enum { SMALLEST_FRAME = 64, LARGEST_ALIGNMENT = 2048, LARGEST_FRAME = 65536 };
enum { ALLOCATORS_DEPTH = 1024 }; /* by which `real_frame` may lie below its function's */

typedef struct frame_header {
    uintptr_t magic, description, function, real_frame;
} frame_header;

typedef struct shadow {
    size_t scale, offset;
} shadow;

UNINSTRUMENTED static uint8_t shadow_of(shadow map, uintptr_t address)
{
    return *(const volatile uint8_t *)((address >> map.scale) + map.offset);
}

/* Mappings lie between the shadow's end and the power of two above the first thread's stack. */
static bool may_be_mapped(shadow map, uintptr_t address)
{
    uintptr_t end = (uintptr_t)2 << (63 - __builtin_clzl(getauxval(AT_RANDOM)));
    return address >= (end >> map.scale) + map.offset + LARGEST_FRAME && address < end - LARGEST_FRAME;
}

static uintptr_t end_of_frame(shadow map, uintptr_t start)
{
    uintptr_t end = start, granule = (uintptr_t)1 << map.scale;
    while (end - start < LARGEST_FRAME && shadow_of(map, end) != RIGHT_RED_ZONE)
        end += granule;
    while (end - start < LARGEST_FRAME && shadow_of(map, end) == RIGHT_RED_ZONE)
        end += granule;
    return end;
}

/* Shadow can outlast its memory, so the kernel does the reading, unless a sandbox forbids that. */
UNINSTRUMENTED static bool is_frame_of(uintptr_t start, uintptr_t low, uintptr_t high)
{
    KEEP_ERRNO;
    frame_header header = {0};
    struct iovec to = {&header, sizeof header}, from = {(void *)start, sizeof header};
    if (syscall(SYS_process_vm_readv, getpid(), &to, 1L, &from, 1L, 0L) < 0 && errno != EFAULT)
        header = *(const volatile frame_header *)start;
    return header.magic == LIVE_FRAME && header.real_frame >= low - ALLOCATORS_DEPTH && header.real_frame < high;
}

bool fake_frame_find(uintptr_t word, uintptr_t low, uintptr_t high, fake_frame *frame)
{
    shadow map;
    __asan_get_shadow_mapping(&map.scale, &map.offset);
    if ((word >= low && word < high) || (word >= frame->start && word < frame->end) || !may_be_mapped(map, word))
        return false;
    /* Each step clears the lowest bit that is set, or goes back by the largest alignment. */
    for (uintptr_t start = word & -(uintptr_t)SMALLEST_FRAME; word - start < LARGEST_FRAME;
         start -= MIN(start & -start, LARGEST_ALIGNMENT)) {
        if (shadow_of(map, start) != LEFT_RED_ZONE)
            continue;
        uintptr_t end = end_of_frame(map, start);
        if (word >= end)
            return false;
        if (is_frame_of(start, low, high)) {
            *frame = (fake_frame){start, end};
            return true;
        }
    }
    return false;
}

typedef struct lender {
    void *fake_stack;
    _Atomic size_t holders; /* its thread, and the loans */
    bool is_taken;          /* from its thread, so that the sanitizer will not destroy it */
} lender;

struct fake_loan {
    lender *from;
    fake_loan *next;
};

static pthread_key_t lender_key;
static __thread lender *own_lender;

/* Gives the thread another fake stack, or none. The one that it had goes to `*before`, or is destroyed if that is null.
 * The sanitizer does this only as part of a switch, so these are two: away from the real stack, and back. */
UNINSTRUMENTED static void replace_fake_stack(void *next, void **before)
{
    const void *bottom;
    size_t bytes;
    void *none;
    __sanitizer_start_switch_fiber(before, NULL, 0);
    __sanitizer_finish_switch_fiber(NULL, &bottom, &bytes);
    __sanitizer_start_switch_fiber(&none, bottom, bytes);
    __sanitizer_finish_switch_fiber(next, NULL, NULL);
}

UNINSTRUMENTED static void let_go(lender *from)
{
    /* acq_rel: every holder's use of the frames comes before their destruction. */
    if (atomic_fetch_sub_explicit(&from->holders, 1, memory_order_acq_rel) > 1)
        return;
    /* With no fake stack, the thread is in a switch of the program's, and may not begin another. */
    if (from->is_taken && __asan_get_current_fake_stack()) {
        void *own;
        replace_fake_stack(from->fake_stack, &own);
        replace_fake_stack(own, NULL);
    }
    metadata_free(from);
}

/* The sanitizer's own destructor waits for the last round. */
UNINSTRUMENTED static void outlive_thread(void *context)
{
    lender *own = context;
    own_lender = NULL;
    own->is_taken = load_relaxed(own->holders) > 1 && own->fake_stack == __asan_get_current_fake_stack();
    if (own->is_taken)
        replace_fake_stack(NULL, &own->fake_stack);
    let_go(own);
}

static void *allocate_or_abort(size_t bytes)
{
    void *memory = metadata_allocate(bytes);
    if (!memory)
        error_fatal("could not keep a fiber's fake stack: %s", error_last());
    return memory;
}

static void create_key(void)
{
    if (pthread_key_create(&lender_key, outlive_thread) != 0)
        error_fatal("could not keep a fiber's fake stack: the process has used all thread-specific keys");
}

void fake_stack_offer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *fake_stack = __asan_get_current_fake_stack();
    if (own_lender || !fake_stack)
        return;
    pthread_once(&once, create_key);
    own_lender = allocate_or_abort(sizeof *own_lender);
    own_lender->fake_stack = fake_stack;
    store_relaxed(own_lender->holders, 1);
    pthread_setspecific(lender_key, own_lender);
}

UNINSTRUMENTED static bool has_frames(const lender *from, const uintptr_t *pointer, uintptr_t high)
{
    for (; (uintptr_t)pointer < high; pointer++)
        if ((uintptr_t)pointer % PAGE == 0 && !foreign_is_readable((uintptr_t)pointer))
            pointer += PAGE / sizeof *pointer - 1;
        else if (__asan_addr_is_in_fake_stack(from->fake_stack, (void *)*pointer, NULL, NULL) ||
                 __asan_addr_is_in_fake_stack(from->fake_stack, (void *)(*pointer - 1), NULL, NULL))
            return true;
    return false;
}

static void end_first_loan(fake_loan **loans)
{
    fake_loan *loan = *loans;
    *loans = loan->next;
    let_go(loan->from);
    metadata_free(loan);
}

void fake_loans_renew(fake_loan **loans, const uintptr_t *pointer, uintptr_t high)
{
    /* Otherwise the program gives each fiber a fake stack, and ends it too. */
    if (!own_lender || own_lender->fake_stack != __asan_get_current_fake_stack())
        return;
    bool has_own = false;
    while (*loans) {
        has_own |= (*loans)->from == own_lender;
        if ((*loans)->from == own_lender || has_frames((*loans)->from, pointer, high))
            loans = &(*loans)->next;
        else
            end_first_loan(loans);
    }
    if (has_own || !has_frames(own_lender, pointer, high))
        return;
    *loans = allocate_or_abort(sizeof **loans);
    (*loans)->from = own_lender;
    add_relaxed(own_lender->holders, 1);
}

void fake_loans_end(fake_loan **loans)
{
    while (*loans)
        end_first_loan(loans);
}
