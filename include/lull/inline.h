/* The inline paths behind lull.h. Names that end in an underscore are not part of the interface.
 *
 * The stop signal can arrive between any two instructions here.
 * - Allocation moves the cursor, then reads the limit, then writes the header. A pause that falls in between finds
 *   memory below the cursor with no header and makes it an object, which the thread's registers keep in place
 *   (INV-SPLIT-BUMP in safepoint/mutator.c). An object that needs aligning takes two writes, so its thread raises
 *   `no_safepoint` instead, and the handler then declines to stop it.
 * - A store checks that its slot is young and then writes. The holder is in a register, so it cannot move; a pause
 *   that finds it old treats all its slots as about to be written (INV-SPLIT-STORE in barriers/split_store.h). */
#ifndef LULL_INLINE_H
#define LULL_INLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LULL_API __attribute__((visibility("default")))
#define LULL_INLINE static inline __attribute__((always_inline, unused))

/* What the inline paths know of an object's header; heap/object.h has the rest. */
#define LULL_SIZE_SHIFT_ 7
#define LULL_TYPE_SHIFT_ 26
#define LULL_BYTES_HEADER_ ((uint64_t)1 << LULL_TYPE_SHIFT_)
#define LULL_ALIGNED_FLAG_ 8
#define LULL_ONE_WORD_FILLER_ ((uint64_t)1 << LULL_SIZE_SHIFT_ | 2)
#define LULL_SMALL_BYTES_ ((size_t)32760)
#define LULL_PREFETCH_BYTES_ 8704 /* into the memory that the slow path will zero next */
#define LULL_GRANULE_SHIFT_ 18
#define LULL_GRANULE_MASK_ ((uintptr_t)0xFFFFFF)

/* `count` is in words. An embedded struct has LULL_EMBEDS_ in it, and is followed by an entry whose `name` is the
 * struct's lull_type_. */
typedef struct lull_field_ {
    const void *name;
    size_t offset, count;
} lull_field_;

#define LULL_EMBEDS_ ((size_t)1 << 63)

typedef struct lull_type_ {
    uint64_t header; /* set by lull_type_register_ before main */
    const char *name;
    size_t size, alignment;
    const lull_field_ *fields; /* ends with a null name */
    struct lull_type_ *tail_element;
    size_t tail_offset;
} lull_type_;

typedef struct lull_thread_ {
    uintptr_t cursor, limit; /* zeroed memory to allocate from; a stop request empties the limit */
    unsigned char no_safepoint, poll;
} lull_thread_;

typedef struct lull_array {
    size_t lull_length_; /* the slots follow */
} lull_array;

/* The version in these two names makes a program built for other inline paths fail to link. */
LULL_API extern __thread lull_thread_ *lull_thread_v1_ __attribute__((tls_model("initial-exec")));
/* A byte for each granule of the address space, modulo its length: nonzero where stores need the slow path. */
LULL_API extern unsigned char *const lull_barrier_table_v1_;

LULL_API void lull_type_register_(lull_type_ *type);
LULL_API void *lull_allocate_slow_(uint64_t header, size_t bytes);
LULL_API void *lull_new_fixed_(const lull_type_ *type);
LULL_API void *lull_new_fixed_sized_(const lull_type_ *type, size_t bytes);
LULL_API void *lull_new_permanent_(const lull_type_ *type);
LULL_API void lull_store_slow_(void **slot, const void *value);
LULL_API bool lull_cas_slow_(void **slot, const void *expected, const void *desired);
LULL_API void *lull_exchange_slow_(void **slot, const void *value);
LULL_API void lull_copy_(const lull_type_ *type, void *to, const void *from, size_t count);
LULL_API void lull_safepoint_slow_(void);
typedef void lull_function_(void);
/* What to call at once in place of `function`, and through its type, to make that a blocking or a managed call. */
LULL_API lull_function_ *lull_gate_(bool blocks, lull_function_ *function, bool returns_floating);
LULL_API __attribute__((noreturn, cold)) void lull_index_failed_(size_t index, size_t length);

/* A fiber can change threads in any call, and a compiler would keep a thread-local's address across it. A volatile
 * asm is neither merged with another nor moved across a call; a memory clobber would cost the barrier an instruction.
 */
LULL_INLINE lull_thread_ *lull_self_(void)
{
    uintptr_t offset;
    lull_thread_ *self;
#ifdef __x86_64__
    __asm__("movq lull_thread_v1_@gottpoff(%%rip), %0" : "=r"(offset));
    __asm__ volatile("movq %%fs:(%1), %0" : "=r"(self) : "r"(offset));
#else
    __asm__("adrp %0, :gottprel:lull_thread_v1_\n\tldr %0, [%0, #:gottprel_lo12:lull_thread_v1_]" : "=r"(offset));
    __asm__ volatile("mrs %0, tpidr_el0\n\tldr %0, [%0, %1]" : "=&r"(self) : "r"(offset));
#endif
    return self;
}

