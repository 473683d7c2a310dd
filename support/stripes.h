/* A set kept as several lists, so that workers can share a walk over it: each takes whole stripes, and may change them.
 * A member keeps the stripe that it was dealt. */
#pragma once

#include "support/basics.h"

#include <urcu/list.h>

enum { STRIPES = 128 };

typedef struct stripes {
    struct cds_list_head lists[STRIPES];
    _Atomic size_t count;
} stripes;

#define FOR_EACH_STRIPED(each, set, link)                                                           \
    for (const struct cds_list_head *list_ = (set)->lists; list_ < (set)->lists + STRIPES; list_++) \
        cds_list_for_each_entry (each, list_, link)

static inline void stripes_init(stripes *set)
{
    for (size_t stripe = 0; stripe < STRIPES; stripe++)
        CDS_INIT_LIST_HEAD(&set->lists[stripe]);
}

/* `*dealt` counts the members so far. */
static inline unsigned stripes_deal(size_t *dealt)
{
    return (unsigned)((*dealt)++ % STRIPES);
}

/* The stripes from this one on are empty. */
static inline size_t stripes_in_use(size_t dealt)
{
    return MIN(dealt, STRIPES);
}

static inline void stripes_add(stripes *set, unsigned stripe, struct cds_list_head *link)
{
    cds_list_add(link, &set->lists[stripe]);
    add_relaxed(set->count, 1);
}

static inline void stripes_remove(stripes *set, struct cds_list_head *link)
{
    cds_list_del(link);
    sub_relaxed(set->count, 1);
}
