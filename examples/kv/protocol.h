/* The Redis protocol: reading requests and writing replies, in buffers that live in the collected heap. */
#ifndef KV_PROTOCOL_H
#define KV_PROTOCOL_H

#include <lull.h>

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_ARGUMENTS = 1024, MOST_REQUEST_BYTES = 64 << 20, MOST_INLINE_BYTES = 64 << 10, NUMBER_BYTES = 24 };
enum { LEAST_BUFFER_BYTES = 1000, USUAL_BUFFER_BYTES = 32000 }; /* lull's small objects end at 32760 bytes */

#define OUT_OF_MEMORY "-OOM the heap is full; delete keys or raise -Xmx\r\n"

/* The benchmarks also build this server on malloc, with a DROP that frees. With lull it does nothing. */
#ifndef DROP
#define DROP(object) ((void)0)
#define DROP_FREES false
#endif

/* It points into an object, so it may live only in locals and arguments. */
typedef struct text {
    const char *bytes;
    size_t length;
} text;

/* Inside an object, a position is a reference and an offset. */
typedef struct buffer {
    LULL_REF(char) bytes;
    size_t start, end, capacity;
    bool overflowed; /* something could not be appended */
} buffer;

typedef struct request {
    size_t length; /* on the wire */
    const char *error;
    size_t count;
    text arguments[MOST_ARGUMENTS];
} request;

static inline text buffer_text(const buffer *queue)
{
    return (text){LULL_GET(queue, bytes) + queue->start, queue->end - queue->start};
}

/* Makes room for this much after the end. */
static inline bool buffer_reserve(buffer *queue, size_t room)
{
    if (queue->end + room <= queue->capacity)
        return true;
    size_t length = queue->end - queue->start;
    size_t capacity = MAX(queue->capacity, LEAST_BUFFER_BYTES);
    while (capacity < length + room)
        capacity *= 2;
    char *bytes = capacity == queue->capacity ? LULL_GET(queue, bytes) : lull_alloc_bytes(capacity);
    if (!bytes)
        return false;
    if (length)
        memmove(bytes, buffer_text(queue).bytes, length);
    if (capacity != queue->capacity)
        DROP(LULL_GET(queue, bytes));
    LULL_SET(queue, bytes, bytes);
    queue->start = 0;
    queue->end = length;
    queue->capacity = capacity;
    return true;
}

/* A large buffer is reused for as long as the messages stay large. */
static inline void buffer_consume(buffer *queue, size_t length)
{
    queue->start += length;
    if (queue->start < queue->end)
        return;
    bool oversized = queue->capacity > USUAL_BUFFER_BYTES && queue->end < queue->capacity / 8;
    char *smaller = oversized ? lull_alloc_bytes(USUAL_BUFFER_BYTES) : NULL;
    if (smaller) {
        DROP(LULL_GET(queue, bytes));
        LULL_SET(queue, bytes, smaller);
        queue->capacity = USUAL_BUFFER_BYTES;
    }
    queue->start = queue->end = 0;
}

static inline void append(buffer *out, text more)
{
    if (buffer_reserve(out, more.length)) {
        memcpy(LULL_GET(out, bytes) + out->end, more.bytes, more.length);
        out->end += more.length;
    } else {
        out->overflowed = true;
    }
}

static inline bool text_is(text word, const char *name)
{
    return word.length == strlen(name) && strncasecmp(word.bytes, name, word.length) == 0;
}

/* Decimal, with no plus sign, space or leading zero. */
static inline bool parse_number(text digits, int64_t *number)
{
    size_t first = digits.length > 0 && digits.bytes[0] == '-';
    if (digits.length == first || (digits.bytes[first] == '0' && digits.length > 1))
        return false;
    *number = 0;
    for (size_t i = first; i < digits.length; i++) {
        int digit = digits.bytes[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, first ? -digit : digit, number))
            return false;
    }
    return true;
}

static inline text format_number(int64_t number, char space[NUMBER_BYTES])
{
    size_t start = NUMBER_BYTES;
    for (int64_t rest = number; rest || start == NUMBER_BYTES; rest /= 10)
        space[--start] = (char)('0' + llabs(rest % 10));
    if (number < 0)
        space[--start] = '-';
    return (text){space + start, NUMBER_BYTES - start};
}

