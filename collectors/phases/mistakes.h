/* When a pause looks for escaped pointers and for stores that bypassed the barrier. */
#pragma once

#include "collectors/phases/pause.h"

/* Follows pause_verify, around a young or a full pause. */
void mistakes_look(collector *gc, pause_record *record, verify_moment moment);
