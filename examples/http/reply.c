#include "reply.h"

#include <errno.h>
#include <string.h>

enum { HEAD_BYTES = 200 };

static reply *reply_new(const char *status, const char *type, const char *text, document *file, bool last)
{
    reply *fresh = LULL_NEW_SIZED(reply, HEAD_BYTES + strlen(text));
    LULL_SET(fresh, file, file);
    fresh->last = last;
    fresh->length = sprintf(fresh->text, "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s\r\n%s", status,
                            type, strlen(text) + (file ? file->length : 0), last ? "Connection: close\r\n" : "", text);
    return fresh;
}

reply *reply_refusing(const char *status)
{
    return reply_new(status, "text/plain", "", NULL, true);
}

static reply *metrics(bool last)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    bool written = stream && lull_metrics_write(stream) == 0;
    if (stream) {
        cache_write_metrics(stream);
        written &= fclose(stream) == 0;
    }
    reply *answer = written ? reply_new("200 OK", "text/plain; version=0.0.4", text, NULL, last)
                            : reply_refusing("503 Service Unavailable");
    free(text);
    return answer;
}

/* NULL if an escape is malformed or stands for a null byte. */
static const char *decoded(const char *path, size_t length)
{
    char *name = lull_alloc_bytes(length + 1), *to = name;
    for (size_t at = 0; at < length; at++, to++) {
        *to = path[at];
        if (*to != '%')
            continue;
        if (strspn(path + at + 1, "0123456789abcdefABCDEF") < 2)
            return NULL;
        *to = (char)strtol((char[]){path[at + 1], path[at + 2], '\0'}, NULL, 16);
        if (!*to)
            return NULL;
        at += 2;
    }
    return name;
}

reply *reply_to(const char *head, uint64_t milliseconds)
{
    if (strncmp(head, "GET ", 4) != 0)
        return reply_refusing("501 Not Implemented");
    const char *version = strchr(head + 4, ' ');
    if (head[4] != '/' || !version || strncmp(version, " HTTP/1.", 8) != 0 || strcasestr(head, "\nContent-Length:") ||
        strcasestr(head, "\nTransfer-Encoding:"))
        return reply_refusing("400 Bad Request");
    bool last = version[8] == '0' || strcasestr(head, "\nConnection: close");

    const char *name = decoded(head + 5, strcspn(head + 5, " ?"));
    if (!name)
        return reply_refusing("400 Bad Request");
    if (strcmp(name, "metrics") == 0)
        return metrics(last);
    errno = ENOENT;
    document *file = name[0] == '.' || strchr(name, '/') ? NULL : cache_find(name, milliseconds);
    if (file)
        return reply_new("200 OK", "application/octet-stream", "", file, last);
    bool scarce = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    return reply_new(scarce ? "503 Service Unavailable" : "404 Not Found", "text/plain", "", NULL, last);
}
