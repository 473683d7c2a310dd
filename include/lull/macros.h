/* The type checks and descriptors behind the macros of lull.h. Nothing here is part of the interface. */
#ifndef LULL_MACROS_H
#define LULL_MACROS_H

#include "inline.h"

#ifdef __cplusplus

extern "C++" {
#include <type_traits>

template <typename T> struct lull_ref_ {
    T *lull_raw_;
    lull_ref_() = default;
    lull_ref_(const lull_ref_ &) = default;
    lull_ref_ &operator=(const lull_ref_ &) = delete;
};

template <typename T> struct lull_is_ref_ : std::false_type {
};
template <typename T> struct lull_is_ref_<lull_ref_<T>> : std::true_type {
};

template <typename T> LULL_INLINE T lull_as_(T value)
{
    return value;
}

template <typename T> LULL_INLINE void **lull_slot_(lull_ref_<T> &reference)
{
    return (void **)&reference.lull_raw_;
}

/* A type's descriptor is found by overloading on this, in the global namespace and in the type's own. */
template <typename T> struct lull_tag_ {
};

/* An aggregate with a const member has no default constructor at all. */
template <typename T>
constexpr bool lull_is_plain_data_ = std::is_trivially_destructible<T>::value &&
                                     (std::is_trivially_default_constructible<T>::value ||
                                      (std::is_aggregate<T>::value && !std::is_default_constructible<T>::value));
}

#define LULL_REF_(T) lull_ref_<T>
#define LULL_ASSERT_ static_assert
#define LULL_SAME_(A, B) (std::is_same<A, B>::value)
#define LULL_POINTER_(reference) decltype((reference).lull_raw_)
#define LULL_SLOT_(reference) lull_slot_(reference)
#define LULL_AS_(P, value) lull_as_<P>(value)
#define LULL_VALUE_(reference, value) LULL_AS_(LULL_POINTER_(reference), value)
#define LULL_REQUIRE_REFS_(field) sizeof(char[lull_is_ref_<LULL_ELEMENT_TYPE_(field)>::value ? 1 : -1])
#define LULL_ELEMENT_TYPE_(field) std::remove_all_extents_t<std::remove_reference_t<decltype(field)>>
#define LULL_TARGET_(slot) decltype(+*(slot))

#define LULL_DESCRIPTOR_(T) lull_descriptor_(lull_tag_<T>{})
#define LULL_KEY_(T) __COUNTER__
#define LULL_PUBLISH_(T, key)                                                                                     \
    static_assert(lull_is_plain_data_<T>,                                                                         \
                  "lull: an object starts as zeros and is never destroyed, so its type can have no constructor, " \
                  "destructor, virtual function or default member value");                                        \
    extern "C++" {                                                                                                \
    __attribute__((unused)) static constexpr lull_type_ &lull_descriptor_(lull_tag_<T>)                           \
    {                                                                                                             \
        return LULL_JOIN_(lull_type_of_, key, _);                                                                 \
    }                                                                                                             \
    }

#else

/* The const member makes assigning a reference, or a struct that holds one, a compile error. */
#define LULL_REF_(T)                  \
    union {                           \
        T *lull_raw_;                 \
        T *const lull_no_assignment_; \
    }
#define LULL_ASSERT_ _Static_assert
#define LULL_SAME_(A, B) __builtin_types_compatible_p(A, B)
#define LULL_POINTER_(reference) __typeof__(((void)0, (reference).lull_raw_))

#define LULL_IS_POINTER_(value) (__builtin_classify_type(value) == __builtin_classify_type((void *)0))
#define LULL_IS_UNTYPED_(value) _Generic((value), void * : 1, const void * : 1, default : 0)
#define LULL_IS_ZERO_(value) __builtin_choose_expr(__builtin_constant_p(value), !(value), 0)
/* C only warns of a mismatched pointer. A conditional of two such pointers has type void *, which can be tested. */
#define LULL_FITS_(P, value)                                                                                          \
    __builtin_choose_expr(LULL_IS_POINTER_(value),                                                                    \
                          LULL_IS_UNTYPED_((P)0) || LULL_IS_UNTYPED_(value) || !LULL_IS_UNTYPED_(1 ? (P)0 : (value)), \
                          LULL_IS_ZERO_(__builtin_choose_expr(LULL_IS_POINTER_(value), 0, (value))))
#define LULL_AS_(P, value)                                                             \
    __extension__({                                                                    \
        _Static_assert(LULL_FITS_(P, value), "lull: this pointer has the wrong type"); \
        (P){(value)};                                                                  \
    })
#define LULL_VALUE_(reference, value) LULL_AS_(LULL_POINTER_(reference), value)
#define LULL_SLOT_(reference)                                                                      \
    __extension__({                                                                                \
        _Static_assert(LULL_SAME_(__typeof__(&(reference).lull_raw_), LULL_POINTER_(reference) *), \
                       "lull: this object is const");                                              \
        (void **)&(reference).lull_raw_;                                                           \
    })

