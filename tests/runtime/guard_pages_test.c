/* Pages that the program protects or unmaps among its roots. */
#include "tests/harness/product.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <lull/operations.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { LARGEST_PAGE = 64 * KIB, PARTS = 5, LENGTH = 50, CYCLES = 30, FIBER_BYTES = MIB };
enum { PROTECTED = 1, UNMAPPED = 3 };

/* The odd parts become guards. */
#define AREA_BYTES ((size_t)(PARTS + 1) * LARGEST_PAGE)

static char in_bss[AREA_BYTES], in_data[AREA_BYTES] = {1};
static __thread char in_thread_local[AREA_BYTES];
static atomic_bool is_over;

static cell *volatile *part_of(char *area, int part)
{
    size_t page = (size_t)getpagesize();
    return (cell *volatile *)(((uintptr_t)area + page - 1) / page * page + (size_t)part * page);
}

static void protect(char *area, int part, int access)
{
    ck_assert_int_eq(mprotect((void *)part_of(area, part), (size_t)getpagesize(), access), 0);
}

static void replace(char *area, int part, int access)
{
    void *page = (void *)part_of(area, part);
    ck_assert_ptr_eq(mmap(page, (size_t)getpagesize(), access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), page);
}

__attribute__((noinline)) static void fill_and_guard(char *area, bool unmaps)
{
    for (int part = 0; part < PARTS; part++)
        *part_of(area, part) = list_new(LENGTH);
    protect(area, PROTECTED, PROT_NONE);
    if (unmaps)
        ck_assert_int_eq(munmap((void *)part_of(area, UNMAPPED), (size_t)getpagesize()), 0);
    else
        replace(area, UNMAPPED, PROT_NONE);
}

/* The protected page has kept its object too. */
static void unguard_and_check(char *area)
{
    protect(area, PROTECTED, PROT_READ | PROT_WRITE);
    replace(area, UNMAPPED, PROT_READ | PROT_WRITE);
    for (int part = 0; part < PARTS; part++)
        ck_assert_msg(part == UNMAPPED || list_intact(*part_of(area, part), LENGTH), "part %d has lost its list", part);
}

static void start_plain(int collector, const char *options)
{
    start_heap(collector, SMALL_HEAP "%s %s", concurrent_collect(collector), options);
    ck_assert_ptr_nonnull(lull_malloc(1));
}

static void guard_globals(void)
{
    char *areas[] = {in_bss, in_data, in_thread_local};
    for (int i = 0; i < 3; i++)
        fill_and_guard(areas[i], areas[i] != in_thread_local);
    scrub_stack();
    shake_heap();
    shake_heap();
    FILE *nowhere = fopen("/dev/null", "w");
    ck_assert_int_eq(lull_histogram_write(nowhere), 0);
    fclose(nowhere);
    for (int i = 0; i < 3; i++)
        unguard_and_check(areas[i]);
}

TEST_UNDER(in_globals, G1, PARALLEL)
{
    start_plain(_i, "");
    guard_globals();
}

TEST_UNDER(in_globals_without_tracking, G1, G1)
{
    start_plain(_i, "-XX:-UsePageTracking");
    guard_globals();
}

TEST_UNDER(in_globals_where_the_kernel_will_not_copy, G1, G1)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}), 0);
    start_plain(_i, "");
    guard_globals();
}

TEST_UNDER(in_globals_that_are_searched_for_escapes, G1, G1)
{
    start_heap(_i, SMALL_HEAP "-XX:+VerifyEscapes");
    protect(in_bss, PROTECTED, PROT_NONE);
    shake_heap();
    ck_assert_uint_ge(lull_stats_get().pauses, 2);
}

TEST_UNDER(in_a_registered_range, G1, CMS)
{
    start_heap(_i, SMALL_HEAP);
    ck_assert_int_eq(lull_roots_add(in_bss, sizeof in_bss), 0);
    fill_and_guard(in_bss, true);
    scrub_stack();
    shake_heap();
    unguard_and_check(in_bss);
}

static void *flicker(void *unused)
{
    while (!is_over) {
        *part_of(in_bss, PROTECTED) = NULL; /* so that a round lists it */
        mprotect((void *)part_of(in_bss, PROTECTED), (size_t)getpagesize(), PROT_NONE);
        mprotect((void *)part_of(in_bss, PROTECTED), (size_t)getpagesize(), PROT_READ | PROT_WRITE);
    }
    return unused;
}

static void *flicker_while_blocking(void *unused)
{
    return LULL_BLOCKING(flicker, unused);
}

