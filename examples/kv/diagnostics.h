/* LULL METRICS, HISTOGRAM, PATHS type and DUMP: the calls of lull/operations.h, for redis-cli. */
#ifndef KV_DIAGNOSTICS_H
#define KV_DIAGNOSTICS_H

#include "protocol.h"

/* The sentence may quote the client, whose line ends must not end the reply. */
static inline void reply_last_error(buffer *out)
{
    reply(out, "-ERR ");
    append(out, (text){lull_last_error(), strcspn(lull_last_error(), "\r\n")});
    reply(out, "\r\n");
}

static inline int write_paths(FILE *to, text type)
{
    char name[256] = "";
    memcpy(name, type.bytes, MIN(type.length, sizeof name - 1));
    return lull_type_paths_write(to, name);
}

static inline void diagnose(buffer *out, const text *arguments, size_t count)
{
    char *written = NULL;
    size_t length = 0;
    FILE *to = open_memstream(&written, &length);
    if (!to) {
        reply(out, OUT_OF_MEMORY);
        return;
    }
    int status = 1;
    if (count == 2 && text_is(arguments[1], "METRICS"))
        status = lull_metrics_write(to);
    else if (count == 2 && text_is(arguments[1], "HISTOGRAM"))
        status = lull_histogram_write(to);
    else if (count == 3 && text_is(arguments[1], "PATHS"))
        status = write_paths(to, arguments[2]);
    else if (count == 2 && text_is(arguments[1], "DUMP"))
        status = lull_heap_dump(NULL); /* the operator chooses the path, never a client */
    fclose(to);
    if (status > 0)
        reply(out, "-ERR LULL has METRICS, HISTOGRAM, PATHS type and DUMP\r\n");
    else if (status < 0)
        reply_last_error(out);
    else if (length)
        reply_text(out, (text){written, length});
    else
        reply(out, "+OK\r\n");
    free(written);
}

#endif
