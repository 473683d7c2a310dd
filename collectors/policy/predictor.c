#include "collectors/policy/predictor.h"

static const predictor first_guess = {
    .prices = {[COST_PAUSE] = 30000,
               [COST_BYTE] = 0.15,
               [COST_OBJECT] = 15,
               [COST_OLD_OBJECT] = 40,
               [COST_SLOT] = 20,
               [COST_FIBER_WORD] = 1,
               [COST_PIN] = 50},
    .deviation = {.value = 0.2, .samples = 4},
};

predictor predictor_new(void)
{
    return first_guess;
}

double predictor_mean(const predictor *model, pause_work work)
{
    double total = 0;
    for (unsigned term = 0; term < COST_TERMS; term++)
        total += model->prices[term] * work.amounts[term];
    return total;
}

double predictor_margin(const predictor *model)
{
    return 1 + 2.5 * model->deviation.value;
}

/* Moves the prices toward the observation, each by its share of the prediction. A pause that the machine stretched
 * counts as no more than a moderate miss. */
void predictor_learn(predictor *model, pause_work work, double nanoseconds)
{
    double mean = predictor_mean(model, work), shares[COST_TERMS], squares = 0;
    double error = clamp(nanoseconds / mean - 1, -0.75, 1.5);
    for (unsigned term = 0; term < COST_TERMS; term++) {
        shares[term] = model->prices[term] * work.amounts[term] / mean;
        squares += shares[term] * shares[term];
    }
    double rate = model->deviation.samples < 16 ? 0.5 : 0.2;
    for (unsigned term = 0; term < COST_TERMS; term++) {
        double price = model->prices[term] * (1 + rate * error * shares[term] / squares);
        model->prices[term] = clamp(price, first_guess.prices[term] / 8, first_guess.prices[term] * 1000);
    }
    average_add(&model->deviation, MAX(error, -error), 0.05);
}
