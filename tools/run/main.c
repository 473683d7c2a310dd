/* lull-run: executes a program with lull's libgc.so.1 in place of BDW's. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <lull.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FAILED = 125, NOT_EXECUTABLE = 126, NOT_FOUND = 127 }; /* as env's */

static const char usage[] = "Usage: lull-run [OPTION...] [--] PROGRAM [ARGUMENT...]\n"
                            "Runs a program that uses the Boehm-Demers-Weiser collector on lull.\n"
                            "\n"
                            "The options are lull's, and are added to LULL_OPTIONS. For example:\n"
                            "  lull-run -XX:MaxGCPauseMillis=1 -Xlog:gc -- ./server\n";

__attribute__((format(printf, 2, 3))) static _Noreturn void fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("lull-run: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    exit(status);
}

__attribute__((format(printf, 1, 2))) static char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail(FAILED, "out of memory");
    return text;
}

static void extend_variable(const char *name, const char *separator, const char *value, bool comes_first)
{
    const char *old = getenv(name);
    char *joined = !old || !*old ? text_of("%s", value)
                                 : text_of("%s%s%s", comes_first ? value : old, separator, comes_first ? old : value);
    if (setenv(name, joined, true) != 0)
        fail(FAILED, "could not set %s: %s", name, strerror(errno));
    free(joined);
}

/* One argument is one option, whatever spaces and quotes it has. */
static void add_option(const char *option)
{
    char *quoted = NULL;
    size_t length;
    FILE *text = open_memstream(&quoted, &length);
    for (const char *next = option; text && *next; next++)
        fprintf(text, *next == '"' ? "'%c'" : strchr(" \t\n'", *next) ? "\"%c\"" : "%c", *next);
    if (!text || fclose(text) != 0)
        fail(FAILED, "out of memory");
    extend_variable("LULL_OPTIONS", " ", quoted, false);
    free(quoted);
}

/* The folder of liblull, which has libgc.so.1 in its subfolder lull. */
static void find_libraries(char folder[PATH_MAX])
{
    char own[PATH_MAX];
    if (!realpath("/proc/self/exe", own))
        fail(FAILED, "could not find its own file: %s", strerror(errno));
    *strrchr(own, '/') = '\0';
    const char *const places[] = {INSTALLED_LIBRARIES, "../lib"};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        char *place = text_of("%s/%s", own, places[i]), *library = text_of("%s/lull/libgc.so.1", place);
        bool is_found = access(library, R_OK) == 0 && realpath(place, folder);
        free(place);
        free(library);
        if (is_found)
            return;
    }
    fail(FAILED, "there is no %s/%s/lull/libgc.so.1: install lull again", own, INSTALLED_LIBRARIES);
}

/* Preloading wins over a program's own search path, and puts liblull's versions of libc's calls before libc's. */
static void select_libraries(void)
{
    char folder[PATH_MAX];
    find_libraries(folder);
    if (strchr(folder, ':'))
        fail(FAILED, "the dynamic linker cannot be given %s: install lull in a path without a colon", folder);
    bool has_space = strchr(folder, ' '); /* at which LD_PRELOAD is split */
    char *paths =
        has_space ? text_of("%s/lull:%s", folder, folder) : text_of("%s/lull/libgc.so.1:%s/" SONAME, folder, folder);
    if (has_space)
        extend_variable("LD_LIBRARY_PATH", ":", paths, true);
    extend_variable("LD_PRELOAD", ":", has_space ? "libgc.so.1:" SONAME : paths, false);
    free(paths);
}

/* The file that execvp would take, open, or -1. */
static int open_program(const char *name)
{
    if (strchr(name, '/'))
        return open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *folders = getenv("PATH");
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        char *path = text_of("%.*s%s%s", length, folder, length ? "/" : "", name);
        int file = access(path, X_OK) == 0 ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
        free(path);
        folder += length;
        if (file >= 0 || !*folder)
            return file;
    }
}

static bool mentions(const char *bytes, size_t count, const char *text)
{
    return memmem(bytes, count, text, strlen(text) + 1) != NULL;
}

/* A copy of BDW has the names of its environment variables, even when the program is stripped. */
static void require_replaceable_collector(const char *name)
{
    int file = open_program(name);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return;
    size_t count = (size_t)status.st_size;
    char *bytes = mmap(NULL, count, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED)
        return;
    bool has_shared = mentions(bytes, count, "libgc.so.1");
    if (!has_shared && mentions(bytes, count, "GC_DONT_GC") && mentions(bytes, count, "GC_MAXIMUM_HEAP_SIZE"))
        fail(FAILED, "%s has BDW linked statically, so lull cannot stand in for it: link it with libgc.so.1", name);
    if (has_shared && ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                       (status.st_mode & S_ISGID && status.st_gid != getgid())))
        fail(FAILED, "%s changes its user or group, so the dynamic linker would keep BDW", name);
    munmap(bytes, count);
}

int main(int count, char **arguments)
{
    int first = 1;
    for (; first < count && (arguments[first][0] == '-' || arguments[first][0] == '@'); first++) {
        const char *option = arguments[first];
        if (strcmp(option, "--") == 0) {
            first++;
            break;
        }
        if (strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0)
            return fputs(usage, stdout) < 0 ? FAILED : 0;
        if (strcmp(option, "--version") == 0)
            return puts("lull-run " LULL_VERSION) < 0 ? FAILED : 0;
        add_option(option);
    }
    if (first == count) {
        fputs(usage, stderr);
        return FAILED;
    }
    require_replaceable_collector(arguments[first]);
    select_libraries();
    execvp(arguments[first], arguments + first);
    fail(errno == ENOENT ? NOT_FOUND : NOT_EXECUTABLE, "could not run %s: %s", arguments[first], strerror(errno));
}
