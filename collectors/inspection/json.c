#include "collectors/inspection/json.h"

#include "collectors/inspection/snapshot.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 18 };

json json_open(const descriptor *file)
{
    return (json){.file = file, .tlab = snapshot_memory(BUFFER_BYTES)};
}

void json_flush(json *out)
{
    for (size_t done = 0; done < out->used;) {
        long count = syscall(SYS_write, descriptor_number(out->file), out->tlab + done, out->used - done);
        if (count <= 0)
            snapshot_fail(count ? errno : EIO);
        done += (size_t)count;
    }
    out->written += out->used;
    out->used = 0;
}

HOT void put(json *out, char character)
{
    if (UNLIKELY(out->used == BUFFER_BYTES))
        json_flush(out);
    out->tlab[out->used++] = character;
}

static void put_text(json *out, const char *text)
{
    while (*text)
        put(out, *text++);
}

void json_raw(json *out, const char *text)
{
    put_text(out, text);
    out->in_list = false;
}

static void begin_item(json *out)
{
    if (out->in_list)
        put(out, ',');
    out->in_list = true;
}

void json_number(json *out, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    begin_item(out);
    while (count)
        put(out, digits[--count]);
}

size_t utf8_character_bytes(const char *text, size_t length)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    unsigned char first = (unsigned char)*text;
    if (first < 0x80)
        return 1;
    size_t bytes = first < 0xC0 || first >= 0xF8 ? 0 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
    if (!bytes || bytes > length)
        return 0;
    uint32_t code = first & 0x7FU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3F);
    }
    return code >= least[bytes] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? bytes : 0;
}

void json_string(json *out, const char *text, size_t length)
{
    begin_item(out);
    put(out, '"');
    for (const char *end = text + length; text < end;) {
        size_t bytes = utf8_character_bytes(text, (size_t)(end - text));
        unsigned char first = (unsigned char)*text;
        if (!bytes) {
            put_text(out, "\\ufffd");
        } else if (first < ' ' || first == '"' || first == '\\') {
            put_text(out, "\\u00");
            put(out, (char)('0' + first / 16));
            put(out, "0123456789abcdef"[first % 16]);
        } else {
            for (size_t i = 0; i < bytes; i++)
                put(out, text[i]);
        }
        text += MAX(bytes, 1);
    }
    put(out, '"');
}

void json_text(json *out, const char *text)
{
    json_string(out, text, strlen(text));
}
