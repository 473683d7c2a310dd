/* Giving memory back, touching it for AlwaysPreTouch, and collecting in an idle process.
 *
 * The heap's size falls when the live data has stayed below half of its peak for a while, or at once if the collection
 * was asked for. The keeper, a thread that starts when first needed, then returns the free regions beyond that size.
 *
 * It takes a region like any allocator before it discards the memory, so young pauses can ignore it. It works inside
 * the gate (cycle.h), so full pauses and fork, which count on every free region, never find one taken. */
#ifndef LULL_COLLECTORS_KEEPER_H
#define LULL_COLLECTORS_KEEPER_H

#include "support/basics.h"

#include <pthread.h>

/* The plain fields belong to whoever holds the world's lock. */
typedef struct keeper {
    size_t peak_bytes;    /* of live data, since the heap last shrank */
    uint64_t shrink_at;   /* 0 unless the live data is far below that */
    size_t touched_bytes; /* the size that AlwaysPreTouch has been applied to */
    bool has_timer;       /* the keeper will try at that time; else the next marking does */
    bool has_surplus;     /* the heap has shrunk, and the memory has not been returned */
    bool has_thread;
    pthread_t thread;
    _Atomic uint32_t calls;
    _Atomic bool quitting;
} keeper;

struct collector;

/* Starts the thread if G1PeriodicGCInterval needs it. On failure sets the last error. */
bool keeper_start(struct collector *gc);
void keeper_stop(struct collector *gc);

/* These need the world's lock, outside a pause. */

/* After the heap may have grown. */
void keeper_note_size(struct collector *gc);
/* After a marking has set the live bytes. */
void keeper_note_live(struct collector *gc);
/* After lull_collect, which began with this much old data. */
void keeper_note_request(struct collector *gc, size_t tenured_before);

#endif
