/* Parcels: objects whose whole contents follow from a label. A model keeps the label, so it notices both a damaged
 * object and a reference to the wrong healthy one. */
#ifndef LULL_STRESS_PARCEL_H
#define LULL_STRESS_PARCEL_H

#include "harness.h"

/* A worker's index, its serial number and a size. Zero stands for no parcel. */
typedef uint64_t label;

#define PARCEL_MOST_BYTES ((size_t)4 << 20)

typedef struct parcel {
    LULL_REF(label) seal; /* a second object that only this one reaches, so that an untraced parcel is noticed */
    label label;
    uint64_t identity_hash; /* of one parcel in eight */
    uint64_t words[];
} parcel;
LULL_TYPE(parcel, seal);

/* An unused label for a parcel of about this size. */
label label_new(worker *self, size_t bytes);
/* What the parcel asks of the heap, seal included. */
size_t label_bytes(label name);

/* NULL if the heap is full. */
parcel *parcel_try_new(label name);
parcel *parcel_new(label name);
/* Fails unless `found` is that parcel, undamaged. `place` says where it was found. */
void parcel_check(const parcel *found, label expected, const char *place);

#endif
