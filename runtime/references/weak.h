/* The objects that stand for entries of the weak table. */
#pragma once

#include "heap/direct_table.h"

struct lull_weak {
    weak_entry *entry;
};

struct lull_weak_map {
    uint64_t salt;
    _Atomic size_t count;
};

struct lull_buffer {
    direct_block *block; /* null once it is freed */
    void *data;
    size_t bytes;
};

/* Gives a new object that starts with a lull_weak its entry. On failure sets the last error. */
bool weak_aim(struct lull_weak *weak, const void *object, const char *call);
