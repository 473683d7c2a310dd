/* What is behind LULL_BLOCKING and LULL_MANAGED. Nothing here is part of the interface. */
#ifndef LULL_CALLS_H
#define LULL_CALLS_H

#include "macros.h"

#ifdef __cplusplus

extern "C++" {
#include <optional>
#include <utility>

typedef void *lull_way_(void *(*)(void *), void *);

/* The arguments stay in the frames above, and so pin what they point into. */
template <typename F, typename... A> decltype(auto) lull_pass_(lull_way_ *way, F &function, A &&...arguments)
{
    using R = decltype(function(std::forward<A>(arguments)...));
    auto run = [way](auto body) {
        way([](void *context) -> void * { return (*static_cast<decltype(body) *>(context))(), nullptr; }, &body);
    };
    if constexpr (std::is_void_v<R>) {
        run([&] { function(std::forward<A>(arguments)...); });
    } else {
        struct box {
            R value;
        };
        std::optional<box> result;
        run([&] { result.emplace(box{function(std::forward<A>(arguments)...)}); });
        return static_cast<R>(std::forward<R>(result->value));
    }
}

/* These have the function's own parameters, so the caller converts its arguments, NULL included. */
template <typename R, typename... P> auto lull_typed_(lull_way_ *way, R (*function)(P...))
{
    return [=](P... arguments) -> R { return lull_pass_(way, function, std::forward<P>(arguments)...); };
}

template <typename R, typename... P> auto lull_typed_(lull_way_ *way, R (*function)(P..., ...))
{
    return [=](P... arguments, auto... rest) -> R {
        return lull_pass_(way, function, std::forward<P>(arguments)..., rest...);
    };
}

/* An overloaded name, a template or a function object has no one type, so its arguments are forwarded. */
template <typename Typed, typename Untyped> auto lull_callee_(lull_way_ *way, Typed typed, Untyped untyped)
{
    if constexpr (std::is_invocable_v<Typed, lull_way_ *>)
        return typed(way);
    else
        return [=](auto &&...arguments) -> decltype(auto) {
            return lull_pass_(way, untyped, std::forward<decltype(arguments)>(arguments)...);
        };
}
}

#define LULL_CALLEE_(way, f, ...)                                                                           \
    lull_callee_(                                                                                           \
        way, [&](auto lull_by_) -> decltype(lull_typed_(lull_by_, f)) { return lull_typed_(lull_by_, f); }, \
        [&](auto &&...lull_all_) -> decltype(auto) { return (f)(std::forward<decltype(lull_all_)>(lull_all_)...); })
#define LULL_BLOCKING_(...) \
    LULL_CALLEE_(lull_call_blocking, __VA_ARGS__, ~)(LULL_ARGUMENTS_(LULL_PLAIN_, unnamed, __VA_ARGS__))
#define LULL_MANAGED_(...) \
    LULL_CALLEE_(lull_call_managed, __VA_ARGS__, ~)(LULL_ARGUMENTS_(LULL_PLAIN_, unnamed, __VA_ARGS__))
#define LULL_PLAIN_(name, value) value

#else

#define LULL_BLOCKING_(...) LULL_CALL_(true, LULL_JOIN_(lull_call_, __COUNTER__, _), __VA_ARGS__)
#define LULL_MANAGED_(...) LULL_CALL_(false, LULL_JOIN_(lull_call_, __COUNTER__, _), __VA_ARGS__)
#define LULL_FUNCTION_(f, ...) (f)

/* An argument may itself block or switch fibers, so all are evaluated before the gate is chosen. A constant is passed
 * as it was written, because a variable that holds 0 is no null pointer. */
#define LULL_EVALUATE_(name, value)                                \
    __attribute__((unused)) __auto_type name = ((void)0, (value)); \
    _Static_assert(sizeof name <= 16, "lull: an argument may have 16 bytes at most: pass a pointer to it");
#define LULL_EVALUATED_(name, value) __builtin_choose_expr(__builtin_constant_p(value), (value), name)

#define LULL_CALL_(blocks, id, ...)                                                                                \
    __extension__({                                                                                                \
        LULL_STATEMENTS_(LULL_EVALUATE_, id, __VA_ARGS__)                                                          \
        __auto_type id = LULL_FUNCTION_(__VA_ARGS__, ~);                                                           \
        LULL_GATED_(blocks, id, id(LULL_ARGUMENTS_(LULL_EVALUATED_, id, __VA_ARGS__)), LULL_JOIN_(id, result, _)); \
    })

/* `result` stands for the call's value, or is an int if it has none. */
#define LULL_IS_VOID_(call) LULL_SAME_(__typeof__(call), void)
#define LULL_IS_FLOATING_(value) (__builtin_classify_type(value) == __builtin_classify_type(0.0))
#define LULL_GATED_(blocks, function, call, result)                                                                \
    __typeof__(__builtin_choose_expr(LULL_IS_VOID_(call), 0, call)) *result = NULL;                                \
    _Static_assert(LULL_IS_FLOATING_(*result)                                                                      \
                       ? sizeof *result <= sizeof(double)                                                          \
                       : __builtin_classify_type(*result) >= __builtin_classify_type(0) &&                         \
                             __builtin_classify_type(*result) <= __builtin_classify_type((void *)0),               \
                   "lull: the result must be an integer, a pointer, a float or a double: use lull_call_blocking"); \
    function = (__typeof__(function))lull_gate_(blocks, (lull_function_ *)function, LULL_IS_FLOATING_(*result));   \
    __auto_type LULL_JOIN_(result, value, _) = __builtin_choose_expr(LULL_IS_VOID_(call), (call, 0), call);        \
    (__typeof__(call))LULL_JOIN_(result, value, _)

#endif

/* X(name, argument) for each argument after the function, as a list or as statements. */
#define LULL_ARGUMENTS_(X, id, ...) LULL_JOIN_(LULL_MAP_, LULL_COUNT_(__VA_ARGS__), _)(X, LULL_COMMA_, id, __VA_ARGS__)
#define LULL_STATEMENTS_(X, id, ...) \
    LULL_JOIN_(LULL_MAP_, LULL_COUNT_(__VA_ARGS__), _)(X, LULL_NOTHING_, id, __VA_ARGS__)
#define LULL_COMMA_() ,
#define LULL_NOTHING_()
#define LULL_MAP_0_(X, AND, id, f)
#define LULL_MAP_1_(X, AND, id, f, a) X(id##1, a)
#define LULL_MAP_2_(X, AND, id, f, a, ...) X(id##2, a) AND() LULL_MAP_1_(X, AND, id, f, __VA_ARGS__)
#define LULL_MAP_3_(X, AND, id, f, a, ...) X(id##3, a) AND() LULL_MAP_2_(X, AND, id, f, __VA_ARGS__)
#define LULL_MAP_4_(X, AND, id, f, a, ...) X(id##4, a) AND() LULL_MAP_3_(X, AND, id, f, __VA_ARGS__)
#define LULL_MAP_5_(X, AND, id, f, a, ...) X(id##5, a) AND() LULL_MAP_4_(X, AND, id, f, __VA_ARGS__)
#define LULL_MAP_6_(X, AND, id, f, a, ...) X(id##6, a) AND() LULL_MAP_5_(X, AND, id, f, __VA_ARGS__)

#endif
