/* A shelf: an array of parcels that threads share, with its model.
 * A slot and its label change only under the slot's claim, so they agree whenever that is free. */
#ifndef LULL_STRESS_SHELF_H
#define LULL_STRESS_SHELF_H

#include "parcel.h"

typedef struct shelf {
    lull_handle *parcels;
    size_t length;
    label *labels;
    claim *claims;
    size_t bytes; /* asked for by the array and its parcels, including those being allocated */
} shelf;

void shelf_prepare(shelf *store, size_t length);
/* A full shelf of small parcels, about this many bytes in all. It gives the old generation something to collect. */
void shelf_prepare_ballast(shelf *store, worker *self, size_t bytes);
size_t shelf_bytes(const shelf *store);

/* These need the slot's claim. */
void shelf_check(const shelf *store, size_t slot);
void shelf_clear(shelf *store, size_t slot);
/* Replaces the slot's parcel by one that exists. */
void shelf_adopt(shelf *store, size_t slot, const parcel *content, label name);
/* Checks and replaces the slot's parcel. It leaves the slot empty if the shelf would hold more than `most_bytes`,
 * and also if the heap is full, which alone gives false. */
bool shelf_try_put(shelf *store, size_t slot, label name, size_t most_bytes);
void shelf_put(shelf *store, size_t slot, label name, size_t most_bytes);

/* These choose their slots at random, and do nothing if one is claimed. */
void shelf_check_any(shelf *store, worker *self);
/* Exchanges two parcels, without allocating or polling. */
void shelf_swap_any(shelf *store, worker *self);
/* Replaces a parcel by a small one. */
void shelf_renew_any(shelf *store, worker *self);

/* Checks every slot, once the workers have ended. */
void shelf_audit(const shelf *store, worker *self);

#endif
