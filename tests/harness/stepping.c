#include "tests/harness/stepping.h"

#include "collectors/control/requests.h"
#include "collectors/parts/roots.h"
#include "collectors/phases/full_pause.h"
#include "collectors/phases/young_pause.h"
#include "runtime/core/instance.h"

static void set_young_ages(collector *gc, uint64_t age)
{
    roots_retire_tlabs(&gc->parts);
    for (size_t i = 0; i < load_relaxed(gc->young.region_count); i++) {
        size_t index = gc->young.regions[i];
        FOR_EACH_YOUNG_OBJECT (object, heap_region_start(&gc->heap, index), heap_region_end(&gc->heap, index)) {
            if (!header_of(object)) /* the walk would never end */
                ck_abort_msg("a young object has no header");
            header_set(object, (header_of(object) & ~((uint64_t)MAX_AGE << AGE_SHIFT)) | age << AGE_SHIFT);
        }
    }
}

typedef struct pause_order {
    pause_kind kind;
    stack_view view;
    uintptr_t high; /* of what the pause sees of the stack */
} pause_order;

/* The thread is safe. The view holds until it runs again, since a cycle's pauses may follow at once. */
static void *lead_pause(void *context)
{
    const pause_order *order = context;
    collector *gc = runtime_collector();
    mutator *self = mutator_current();
    world_lock(&gc->world);
    self->stack = order->view;
    self->running_high = order->high;
    while (!world_stop(&gc->world))
        continue;
    set_young_ages(gc, order->kind == KEEPING_YOUNG ? 0 : MAX_AGE);
    world_resume(&gc->world);
    pause_outcome outcome;
    if (order->kind == COMPACTING) {
        gc->options.stress = true; /* moves all that can move */
        outcome = pause_full(gc, (full_order){.cause = "Step"});
        gc->options.stress = false;
    } else {
        outcome = pause_young(gc, YOUNG_EXPLICIT, order->kind == STARTING_CYCLE);
    }
    if (outcome != PAUSE_DONE)
        ck_abort_msg("a step's pause ended with outcome %d", outcome);
    world_unlock(&gc->world);
    return NULL;
}

void pause_unseen(pause_kind kind)
{
    mutator *self = mutator_current();
    safe_call(self, lead_pause, &(pause_order){kind, {.pointer = (uintptr_t *)self->running_high}, self->running_high});
}

size_t sweep_factor(void)
{
    const char *text = getenv("LULL_TEST_SWEEP");
    return text ? MAX(strtoul(text, NULL, 10), 1) : 1;
}

lull_handle *isolated_bytes_new(size_t bytes, size_t page_offset)
{
    heap *heap = &runtime_collector()->heap;
    size_t words = lull_words_for_(bytes), room = words * WORD + 2 * PAGE;
    ck_assert_uint_le(room, MAX_SMALL_BYTES);
    uintptr_t start = (uintptr_t)lull_allocate_(LULL_BYTES_HEADER_, room), end = start + room;
    uintptr_t earliest = start + PAGE / 2, object = earliest + (page_offset - earliest) % PAGE;
    young_fill(heap, start - WORD, object - WORD);
    header_set(object, LULL_BYTES_HEADER_ | words << SIZE_SHIFT);
    young_fill(heap, object - WORD + words * WORD, end);
    return lull_handle_new((void *)object);
}

#if CAN_STEP

enum { TRAP_FLAG = 0x100, RED_ZONE = 128, REP = 0xF3, MOVSB = 0xA4, STOSB = 0xAA };

static _Alignas(64) char trap_stack[256 * KIB];
static struct {
    stepped_call *call;
    size_t steps;
    greg_t last_instruction;
} stepping;

/* Calls the function under the trap flag, with nothing but its arguments in the registers. `*high` gets the
 * address at which the caller's frames begin. */
uintptr_t call_under_traps(void *first, void *second, size_t number, stepped_function *function, uintptr_t *high);
__asm__(".pushsection .text\n"
        "call_under_traps:\n"
        ".irp r,rbx,rbp,r12,r13,r14,r15\n push %\\r\n.endr\n"
        "push %rcx\n"
        "mov %rsp, (%r8)\n"
        ".irp r,eax,ebx,ecx,ebp,r8d,r9d,r10d,r11d,r12d,r13d,r14d,r15d\n xor %\\r, %\\r\n.endr\n"
        ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pxor %xmm\\n, %xmm\\n\n.endr\n"
        "pushfq\n orq $0x100, (%rsp)\n popfq\n"
        "call *(%rsp)\n"
        "pushfq\n andq $~0x100, (%rsp)\n popfq\n"
        "pop %rcx\n"
        ".irp r,r15,r14,r13,r12,rbp,rbx\n pop %\\r\n.endr\n"
        "ret\n"
        ".popsection");

