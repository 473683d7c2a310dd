/* From a request's head to its reply. */
#ifndef HTTP_REPLY_H
#define HTTP_REPLY_H

#include "cache.h"

typedef struct reply {
    LULL_REF(document) file; /* keeps the mapping until the reply has been sent; may be NULL */
    bool last;               /* on its connection */
    size_t length;
    char text[]; /* what comes before the file */
} reply;
LULL_TYPE(reply, file);

/* `head` ends with its last line's CRLF and a null byte. */
reply *reply_to(const char *head, uint64_t milliseconds);
reply *reply_refusing(const char *status);

#endif
