/* Where the concurrent cycle stands. collectors/phases/cycle.c lists what each phase does. */
#pragma once

#include <stdbool.h>

typedef enum cycle_phase { PHASE_IDLE, PHASE_MARKING, PHASE_SWEEPING, PHASE_REBUILDING, PHASE_MIXING } cycle_phase;

static inline bool phase_is_concurrent(cycle_phase phase)
{
    return phase != PHASE_IDLE && phase != PHASE_MIXING;
}

static inline bool phase_has_candidates(cycle_phase phase)
{
    return phase == PHASE_REBUILDING || phase == PHASE_MIXING;
}