/* `rep movsb` and `rep stosb` trap after every byte. This does all between the first and the last. */
static void hasten_repeat(greg_t *registers)
{
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    bool repeats = registers[REG_RIP] == stepping.last_instruction;
    stepping.last_instruction = registers[REG_RIP];
    if (!repeats || code[0] != REP || (code[1] != MOVSB && code[1] != STOSB))
        return;
    for (; registers[REG_RCX] > 1; registers[REG_RCX]--)
        *(char *)registers[REG_RDI]++ = code[1] == MOVSB ? *(char *)registers[REG_RSI]++ : (char)registers[REG_RAX];
}

/* Puts the trap's frame where the stop signal's would be, and erases it afterwards. */
static void pause_as_if_signalled(mutator *self, const ucontext_t *context)
{
    const char *frame = (const char *)context - WORD;
    size_t bytes = (size_t)(trap_stack + sizeof trap_stack - frame);
    char *copy = (char *)(((uintptr_t)context->uc_mcontext.gregs[REG_RSP] - RED_ZONE - bytes) & ~(WORD - 1));
    memcpy(copy, frame, bytes);
    uintptr_t low = self->running_low, high = self->running_high;
    self->running_low = (uintptr_t)trap_stack;
    self->running_high = (uintptr_t)trap_stack + sizeof trap_stack;
    stack_view view = {.pointer = (const uintptr_t *)copy, .interrupted = (const ucontext_t *)(copy + WORD)};
    safe_call(self, lead_pause, &(pause_order){stepping.call->kind, view, high});
    self->running_low = low;
    explicit_bzero(copy, bytes);
}

static void on_trap(int number, siginfo_t *details, void *untyped)
{
    (void)number, (void)details;
    ucontext_t *context = untyped;
    mutator *self = mutator_current();
    stepped_call *call = stepping.call;
    hasten_repeat(context->uc_mcontext.gregs);
    /* A safe thread may be leading a pause of its own. */
    bool is_safe = mutator_is_safe(self);
    if (is_safe ? load_relaxed(self->world->lock) : self->fast.no_safepoint)
        return;
    if (stepping.steps++ < call->pause_at)
        return;
    if (!call->keeps_pausing)
        context->uc_mcontext.gregs[REG_EFL] &= ~(greg_t)TRAP_FLAG;
    int error = errno;
    if (is_safe)
        lead_pause(&(pause_order){call->kind, self->stack, self->running_high});
    else
        pause_as_if_signalled(self, context);
    call->pauses++;
    errno = error;
}

static void handle_traps(void)
{
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    ck_assert_int_eq(sigaltstack(&(stack_t){.ss_sp = trap_stack, .ss_size = sizeof trap_stack}, NULL), 0);
    ck_assert_int_eq(sigaction(SIGTRAP, &action, NULL), 0);
}

void step_through(stepped_call *call)
{
    stepping.call = call;
    stepping.steps = call->pauses = 0;
    mutator *self = mutator_current();
    scrub_stack();
    call->result = call_under_traps(call->first, call->second, call->number, call->function, &self->running_high);
    self->running_high = self->stack_high;
}

#else

static void handle_traps(void)
{
}

void step_through(stepped_call *call)
{
    void *arguments[] = {call->first, call->second};
    call->pauses = call->pause_at == 0;
    stack_view view = {.pointer = (const uintptr_t *)arguments};
    if (call->pauses)
        safe_call(mutator_current(), lead_pause, &(pause_order){call->kind, view, (uintptr_t)(arguments + 2)});
    mutator_current()->running_high = mutator_current()->stack_high;
    call->result = call->function(arguments[0], arguments[1], call->number);
}

#endif

void start_stepping_heap(int collector, const char *options)
{
    start_heap(collector, "-Xms8m -Xmx8m -Xmn3m -XX:MaxTenuringThreshold=15 %s", options);
    runtime_collector()->heap.poisons = true;
    handle_traps();
}
