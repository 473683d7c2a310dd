#include "output.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char *unfinished;

static void remove_unfinished(void)
{
    unlink(unfinished);
}

static void end_by_signal(int number)
{
    remove_unfinished();
    (void)raise(number);
}

int output_begin(const char *path)
{
    struct stat found;
    if (!*path)
        errx(2, "the file's name is empty");
    if (lstat(path, &found) == 0)
        errx(1, "'%s' exists: give the name of a new file", path);
    int file = asprintf(&unfinished, "%s.unfinished-XXXXXX", path) < 0 ? -1 : mkostemp(unfinished, O_CLOEXEC);
    if (file < 0 || atexit(remove_unfinished) != 0)
        err(1, "cannot write '%s'", path);
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction before;
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(endings[i], &(struct sigaction){.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND}, NULL);
    }
    return file;
}

void output_finish(int file, const char *path)
{
    /* NFS, among others, does not know the flag. */
    if (fsync(file) != 0 || (renameat2(AT_FDCWD, unfinished, AT_FDCWD, path, RENAME_NOREPLACE) != 0 &&
                             (errno != EINVAL || rename(unfinished, path) != 0)))
        err(1, "cannot write '%s'", path);
}
