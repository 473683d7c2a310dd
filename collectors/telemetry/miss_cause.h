/* Why a pause missed its target. lull-report reads these names from the log. */
#pragma once

typedef enum miss_cause {
    MISS_LATE_THREAD,
    MISS_STOPPING, /* with no one thread much later than the rest */
    MISS_STACKS,
    MISS_COPYING,
    MISS_SLOTS,
    MISS_MARKING,
    MISS_FULL,
    MISS_OTHER,
    MISS_CAUSES
} miss_cause;

static const char *const miss_names[MISS_CAUSES] = {
    [MISS_LATE_THREAD] = "late thread", [MISS_STOPPING] = "stopping",      [MISS_STACKS] = "stacks",
    [MISS_COPYING] = "copying",         [MISS_SLOTS] = "remembered slots", [MISS_MARKING] = "marking",
    [MISS_FULL] = "full collection",    [MISS_OTHER] = "other work"};
