/* Between the heap and the ergonomics. All of this needs the world's lock. */
#pragma once

#include "collectors/collector.h"

heap_sample limits_sample(const collector *gc);
/* Shows mutators what the ergonomics have decided. */
void limits_publish(collector *gc);
/* Has the ergonomics decide anew, and publishes that. */
void limits_renew(collector *gc);

/* A fresh sample, for one call. */
#define HEAP_SAMPLE(gc) ((const heap_sample[]){limits_sample(gc)})
