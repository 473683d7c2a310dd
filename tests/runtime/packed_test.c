/* A packed struct cannot put a reference at an odd offset, in itself or in its tail. */
#include "tests/harness/product.h"

/* A type that is refused ends the process as it is registered, so these wait until a test asks. */
#define constructor(priority) unused

typedef struct entry {
    LULL_REF(cell) value;
} entry;
LULL_TYPE(entry, value);

typedef struct __attribute__((packed)) tight_entry {
    LULL_REF(cell) value;
} tight_entry;
LULL_TYPE(tight_entry, value);

typedef struct __attribute__((packed)) odd_entry {
    LULL_REF(cell) value;
    char tag;
} odd_entry;
LULL_TYPE(odd_entry, value);

typedef struct letter {
    char code;
} letter;
LULL_TYPE(letter);

#define HOLDER(name, packing, prefix_bytes, E) \
    typedef struct packing name {              \
        char prefix[prefix_bytes];             \
        E tail[];                              \
    } name;                                    \
    LULL_TYPE_TAIL(name, tail, E)

HOLDER(packed_holder, __attribute__((packed)), 4, entry);
HOLDER(packed_element, , 4, tight_entry);
HOLDER(odd_stride, , 8, odd_entry);
HOLDER(aligned_tail, __attribute__((packed)), 8, entry);
HOLDER(plain_tail, __attribute__((packed)), 3, letter);

#undef constructor

static void register_refused(int which)
{
    void (*const registrations[])(void) = {lull_register_packed_holder_, lull_register_packed_element_,
                                           lull_register_odd_stride_};
    registrations[which]();
}

TEST_EACH(a_tail_with_an_unaligned_reference_is_refused, 3)
{
    expect_abort(register_refused, _i, "fatal: .*(packed_holder|packed_element|odd_entry).* is not aligned");
}

TEST_ONCE(a_packed_tail_that_is_aligned_or_plain_works)
{
    lull_register_aligned_tail_();
    lull_register_plain_tail_();
    start_heap(G1, SMALL_HEAP);
    plain_tail *text = LULL_NEW_SIZED(plain_tail, 5);
    text->tail[4].code = 'x';
    entry *entries = (entry *)(LULL_NEW_SIZED(aligned_tail, 2 * sizeof(entry)) + 1);
    LULL_SET(&entries[1], value, list_new(10));
    shake_heap();
    ck_assert(list_intact(LULL_GET(&entries[1], value), 10) && text->tail[4].code == 'x');
}

Suite *test_suite(void)
{
    return registered_suite("packed");
}
