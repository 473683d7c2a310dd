/* An object that another thread holds in one place only, while pauses poison whatever they vacate. */
#include "tests/harness/product.h"

#ifdef __x86_64__
#define VECTOR "x"
#else
#define VECTOR "w"
#endif

enum { BYTES = 200, SEED = 7 };

static atomic_int holding, released;

/* Keeps `value` in a register of the constraint's class until the test releases the thread. */
#define HOLD(constraint, value, wait)                     \
    do {                                                  \
        __asm__ volatile("" : "+" constraint(value));     \
        holding = 1;                                      \
        while (!released) {                               \
            wait;                                         \
            __asm__ volatile("" : "+" constraint(value)); \
        }                                                 \
    } while (0)

/* Each of these gets the object's hidden address, and returns the object. */
typedef void *holder(uintptr_t hidden);

static void *in_a_register_at_polls(uintptr_t hidden)
{
    void *object = UNHIDE(hidden);
    HOLD("r", object, lull_safepoint());
    return object;
}

static void *in_a_register_while_blocked(uintptr_t hidden)
{
    void *object = UNHIDE(hidden);
    HOLD("r", object, nap());
    return object;
}

static void *on_the_stack_while_blocked(uintptr_t hidden)
{
    void *volatile object = UNHIDE(hidden);
    scrub_stack();
    holding = 1;
    await_count(&released, 1);
    return object;
}

static void *in_a_scratch_register(uintptr_t hidden)
{
    void *object = UNHIDE(hidden);
    HOLD("r", object, );
    return object;
}

/* The complement is taken in the vector register, so that no other holds the address. */
static void *in_a_vector_register(uintptr_t hidden)
{
    uintptr_t __attribute__((vector_size(16))) lanes = {hidden, hidden};
    __asm__ volatile("" : "+" VECTOR(lanes));
    lanes = ~lanes;
    HOLD(VECTOR, lanes, );
    return (void *)lanes[1];
}

/* On x86-64 the locals of a function that calls nothing lie below the stack pointer. */
static void *in_the_red_zone(uintptr_t hidden)
{
    volatile uintptr_t __attribute__((vector_size(16))) lanes = {hidden, hidden};
    lanes = ~lanes;
    lanes = lanes & (__typeof__(lanes)){0, UINTPTR_MAX};
    holding = 1;
    while (!released) {
    }
    return (void *)lanes[1];
}

/* As memcpy does: one pointer, and the distance from it to the other. */
static void *as_a_sum(uintptr_t hidden)
{
    uintptr_t base = (uintptr_t)&holding, distance = hidden + base;
    __asm__ volatile("" : "+r"(base), "+r"(distance));
    distance = ~distance;
    HOLD("r", distance, __asm__ volatile("" : "+r"(base)));
    return (void *)(base + distance);
}

static void *as_a_difference(uintptr_t hidden)
{
    uintptr_t base = (uintptr_t)&holding, distance = base + hidden + 1;
    HOLD("r", distance, __asm__ volatile("" : "+r"(base)));
    return (void *)(base - distance);
}

static atomic_int in_handler;
static bool wants_handler;

/* It clears what registers it can, so that the interrupted ones are only in the frame of its signal. */
static void spin_in_a_handler(int number)
{
    (void)number;
#ifdef __x86_64__
    __asm__ volatile(".irp r,eax,ecx,edx,esi,edi,r8d,r9d,r10d,r11d\n\txor %%\\r, %%\\r\n.endr"
                     :
                     :
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
#else
    __asm__ volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n\tmov x\\r, xzr\n.endr"
                     :
                     :
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11");
#endif
    for (in_handler = 1; !released;)
        continue;
}

static holder *volatile chosen;
static lull_handle *pin;
static uintptr_t hidden_object;
static volatile intptr_t displacement; /* of what is held, as when strcmp rounds a pointer down */

static lull_handle *watcher; /* of a weak reference */
static enum { YOUNG, OLD, LARGE, DIRECT, SPACES } home;

static size_t object_bytes(void)
{
    return home == LARGE ? 40 * KIB : BYTES;
}

static void *make_object(void *argument)
{
    void *object = stamped_new(object_bytes(), SEED), *owner = object;
    if (home == DIRECT) {
        owner = lull_buffer_new(BYTES);
        object = memcpy(lull_buffer_data(owner), object, BYTES);
    }
    pin = lull_pin(owner);
    watcher = lull_handle_new(lull_weak_new(owner));
    hidden_object = hide(object) - (uintptr_t)displacement;
    return argument;
}

static void *hold_object(void *argument)
{
    const char *held = chosen(hidden_object);
    return stamped_intact(held - displacement, object_bytes(), SEED) ? argument : NULL;
}

static void *free_pin(void *argument)
{
    lull_handle_free(pin);
    return argument;
}

/* Threads that then exit make and release the object, so that no stale word of this one keeps it. */
static void expect_kept(int collector, holder *hold)
{
    start_heap(collector, SMALL_HEAP "-XX:+StressGC");
    chosen = hold;
    holding = released = in_handler = 0;
    join(spawn(make_object, NULL));
    if (home == OLD)
        lull_collect();
    pthread_t thread = spawn(hold_object, &pin);
    await_count(&holding, 1);
    if (wants_handler) {
        pthread_kill(thread, SIGUSR1);
        await_count(&in_handler, 1);
    }
    join(spawn(free_pin, NULL));
    shake_heap();
    ck_assert_ptr_nonnull(lull_weak_get(lull_handle_get(watcher)));
    released = 1;
    ck_assert_ptr_nonnull(join(thread));
    stop_heap();
}

TEST_UNDER_ALL(a_polling_threads_register_keeps_an_object)
{
    expect_kept(_i, in_a_register_at_polls);
}

TEST_UNDER_ALL(a_blocked_threads_register_or_stack_keeps_an_object)
{
    expect_kept(_i, in_a_register_while_blocked);
    expect_kept(_i, on_the_stack_while_blocked);
}

SIGNAL_TEST_UNDER_ALL(any_register_of_a_signalled_thread_keeps_an_object)
{
    expect_kept(_i, in_a_scratch_register);
    expect_kept(_i, in_a_vector_register);
}

SIGNAL_TEST_UNDER_ALL(the_red_zone_of_a_signalled_thread_keeps_an_object)
{
    expect_kept(_i, in_the_red_zone);
}

SIGNAL_TEST_UNDER_ALL(a_sum_or_difference_of_two_registers_keeps_an_object)
{
    expect_kept(_i, as_a_sum);
    expect_kept(_i, as_a_difference);
}

REGISTERED_TEST(a_register_or_a_sum_within_256_bytes_keeps_an_object, YOUNG, SPACES, true)
{
    home = _i;
    for (int side = 0; side < 2; side++) {
        displacement = side ? (intptr_t)object_bytes() + 256 : -256;
        expect_kept(G1, in_a_scratch_register);
        expect_kept(SERIAL, as_a_sum);
    }
}

SIGNAL_TEST_UNDER_ALL(a_pair_of_registers_keeps_an_object_under_a_hosts_handler)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = spin_in_a_handler}, NULL);
    wants_handler = true;
    expect_kept(_i, as_a_sum);
    expect_kept(_i, as_a_difference);
}

Suite *test_suite(void)
{
    return registered_suite("registers");
}