/* Hides where a pointer came from, so that the compiler keeps the pointer itself and not a way to recompute it. */
LULL_INLINE void *lull_opaque_(void *pointer)
{
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* Compiler fences give all the order that this thread's signal handler needs. release: a thread that forks takes a
 * lowered flag to mean that the section's writes are done. */
LULL_INLINE void lull_set_no_safepoint_(lull_thread_ *self, unsigned char no_safepoint)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (no_safepoint)
        __atomic_store_n(&self->no_safepoint, 1, __ATOMIC_RELAXED);
    else
        __atomic_store_n(&self->no_safepoint, 0, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* The size of a small object, with its header. Every object has at least one word of its own. */
LULL_INLINE size_t lull_words_for_(size_t bytes)
{
    return bytes ? (bytes + 15) / 8 : 2;
}

LULL_INLINE size_t lull_add_sizes_(size_t first, size_t second)
{
    return second > SIZE_MAX - first ? SIZE_MAX : first + second;
}

/* Fetches as much as is being allocated, so that memory arrives while the program works and not when it is zeroed.
 * The loop has a pointer of its own, from which no compiler can recompute the object's. */
LULL_INLINE void *lull_fetch_ahead_(void *object, size_t words)
{
    __builtin_prefetch((void *)((uintptr_t)object + LULL_PREFETCH_BYTES_), 1, 2);
    if (words > 8) {
        uintptr_t line = (uintptr_t)lull_opaque_((void *)((uintptr_t)object + LULL_PREFETCH_BYTES_));
        for (uintptr_t end = line + words * 8; (line += 64) < end;)
            __builtin_prefetch((void *)line, 1, 2);
    }
    return object;
}

/* relaxed, in these two: the cursor is the thread's own, and an emptied limit is only a hint. */
LULL_INLINE void *lull_allocate_(uint64_t header, size_t bytes)
{
    if (__builtin_expect(bytes <= LULL_SMALL_BYTES_, 1)) {
        lull_thread_ *self = lull_self_();
        size_t words = lull_words_for_(bytes);
        uintptr_t start = __atomic_load_n(&self->cursor, __ATOMIC_RELAXED), end = start + words * 8;
        __atomic_store_n(&self->cursor, end, __ATOMIC_RELAXED);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (__builtin_expect(end <= __atomic_load_n(&self->limit, __ATOMIC_RELAXED), 1)) {
            __atomic_store_n((uint64_t *)start, header | words << LULL_SIZE_SHIFT_, __ATOMIC_RELAXED);
            __atomic_signal_fence(__ATOMIC_SEQ_CST);
            return lull_fetch_ahead_(lull_opaque_((void *)(start + 8)), words);
        }
    }
    return lull_allocate_slow_(header, bytes); /* takes the cursor back */
}

LULL_INLINE void *lull_allocate_aligned_(uint64_t header, size_t bytes)
{
    if (__builtin_expect(bytes <= LULL_SMALL_BYTES_, 1)) {
        lull_thread_ *self = lull_self_();
        size_t words = lull_words_for_(bytes);
        lull_set_no_safepoint_(self, 1);
        uintptr_t cursor = __atomic_load_n(&self->cursor, __ATOMIC_RELAXED), start = cursor | 8;
        if (__builtin_expect(start + words * 8 <= __atomic_load_n(&self->limit, __ATOMIC_RELAXED), 1)) {
            self->cursor = start + words * 8;
            *(uint64_t *)cursor = LULL_ONE_WORD_FILLER_;
            *(uint64_t *)start = header | words << LULL_SIZE_SHIFT_;
            void *object = (void *)(start + 8);
            __asm__ volatile("" : "+r"(object));
            lull_set_no_safepoint_(self, 0);
            return lull_fetch_ahead_(object, words);
        }
    }
    return lull_allocate_slow_(header, bytes); /* lowers `no_safepoint` */
}

LULL_INLINE void *lull_new_(const lull_type_ *type, size_t bytes, size_t alignment)
{
    if (alignment > 16) /* a copy would be aligned to 16 at most */
        return lull_new_fixed_sized_(type, bytes);
    return alignment > 8 ? lull_allocate_aligned_(type->header, bytes) : lull_allocate_(type->header, bytes);
}

LULL_INLINE bool lull_needs_barrier_(const void *slot)
{
    const unsigned char *entry = &lull_barrier_table_v1_[(uintptr_t)slot >> LULL_GRANULE_SHIFT_ & LULL_GRANULE_MASK_];
    /* relaxed: an object's entry changes only while this thread is stopped. The fence keeps the load from moving
     * above an earlier poll. */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return __builtin_expect(__atomic_load_n(entry, __ATOMIC_RELAXED), 0);
}

/* acquire and release, here and below: a racing reader sees a whole object. No compiler repeats an atomic load,
 * so its result is opaque already. */
LULL_INLINE void *lull_load_(void *const *slot)
{
    return __atomic_load_n(slot, __ATOMIC_ACQUIRE);
}

/* `holder` is any address in the slot's object. */
LULL_INLINE void lull_store_in_(const void *holder, void **slot, const void *value)
{
    if (lull_needs_barrier_(holder))
        lull_store_slow_(slot, value);
    else
        __atomic_store_n(slot, (void *)(uintptr_t)value, __ATOMIC_RELEASE);
}

LULL_INLINE void lull_store_(void **slot, const void *value)
{
    lull_store_in_(slot, slot, value);
}

LULL_INLINE bool lull_cas_(void **slot, const void *expected, const void *desired)
{
    if (lull_needs_barrier_(slot))
        return lull_cas_slow_(slot, expected, desired);
    void *seen = (void *)(uintptr_t)expected;
    return __atomic_compare_exchange_n(slot, &seen, (void *)(uintptr_t)desired, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

LULL_INLINE void *lull_exchange_(void **slot, const void *value)
{
    if (lull_needs_barrier_(slot))
        return lull_exchange_slow_(slot, value);
    return __atomic_exchange_n(slot, (void *)(uintptr_t)value, __ATOMIC_ACQ_REL);
}

LULL_INLINE void **lull_array_slot_(const lull_array *array, size_t index)
{
    if (__builtin_expect(index >= array->lull_length_, 0))
        lull_index_failed_(index, array->lull_length_);
    return (void **)(uintptr_t)(array + 1) + index;
}

#ifdef __cplusplus
}
#endif

#endif
