/* The figures behind lull_stats_get and the metrics. */
#pragma once

#include "runtime/core/instance.h"

lull_stats runtime_stats(collector *gc);
lull_node_stats runtime_node_stats(const collector *gc, unsigned node);
