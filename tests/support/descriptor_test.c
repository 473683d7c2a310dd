/* Descriptors that lull keeps in the host's table. */
#include "support/descriptor.h"
#include "tests/harness/product.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

static int open_kind(int kind)
{
    return kind == 0 ? open("/dev/null", O_RDWR) : kind == 1 ? eventfd(0, 0) : socket(AF_UNIX, SOCK_STREAM, 0);
}

TEST_ONCE(a_number_that_is_used_again_is_left_alone_even_for_the_same_inode)
{
    for (int kind = 0; kind < 3; kind++) {
        descriptor kept;
        ck_assert(descriptor_keep(&kept, open_kind(kind)));
        int number = descriptor_number(&kept);
        ck_assert_int_eq(fcntl(number, F_GETFD), FD_CLOEXEC);
        ck_assert_int_eq(dup3(open_kind(kind), number, O_CLOEXEC), number);
        ck_assert_int_eq(descriptor_number(&kept), -1);
        descriptor_close(&kept);
        ck_assert_int_eq(close(number), 0);
    }
}

TEST_ONCE(a_later_one_of_lulls_is_not_taken_for_a_closed_one)
{
    descriptor first, second;
    ck_assert(descriptor_keep(&first, open_kind(1)));
    close(first.number);
    ck_assert(descriptor_keep(&second, open_kind(1)));
    ck_assert_int_eq(descriptor_number(&second), first.number);
    ck_assert_int_eq(descriptor_number(&first), -1);
    descriptor_close(&second);
    ck_assert_int_eq(fcntl(first.number, F_GETFD), -1);
}

TEST_ONCE(it_leaves_the_low_numbers_to_the_host_under_a_small_limit)
{
    ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    close(STDIN_FILENO);
    descriptor kept;
    ck_assert(descriptor_keep(&kept, open_kind(0)));
    ck_assert_int_ge(descriptor_number(&kept), 48);
    ck_assert_int_eq(open_kind(0), STDIN_FILENO);
}

Suite *test_suite(void)
{
    return registered_suite("descriptor");
}
