/* LULL_BLOCKING and LULL_MANAGED pass and return what a plain call would. */
#include "tests/harness/product.h"

#include <arpa/inet.h>
#include <complex.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define OPAQUE __attribute__((noinline)) static

OPAQUE int from_bool(bool flag)
{
    return flag;
}

OPAQUE long from_narrow(unsigned char byte, short half, unsigned whole)
{
    return byte + 1000L * half + whole;
}

OPAQUE double mix(float first, long second, double third, int fourth, const char *fifth, float sixth)
{
    return first + 10.0 * (double)second + 100 * third + 1000.0 * fourth + (fifth ? 1e4 : 0) + 1e5 * sixth;
}

OPAQUE float halve(float number)
{
    return number / 2;
}

OPAQUE signed char to_narrow(long number)
{
    return (signed char)number;
}

OPAQUE bool is_odd(long number)
{
    return number & 1;
}

OPAQUE __int128 add_wide(int first, __int128 second, __int128 third, __int128 fourth, __int128 fifth, long double sixth)
{
    return first + (second << 64) + third * 10 + fourth * 100 + fifth * 1000 + (long)sixth * 10000;
}

typedef long double complex widest;

OPAQUE long add_widest(widest first, widest second, widest third, widest fourth, widest fifth, widest sixth)
{
    widest sum = first + 10 * second + 100 * third + 1000 * fourth + 10000 * fifth + 100000 * sixth;
    return (long)creall(sum) + (long)cimagl(sum);
}

static volatile int big = 0x1200, two = 2;

#define CHECK_CONVERSIONS(CALL)                                                                              \
    do {                                                                                                     \
        struct {                                                                                             \
            unsigned bits : 3;                                                                               \
        } field = {5};                                                                                       \
        char text[64];                                                                                       \
        ck_assert_int_eq(CALL(from_bool, big), 1);                                                           \
        ck_assert_int_eq(CALL(from_bool, two / 4.0), 1);                                                     \
        ck_assert_int_eq(CALL(from_narrow, big + 7, big * 16 - 0x2001, -two), 7 - 1000 + 0xFFFFFFFEL);       \
        ck_assert(CALL(mix, two, two + 1.5, field.bits, 4.0F, 0, 0.5) == 54532);                             \
        ck_assert(CALL(halve, two + 1) == 1.5F);                                                             \
        ck_assert_int_eq(CALL(to_narrow, big + 0xFF), -1);                                                   \
        ck_assert(CALL(is_odd, big + 1) && !CALL(is_odd, big));                                              \
        ck_assert(CALL(add_wide, 1, two, -two, 3, 4, two) == ((__int128)2 << 64) + 24281);                   \
        ck_assert_int_eq(CALL(add_widest, 1, two, 3, 4, 5, 6), 654321);                                      \
        ck_assert_int_eq(CALL(snprintf, text, sizeof text, "%.1f %d %.2f", 1.5F, (char)two, two / 8.0), 10); \
        ck_assert_str_eq(text, "1.5 2 0.25");                                                                \
        ck_assert_str_eq(CALL(inet_ntoa, (struct in_addr){htonl(0x7F000001)}), "127.0.0.1");                 \
        ck_assert(CALL(halve, CALL(from_narrow, 1, two, CALL(from_bool, big))) == 1001);                     \
    } while (0)

static void *check_managed_calls(void *unused)
{
    CHECK_CONVERSIONS(LULL_MANAGED);
    return unused;
}

TEST_EACH(arguments_and_results_are_converted, 2)
{
    if (_i)
        start_heap(G1, SMALL_HEAP);
    CHECK_CONVERSIONS(LULL_BLOCKING);
    if (_i)
        lull_call_blocking(check_managed_calls, NULL);
}

TEST_ONCE(open_gets_its_mode)
{
    start_heap(G1, SMALL_HEAP);
    umask(0);
    char folder[] = P_tmpdir "/lull-XXXXXX";
    int parent = LULL_BLOCKING(open, mkdtemp(folder), O_RDONLY);
    struct stat found = {0};
    ck_assert_int_eq(fstat(LULL_BLOCKING(openat, parent, "file", O_CREAT | O_WRONLY, 0640), &found), 0);
    ck_assert(unlinkat(parent, "file", 0) == 0 && rmdir(folder) == 0);
    ck_assert_int_eq(found.st_mode & 0777, 0640);
}

static ucontext_t fiber_context, scheduler;
static float halved;

static void block_at_once(void)
{
    halved = LULL_BLOCKING(halve, two);
    lull_fiber_finish(NULL);
}

/* It needs no signal, but ThreadSanitizer cannot follow a switch of stacks either. */
REGISTERED_TEST(a_call_reads_nothing_past_the_end_of_a_fibers_stack, 0, 1, true)
{
    start_heap(G1, SMALL_HEAP);
    size_t bytes = 128 * KIB;
    char *stack = mmap(NULL, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(stack, bytes, PROT_READ | PROT_WRITE), 0);
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    fiber_context.uc_link = &scheduler;
    makecontext(&fiber_context, block_at_once, 0);
    lull_fiber_swapcontext(lull_fiber_new(stack, bytes), &scheduler, &fiber_context);
    ck_assert(halved == 1);
}

Suite *test_suite(void)
{
    return registered_suite("conversions");
}