/* Replies */

static inline void reply(buffer *out, const char *line)
{
    append(out, (text){line, strlen(line)});
}

static inline void reply_number(buffer *out, const char *kind, int64_t number)
{
    char space[NUMBER_BYTES];
    reply(out, kind);
    append(out, format_number(number, space));
    reply(out, "\r\n");
}

static inline void reply_text(buffer *out, text value)
{
    if (!buffer_reserve(out, value.length + NUMBER_BYTES)) {
        reply(out, OUT_OF_MEMORY);
        return;
    }
    reply_number(out, "$", (int64_t)value.length);
    append(out, value);
    reply(out, "\r\n");
}

/* Requests. Each of these returns false if the input is incomplete, or if it sets the request's error. */

static inline bool refuse(request *parsed, const char *error)
{
    parsed->error = error;
    return false;
}

/* A line such as "*3" or "$5". */
static inline bool parse_length(text input, request *parsed, char kind, size_t *length)
{
    text rest = {input.bytes + parsed->length, MIN(input.length - parsed->length, NUMBER_BYTES)};
    const char *end = memchr(rest.bytes, '\n', rest.length);
    if (!end && rest.length < NUMBER_BYTES)
        return false;
    int64_t number = 0;
    if (!end || rest.bytes[0] != kind || end[-1] != '\r' ||
        !parse_number((text){rest.bytes + 1, end - rest.bytes - 2}, &number) || number < 0)
        return refuse(parsed, "-ERR Protocol error: expected a length, such as *3 or $5\r\n");
    parsed->length += end + 1 - rest.bytes;
    *length = (size_t)number;
    return true;
}

static inline bool add_argument(request *parsed, const char *bytes, size_t length)
{
    if (parsed->count == MOST_ARGUMENTS)
        return refuse(parsed, "-ERR Protocol error: a request may have 1024 arguments at most\r\n");
    parsed->arguments[parsed->count++] = (text){bytes, length};
    return true;
}

static inline bool parse_array(text input, request *parsed)
{
    size_t count = 0;
    if (!parse_length(input, parsed, '*', &count))
        return false;
    while (parsed->count < count) {
        size_t length = 0;
        if (!parse_length(input, parsed, '$', &length))
            return false;
        const char *bytes = input.bytes + parsed->length;
        parsed->length += length + 2;
        if (parsed->length > MOST_REQUEST_BYTES)
            return refuse(parsed, "-ERR Protocol error: a request may have 64 MiB at most\r\n");
        if (parsed->length > input.length || !add_argument(parsed, bytes, length))
            return false;
        if (memcmp(bytes + length, "\r\n", 2) != 0)
            return refuse(parsed, "-ERR Protocol error: an argument is longer than its stated length\r\n");
    }
    return true;
}

/* Words on one line, as typed into a terminal. */
static inline bool parse_inline(text input, request *parsed)
{
    const char *end = memchr(input.bytes, '\n', MIN(input.length, MOST_INLINE_BYTES));
    if (!end && input.length >= MOST_INLINE_BYTES)
        return refuse(parsed, "-ERR Protocol error: an inline request may have 64 KiB at most\r\n");
    if (!end)
        return false;
    parsed->length = end + 1 - input.bytes;
    for (const char *word = input.bytes, *at = word; at <= end; at++) {
        if (at == word && (*at == '"' || *at == '\''))
            return refuse(parsed, "-ERR Protocol error: an inline request cannot have quotes\r\n");
        if (*at != ' ' && *at != '\t' && *at != '\r' && *at != '\n')
            continue;
        if (at > word && !add_argument(parsed, word, at - word))
            return false;
        word = at + 1;
    }
    return true;
}

/* The arguments point into the input. */
static inline bool parse_request(text input, request *parsed)
{
    parsed->length = parsed->count = 0;
    parsed->error = NULL;
    return input.length > 0 && (input.bytes[0] == '*' ? parse_array : parse_inline)(input, parsed);
}

#endif
