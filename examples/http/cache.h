/* The files that all event loops share. A loop may replace a document while another is still sending it: the mapping
 * goes away only when the collector finds the document unreachable, so there is no lock and no reference count. */
#ifndef HTTP_CACHE_H
#define HTTP_CACHE_H

#include <lull.h>

typedef struct document {
    LULL_REF(const char) name;
    char *bytes; /* mapped, so outside the heap */
    size_t length;
    uint64_t expiry;
} document;
LULL_TYPE(document, name);

void cache_start(int folder);
/* A file directly in the folder, as it was at most a second ago. NULL, with errno set, if it cannot be served. */
document *cache_find(const char *name, uint64_t milliseconds);
void cache_write_metrics(FILE *to);

#endif