/* An array's first element, and anything else itself. */
#define LULL_IS_ARRAY_(field) \
    (LULL_IS_POINTER_(field) && !LULL_SAME_(__typeof__(field), __typeof__(((void)0, (field)))))
#define LULL_ELEMENT_(field) (*__builtin_choose_expr(LULL_IS_ARRAY_(field), (field), &(field)))
#define LULL_REQUIRE_REFS_(field) sizeof(LULL_ELEMENT_(LULL_ELEMENT_(field)).lull_no_assignment_)
#define LULL_ELEMENT_TYPE_(field) __typeof__(LULL_ELEMENT_(LULL_ELEMENT_(field)))
#define LULL_TARGET_(slot) __typeof__(((void)0, *(slot)))

/* `struct item` and `item` have one descriptor, so each use is checked against the type that it describes. */
#define LULL_TAG_struct ~,
#define LULL_TAG_union ~,
#define LULL_KEY_(T) LULL_SECOND_(LULL_TAG_##T, T, ~)
#define LULL_DESCRIPTOR_(T) \
    _Generic((T *)0, LULL_JOIN_(lull_described_, LULL_KEY_(T), _) * : LULL_JOIN_(lull_type_of_, LULL_KEY_(T), _))
#define LULL_PUBLISH_(T, key) typedef T LULL_JOIN_(lull_described_, key, _);

#endif

/* A slot at a fixed distance from its holder is in the same object, so stores to several share one table address. */
#define LULL_SET_(object, field, value, holder)                                                  \
    __extension__({                                                                              \
        __typeof__(&*(object)) holder = (object);                                                \
        void **LULL_JOIN_(holder, slot, _) = LULL_SLOT_(holder->field);                          \
        lull_store_in_(__builtin_constant_p((const char *)&holder->field - (const char *)holder) \
                           ? (const void *)holder                                                \
                           : LULL_JOIN_(holder, slot, _),                                        \
                       LULL_JOIN_(holder, slot, _), LULL_VALUE_(holder->field, value));          \
    })

/* A value that may be ignored without a warning. */
#define LULL_RESULT_(R, value) __extension__({ (R)(value); })

#define LULL_JOIN_(first, second, third) LULL_JOIN_EXPANDED_(first, second, third)
#define LULL_JOIN_EXPANDED_(first, second, third) first##second##third
#define LULL_SECOND_(...) LULL_SECOND_EXPANDED_(__VA_ARGS__)
#define LULL_SECOND_EXPANDED_(first, second, ...) second

/* Lists of fields end with a ~, so that none is empty. */
#define LULL_COUNT_(...)                                                                                            \
    LULL_PICK_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, \
               10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define LULL_PICK_(f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, f17, f18, f19, f20, f21, \
                   f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, f32, f33, count, ...)                         \
    count
