#include "parcel.h"

#include <inttypes.h>

enum { SIZE_BITS = 20, SERIAL_BITS = 32 };

static size_t word_count(label name)
{
    return name & ((1U << SIZE_BITS) - 1);
}

static bool is_hashed(label name)
{
    return (name >> SIZE_BITS) % 8 == 0;
}

label label_new(worker *self, size_t bytes)
{
    size_t fixed = sizeof(parcel) + sizeof(label);
    size_t words = bytes > fixed ? (bytes - fixed) / sizeof(uint64_t) : 0;
    return ((label)(self->index + 1) << SERIAL_BITS | ++self->serial) << SIZE_BITS | words;
}

size_t label_bytes(label name)
{
    return name ? sizeof(parcel) + sizeof(label) + word_count(name) * sizeof(uint64_t) : 0;
}

parcel *parcel_try_new(label name)
{
    size_t count = word_count(name);
    parcel *fresh = LULL_NEW_SIZED(parcel, count * sizeof(uint64_t));
    label *seal = fresh ? lull_alloc_bytes(sizeof *seal) : NULL;
    if (!seal)
        return NULL;

    uint64_t dirt = (uintptr_t)LULL_GET(fresh, seal) | fresh->label | fresh->identity_hash | *seal;
    uint64_t first = scramble(name);
    for (size_t i = 0; i < count; i++) {
        dirt |= fresh->words[i];
        fresh->words[i] = first + i;
    }
    if (dirt)
        fail("a new parcel at %p: expected zeroes, found the bits %#" PRIx64, (void *)fresh, dirt);
    *seal = ~name;
    LULL_SET(fresh, seal, seal);
    fresh->label = name;
    if (is_hashed(name))
        fresh->identity_hash = lull_identity_hash(fresh);
    return fresh;
}

parcel *parcel_new(label name)
{
    return required(parcel_try_new(name));
}

static void check_word(const parcel *holder, const char *place, const char *part, const uint64_t *word,
                       uint64_t expected)
{
    if (*word != expected)
        fail("%s: expected %#" PRIx64 " at %p, in the %s of the parcel at %p, found %#" PRIx64, place, expected,
             (const void *)word, part, (const void *)holder, *word);
}

void parcel_check(const parcel *found, label expected, const char *place)
{
    if (!found != !expected)
        fail("%s: expected the parcel labelled %#" PRIx64 ", found the pointer %p", place, expected,
             (const void *)found);
    if (!found)
        return;
    check_word(found, place, "label", &found->label, expected);

    uint64_t first = scramble(expected);
    for (size_t i = 0; i < word_count(expected); i++)
        check_word(found, place, "contents", &found->words[i], first + i);

    const label *seal = LULL_GET(found, seal);
    if (!seal)
        fail("%s: expected a seal on the parcel at %p, found NULL", place, (const void *)found);
    check_word(found, place, "seal", seal, ~expected);
    check_word(found, place, "identity hash", &found->identity_hash,
               is_hashed(expected) ? lull_identity_hash(found) : 0);
}
