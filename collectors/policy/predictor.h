/* The cost model of a copying pause: a learnt price, in nanoseconds, for each kind of work. */
#pragma once

#include "collectors/policy/average.h"

typedef enum cost_term {
    COST_PAUSE, /* setting up and ending */
    COST_BYTE,
    COST_OBJECT,
    COST_OLD_OBJECT, /* which is colder in the cache */
    COST_SLOT,
    COST_FIBER_WORD, /* the fibers that have run lately grow in number with eden */
    COST_PIN,
    COST_TERMS
} cost_term;

typedef struct pause_work {
    double amounts[COST_TERMS];
} pause_work;

typedef struct predictor {
    double prices[COST_TERMS];
    average deviation; /* of actual from predicted, as a share */
} predictor;

predictor predictor_new(void);
double predictor_mean(const predictor *model, pause_work work);
/* What to multiply a mean by so that few pauses exceed it. */
double predictor_margin(const predictor *model);
void predictor_learn(predictor *model, pause_work work, double nanoseconds);
