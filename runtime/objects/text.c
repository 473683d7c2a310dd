/* Formatting text into an object. */
#include "runtime/diagnostics/sampler.h"

#include <lull.h>
#include <string.h>

ALLOCATOR char *lull_vasprintf(const char *format, va_list arguments)
{
    int number = errno; /* for %m */
    char small[128];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, again); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    va_end(again);
    if (length < 0)
        return error_set("lull_asprintf could not format its text: %s.", strerrordesc_np(errno)), NULL;
    size_t bytes = (size_t)length + 1;
    char *text = lull_allocate_(LULL_BYTES_HEADER_, bytes);
    if (!text)
        return NULL;
    errno = number;
    if (bytes <= sizeof small)
        return memcpy(text, small, bytes);
    (void)vsnprintf(text, bytes, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    return text;
}

ALLOCATOR char *lull_asprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = lull_vasprintf(format, arguments);
    va_end(arguments);
    return text;
}
