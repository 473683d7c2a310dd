/* The allocator behind lull's tables and direct buffers. */
#include "support/arena.h"
#include "tests/harness/product.h"

#include <sys/mman.h>

TEST_ONCE(memory_is_zeroed_and_aligned_also_when_used_again)
{
    for (size_t bytes = 1; bytes < MIB; bytes += bytes / 2 + 1) {
        for (int round = 0; round < 4; round++) {
            char *memory = round % 2 ? arena_allocate_lines(bytes) : arena_allocate(bytes);
            ck_assert_uint_eq((uintptr_t)memory % (round % 2 ? 64 : 16), 0);
            ck_assert(!memory[0] && memcmp(memory, memory + 1, bytes - 1) == 0);
            ck_assert_uint_ge(arena_bytes_of(memory), bytes);
            arena_free(memset(memory, 1, bytes));
        }
    }
}

TEST_ONCE(a_failure_keeps_errno)
{
    errno = EDOM;
    bool refused = !arena_allocate(SIZE_MAX - 3) && !arena_allocate_lines(SIZE_MAX / 2);
    ck_assert(refused && errno == EDOM);
}

TEST_ONCE(purging_gives_freed_pages_back)
{
    enum { PAGES = 64 };
    size_t page = (size_t)getpagesize();
    char *memory = memset(arena_allocate((PAGES + 1) * page), 1, (PAGES + 1) * page);
    void *first_page = memory + -(uintptr_t)memory % page;
    arena_free(memory);
    arena_purge();
    unsigned char resident[PAGES];
    ck_assert_int_eq(mincore(first_page, PAGES * page, resident), 0);
    ck_assert_ptr_null(memchr(resident, 1, PAGES));
}

Suite *test_suite(void)
{
    return registered_suite("arena");
}
