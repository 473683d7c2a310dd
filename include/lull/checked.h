/* What -DLULL_CHECKED adds to lull.h: each use of a reference or a handle is first checked by the library, which
 * aborts on a mistake. Checked and unchecked files can be mixed. Nothing here is part of the interface. */
#ifndef LULL_CHECKED_H
#define LULL_CHECKED_H

#include "lull.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `site` is the file, the line and the call. */
LULL_API void lull_check_load_(const void *slot, const char *site);
LULL_API void lull_check_store_(const void *slot, const void *value, const char *site);
LULL_API void lull_check_copy_(const lull_type_ *type, const void *to, size_t count, const char *site);
/* These return their first argument. */
LULL_API void *lull_check_array_(const lull_array *array, const char *site);
LULL_API void *lull_check_value_(const void *value, const char *site);
LULL_API void *lull_check_handle_(const lull_handle *handle, const char *site);
LULL_API void lull_checked_handle_free_(lull_handle *handle, const char *site);

LULL_INLINE void *lull_checked_load_(void *const *slot, const char *site)
{
    lull_check_load_(slot, site);
    return lull_load_(slot);
}

LULL_INLINE void lull_checked_store_(void **slot, const void *value, const char *site)
{
    lull_check_store_(slot, value, site);
    lull_store_(slot, value);
}

LULL_INLINE bool lull_checked_cas_(void **slot, const void *expected, const void *desired, const char *site)
{
    lull_check_store_(slot, desired, site);
    return lull_cas_(slot, expected, desired);
}

LULL_INLINE void *lull_checked_exchange_(void **slot, const void *value, const char *site)
{
    lull_check_store_(slot, value, site);
    return lull_exchange_(slot, value);
}

LULL_INLINE void lull_checked_copy_(const lull_type_ *type, void *to, const void *from, size_t count, const char *site)
{
    lull_check_copy_(type, to, count, site);
    lull_copy_(type, to, from, count);
}

#ifdef __cplusplus
}
#endif

#define LULL_TEXT_(number) #number
#define LULL_SITE_AT_(line, call) __FILE__ ":" LULL_TEXT_(line) ": " call
#define LULL_SITE_(call) LULL_SITE_AT_(__LINE__, call)

#undef LULL_GET
#undef LULL_SET
#undef LULL_CAS
#undef LULL_EXCHANGE
#undef LULL_COPY
#undef LULL_LOAD
#undef LULL_STORE

#define LULL_GET(object, field)                                                                    \
    ((LULL_POINTER_((object)->field))lull_checked_load_((void *const *)&(object)->field.lull_raw_, \
                                                        LULL_SITE_("LULL_GET of field " #field)))
#define LULL_SET(object, field, value)                                                    \
    lull_checked_store_(LULL_SLOT_((object)->field), LULL_VALUE_((object)->field, value), \
                        LULL_SITE_("LULL_SET of field " #field))
#define LULL_CAS(object, field, expected, desired)                                         \
    lull_checked_cas_(LULL_SLOT_((object)->field), LULL_VALUE_((object)->field, expected), \
                      LULL_VALUE_((object)->field, desired), LULL_SITE_("LULL_CAS of field " #field))
#define LULL_EXCHANGE(object, field, value)                                                               \
    LULL_RESULT_(LULL_POINTER_((object)->field),                                                          \
                 lull_checked_exchange_(LULL_SLOT_((object)->field), LULL_VALUE_((object)->field, value), \
                                        LULL_SITE_("LULL_EXCHANGE of field " #field)))
#define LULL_LOAD(link) ((LULL_TARGET_(link))lull_checked_load_((void *const *)(link), LULL_SITE_("LULL_LOAD")))
#define LULL_STORE(link, value) \
    lull_checked_store_((void **)(uintptr_t)(link), LULL_AS_(LULL_TARGET_(link), value), LULL_SITE_("LULL_STORE"))
#define LULL_COPY(T, to, from, count)                                                               \
    lull_checked_copy_(&LULL_DESCRIPTOR_(T), LULL_AS_(T *, to), LULL_AS_(const T *, from), (count), \
                       LULL_SITE_("LULL_COPY of " #T))

/* The functions keep their names and addresses; only calls are checked. */
#define LULL_ARRAY_(call, array) ((lull_array *)lull_check_array_((array), LULL_SITE_(#call)))
#define LULL_OBJECT_(call, ...) lull_check_value_((__VA_ARGS__), LULL_SITE_(#call))
#define LULL_HANDLE_(call, ...) ((lull_handle *)lull_check_handle_((__VA_ARGS__), LULL_SITE_(#call)))

#define lull_array_get(array, index) lull_array_get(LULL_ARRAY_(lull_array_get, array), index)
#define lull_array_set(array, index, value) \
    lull_array_set(LULL_ARRAY_(lull_array_set, array), index, LULL_OBJECT_(lull_array_set, value))
#define lull_array_cas(array, index, expected, desired) \
    lull_array_cas(LULL_ARRAY_(lull_array_cas, array), index, expected, LULL_OBJECT_(lull_array_cas, desired))
#define lull_array_copy(to, at, from, start, count) \
    lull_array_copy(LULL_ARRAY_(lull_array_copy, to), at, LULL_ARRAY_(lull_array_copy, from), start, count)
#define lull_identity_hash(...) lull_identity_hash(LULL_OBJECT_(lull_identity_hash, __VA_ARGS__))
#define lull_handle_new(...) lull_handle_new(LULL_OBJECT_(lull_handle_new, __VA_ARGS__))
#define lull_pin(...) lull_pin(LULL_OBJECT_(lull_pin, __VA_ARGS__))
#define lull_handle_get(...) lull_handle_get(LULL_HANDLE_(lull_handle_get, __VA_ARGS__))
#define lull_handle_set(handle, object) \
    lull_handle_set(LULL_HANDLE_(lull_handle_set, handle), LULL_OBJECT_(lull_handle_set, object))
#define lull_handle_free(...) lull_checked_handle_free_((__VA_ARGS__), LULL_SITE_("lull_handle_free"))

#endif
