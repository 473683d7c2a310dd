/* What collections do to the weak table.
 *
 * A young pause looks only at the entries that name young objects; each counts as a remembered slot, so the log's limit
 * bounds them. A slot that names a candidate is in that candidate's set, where it counts as strong. Old objects are
 * cleared between the end of marking and the sweep. Clearers may run through young pauses: they write only slots that
 * name dead old objects, which those pauses leave alone. */
#pragma once

#include "collectors/parts/parts.h"

/* In a scavenge, when all that lives has been copied. Returns how many entries it looked at. `most_entries` is a
 * guess at that. */
size_t weak_after_evacuation(const parts *parts, size_t most_entries);

/* In the pause that ends marking. */
void weak_begin_clearing(weak_table *table);
/* Returns false if it found nothing to do. */
bool weak_clear_until(const parts *parts, uint64_t deadline);
/* In a full pause, after mark_end. */
void weak_clear_with_workers(const parts *parts, unsigned worker_count);