REGISTERED_TEST(that_come_and_go_during_rounds_and_pauses, 0, 2, true)
{
    pthread_t thread;
    start_plain(G1, UNVERIFIED);
    *part_of(in_bss, PROTECTED + 1) = list_new(LENGTH);
    ck_assert_int_eq(pthread_create(&thread, NULL, _i ? flicker_while_blocking : flicker, NULL), 0);
    for (int cycle = 0; cycle < CYCLES; cycle++)
        shake_heap();
    is_over = true;
    pthread_join(thread, NULL);
    ck_assert(list_intact(*part_of(in_bss, PROTECTED + 1), LENGTH));
}

static void guard_local_array(void (*meanwhile)(void))
{
    char area[AREA_BYTES];
    fill_and_guard(area, false);
    scrub_stack();
    meanwhile();
    unguard_and_check(area);
}

static atomic_int is_spinning;

static void spin(void)
{
    for (is_spinning = 1; !is_over;)
        continue;
}

static void doze(void)
{
    for (is_spinning = 1; !is_over;)
        usleep(50000);
}

static void *guard_own_stack(void *dozes)
{
    ck_assert_int_eq(lull_thread_attach(NULL), 0);
    guard_local_array(dozes ? doze : spin);
    return NULL;
}

REGISTERED_TEST(in_the_stacks_of_threads, 0, 2, true)
{
    pthread_t thread;
    start_heap(G1, SMALL_HEAP "-XX:+PrivateStacks");
    ck_assert_int_eq(pthread_create(&thread, NULL, guard_own_stack, _i ? &thread : NULL), 0);
    await_count(&is_spinning, 1);
    guard_local_array(shake_heap);
    empty_eden(3);
    is_over = true;
    pthread_join(thread, NULL);
}

static char *_Atomic lent_area;

static void *lend_local_array(void *barrier)
{
    char area[AREA_BYTES];
    ck_assert_int_eq(lull_thread_attach(NULL), 0);
    lent_area = area;
    is_spinning = 1;
    pthread_barrier_wait(barrier);
    unguard_and_check(area);
    return NULL;
}

TEST_UNDER(that_another_thread_puts_into_a_dormant_stack, G1, G1)
{
    pthread_t thread;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    start_heap(_i, SMALL_HEAP);
    ck_assert_int_eq(pthread_create(&thread, NULL, lend_local_array, &barrier), 0);
    await_count(&is_spinning, 1);
    empty_eden(5);
    fill_and_guard(lent_area, false);
    scrub_stack();
    shake_heap();
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
}

static ucontext_t scheduler, task;

static void park(void)
{
    shake_heap();
    lull_fiber_swapcontext(NULL, &task, &scheduler);
}

static void run_task(void)
{
    guard_local_array(park);
    is_over = true;
    lull_fiber_finish(NULL);
    setcontext(&scheduler);
}

TEST_UNDER(in_the_stack_of_a_fiber, G1, CMS)
{
    start_heap(_i, SMALL_HEAP);
    void *stack = mmap(NULL, FIBER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lull_fiber *fiber = lull_fiber_new(stack, FIBER_BYTES);
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = FIBER_BYTES};
    makecontext(&task, run_task, 0);
    lull_fiber_swapcontext(fiber, &scheduler, &task);
    shake_heap();
    shake_heap();
    lull_fiber_swapcontext(fiber, &scheduler, &task);
    ck_assert(is_over);
}

static void run_unannounced(void)
{
    shake_heap();
    swapcontext(&task, &scheduler);
    shake_heap();
}

__attribute__((noinline)) static void hold_below_the_array(void)
{
    cell *volatile list = list_new(LENGTH);
    scrub_stack();
    for (int turn = 0; turn < 2; turn++)
        swapcontext(&scheduler, &task);
    ck_assert(list_intact(list, LENGTH));
}

TEST_UNDER(frames_below_a_coroutine_in_a_local_array, G1, CMS)
{
    char stack[FIBER_BYTES];
    start_plain(_i, "");
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    task.uc_link = &scheduler;
    makecontext(&task, run_unannounced, 0);
    hold_below_the_array();
}

TEST_EACH(in_scanned_memory_are_refused, 2)
{
    size_t page = (size_t)getpagesize();
    start_plain(G1, "");
    char *scanned = lull_aligned_alloc(page, _i ? 20 * page : page), *bytes = lull_malloc_bytes(20 * page);
    ck_assert_int_eq(mprotect(scanned, page, PROT_NONE), -1);
    ck_assert_int_eq(errno, EACCES);
    protect(scanned, 0, PROT_READ | PROT_WRITE);
    protect(bytes, 1, PROT_NONE);
    shake_heap();
    protect(bytes, 1, PROT_READ | PROT_WRITE);
    lull_keep_alive(scanned);
}

Suite *test_suite(void)
{
    return registered_suite("guard pages");
}