/* LULL_EMBED puts its arguments in parentheses. */
#define LULL_IF_PARENTHESES_(...) ~, LULL_EMBEDDED_FIELD_
#define LULL_FIELD_(T, field) LULL_SECOND_(LULL_IF_PARENTHESES_ field, LULL_OWN_FIELD_, ~)(T, field)
#define LULL_OWN_FIELD_(T, field) \
    {#field, offsetof(T, field) + 0 * LULL_REQUIRE_REFS_(((T *)0)->field), sizeof(((T *)0)->field) / (sizeof(void *))},
#define LULL_OPEN_(...) __VA_ARGS__
#define LULL_EMBEDDED_FIELD_(T, pair) LULL_EMBEDDED_OPENED_(T, LULL_OPEN_ pair)
#define LULL_EMBEDDED_OPENED_(...) LULL_EMBEDDED_(__VA_ARGS__)
#define LULL_EMBEDDED_(T, E, field)                                                                              \
    {#field, offsetof(T, field) + 0 * sizeof(char[LULL_SAME_(LULL_ELEMENT_TYPE_(((T *)0)->field), E) ? 1 : -1]), \
     LULL_EMBEDS_ | sizeof(((T *)0)->field) / (sizeof(void *))},                                                 \
        {&LULL_DESCRIPTOR_(E), 0, 0},
#define LULL_EACH_0_(T, end)
#define LULL_EACH_1_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_0_(T, __VA_ARGS__)
#define LULL_EACH_2_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_1_(T, __VA_ARGS__)
#define LULL_EACH_3_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_2_(T, __VA_ARGS__)
#define LULL_EACH_4_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_3_(T, __VA_ARGS__)
#define LULL_EACH_5_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_4_(T, __VA_ARGS__)
#define LULL_EACH_6_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_5_(T, __VA_ARGS__)
#define LULL_EACH_7_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_6_(T, __VA_ARGS__)
#define LULL_EACH_8_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_7_(T, __VA_ARGS__)
#define LULL_EACH_9_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_8_(T, __VA_ARGS__)
#define LULL_EACH_10_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_9_(T, __VA_ARGS__)
#define LULL_EACH_11_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_10_(T, __VA_ARGS__)
#define LULL_EACH_12_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_11_(T, __VA_ARGS__)
#define LULL_EACH_13_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_12_(T, __VA_ARGS__)
#define LULL_EACH_14_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_13_(T, __VA_ARGS__)
#define LULL_EACH_15_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_14_(T, __VA_ARGS__)
#define LULL_EACH_16_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_15_(T, __VA_ARGS__)
#define LULL_EACH_17_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_16_(T, __VA_ARGS__)
#define LULL_EACH_18_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_17_(T, __VA_ARGS__)
#define LULL_EACH_19_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_18_(T, __VA_ARGS__)
#define LULL_EACH_20_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_19_(T, __VA_ARGS__)
#define LULL_EACH_21_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_20_(T, __VA_ARGS__)
#define LULL_EACH_22_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_21_(T, __VA_ARGS__)
#define LULL_EACH_23_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_22_(T, __VA_ARGS__)
#define LULL_EACH_24_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_23_(T, __VA_ARGS__)
#define LULL_EACH_25_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_24_(T, __VA_ARGS__)
#define LULL_EACH_26_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_25_(T, __VA_ARGS__)
#define LULL_EACH_27_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_26_(T, __VA_ARGS__)
#define LULL_EACH_28_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_27_(T, __VA_ARGS__)
#define LULL_EACH_29_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_28_(T, __VA_ARGS__)
#define LULL_EACH_30_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_29_(T, __VA_ARGS__)
#define LULL_EACH_31_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_30_(T, __VA_ARGS__)
#define LULL_EACH_32_(T, field, ...) LULL_FIELD_(T, field) LULL_EACH_31_(T, __VA_ARGS__)

#define LULL_DESCRIBE_(T, key, tail_element, tail_offset, ...)                                             \
    static const lull_field_ LULL_JOIN_(lull_fields_of_, key, _)[] = {                                     \
        LULL_JOIN_(LULL_EACH_, LULL_COUNT_(__VA_ARGS__), _)(T, __VA_ARGS__){NULL, 0, 0}};                  \
    static lull_type_ LULL_JOIN_(lull_type_of_, key, _) = {                                                \
        0, #T, sizeof(T), __alignof__(T), LULL_JOIN_(lull_fields_of_, key, _), tail_element, tail_offset}; \
    LULL_PUBLISH_(T, key)                                                                                  \
    __attribute__((constructor(101))) static void LULL_JOIN_(lull_register_, key, _)(void)                 \
    {                                                                                                      \
        lull_type_register_(&LULL_JOIN_(lull_type_of_, key, _));                                           \
    }                                                                                                      \
    LULL_ASSERT_(__alignof__(T) <= 16 || (__alignof__(T) <= 64 && sizeof(T) <= LULL_SMALL_BYTES_),         \
                 "lull: a type may need an alignment of 64 at most, and of 16 if it has more than 32760 bytes")

#define LULL_TYPE_(T, ...) LULL_DESCRIBE_(T, LULL_KEY_(T), NULL, 0, __VA_ARGS__)
#define LULL_TYPE_TAIL_(T, tail, E, ...)                                                                       \
    LULL_ASSERT_(LULL_SAME_(__typeof__(((T *)0)->tail[0]), E), "lull: the tail is not an array of this type"); \
    LULL_DESCRIBE_(T, LULL_KEY_(T), &LULL_DESCRIPTOR_(E), offsetof(T, tail), __VA_ARGS__)
#define LULL_TYPE_REFS_(T, key, tail, ...)                                                                \
    static const lull_field_ LULL_JOIN_(lull_tail_fields_of_, key, _)[] = {                               \
        {#tail, 0 * LULL_REQUIRE_REFS_(((T *)0)->tail[0]), sizeof(((T *)0)->tail[0]) / (sizeof(void *))}, \
        {NULL, 0, 0}};                                                                                    \
    static lull_type_ LULL_JOIN_(lull_tail_of_, key, _) = {0,                                             \
                                                           #T "." #tail,                                  \
                                                           sizeof(((T *)0)->tail[0]),                     \
                                                           sizeof(void *),                                \
                                                           LULL_JOIN_(lull_tail_fields_of_, key, _),      \
                                                           NULL,                                          \
                                                           0};                                            \
    LULL_DESCRIBE_(T, key, &LULL_JOIN_(lull_tail_of_, key, _), offsetof(T, tail), __VA_ARGS__)

#endif
