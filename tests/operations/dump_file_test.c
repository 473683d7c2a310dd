/* Where a heap dump goes, and what is left when it fails. outside_tools_test.sh reads its contents. */
#include "tests/operations/written.h"

#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

static char folder[] = "/tmp/lull-dumps-XXXXXX";

/* The names in the working directory, one to a line. */
static const char *listing(void)
{
    static char names[4096];
    glob_t found = {0};
    glob("*", 0, NULL, &found);
    char *end = stpcpy(names, "");
    for (size_t i = 0; i < found.gl_pathc; i++)
        end = stpcpy(stpcpy(end, found.gl_pathv[i]), "\n");
    globfree(&found);
    return names;
}

static void enter_folder(void)
{
    ck_assert_ptr_nonnull(mkdtemp(folder));
    ck_assert_int_eq(chdir(folder), 0);
}

static void leave_folder(void)
{
    glob_t found = {0};
    glob("*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
    ck_assert_int_eq(rmdir(folder), 0);
}

static void expect_whole(const char *path)
{
    struct stat file;
    char end[4] = "";
    ck_assert_int_eq(stat(path, &file), 0);
    ck_assert_int_eq(file.st_mode & 0777, 0600);
    FILE *from = fopen(path, "r");
    ck_assert(from && fseek(from, -3, SEEK_END) == 0 && fread(end, 1, 3, from) == 3 && fclose(from) == 0);
    ck_assert_str_eq(end, "]}\n");
}

TEST_ONCE(a_dump_is_private_and_replaces_nothing)
{
    enter_folder();
    umask(0);
    expect_failure(lull_heap_dump("early"), "call lull_init before lull_heap_dump");
    start_heap(G1, SMALL_HEAP LOGGED);
    lull_handle_new(list_new(1000));
    ck_assert_int_eq(lull_heap_dump("a dump"), 0);
    expect_whole("a dump");
    ck_assert_int_eq(symlink("elsewhere", "link"), 0);
    expect_failure(lull_heap_dump("a dump"), "'a dump' \\(File exists\\)");
    expect_failure(lull_heap_dump("link"), "'link' \\(File exists\\)");
    expect_failure(lull_heap_dump("absent/"), "'absent/' \\(No such file or directory\\)");
    expect_failure(lull_heap_dump("a dump/inner"), "Not a directory");
    expect_failure(lull_heap_dump(""), "needs a path or NULL");
    ck_assert_str_eq(listing(), "a dump\nlink\n");
    expect_text(stop_heap(), "gc,lull *\\] Heap snapshot stopped the program for [0-9.]+ms$",
                "gc,lull *\\] Heap dump of 1000 objects, [0-9]+ bytes, in [0-9.]+ms: a dump$");
    leave_folder();
}

TEST_ONCE(names_come_from_the_folder_or_the_pattern)
{
    enter_folder();
    start_heap(SERIAL, SMALL_HEAP "-XX:HeapDumpPath=\"by option-%%p\"");
    ck_assert(lull_heap_dump(NULL) == 0 && lull_heap_dump(".") == 0 && lull_heap_dump(folder) == 0);
    char expected[160];
    (void)snprintf(expected, sizeof expected,
                   "by option-%1$d\nlull_pid%1$d.1.heapsnapshot\nlull_pid%1$d.heapsnapshot\n", getpid());
    ck_assert_str_eq(listing(), expected);
    leave_folder();
}

TEST_ONCE(a_dump_that_does_not_fit_leaves_no_file)
{
    enter_folder();
    start_heap(G1, SMALL_HEAP);
    lull_handle_new(list_new(100000));
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, MIB});
    expect_failure(lull_heap_dump("large"), "'large' \\(File too large\\)");
    ck_assert_str_eq(listing(), "");
    leave_folder();
}

static void *exhaust(void *unused)
{
    cell *list = NULL;
    for (cell *fresh; (fresh = LULL_NEW_SIZED(cell, 200)); list = fresh)
        LULL_SET(fresh, next, list);
    return unused;
}

TEST_EACH(only_the_first_failed_allocation_dumps, 2)
{
    enter_folder();
    capture(STDERR_FILENO);
    start_heap(G1, "-Xmx4m -XX:+HeapDumpOnOutOfMemoryError %s", _i ? "-XX:HeapDumpPath=absent/dump" : "");
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "could not write 'absent/dump' now .No such file"), _i);
    ck_assert_uint_eq(count_matches(captured(STDERR_FILENO), "warning"), _i);
    capture(STDERR_FILENO);
    for (int i = 0; i < 2; i++) {
        void *object = lull_alloc_bytes(8 * MIB);
        ck_assert(!object && errno == ENOMEM);
        expect_text(lull_last_error(), "^Out of memory");
    }
    const char *warnings = captured(STDERR_FILENO);
    ck_assert_uint_eq(count_matches(warnings, "heap dump"), 1);
    expect_text(warnings, "Out of memory",
                _i ? "Could not write the heap dump 'absent/dump'" : "wrote the heap dump './lull_pid");
    ck_assert_uint_eq(count_matches(listing(), "heapsnapshot$"), !_i);
    leave_folder();
}

static void exhaust_on_four_threads(int collector)
{
    start_heap(collector,
               "-Xmx8m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=last -XX:+ExitOnOutOfMemoryError" UNVERIFIED);
    for (int i = 0; i < 3; i++)
        spawn(exhaust, NULL);
    exhaust(NULL);
}

TEST_UNDER(no_thread_exits_before_the_dump_is_whole, G1, PARALLEL)
{
    enter_folder();
    int status = run_child(exhaust_on_four_threads, _i);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == 3);
    ck_assert_str_eq(listing(), "last\n");
    expect_whole("last");
    leave_folder();
}

Suite *test_suite(void)
{
    return registered_suite("dump_file");
}
