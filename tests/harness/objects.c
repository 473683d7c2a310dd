#include "tests/harness/objects.h"

#include <check.h>
#include <string.h>

cell *cell_new(uint64_t value, cell *next)
{
    cell *fresh = LULL_NEW(cell);
    if (!fresh)
        ck_abort_msg("%s", lull_last_error());
    fresh->value = value;
    LULL_SET(fresh, next, next);
    return fresh;
}

cell *list_new(size_t length)
{
    cell *list = NULL;
    for (size_t value = 1; value <= length; value++)
        list = cell_new(value, list);
    return list;
}

bool list_intact(const cell *list, size_t length)
{
    for (; length > 0; length--, list = LULL_GET(list, next))
        if (!list || list->value != length)
            return false;
    return list == NULL;
}

static unsigned char filling(uint64_t seed)
{
    return (unsigned char)(1 + seed % 127);
}

void *stamped_new(size_t bytes, uint64_t seed)
{
    void *object = lull_alloc_bytes(bytes);
    if (object) {
        memset(object, filling(seed), bytes);
        memcpy(object, &seed, sizeof seed);
    }
    return object;
}

bool stamped_intact(const void *object, size_t bytes, uint64_t seed)
{
    if (!object || memcmp(object, &seed, sizeof seed) != 0)
        return false;
    const unsigned char *rest = (const unsigned char *)object + sizeof seed;
    return bytes == sizeof seed || (rest[0] == filling(seed) && memcmp(rest, rest + 1, bytes - sizeof seed - 1) == 0);
}

__attribute__((noinline)) uintptr_t hide(const void *object)
{
    return ~(uintptr_t)object;
}

uint64_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 24) % limit;
}

/* Many tests never drop their crowds, so these lists stay chained until the test's process ends. */
static uintptr_t *addresses_new(size_t count)
{
    static uintptr_t *volatile latest;
    uintptr_t *list = calloc(1 + count, sizeof *list);
    ck_assert_ptr_nonnull(list);
    list[0] = (uintptr_t)latest;
    latest = list;
    return list + 1;
}

crowd crowd_new(size_t count, size_t bytes)
{
    lull_array *array = lull_array_new(count);
    ck_assert_msg(array, "%s", lull_last_error());
    crowd members = {lull_handle_new(array), count, bytes, addresses_new(count)};
    for (size_t i = 0; i < count; i++) {
        void *member = stamped_new(bytes, i);
        if (!member)
            ck_abort_msg("member %zu of %zu: %s", i, count, lull_last_error());
        lull_array_set(array, i, member);
        members.addresses[i] = hide(member);
    }
    return members;
}

void *crowd_member(const crowd *members, size_t index)
{
    return lull_array_get(lull_handle_get(members->array), index);
}

size_t crowd_count_in(const crowd *members, lull_space space)
{
    size_t count = 0;
    for (size_t i = 0; i < members->count; i++)
        count += lull_space_of(crowd_member(members, i)) == space;
    return count;
}

size_t crowd_count_moved(crowd *members)
{
    size_t count = 0;
    for (size_t i = 0; i < members->count; i++) {
        void *member = crowd_member(members, i);
        if (member) {
            count += hide(member) != members->addresses[i];
            members->addresses[i] = hide(member);
        }
    }
    return count;
}

void crowd_thin(crowd *members, size_t step)
{
    for (size_t i = 0; i < members->count; i++) {
        if (i % step != 0) {
            lull_array_set(lull_handle_get(members->array), i, NULL);
            members->addresses[i] = 0;
        }
    }
}

void crowd_check_and_drop(crowd *members)
{
    size_t damaged = 0;
    for (size_t i = 0; i < members->count; i++) {
        damaged += members->addresses[i] && !stamped_intact(crowd_member(members, i), members->bytes, i);
        /* A stale word that keeps the array then keeps no member. */
        lull_array_set(lull_handle_get(members->array), i, NULL);
    }
    ck_assert_uint_eq(damaged, 0);
    lull_handle_free(members->array);
}
