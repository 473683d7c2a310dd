/* stdio. A call is a wait only if its stream is a file's: any other may run the program's callbacks, and never waits
 * by itself. One that the stream's buffer can serve is not worth a wait.
 *
 * The formatted calls can run callbacks too, so they stay running. If they block, safepoint/raw_wait.h takes over. */
#include "runtime/libc/exports.h"

#include <stdio.h>

HOT bool is_files(word stream)
{
    /* Reading can flush the standard output. */
    return stream && ((const FILE *)stream)->_fileno >= 0 && (!stdout || stdout->_fileno >= -1);
}

/* These look without the stream's lock. A wrong answer costs a signal or a needless wait. */
#define PEEK(stream, field) __atomic_load_n(&((FILE *)(stream))->field, __ATOMIC_RELAXED)
#define MAY_READ(stream, bytes) \
    (is_files(stream) && PEEK(stream, _IO_read_end) - PEEK(stream, _IO_read_ptr) < (ptrdiff_t)(bytes))
#define MAY_WRITE(stream, bytes) \
    (is_files(stream) && PEEK(stream, _IO_write_end) - PEEK(stream, _IO_write_ptr) < (ptrdiff_t)(bytes))

#define STREAM_CALL(name, count, may_wait)                                                               \
    EXPORTED(word, name, WORDS)                                                                          \
    {                                                                                                    \
        libc_call *call = LIBC_WORDS(name);                                                              \
        return mutator_current() && (may_wait) ? libc_wait(FIRST(count), call) : call(a, b, c, d, e, f); \
    }

STREAM_CALL(fread, 4, MAY_READ(d, b *c))
STREAM_CALL(fread_unlocked, 4, MAY_READ(d, b *c))
STREAM_CALL(__fread_chk, 5, MAY_READ(e, c *d))
STREAM_CALL(__fread_unlocked_chk, 5, MAY_READ(e, c *d))
STREAM_CALL(fwrite, 4, MAY_WRITE(d, b *c))
STREAM_CALL(fwrite_unlocked, 4, MAY_WRITE(d, b *c))
STREAM_CALL(fgets, 3, MAY_READ(c, (int)b))
STREAM_CALL(fgets_unlocked, 3, MAY_READ(c, (int)b))
STREAM_CALL(__fgets_chk, 4, MAY_READ(d, (int)c))
STREAM_CALL(__fgets_unlocked_chk, 4, MAY_READ(d, (int)c))
STREAM_CALL(fputs, 2, is_files(b))
STREAM_CALL(fputs_unlocked, 2, is_files(b))
STREAM_CALL(puts, 1, is_files((word)stdout))
STREAM_CALL(getline, 3, is_files(c))
STREAM_CALL(getdelim, 4, is_files(d))
STREAM_CALL(__getdelim, 4, is_files(d))
STREAM_CALL(fgetc, 1, MAY_READ(a, 1))
STREAM_CALL(getc, 1, MAY_READ(a, 1))
STREAM_CALL(getchar, 0, MAY_READ((word)stdin, 1))
STREAM_CALL(__uflow, 1, is_files(a))
STREAM_CALL(fputc, 2, MAY_WRITE(b, 1))
STREAM_CALL(putc, 2, MAY_WRITE(b, 1))
STREAM_CALL(putchar, 1, MAY_WRITE((word)stdout, 1))
STREAM_CALL(__overflow, 2, is_files(a))
STREAM_CALL(fflush, 1, is_files(a))
STREAM_CALL(fflush_unlocked, 1, is_files(a))
STREAM_CALL(fclose, 1, is_files(a))
STREAM_CALL(flockfile, 1, true)
