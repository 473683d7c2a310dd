/* Fails each mmap, each allocation outside the heap and each thread creation in turn. The linker's --wrap and lull's
 * table of libc lead its calls here. A refused step must say why, lose nothing, and succeed when it is tried again. */
#include "runtime/libc/exports.h"
#include "support/arena.h"
#include "support/metadata.h"
#include "tests/harness/product.h"

#include <sys/mman.h>
#include <sys/wait.h>

typedef enum resource { MAPPING, MEMORY, THREAD, RESOURCES } resource;

enum { LIST_LENGTH = 500, NOT_REACHED = 77 };

static const char *const refusals[RESOURCES] = {[MAPPING] = "Could not reserve .*: lower -Xmx",
                                                [MEMORY] = "Could not (allocate|create and attach).*: raise",
                                                [THREAD] = "Could not (start|create) .*thread.*: raise"};

static struct {
    int collector;
    resource scarce;
    bool lasts; /* later calls fail too, until a step has been refused */
} fault;

static atomic_int calls_until_fault;
static atomic_bool has_struck, is_failing;
static atomic_size_t mapped_bytes;

static bool strikes(resource wanted)
{
    if (wanted != fault.scarce || (!is_failing && --calls_until_fault != 0))
        return false;
    is_failing = fault.lasts;
    has_struck = true;
    return true;
}

__typeof__(mmap) __real_mmap, __wrap_mmap;
__typeof__(munmap) __real_munmap, __wrap_munmap;
static __typeof__(pthread_create) *real_pthread_create;
__typeof__(arena_allocate) __real_arena_allocate, __wrap_arena_allocate, __real_arena_allocate_lines,
    __wrap_arena_allocate_lines;

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int descriptor, off_t offset)
{
    if (strikes(MAPPING))
        return errno = ENOMEM, MAP_FAILED;
    mapped_bytes += flags & MAP_FIXED ? 0 : bytes;
    return __real_mmap(address, bytes, protection, flags, descriptor, offset);
}

int __wrap_munmap(void *address, size_t bytes)
{
    mapped_bytes -= bytes;
    return __real_munmap(address, bytes);
}

static int create_or_fail(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument)
{
    return strikes(THREAD) ? EAGAIN : real_pthread_create(thread, attributes, start, argument);
}

void *__wrap_arena_allocate(size_t bytes)
{
    return strikes(MEMORY) ? NULL : __real_arena_allocate(bytes);
}

void *__wrap_arena_allocate_lines(size_t bytes)
{
    return strikes(MEMORY) ? NULL : __real_arena_allocate_lines(bytes);
}

/* Takes the outcome of a step, and says whether to try it again. */
static bool refused(bool succeeded)
{
    static atomic_int refusal_count;
    if (succeeded)
        return false;
    ck_assert_msg(has_struck && ++refusal_count == 1, "refused without a fault: %s", lull_last_error());
    expect_text(lull_last_error(), refusals[fault.scarce]);
    is_failing = false;
    return true;
}

static void start_lull(void)
{
    static const char *const collectors[] = {"-XX:+UseG1GC -XX:ParallelGCThreads=3 -XX:ConcGCThreads=2",
                                             "-XX:+UseConcMarkSweepGC -XX:ParallelGCThreads=3",
                                             "-XX:+UseParallelGC -XX:ParallelGCThreads=3"};
    char options[200];
    snprintf(options, sizeof options, "-Xmx8m -Xmn256k -Xlog:gc:file=/dev/null %s", collectors[fault.collector]);
    size_t metadata_before = metadata_bytes(), mapped_before = mapped_bytes;
    while (refused(lull_init(options) == 0)) {
        ck_assert_uint_eq(metadata_bytes(), metadata_before);
        ck_assert_uint_eq(mapped_bytes, mapped_before);
    }
}

static void *extend_list(void *list)
{
    return cell_new(LIST_LENGTH + 1, list);
}

static void *attach_by_allocating(void *handle)
{
    while (refused(lull_alloc_bytes(8)))
        ck_assert_int_eq(errno, ENOMEM);
    ck_assert(list_intact(lull_handle_get(handle), LIST_LENGTH));
    return NULL;
}

static void use_threads(lull_handle *list)
{
    pthread_t thread;
    while (refused(lull_thread_create(&thread, NULL, extend_list, lull_handle_get(list)) == 0))
        continue;
    ck_assert(list_intact(join(thread), LIST_LENGTH + 1));
    ck_assert_int_eq(real_pthread_create(&thread, NULL, attach_by_allocating, list), 0);
    join(thread);
}

static void use_a_range(void)
{
    static cell *root;
    while (refused(lull_roots_add(&root, sizeof root) == 0))
        continue;
    root = list_new(LIST_LENGTH);
    shake_heap();
    ck_assert(list_intact(root, LIST_LENGTH));
}

static void live_with_fault(int call)
{
    size_t metadata_before = metadata_bytes(), mapped_before = mapped_bytes;
    calls_until_fault = call;
    start_lull();
    lull_handle *list = lull_handle_new(list_new(LIST_LENGTH));
    while (refused(lull_set_option("-Xlog:gc*:file=/dev/zero") == 0))
        continue;
    use_threads(list);
    use_a_range();
    ck_assert(list_intact(lull_handle_get(list), LIST_LENGTH));
    lull_shutdown();
    ck_assert_uint_eq(metadata_bytes(), metadata_before);
    ck_assert_uint_eq(mapped_bytes, mapped_before);
    if (!has_struck)
        _exit(NOT_REACHED);
}

TEST_EACH(every_call_fails_in_turn, 3 * RESOURCES * 2)
{
    real_pthread_create = LIBC(pthread_create);
    libc_originals[LIBC_pthread_create] = (libc_call *)(lull_function_ *)create_or_fail;
    fault.collector = _i % 3;
    fault.scarce = (resource)(_i / 3 % RESOURCES);
    fault.lasts = _i / 3 / RESOURCES;
    int call = 1, status;
    for (; (status = run_child(live_with_fault, call)) != W_EXITCODE(NOT_REACHED, 0); call++) {
        /* A thread that has ended has no caller to refuse. */
        bool is_fatal = WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT &&
                        after_match(captured(STDERR_FILENO), "fatal: could not keep the result of thread.*: raise");
        ck_assert_msg(status == 0 || is_fatal, "call %d ended with status %#x and:\n%.1500s", call, status,
                      captured(STDERR_FILENO));
    }
    ck_assert_int_gt(call, 4);
}

Suite *test_suite(void)
{
    return registered_suite("faults");
}
