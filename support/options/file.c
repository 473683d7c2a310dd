#include "support/options/file.h"

#include "support/error.h"
#include "support/metadata.h"
#include "support/options/text.h"
#include "support/os.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define THE_FILE "options file '%.200s'"

enum { DEEPEST_NESTING = 8, READ_BYTES = OPTION_TEXT_BYTES + 1 };

static bool refuse_unreadable(const char *path)
{
    return error_set("Could not read the " THE_FILE " (%m): check the path, and quote it if it has spaces.", path);
}

static bool check_nesting(const option_file *file)
{
    unsigned depth = 1;
    for (const option_file *outer = file->includer; outer; outer = outer->includer, depth++)
        if (outer->device == file->device && outer->inode == file->inode)
            return error_set("The " THE_FILE " includes itself: remove that line.", file->path);
    return depth <= DEEPEST_NESTING ||
           error_set("The " THE_FILE " passes the limit of %d files inside one another.", file->path, DEEPEST_NESTING);
}

static bool read_bytes(option_file *file, int descriptor, unsigned char bytes[READ_BYTES], size_t *length)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return refuse_unreadable(file->path);
    /* Options are read more than once, and must not make lull_init wait. */
    if (!S_ISREG(status.st_mode))
        return error_set("The " THE_FILE " is not a regular file: save the options in one.", file->path);
    file->device = status.st_dev;
    file->inode = status.st_ino;
    if (!check_nesting(file))
        return false;
    for (*length = 0; *length < READ_BYTES;) {
        ssize_t count = TEMP_FAILURE_RETRY(read(descriptor, bytes + *length, READ_BYTES - *length));
        if (count <= 0)
            return count == 0 || refuse_unreadable(file->path);
        *length += (size_t)count;
    }
    return error_set("The " THE_FILE " is longer than the limit of %d bytes.", file->path, OPTION_TEXT_BYTES);
}

static char *put_utf8(char *end, unsigned code)
{
    static const unsigned char first_bits[] = {0, 0xC0, 0xE0, 0xF0};
    unsigned following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *end++ = (char)(first_bits[following] | code >> 6 * following);
    while (following--)
        *end++ = (char)(0x80 | (code >> 6 * following & 0x3F));
    return end;
}

/* Some editors and shells save UTF-16, and say so with a byte-order mark. Returns the end of the text. */
static char *decode(char *end, const unsigned char *bytes, size_t length)
{
    unsigned mark = length >= 2 && length % 2 == 0 ? (unsigned)bytes[0] << 8 | bytes[1] : 0;
    if (mark != 0xFEFF && mark != 0xFFFE)
        return mempcpy(end, bytes, length);
    unsigned high_byte = mark == 0xFFFE, first_half = 0;
    for (size_t i = 2; i < length; i += 2) {
        unsigned unit = (unsigned)bytes[i + high_byte] << 8 | bytes[i + 1 - high_byte];
        bool is_first_half = (unit & 0xFC00) == 0xD800;
        if (!is_first_half)
            end = put_utf8(end, first_half ? 0x10000 + ((first_half & 0x3FF) << 10 | (unit & 0x3FF)) : unit);
        first_half = is_first_half ? unit : 0;
    }
    return end;
}

static bool load_text(option_file *file, int descriptor)
{
    unsigned char *bytes = metadata_allocate(READ_BYTES);
    size_t length = 0;
    if (bytes && read_bytes(file, descriptor, bytes, &length))
        file->text = metadata_allocate(length / 2 * 3 + 2);
    bool is_text = bytes && file->text && decode(file->text, bytes, length) == strchr(file->text, '\0');
    if (file->text && !is_text)
        error_set("The " THE_FILE " has a null byte: save it as UTF-8 text.", file->path);
    metadata_free(bytes);
    return is_text;
}

bool option_file_load(option_file *file, const char *path, const option_file *includer)
{
    KEEP_ERRNO;
    *file = (option_file){.includer = includer, .path = path};
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return refuse_unreadable(path);
    bool loaded = load_text(file, descriptor);
    close(descriptor);
    if (!loaded)
        option_file_free(file);
    return loaded;
}

void option_file_free(option_file *file)
{
    metadata_free(file->text);
}
