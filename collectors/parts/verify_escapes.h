/* VerifyEscapes: finds raw pointers that a collection has left dangling.
 *
 * Before a pause it notes the objects that words outside the roots and the references point into. If one of those has
 * gone afterwards, it looks for the words that still point there. So a pointer is reported only once it dangles, and
 * only from a holder that has survived. The program need not clear what was right when it was written: a pointer to an
 * object that was pinned, or one in a range, a stack or saved registers. */
#pragma once

#include "collectors/parts/parts.h"

typedef struct escapes escapes;

/* On failure sets the last error. */
escapes *escapes_new(const parts *parts);
void escapes_free(escapes *self);

/* These are for a pause, as verify_heap is. */

void escapes_note_targets(escapes *self);
void escapes_report_vacated(escapes *self);
/* At the end of marking. */
void escapes_report_unmarked(escapes *self);
